package reshard

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/protocol/sharding"
)

// A job is a move, and how far a Runner has come with it.
type job struct {
	Move
	prepared bool
	began    time.Time
	done     bool

	retries backoff
	retryAt time.Time // when to try again to begin

	latest    sharding.MoveReport
	patience  patience
	announced string // the latest setback that the Observer was told of
}

func (j *job) hasBegun() bool { return !j.began.IsZero() }

// shards returns the source and the target, if both answer.
func (j *job) shards(report sharding.Report) (from, to sharding.ShardReport, err error) {
	from, fromErr := answering(report, j.From)
	to, toErr := answering(report, j.To)
	return from, to, cmp.Or(fromErr, toErr)
}

func answering(report sharding.Report, name string) (sharding.ShardReport, error) {
	s, err := Find(report, name)
	if err == nil && s.Unreachable != "" {
		err = setback{fmt.Errorf("shard %s does not answer: %s", name, s.Unreachable)}
	}
	return s, err
}

// follow reads from a report what has become of a move that has begun.
func (j *job) follow(report sharding.Report, from, to sharding.ShardReport) error {
	if from.Move != nil && from.Move.To == j.To && !from.Move.Slots.Intersection(j.Slots).IsEmpty() {
		isStuck := from.Move.Problem != "" && *from.Move == j.latest
		j.latest = *from.Move
		if isStuck {
			return setback{errors.New(from.Move.Problem)}
		}
		return nil
	}
	missing := j.Slots.Without(to.Slots)
	if missing.IsEmpty() {
		j.done = true
		return nil
	}
	if !from.Slots.Intersection(missing).IsEmpty() {
		return fmt.Errorf("%w, and %s keeps the slots: %s", ErrCancelled, j.From, cmp.Or(from.Cancelled, "another move has begun since"))
	}
	for _, s := range report.Shards {
		if s.Unreachable == "" && !s.Slots.Intersection(missing).IsEmpty() {
			return fmt.Errorf("another command has given some of the slots to %s meanwhile", s.Name)
		}
	}
	return errUnsettled
}

// slotsMoved is less than all the slots until the move is done.
func (j *job) slotsMoved() int {
	count := j.Slots.Len()
	if j.done {
		return count
	}
	return min(count-1, int(int64(count)*j.latest.Copied/max(j.latest.Bytes, 1)))
}
