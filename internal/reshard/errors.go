package reshard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// pollInterval is how often the shards are asked how far they have come.
const pollInterval = 100 * time.Millisecond

// longestRetryDelay is what the time between attempts grows to. Each attempt at a change is a line in the audit log.
const longestRetryDelay = time.Second

// ErrCancelled means that a move has ended without moving its slots.
var ErrCancelled = errors.New("the move was cancelled")

// errUnsettled means that a report does not give each slot to exactly one shard. The shards do not answer at
// the same instant, so that happens if slots change hands while they are asked.
var errUnsettled = setback{errors.New("the shards do not agree on who owns some slots: see tenure shard list")}

// A setback is a failure that may pass, such as that of a shard without a leader.
type setback struct{ error }

func (s setback) Unwrap() error { return s.error }

// IsSetback reports whether err is a failure that may pass, so that [Persist] tries again.
func IsSetback(err error) bool {
	_, ok := errors.AsType[setback](err)
	return ok
}

// A delay is the BUSY of a shard that is seen to be making progress.
type delay struct{ error }

func (d delay) Unwrap() error { return d.error }

// excuse marks a BUSY as a delay if the shard is making progress.
func excuse(err error, progresses bool) error {
	if progresses && rediserr.IsBusy(err) {
		return delay{err}
	}
	return err
}

// isMoving reports whether a move that has no problem leads from or to one of the named shards.
func isMoving(report sharding.Report, names ...string) bool {
	return slices.ContainsFunc(report.Shards, func(s sharding.ShardReport) bool {
		return s.Move != nil && s.Move.Problem == "" && (slices.Contains(names, s.Name) || slices.Contains(names, s.Move.To))
	})
}

// A backoff spaces out attempts.
type backoff struct{ latest time.Duration }

// next returns how long to wait after one more failure.
func (b *backoff) next() time.Duration {
	b.latest = min(max(2*b.latest, pollInterval), longestRetryDelay)
	return b.latest
}

// Classify prepares the error of a command for a [Runner], by marking it if it may pass. Every subcommand of
// SHARD may be repeated, so it does not matter whether the command took effect.
func Classify(err error) error {
	kind := rediserr.KindOf(err)
	if kind == rediserr.NoReply || kind == rediserr.Unavailable || kind == rediserr.Uncertain {
		return setback{err}
	}
	return err
}

// A patience measures how long something has been failing.
type patience struct {
	limit time.Duration
	since time.Time // zero while all is well
}

// bear takes the outcome of an attempt, and returns an error if it is time to give up. A delay is borne
// for as long as it takes.
func (p *patience) bear(err error) error {
	_, isDelay := errors.AsType[delay](err)
	switch {
	case err == nil, isDelay:
		p.since = time.Time{}
	case !IsSetback(err):
		return err
	case p.since.IsZero():
		p.since = time.Now()
	case time.Since(p.since) >= p.limit:
		return fmt.Errorf("gave up after %v: %w", p.limit, err)
	}
	return nil
}

// Persist repeats an attempt until it succeeds, fails for good, or has met setbacks for as long as the limit.
func Persist(ctx context.Context, limit time.Duration, attempt func() error) error {
	waiting := patience{limit: limit}
	var retries backoff
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := waiting.bear(err); err != nil {
			return err
		}
		if !notify.Sleep(ctx, retries.next()) {
			return ctx.Err()
		}
	}
}
