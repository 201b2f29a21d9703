package simulation

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// stopTimeout is how long a process gets for a clean stop before it is killed.
const stopTimeout = time.Second

// A process is a node from one start to its end.
//
// Goroutines cannot be killed. So when a process ends, it is first taken off the network and the
// disk, and its clients stop believing it. Then its node is closed, out of everyone's sight.
type process struct {
	*report
	name    string
	network *simnet.Network
	host    *simnet.Host
	disk    *simdisk.Disk
	follow  func(*session.Node) // unless it is nil, runs beside the node until the process ends

	node      atomic.Pointer[session.Node] // nil until it has opened, and once it begins to close
	truncated notify.Signal                // is sent when the node has dropped a conflicting tail of its log
	stopping  chan struct{}                // closed to ask for a clean stop

	mu     sync.Mutex      // guards skew, and makes the end one step
	ctx    context.Context // ends with the process
	cancel context.CancelFunc
	skew   time.Duration // of the wall clock
}

func newProcess(rep *report, network *simnet.Network, name string, disk *simdisk.Disk) *process {
	p := &process{report: rep, name: name, network: network, host: network.Boot(name), disk: disk, stopping: make(chan struct{}), truncated: notify.NewSignal()}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// run opens the node, and closes it when the process ends or is asked to stop.
func (p *process) run(cfg raftnode.Config, port int) {
	defer p.kill()
	listener, err := p.host.Listen(port)
	if err != nil {
		return // the process has ended already
	}
	cfg.Listener, cfg.Dial, cfg.Fatal = listener, p.host.Dial, p.fatal
	node, err := session.Open(cfg, lua.DefaultLimits())
	if err != nil {
		p.violate(noFatalError, "%s cannot start: %v", p.name, err)
		return
	}
	if p.follow != nil {
		go p.follow(node)
	}
	p.mu.Lock()
	node.SkewClock(p.skew)
	p.node.Store(node)
	p.mu.Unlock()
	select {
	case <-p.ctx.Done():
	case <-p.stopping:
		node.Leave(p.ctx)
	}
	p.node.Store(nil)
	p.countEffects(node.Status())
	if err := node.Close(); err != nil {
		p.violate(noFatalError, "%s cannot close: %v", p.name, err)
	}
}

// countEffects adds what shows in a node's last status to the tally.
func (p *process) countEffects(s raftnode.Status) {
	if s.Snapshot.Installed > 0 {
		p.tally.addEffect(snapshotInstalled)
	}
	for range s.Elections["refused"] {
		p.tally.addEffect(refusalElection)
	}
	for range s.Elections["silent"] {
		p.tally.addEffect(silenceElection)
	}
}

// serving returns the node if it takes clients, or else nil. The process may be nil too.
func (p *process) serving() *session.Node {
	if p == nil {
		return nil
	}
	return p.node.Load()
}

func (p *process) setSkew(skew time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.skew = skew
	if node := p.serving(); node != nil {
		node.SkewClock(skew)
	}
}

func (p *process) alive() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ctx.Err() == nil
}

// end ends the process in the given way, unless it has ended.
func (p *process) end(how func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() == nil {
		p.cancel()
		how()
	}
}

// kill ends the process. Its peers notice at once, and its disk finishes the writes under way.
func (p *process) kill() {
	p.end(func() {
		p.host.Kill()
		p.disk.Kill()
	})
}

// cutPower ends the process in silence, and loses what it has not synced.
func (p *process) cutPower() {
	p.end(func() {
		p.host.PowerOff()
		loss := p.disk.CutPower()
		if len(loss.Entries) > 0 {
			p.note("  %s loses the entries %v", p.name, loss.Entries)
			p.tally.addEffect(lostEntry)
		}
		if loss.Tear != simdisk.NotWritten {
			p.tally.addEffect(tornRecord)
		}
		if loss.Tear == simdisk.TornOverRecord {
			p.tally.addEffect(tornOverRecycled)
		}
		if loss.Journaled > 0 {
			p.tally.addEffect(journalReplayed)
		}
	})
}

// stop lets the node hand over and close, and returns when the process has ended.
func (p *process) stop() {
	close(p.stopping)
	select {
	case <-p.ctx.Done():
	case <-time.After(stopTimeout):
	}
	p.kill()
}

// exitOnDiskError is what the node's disk calls when it cannot go on.
func (p *process) exitOnDiskError(err error) {
	defer p.kill()
	if !errors.Is(err, syscall.ENOSPC) {
		p.violate(noFatalError, "%s: %v", p.name, err)
		return
	}
	p.note("  %s exits: %v", p.name, err)
	p.tally.addEffect(fullDiskExit)
}

// fatal is the node's Config.Fatal.
func (p *process) fatal(err error) {
	p.violate(noFatalError, "%s: %v", p.name, err)
	p.kill()
	runtime.Goexit()
}
