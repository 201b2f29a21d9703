package follow

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/source"
)

// layoutInterval is how often a sentinel or a Redis Cluster is asked whether its masters are still the same.
const layoutInterval = time.Second

var errOtherMasters = &source.UnavailableError{Cause: errors.New("its masters have changed")}

// An attachment is one link to each of a source's masters.
type attachment struct {
	ctx        context.Context // ends with the links
	finder     *source.Finder
	layout     source.Layout
	feeds      []*feed
	sourceKeys int64 // when the snapshots began

	opening errgroup.Group // the waits for the snapshots to begin
}

func (a *attachment) close() {
	for _, f := range a.feeds {
		if f.link != nil {
			f.link.Close()
		}
	}
	_ = a.opening.Wait() // each feed has its own error
}

// awaitSnapshot waits until one master has begun to send. It does not wait for all, because a master drops a
// replica that keeps it waiting.
func (a *attachment) awaitSnapshot() error {
	opened := make(chan error, len(a.feeds))
	for _, f := range a.feeds {
		f.snapshot = &snapshot{opened: make(chan struct{})}
		a.opening.Go(func() error {
			opened <- f.snapshot.open(f.link)
			return nil
		})
	}
	return <-opened
}

// countKeys adds up the masters' keys, and reports whether all have answered.
func (a *attachment) countKeys() (keys int64, counted bool) {
	for _, master := range a.layout.Masters {
		client, disconnect := source.Connect(a.ctx, master.Options)
		info, err := client.InfoMap(a.ctx, "keyspace").Result()
		disconnect()
		if err != nil {
			return keys, false
		}
		held, _ := source.ParseKeyspace(info["Keyspace"]) // the count is only for the operator
		keys += held.Keys
	}
	return keys, true
}

// run passes on what the masters send, until the first failure.
func (a *attachment) run(observer Observer, limits command.Limits) error {
	group, ctx := errgroup.WithContext(a.ctx)
	for _, f := range a.feeds {
		group.Go(func() error { return f.run(ctx, observer, limits) })
		group.Go(func() error {
			<-ctx.Done()
			f.link.Close()
			return nil
		})
	}
	if a.layout.Kind != source.Standalone {
		group.Go(func() error { return a.watchLayout(ctx) })
	}
	return group.Wait()
}

// watchLayout notices a failover or a resharding that has broken no link.
func (a *attachment) watchLayout(ctx context.Context) error {
	for notify.Sleep(ctx, layoutInterval) {
		if err := a.checkLayout(ctx); errors.Is(err, errOtherMasters) || errors.Is(err, source.ErrSlotsMoving) {
			return err
		}
	}
	return nil
}

// checkLayout fails unless the links are known to lead to the source's present masters.
func (a *attachment) checkLayout(ctx context.Context) error {
	if a.layout.Kind == source.Standalone {
		return nil
	}
	now, err := a.finder.Find(ctx)
	if err == nil && !slices.EqualFunc(now.Masters, a.layout.Masters, func(m, n source.Master) bool {
		return m.Name == n.Name && m.Options.Addr == n.Options.Addr
	}) {
		err = errOtherMasters
	}
	if err != nil {
		return sourceError(err)
	}
	return nil
}

// positions returns how far each stream has been given to the writer. It is for after run.
func (a *attachment) positions() map[string]target.Position {
	positions := map[string]target.Position{}
	for _, f := range a.feeds {
		positions[f.master.Name] = f.position
	}
	return positions
}

func (a *attachment) caughtUp() bool {
	return !slices.ContainsFunc(a.feeds, func(f *feed) bool { return !f.lag.Load().caughtUp })
}
