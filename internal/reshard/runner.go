package reshard

import (
	"context"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// An Operator carries out SHARD LIST and SHARD MOVE. Its errors have been through [Classify].
type Operator interface {
	List(ctx context.Context) (sharding.Report, error)
	Move(ctx context.Context, moving slots.Set, to string) error
}

// An Observer is told what happens.
type Observer interface {
	// Say takes a sentence.
	Say(text string)
	// Progress counts slots. Those of an unfinished move count in proportion to the bytes that it has copied.
	Progress(moved, total int)
}

// A Runner sees moves through.
type Runner struct {
	Operator Operator
	Observer Observer
	// Patience is how long a move may be stuck, or no node may answer, before the Runner gives up.
	Patience time.Duration
	// Prepare is called before a move is begun, until it has succeeded. It may be nil.
	Prepare func(ctx context.Context, from, to sharding.ShardReport) error
}

// Plan makes a plan from a fresh report.
func (r *Runner) Plan(ctx context.Context, plan func(sharding.Report) ([]Move, error)) (moves []Move, err error) {
	err = Persist(ctx, r.Patience, func() error {
		report, err := r.Operator.List(ctx)
		if err == nil {
			moves, err = plan(report)
		}
		return err
	})
	return moves, err
}

// Run returns when all the moves are done, or as soon as one has failed. Moves that have no shard in common
// run at the same time. Those that have begun go on by themselves, whatever becomes of the Runner.
func (r *Runner) Run(ctx context.Context, moves []Move) error {
	jobs := make([]*job, len(moves))
	for i, m := range moves {
		jobs[i] = &job{Move: m, patience: patience{limit: r.Patience}}
		if m.UnderWay {
			jobs[i].began = time.Now()
			r.Observer.Say(fmt.Sprintf("The move of %s is under way already.", m))
		}
	}
	for len(jobs) > 0 {
		var report sharding.Report
		err := Persist(ctx, r.Patience, func() (err error) {
			report, err = r.Operator.List(ctx)
			return err
		})
		if err == nil {
			err = r.advanceAll(ctx, jobs, report)
		}
		if err != nil {
			return err
		}
		if r.showProgress(jobs) {
			break
		}
		if !notify.Sleep(ctx, pollInterval) {
			return ctx.Err()
		}
	}
	return nil
}

// advanceAll follows the moves that have begun, and then begins those whose shards are free.
func (r *Runner) advanceAll(ctx context.Context, jobs []*job, report sharding.Report) error {
	engaged := map[string]bool{}
	for _, begun := range []bool{true, false} {
		for _, j := range jobs {
			if j.done || j.hasBegun() != begun || !begun && (engaged[j.From] || engaged[j.To]) {
				continue
			}
			if err := r.advance(ctx, j, report); err != nil {
				return fmt.Errorf("moving %s: %w", j.Move, err)
			}
			if !j.done {
				engaged[j.From], engaged[j.To] = true, true
			}
		}
	}
	return nil
}

func (r *Runner) advance(ctx context.Context, j *job, report sharding.Report) error {
	from, to, err := j.shards(report)
	switch {
	case err != nil:
	case j.hasBegun():
		err = j.follow(report, from, to)
	case time.Now().Before(j.retryAt):
		return nil
	default:
		err = excuse(r.begin(ctx, j, from, to), isMoving(report, j.From, j.To))
		j.retryAt = time.Now().Add(j.retries.next())
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if j.done {
		r.Observer.Say(fmt.Sprintf("Moved %s in %v.", j.Move, time.Since(j.began).Round(pollInterval)))
	}
	if IsSetback(err) && err.Error() != j.announced {
		j.announced = err.Error()
		r.Observer.Say(fmt.Sprintf("The move from %s to %s waits: %v", j.From, j.To, err))
	}
	return j.patience.bear(err)
}

func (r *Runner) begin(ctx context.Context, j *job, from, to sharding.ShardReport) error {
	if !j.prepared && r.Prepare != nil {
		if err := r.Prepare(ctx, from, to); err != nil {
			return err
		}
	}
	j.prepared = true
	if err := r.Operator.Move(ctx, j.Slots, j.To); err != nil {
		return err
	}
	j.began = time.Now()
	r.Observer.Say(fmt.Sprintf("Moving %s.", j.Move))
	return nil
}

// showProgress reports whether all the moves are done.
func (r *Runner) showProgress(jobs []*job) (finished bool) {
	moved, total := 0, 0
	for _, j := range jobs {
		moved, total = moved+j.slotsMoved(), total+j.Slots.Len()
	}
	r.Observer.Progress(moved, total)
	return moved == total
}
