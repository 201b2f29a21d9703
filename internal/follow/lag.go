package follow

import (
	"context"
	"slices"
	"time"

	"github.com/tenuredb/tenure/internal/source"
)

const (
	// sampleInterval is how often a master is asked for its offset.
	sampleInterval = 500 * time.Millisecond
	// maxSamples bounds those that wait to be applied.
	maxSamples = 1000
)

// A lag is how far the target is behind one master.
type lag struct {
	end      int64         // the latest offset that the master has reported
	age      time.Duration // of the oldest sample that has not been applied, or else how long the latest one took
	caughtUp bool          // the first sample has been applied
}

// A sample is a master's offset at one moment.
type sample struct {
	offset int64
	taken  time.Time
}

// measureLag samples the master's offset, and times how long the target takes to reach it.
func (f *feed) measureLag(ctx context.Context) error {
	client, disconnect := source.Connect(ctx, f.master.Options)
	defer disconnect()
	var waiting []sample
	for caughtUp := false; ctx.Err() == nil; {
		mark, err := askMark(ctx, client)
		if err != nil || mark.ID != f.link.Start().ID {
			// The offset is unknown, or belongs to another stream. What has been read is the next best.
			mark.Offset = f.read.Load().offset
		}
		waiting = append(waiting[:min(len(waiting), maxSamples-1)], sample{mark.Offset, time.Now()})
		oldest := waiting[len(waiting)-1]

		interval, cancel := context.WithTimeout(ctx, sampleInterval)
		_ = f.writer.AwaitApplied(interval, f.master.Name, mark.Offset) // what is left waiting tells the outcome
		applied, whole := f.writer.Applied(f.master.Name)
		count := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(s sample) bool { return whole && s.offset <= applied })
		caughtUp = caughtUp || len(waiting) < count
		if len(waiting) > 0 {
			oldest = waiting[0]
		}
		f.lag.Store(lag{mark.Offset, time.Since(oldest.taken), caughtUp})
		<-interval.Done()
		cancel()
	}
	return ctx.Err()
}
