package reshard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// pollInterval is how often the shards are asked how far they have come.
const pollInterval = 100 * time.Millisecond

// errUnsettled means that a report does not give each slot to exactly one shard. The shards do not answer at
// the same instant, so that happens if slots change hands while they are asked.
var errUnsettled = setback{errors.New("the shards do not agree on who owns some slots: see tenure shard list")}

// A setback is a failure that may pass, such as that of a shard without a leader.
type setback struct{ error }

func (s setback) Unwrap() error { return s.error }

func isSetback(err error) bool {
	_, ok := errors.AsType[setback](err)
	return ok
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

// bear takes the outcome of an attempt, and returns an error if it is time to give up. A shard that is BUSY
// is at work, so that is borne for as long as it takes.
func (p *patience) bear(err error) error {
	switch {
	case err == nil, rediserr.IsBusy(err):
		p.since = time.Time{}
	case !isSetback(err):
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
	for {
		err := attempt()
		if err == nil {
			return nil
		}
		if err := waiting.bear(err); err != nil {
			return err
		}
		if !notify.Sleep(ctx, pollInterval) {
			return ctx.Err()
		}
	}
}
