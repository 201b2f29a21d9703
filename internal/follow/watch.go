package follow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// watchInterval is how often the status is read. A read writes nothing to the cluster's log.
const watchInterval = 20 * time.Millisecond

// watch answers requests to cut over, until it has granted one or the cluster no longer follows by this run.
// Until the run has taken over, it only watches for the end of the mode.
func (f *Follower) watch(ctx context.Context) error {
	control := f.cluster.NewControl()
	defer control.Close()
	for noticed := ""; ; notify.Sleep(ctx, watchInterval) {
		tookOver := f.phase.Load() >= inCharge // before the status, which then cannot be older
		status, err := control.FirstStatus(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			return targetError(err)
		case tookOver && status.Run != f.run && status.Mode != target.Off:
			return ErrTakenOver
		case status.Mode == target.Aborted:
			f.phase.Store(untouched)
			return ErrAborted
		case status.Mode != target.Following:
			f.phase.Store(untouched)
			return ErrNotFollowing
		case status.Request == "" || !tookOver:
			continue
		case status.Request != noticed:
			noticed = status.Request
			f.writer.ShowLife()
		}
		if err := f.answer(ctx, control, status.Request); err != nil {
			return err
		}
	}
}

// answer grants a request or refuses it. It returns nil if the run goes on.
func (f *Follower) answer(ctx context.Context, control *target.Control, token string) error {
	cut, refusal := f.awaitCut(ctx)
	if refusal == nil {
		f.phase.Store(cuttingOver)
		refusal = f.writer.Finish(ctx, control, token)
		switch {
		case refusal == nil:
			if err := control.FinishShards(ctx); err != nil {
				return fmt.Errorf("%w: %w", ErrShardsLeft, err)
			}
			return cut.checkNothingLost(ctx)
		case ctx.Err() != nil: // the cluster may have had IMPORT FINISH
			return ctx.Err()
		}
		f.phase.Store(inCharge)
	}
	// A request would never time out while the other shards make progress.
	if outage := f.writer.Outage(); outage != nil && f.cluster.IsSharded() && errors.Is(refusal, errStillApplying) {
		refusal = targetError(outage)
	}
	if ctx.Err() != nil || errors.Is(refusal, errStillApplying) { // the request will be seen again, unless it has ended
		return ctx.Err()
	}
	f.Observer.Warn("a cut-over was refused: " + refusal.Error())
	err := control.Refuse(ctx, f.run, token, refusal.Error())
	if err != nil && ctx.Err() == nil && rediserr.KindOf(err) != rediserr.NotFollowing {
		return targetError(err)
	}
	return nil
}
