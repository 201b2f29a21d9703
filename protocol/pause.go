package protocol

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

var errStillPaused = reply.ClusterDown.Errorf("not applied: the connection ended during CLIENT PAUSE")

// A pausableNode can keep its blocked clients from taking what other nodes push.
type pausableNode interface {
	// HoldBlocked stops serving the clients that wait to take something, or resumes that. They keep
	// their places, and still time out.
	HoldBlocked(hold bool)
}

// A pause is the effect of CLIENT PAUSE. It is never changed in place.
type pause struct {
	all   bool // it holds every command, and not only writes
	until time.Time
	ended chan struct{} // is shared with the pauses that extend this one
}

// holds reports whether a call has to wait. queued are the connection's calls since MULTI.
func (p *pause) holds(call command.Call, queued []command.Call) bool {
	return p.all || mayWrite(call) || call.Spec.Is(command.RunsTransaction) && slices.ContainsFunc(queued, mayWrite)
}

// mayWrite reports whether a call may change a key or publish a message. SCRIPT LOAD is Scripted
// too, but takes no keys.
func mayWrite(call command.Call) bool {
	spec := call.Spec
	runsScript := spec.Is(command.Scripted) && spec.Keys.CountAt > 0
	return spec.Is(command.Write) || call.Guard != nil || spec.Is(command.PubSub|command.Logged) || runsScript && !spec.Is(command.ReadOnly)
}

// A pauser holds back the commands of a server's clients. It is safe for concurrent use, and takes no
// lock to find that there is no pause.
type pauser struct {
	node    pausableNode
	current atomic.Pointer[pause] // nil if there is none
	waiting atomic.Int64          // clients with a command that is held

	changing sync.Mutex
	timer    *time.Timer // ends the current pause
}

var pauseCommands = family(func(c *conn) *pauser { return c.server.pauser }, methods[*pauser]{
	"client|pause":   (*pauser).pause,
	"client|unpause": (*pauser).unpause,
})

func (p *pauser) pause(call command.Call) reply.Value {
	arg, err := optionalArg(call, 3, "ALL")
	if err != nil {
		return reply.Err(err)
	}
	mode := command.Keyword(arg)
	if mode != "WRITE" && mode != "ALL" {
		return reply.Errorf("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	timeout, err := parseTimeout(call.Args[2])
	if err != nil {
		return reply.Err(err)
	}
	p.begin(mode == "ALL", time.Now().Add(timeout))
	return reply.OK()
}

// begin starts a pause. If there is one, the stricter mode and the later end count.
func (p *pauser) begin(all bool, until time.Time) {
	p.changing.Lock()
	defer p.changing.Unlock()
	next := &pause{all, until, make(chan struct{})}
	if earlier := p.current.Load(); earlier != nil {
		p.timer.Stop()
		next.all, next.ended = all || earlier.all, earlier.ended
		if earlier.until.After(until) {
			next.until = earlier.until
		}
	}
	p.node.HoldBlocked(true)
	p.current.Store(next)
	p.timer = time.AfterFunc(time.Until(next.until), func() { p.end(next) })
}

func (p *pauser) unpause(command.Call) reply.Value {
	p.end(p.current.Load())
	return reply.OK()
}

// end ends a pause, unless a later one has replaced it.
func (p *pauser) end(ending *pause) {
	p.changing.Lock()
	defer p.changing.Unlock()
	if ending == nil || !p.current.CompareAndSwap(ending, nil) {
		return
	}
	p.timer.Stop()
	p.node.HoldBlocked(false)
	close(ending.ended)
}

// awaitUnpause waits for the end of a pause, and reports whether the held command may run. It may
// not if the client has left, or if stopping has ended. The pipeline must be empty.
func (w *waiter) awaitUnpause(stopping context.Context, held *command.Spec, ended <-chan struct{}) bool {
	w.profile.publish(held)
	if w.out.Flush() != nil {
		return false
	}
	w.client.paused.Store(true)
	defer w.client.paused.Store(false)
	waiting, endWait := context.WithCancel(stopping)
	w.in.PrepareToWait()
	hasLeft := make(chan bool)
	go func() {
		left := !w.in.ReadAhead(w.maxReadAhead) || w.client.socket.AwaitDrop(waiting)
		endWait()
		hasLeft <- left
	}()

	w.out.Unlock() // messages and invalidations may be sent during the wait
	defer w.out.Lock()
	select {
	case <-ended:
	case <-waiting.Done():
	}
	endWait()
	w.client.socket.StopReading()
	left := <-hasLeft
	w.client.socket.ResumeReading()
	return !left && stopping.Err() == nil
}
