package sharding

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
)

func (l *local) now() (int64, error) {
	now, sure := l.Node.Now()
	if !sure {
		return 0, reply.ClusterDown.Errorf("its cluster time is not known")
	}
	return now, nil
}

// An offset bounds how many milliseconds a shard's clock is ahead of this node's.
type offset struct{ least, most int64 }

// offsetSamples is how often a shard is asked for its time. Each slow answer leaves the bounds wide.
const offsetSamples = 3

func (p *peers) measureOffset(ctx context.Context, of shard.Shard) (o offset, err error) {
	if of.ID == p.local.state.Load().Self {
		return offset{}, nil
	}
	for i := range offsetSamples {
		before, err := p.local.now()
		if err != nil {
			return o, err
		}
		theirs, err := clockCall.ask(ctx, p, of, true)
		if err != nil {
			return o, err
		}
		after, _ := p.local.Node.Now()
		if i == 0 || after-before < o.most-o.least {
			o = offset{theirs - after, theirs - before}
		}
	}
	return o, nil
}

// measureGap returns by how many milliseconds the clocks of two shards are known to differ.
func (p *peers) measureGap(ctx context.Context, source, target shard.Shard) (int64, error) {
	a, err := p.measureOffset(ctx, source)
	if err != nil {
		return 0, err
	}
	b, err := p.measureOffset(ctx, target)
	return max(a.least-b.most, b.least-a.most), err
}

// A gap is closing if it shrinks by minClosing milliseconds in closingPause. A leader steers its clock five times as fast.
const closingPause, minClosing = 500 * time.Millisecond, 5

// checkClocks refuses a move between shards whose clocks are known to differ by too much. A key that went to the later
// clock would expire early, and one that went to the earlier would wait until that had caught up.
//
// It waits while the gap is closing. On a busy machine, a new leader's clock starts behind, and catches up by itself.
func (p *peers) checkClocks(ctx context.Context, source, target shard.Shard) error {
	apart, err := p.measureGap(ctx, source, target)
	for closing := true; err == nil && apart > shard.MaxClockOffset; {
		if !closing || !notify.Sleep(ctx, closingPause) {
			return reply.Generic.Errorf("the clocks of %s and %s differ by %d ms, and slots move only within %d ms: synchronize their machines' clocks",
				source.Name, target.Name, apart, shard.MaxClockOffset)
		}
		earlier := apart
		apart, err = p.measureGap(ctx, source, target)
		closing = earlier-apart >= minClosing
	}
	return err
}
