package reader

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestTheWaitForABacklogLastsWhileItShrinks(t *testing.T) {
	const step, steps = deletesStalled / 2, 10
	for what, c := range map[string]struct {
		entry func(p *fsm.Progress, number int)
		want  time.Duration
	}{
		"deletions stall while other writes go on": {func(p *fsm.Progress, _ int) { p.Index++ }, deletesStalled},
		"only later deadlines are left": {func(p *fsm.Progress, number int) {
			p.Expired, p.Time = p.Expired+1, p.Time+100
			if number == 7 {
				p.NextDeadline = 10
			}
		}, 7 * step},
		"time is rewound while deletions go on": {func(p *fsm.Progress, number int) {
			p.Expired++
			if number == 3 {
				p.Era, p.Time, p.NextDeadline = 1, 1, 2
			}
		}, 3 * step},
	} {
		synctest.Test(t, func(t *testing.T) {
			var applied notify.Value[fsm.Progress]
			p := fsm.Progress{Time: 10, NextDeadline: 9, HasDeadline: true}
			applied.Store(p)
			r := New(Env{Applied: &applied, AwaitReadIndex: func(context.Context, time.Time) (wire.ReadIndex, error) {
				return wire.ReadIndex{Term: 1, At: fsm.Moment{Time: 10}}, nil
			}})
			began, waited := time.Now(), make(chan time.Duration)
			go func() {
				_ = r.AwaitDeletes(t.Context())
				waited <- time.Since(began)
			}()
			for i := range steps {
				time.Sleep(step)
				c.entry(&p, i+1)
				applied.Store(p)
			}
			if got := <-waited; got != c.want {
				t.Errorf("when %s, it waits %v, want %v", what, got, c.want)
			}
		})
	}
}
