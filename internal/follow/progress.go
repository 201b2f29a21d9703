package follow

import (
	"cmp"
	"time"
)

// An Observer is told what an operator should know. Any goroutine may call it.
type Observer interface {
	Say(text string)
	Warn(text string)
}

// A Stage is what a follower is doing.
type Stage int

// The stages, in their usual order.
const (
	Connecting Stage = iota // to the source, until it begins to send
	Copying                 // a snapshot
	CatchingUp              // with the writes that the source made until the copy was whole, or the link was back
	Following
)

// Progress is how far a follower has come.
type Progress struct {
	Stage Stage
	// Outage, unless it is nil, is why the target cannot be reached.
	Outage error
	// Keys counts those read from the snapshots. SourceKeys is how many the source had when they began.
	Keys, SourceKeys int64
	// Commands counts those read from the streams of the present links.
	Commands int64
	// Behind is the bytes of the streams that are yet to be applied, and Lag is the age of the oldest.
	Behind int64
	Lag    time.Duration
}

// Progress may be called by any goroutine.
func (f *Follower) Progress() Progress {
	p := Progress{Stage: Connecting, Outage: cmp.Or(f.writer.Outage(), f.cluster.Outage())}
	a := f.attached.Load()
	if a == nil {
		return p
	}
	p.Stage, p.SourceKeys = Following, a.sourceKeys
	for _, feed := range a.feeds {
		p.Keys += feed.keys.Load()
		p.Commands += feed.commands.Load()
		applied, whole := f.writer.Applied(feed.master.Name)
		lag := feed.lag.Load()
		switch {
		case !whole || !feed.streaming.Load():
			p.Stage = Copying
			continue
		case !lag.caughtUp:
			p.Stage = min(p.Stage, CatchingUp)
		}
		p.Behind += max(0, lag.end-applied)
		p.Lag = max(p.Lag, lag.age)
	}
	return p
}
