package follow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// requestLifetime is how long a request outlives a killed CutOver. It is posted again after each postInterval.
	requestLifetime = 2 * time.Second
	postInterval    = requestLifetime / 4
	// leastNoticeTime is the least time that a follower is given to show that it has seen a request.
	leastNoticeTime = time.Second
	// answerInterval is how often CutOver looks for the answer.
	answerInterval = 5 * time.Millisecond
)

// These are reasons for which there is no cut-over.
var (
	ErrNotFollowing = errors.New("the cluster is not following a source")
	ErrAborted      = errors.New("following was ended by tenure import --abort")
	ErrNotWhole     = errors.New("the copy is not finished")
	ErrNoFollower   = errors.New("no follower answers")
)

// ErrUnknownOutcome means that a request to cut over may have been granted.
var ErrUnknownOutcome = errors.New("the cluster may or may not have been cut over")

// ErrShardsLeft means that the cluster has been cut over, but that some shards have yet to be told.
var ErrShardsLeft = errors.New("the cluster has been cut over, and has all the source's writes, but some of its shards may still refuse writes")

// CutOver asks the running follower to end following mode, and waits for its answer. It gives up once
// the follower has neither answered nor written for as long as patience. As the source takes no writes meanwhile, it gives
// up after a tenth of that if the follower has not even seen the request. Once the cut-over is decided, it waits for all shards without a limit.
// It returns the status from before, which may show an earlier cut-over.
// Any error but [ErrUnknownOutcome] and [ErrShardsLeft] means that there was no cut-over.
func CutOver(ctx context.Context, cluster *target.Cluster, patience time.Duration, observer Observer) (before target.Status, _ error) {
	r := request{control: cluster.NewControl(), token: rand.Text(), patience: patience}
	defer r.control.Close()
	before, err := r.decide(ctx, cluster)
	if err != nil {
		return before, err
	}
	// The follower does this too, but it may have been stopped. To give up now would have the operator go back to the source.
	slow := time.AfterFunc(patience, func() {
		observer.Warn("the cluster has been cut over, but not every shard has heard of it yet. Keep the source's writes stopped. Waiting for the shards")
	})
	defer slow.Stop()
	if err := r.control.FinishShards(ctx); err != nil {
		return before, fmt.Errorf("%w: %w", ErrShardsLeft, cmp.Or(cluster.Outage(), err))
	}
	return before, nil
}

// decide returns nil once the first shard has been cut over.
func (r request) decide(ctx context.Context, cluster *target.Cluster) (before target.Status, _ error) {
	before, err := askWithin(ctx, cluster, r.patience, r.control.Status)
	if err != nil || before.Mode == target.CutOver {
		return before, err
	}
	if err := checkReady(before); err != nil {
		return before, err
	}
	r.run = before.Run
	answered, err := r.await(ctx, before)
	if answered {
		return before, err
	}
	// The follower may grant the request until it has been withdrawn.
	after, unknown := askWithin(context.WithoutCancel(ctx), cluster, r.patience, r.withdraw)
	switch {
	case unknown != nil:
		return before, fmt.Errorf("%w: %w", ErrUnknownOutcome, unknown)
	case after.Mode == target.CutOver:
		return before, nil
	case after.Mode != target.Following:
		return before, checkReady(after)
	}
	return before, err
}

// checkReady returns the reason for which no follower could grant a request.
func checkReady(status target.Status) error {
	switch {
	case status.Mode == target.Aborted:
		return fmt.Errorf("%w: %w", ErrNotFollowing, ErrAborted)
	case status.Mode != target.Following:
		return ErrNotFollowing
	case status.Failure != "":
		return fmt.Errorf("the copy differs from the source: %s", status.Failure)
	case !status.Whole():
		return ErrNotWhole
	}
	return nil
}

// askWithin calls ask, and gives up on an outage after some time.
func askWithin(ctx context.Context, cluster *target.Cluster, limit time.Duration, ask func(context.Context) (target.Status, error)) (target.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	status, err := ask(ctx)
	if outage := cluster.Outage(); err != nil && outage != nil {
		err = outage
	}
	if err != nil {
		return status, targetError(err)
	}
	return status, nil
}

// A request is one attempt to cut over.
type request struct {
	control  *target.Control
	token    string
	run      string // that followed when the attempt began
	patience time.Duration
}

// await posts the request, and keeps it live. If it was answered, the error is the refusal.
func (r request) await(ctx context.Context, status target.Status) (answered bool, _ error) {
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(r.patience, cancel)
	defer silence.Stop()

	// The time to notice is counted in posts, so that it does not pass while the cluster commits nothing.
	noticeTime := max(r.patience/10, leastNoticeTime)
	var posted time.Time
	posts, noticed := 0, false
	for serial := status.Serial; ; notify.Sleep(waiting, answerInterval) {
		var postErr, err error
		if time.Since(posted) > postInterval {
			posted, postErr = time.Now(), r.control.Request(waiting, r.token, requestLifetime)
			posts++
		}
		status, err = r.control.Status(waiting)
		switch {
		case err != nil && waiting.Err() != nil && ctx.Err() == nil:
			return false, fmt.Errorf("%w within %v", ErrNoFollower, r.patience)
		case err != nil:
			return false, targetError(err)
		case status.Mode == target.CutOver:
			return true, nil
		case status.Refused == r.token:
			return true, errors.New(status.Refusal)
		case status.Mode != target.Following:
			return true, checkReady(status)
		case postErr != nil:
			return false, targetError(postErr)
		case status.Serial != serial:
			serial, noticed = status.Serial, true
			silence.Reset(r.patience)
		case !noticed && posts > int(noticeTime/postInterval):
			return false, fmt.Errorf("%w within %v", ErrNoFollower, noticeTime)
		}
	}
}

// withdraw ends the request, and returns the status after that. It also marks the request as refused, so that
// a post that is still on its way cannot open it again.
func (r request) withdraw(ctx context.Context) (target.Status, error) {
	// An error reply means that the mode or the run has ended. An outage fails the last command too.
	_ = r.control.Request(ctx, r.token, 0)
	_ = r.control.Refuse(ctx, r.run, r.token, "the request was withdrawn")
	return r.control.FirstStatus(ctx)
}

// Abort ends following mode, and keeps the keys. If the cluster was following, it returns the run's last status.
// It waits out an outage for as long as patience.
func Abort(ctx context.Context, cluster *target.Cluster, patience time.Duration) (last target.Status, wasFollowing bool, _ error) {
	control := cluster.NewControl()
	defer control.Close()
	last, err := askWithin(ctx, cluster, patience, func(ctx context.Context) (target.Status, error) {
		before, err := control.Status(ctx)
		if err != nil || !before.AnyShardFollows() {
			return before, err
		}
		if err := control.Abort(ctx); err != nil {
			return before, err
		}
		after, err := control.Status(ctx)
		wasFollowing = before.Mode != target.Following || after.Mode != target.CutOver // unless a cut-over was quicker
		return after, err
	})
	return last, wasFollowing, err
}

func targetError(err error) error { return fmt.Errorf("the target: %w", err) }
