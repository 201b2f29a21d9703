package sharding

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// headStart is how long a member has to answer, before the next is asked as well.
	headStart = 100 * time.Millisecond
	// headStartPerByte adds to that, so that a large step is not sent to every member.
	headStartPerByte = 100 * time.Nanosecond
	// doubtTime is how long a member that has failed, or was slower than another, is asked last.
	doubtTime = 2 * time.Second
)

// peers reaches the shards, this node's own included.
type peers struct {
	local   *local
	calling notify.Group // the calls, which may outlast their callers

	mu      sync.Mutex
	doubted map[string]time.Time // until when, by peer address
}

func newPeers(l *local) *peers { return &peers{local: l, doubted: map[string]time.Time{}} }

func (p *peers) doubt(addrs ...string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, addr := range addrs {
		p.doubted[addr] = time.Now().Add(doubtTime)
	}
}

// addresses returns those of a shard's members, with the likeliest to answer first.
func (p *peers) addresses(of shard.Shard) (addrs []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for addr, until := range p.doubted {
		if time.Now().After(until) {
			delete(p.doubted, addr)
		}
	}
	rank := func(m shard.Member) int {
		switch _, doubted := p.doubted[m.PeerAddr]; {
		case doubted:
			return 3
		case m.Leads:
			return 0
		case m.Healthy:
			return 1
		}
		return 2
	}
	for _, m := range slices.SortedStableFunc(slices.Values(of.Members), func(a, b shard.Member) int { return cmp.Compare(rank(a), rank(b)) }) {
		addrs = append(addrs, m.PeerAddr)
	}
	return addrs
}

// An outcome is that of a call to one member.
type outcome[R any] struct {
	addr   string
	result R
	err    error
	// unserved is set if no member answered, and none can have served the call.
	unserved bool
}

// ask makes a call that may be repeated, and returns the first answer from any of a shard's members. Its error is a reply.
// If the code is CLUSTERDOWN, the call may still have been served.
func (c call[A, R]) ask(ctx context.Context, p *peers, to shard.Shard, args A) (R, error) {
	o := c.askMembers(ctx, p, to, args, headStart)
	return o.result, o.err
}

func (c call[A, R]) askMembers(ctx context.Context, p *peers, to shard.Shard, args A, headStart time.Duration) outcome[R] {
	addrs, limit := p.addresses(to), p.local.RequestTimeout+headStart
	outcomes := make(chan outcome[R], len(addrs))
	var failure error
	unserved := true
	for asked, failed := 0, 0; failed < len(addrs); {
		var nextTurn <-chan time.Time
		if asked < len(addrs) {
			addr := addrs[asked]
			// The call does not end with ctx: only one that reaches its own deadline shows that its connection is dead.
			p.calling.Go(func() {
				ctx, cancel := context.WithTimeout(p.local.ctx, limit)
				defer cancel()
				result, err := c.send(ctx, p.local, to, addr, args)
				outcomes <- outcome[R]{addr: addr, result: result, err: err}
			})
			asked, nextTurn = asked+1, time.After(headStart)
		}
		select {
		case o := <-outcomes:
			if isAnswer(o.err) {
				p.doubt(addrs[:slices.Index(addrs, o.addr)]...)
				return o
			}
			failed, unserved = failed+1, unserved && wasNotApplied(o.err)
			if failure == nil || reply.CodeOf(o.err) != "" { // a member's own word says the most
				failure = o.err
			}
		case <-nextTurn:
		case <-ctx.Done():
			return outcome[R]{err: errNoAnswer(to, cmp.Or(failure, errTooSlow))}
		case <-p.local.ctx.Done():
			return outcome[R]{err: errNoAnswer(to, errStopping)}
		}
	}
	return outcome[R]{err: errNoAnswer(to, cmp.Or(failure, errNoMembers)), unserved: unserved}
}

var (
	errTooSlow   = errors.New("no member answered in time")
	errStopping  = errors.New("this node is stopping")
	errNoMembers = errors.New("it has no known member")
)

func errNoAnswer(from shard.Shard, cause error) error {
	return reply.ClusterDown.Errorf("%s%s", silenceOf(from), messageOf(cause))
}

func silenceOf(s shard.Shard) string { return "shard " + s.Name + " does not answer: " }

// messageOf returns the text of an error, without the code if it is a reply.
func messageOf(err error) string {
	if r, isReply := errors.AsType[reply.Error](err); isReply {
		return r.Message
	}
	return err.Error()
}

// find returns a shard of this node's list.
func (p *peers) find(id shard.ID) (shard.Shard, error) {
	listed, found := p.local.state.Load().Find(id)
	if !found {
		return listed, reply.Busy.Errorf("this shard has yet to hear of shard number %d, or that has been removed", id)
	}
	return listed, nil
}

// step takes a step in any shard's log. As for a client's write, the code CLUSTERDOWN means that it was not applied.
func (p *peers) step(ctx context.Context, to shard.Shard, step shard.Step) (uint64, error) {
	const bulky = 4 << 10
	if to.ID == p.local.state.Load().Self {
		return p.local.step(ctx, step)
	}
	c, encoded := stepCall, shard.Encode(step)
	if len(encoded) > bulky {
		c = bulkStepCall
	}
	o := c.askMembers(ctx, p, to, encoded, headStart+time.Duration(len(encoded))*headStartPerByte)
	if !isAnswer(o.err) && !o.unserved {
		return 0, reply.Uncertain.Errorf("%s", messageOf(o.err))
	}
	return o.result, o.err
}

// stepAt is step for a shard's ID.
func (p *peers) stepAt(ctx context.Context, id shard.ID, step shard.Step) (uint64, error) {
	to, err := p.find(id)
	if err != nil {
		return 0, err
	}
	return p.step(ctx, to, step)
}

// locate returns the address of a member that works, for a call that must not be repeated.
func (p *peers) locate(ctx context.Context, of shard.Shard) (string, error) {
	o := locateCall.askMembers(ctx, p, of, true, headStart)
	return o.addr, o.err
}

// onEach calls f for all the shards at once, and returns the errors in the same order.
func onEach(shards []shard.Shard, f func(i int, s shard.Shard) error) []error {
	errs := make([]error, len(shards))
	var running sync.WaitGroup
	for i, s := range shards {
		running.Go(func() { errs[i] = f(i, s) })
	}
	running.Wait()
	return errs
}
