package members

import (
	"context"
	"errors"
	"sync"

	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var errNotPolled = errors.New("it is not a member")

// AskTerm returns a member's current term. Only one such call to a member is open at a time, so that
// calls to a slow or silent member do not pile up while the others make the quorum. Ending ctx ends
// only the wait for that turn: a call that is cancelled while it is sent breaks its connection.
func (t *Tracker) AskTerm(ctx context.Context, m Member) (uint64, error) {
	t.mu.Lock()
	p := t.polls[m.ID]
	t.mu.Unlock()
	if p == nil {
		return 0, errNotPolled
	}
	select {
	case p.askingTerm <- struct{}{}:
		defer func() { <-p.askingTerm }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	return wire.Term.Call(t.ctx, t.Network, m.Endpoint, wire.Nothing{})
}

// AskAll asks those of the members that are reachable, all at once. It returns the answers that come
// in time, by ID. This node's answer is own.
func AskAll[R any](ctx context.Context, t *Tracker, members Configuration, own R, ask func(context.Context, Member) (R, error)) map[string]R {
	ctx, cancel := context.WithTimeout(ctx, t.PeerTimeout)
	defer cancel()
	answers := map[string]R{}
	if _, listed := members.Find(t.Self); listed {
		answers[string(t.Self)] = own
	}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, m := range members.Where(func(m Member) bool { return t.Health(m.ID).Reachable }) {
		asking.Go(func() {
			answer, err := ask(ctx, m)
			if err != nil {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			answers[string(m.ID)] = answer
		})
	}
	asking.Wait()
	return answers
}
