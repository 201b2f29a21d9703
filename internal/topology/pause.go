package topology

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/source"
)

const (
	// pauseLength is the most that a cluster grants. A pause lasts that long only if its tool is killed.
	pauseLength = 30 * time.Second
	// abandonTimeout is the longest that a tool which has failed spends on ending its pause.
	abandonTimeout = 2 * time.Second
	// pollInterval is the wait before a shard is asked again.
	pollInterval = 20 * time.Millisecond
)

// ErrPauseLapsed means that the work of a [Links.Pause] was done, but that slots or expiries may have passed between
// shards meanwhile.
var ErrPauseLapsed = errors.New("the shards did not stay paused")

// Pause calls work while no slot and no expiry can pass from one shard to another. The links then describe the shards
// as they are during the pause. Clients are served as ever.
func (links Links) Pause(ctx context.Context, work func() error) error {
	first, token := links[0], ""
	err := first.repeatWhileBusy(ctx, func() error {
		token = rand.Text() // a try that failed has been resumed, and that step may still be on its way
		return first.Do(ctx, "SHARD", "PAUSE", token, pauseLength.Milliseconds()).Err()
	})
	switch {
	case rediserr.KindOf(err).Denied():
		return fmt.Errorf("the cluster is sharded, so the user needs +shard|pause +shard|resume: %w", err)
	case err != nil:
		err = fmt.Errorf("pausing the shards: %w", err)
	default:
		err = links.Refresh(ctx)
	}
	if err == nil {
		err = work()
	}
	if err != nil {
		first.abandon(ctx, token)
		return err
	}
	err = first.Do(ctx, "SHARD", "RESUME", token).Err()
	if err != nil {
		first.abandon(ctx, token)
		return fmt.Errorf("%w: %w", ErrPauseLapsed, err)
	}
	return nil
}

// abandon ends a pause, even after ctx has ended. It opens a new connection, because that of the link may be closed.
func (l *Link) abandon(ctx context.Context, token string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	client, disconnect := source.Connect(ctx, l.Options)
	defer disconnect()
	client.Do(ctx, "SHARD", "RESUME", token) // if this fails, the pause runs out
}

// DoWhenFree sends a command, and repeats it while the shard is too busy to run it, for as long as the tool
// would wait for one answer.
func (l *Link) DoWhenFree(ctx context.Context, args ...any) error {
	return l.repeatWhileBusy(ctx, func() error { return l.Do(ctx, args...).Err() })
}

func (l *Link) repeatWhileBusy(ctx context.Context, send func() error) error {
	began := time.Now()
	for {
		err := send()
		if rediserr.KindOf(err) != rediserr.Unavailable || !l.mayAskAgain(ctx, began) {
			return err
		}
	}
}

// mayAskAgain waits a little, and reports whether the tool is still patient.
func (l *Link) mayAskAgain(ctx context.Context, began time.Time) bool {
	return time.Since(began) < l.Options.ReadTimeout && notify.Sleep(ctx, pollInterval)
}

// AwaitSettings returns once every shard has the users, policies and settings of the first.
func (links Links) AwaitSettings(ctx context.Context) error {
	began := time.Now()
	for {
		if err := links.Refresh(ctx); err != nil {
			return err
		}
		late := slices.IndexFunc(links, func(l *Link) bool { return l.Behind })
		if late < 0 {
			return nil
		}
		if !links[0].mayAskAgain(ctx, began) {
			return fmt.Errorf("shard %s has not received the policies of shard %s in time", links[late].Name, links[0].Name)
		}
	}
}
