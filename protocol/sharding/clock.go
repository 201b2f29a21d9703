package sharding

import (
	"context"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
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

// checkClocks refuses a move between shards whose clocks are known to differ by too much. A key that went to the later
// clock would expire early, and one that went to the earlier would wait until that had caught up.
func (p *peers) checkClocks(ctx context.Context, source, target shard.Shard) error {
	a, err := p.measureOffset(ctx, source)
	if err != nil {
		return err
	}
	b, err := p.measureOffset(ctx, target)
	if err != nil {
		return err
	}
	if apart := max(a.least-b.most, b.least-a.most); apart > shard.MaxClockOffset {
		return reply.Generic.Errorf("the clocks of %s and %s differ by %d ms, and slots move only within %d ms: synchronize their machines' clocks",
			source.Name, target.Name, apart, shard.MaxClockOffset)
	}
	return nil
}
