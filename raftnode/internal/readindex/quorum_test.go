package readindex

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

func TestAQuorumAsksFewButWaitsLittleForThem(t *testing.T) {
	const ms, silent, no = time.Millisecond, time.Hour, -time.Millisecond / 2
	steps := []struct {
		what   string
		pause  time.Duration
		a, b   time.Duration // until each says yes, or if negative, no
		wanted int
		asked  string
		took   time.Duration
		fails  bool
	}{
		{what: "at first", a: ms / 4, b: ms, wanted: 1, asked: "ab", took: ms / 4},
		{what: "when one is known to be quick", a: ms / 4, b: ms, wanted: 1, asked: "a", took: ms / 4},
		{what: "when it is not enough", a: ms / 4, b: ms, wanted: 2, asked: "ab", took: ms},
		{what: "when its time is up", pause: members.PollInterval, a: ms, b: ms / 4, wanted: 1, asked: "ab", took: ms / 4},
		{what: "when it says no", a: ms / 4, b: no, wanted: 1, asked: "ba", took: ms * 3 / 4},
		{what: "when it is silent", a: silent, b: ms, wanted: 1, asked: "ab", took: hedgeAfter + ms},
		{what: "after that", a: silent, b: ms, wanted: 1, asked: "ab", took: ms},
		{what: "when it is late, but still first", a: 10 * ms, b: 10 * ms, wanted: 1, asked: "ba", took: 10 * ms},
		{what: "over slow links", a: 10 * ms, b: 12 * ms, wanted: 1, asked: "ab", took: 10 * ms},
		{what: "when all say no", a: no, b: no, wanted: 1, asked: "ab", took: ms / 2, fails: true},
		{what: "when too few answer", a: ms, b: silent, wanted: 2, asked: "ab", took: time.Second, fails: true},
	}
	synctest.Test(t, func(t *testing.T) {
		var q quorum
		voters := members.Configuration{{Endpoint: peer.Endpoint{ID: "a"}}, {Endpoint: peer.Endpoint{ID: "b"}}}
		for _, step := range steps {
			time.Sleep(step.pause)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			began, asked := time.Now(), ""
			ok := q.gather(ctx, voters, step.wanted, func(m members.Member, answers chan<- answer) {
				asked += string(m.ID)
				delay := map[peer.ID]time.Duration{"a": step.a, "b": step.b}[m.ID]
				time.AfterFunc(delay.Abs(), func() { answers <- answer{m.ID, delay > 0} })
			})
			if took := time.Since(began); ok == step.fails || asked != step.asked || took != step.took {
				t.Errorf("%s: got %v after %v, asking %q; want %v after %v, asking %q", step.what, ok, took, asked, !step.fails, step.took, step.asked)
			}
			cancel()
		}
	})
}
