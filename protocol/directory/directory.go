package directory

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
)

// Config describes a node's place in the cluster. The zero Config is that of a node by itself.
type Config struct {
	Self  string // its member ID
	Peers Peers
	// Timeout is the silence after which a member is unreachable. It must be well over 200 ms,
	// which is how long a member may hold a request.
	Timeout time.Duration
	Logger  *slog.Logger
}

// lease is how long a copy is trusted after it was asked for. It outlasts that request and the
// next. So the copy of a frozen member's table is emptied before its lease ends, and AwaitView
// never has to wait for that member.
func (c Config) lease() time.Duration { return c.Timeout + 2*heartbeat }

// A Directory is one node's knowledge of the cluster's subscriptions. It is safe for
// concurrent use.
type Directory struct {
	cfg     Config
	own     *source
	mirrors atomic.Pointer[[]*mirror] // in the order of Peers.Members

	mu      sync.Mutex // held to replace mirrors
	closed  bool
	running sync.WaitGroup
}

// New returns a Directory without subscriptions. If it has Peers, call Run.
func New(cfg Config) *Directory {
	d := &Directory{cfg: cfg, own: newSource(cfg.lease())}
	d.mirrors.Store(new([]*mirror))
	return d
}

// Run follows changes of membership until ctx ends. Then it stops the Directory's goroutines,
// and waits for them.
func (d *Directory) Run(ctx context.Context) {
	for ctx.Err() == nil {
		d.followMembers()
		notify.Sleep(ctx, retryPause)
	}
	d.mu.Lock()
	d.closed = true
	for _, m := range *d.mirrors.Load() {
		m.stop()
	}
	d.mu.Unlock()
	d.running.Wait()
}

// followMembers keeps one mirror running for each other member.
func (d *Directory) followMembers() {
	isOf := func(m *mirror, member string) bool { return m.member == member }
	if d.cfg.Peers == nil || slices.EqualFunc(*d.mirrors.Load(), d.cfg.Peers.Members(), isOf) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return
	}
	former := map[string]*mirror{}
	for _, m := range *d.mirrors.Load() {
		former[m.member] = m
	}
	var mirrors []*mirror
	for _, member := range d.cfg.Peers.Members() {
		m := former[member]
		if m == nil {
			m = d.startMirror(member)
		}
		delete(former, member)
		mirrors = append(mirrors, m)
	}
	d.mirrors.Store(&mirrors)
	for _, m := range former {
		m.stop()
		d.own.forget(m.member)
	}
}

func (d *Directory) startMirror(member string) *mirror {
	ctx, stop := context.WithCancel(context.Background())
	m := newMirror(member, stop)
	d.own.expect(member)
	d.running.Go(func() { m.run(ctx, d.cfg, d.own) })
	return m
}

// Add counts one more subscriber on this node for each topic. The topics must differ, and Add
// keeps their names. Past a limit it counts none, and returns an error that begins with a reply code.
func (d *Directory) Add(topics []Topic) error { return d.own.add(topics) }

// Remove undoes Add.
func (d *Directory) Remove(topics []Topic) { d.own.remove(topics) }

// Own returns this node's table.
func (d *Directory) Own() *Table { return d.own.latest.Load() }

// AwaitReaders returns once every member in reach has seen the effect of the earlier calls of Add
// and Remove. It gives up after a lease, or when ctx ends.
func (d *Directory) AwaitReaders(ctx context.Context) {
	d.followMembers()
	d.own.awaitReaders(ctx)
}

// Serve answers another member's Request. If there is no change to report, it waits for one, for a
// heartbeat at most, or until ctx ends.
func (d *Directory) Serve(ctx context.Context, req Request) Update {
	ctx, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	return d.own.serve(ctx, req)
}

// View returns the tables as they are, without waiting.
func (d *Directory) View() View {
	mirrors := *d.mirrors.Load()
	view := append(make(View, 0, 1+len(mirrors)), d.Own())
	for _, m := range mirrors {
		view = append(view, m.state.Load().table)
	}
	return view
}

// AwaitView is View, once each copy is current or its member is known to be unreachable. That
// is nearly always so already. It gives up after a lease, or when ctx ends.
func (d *Directory) AwaitView(ctx context.Context) View {
	d.followMembers()
	var giveUp <-chan time.Time
	for _, m := range *d.mirrors.Load() {
		for state := m.state.Load(); !state.isCurrent(); state = m.state.Load() {
			if giveUp == nil {
				giveUp = time.After(d.cfg.lease())
			}
			select {
			case <-state.replaced:
			case <-giveUp:
				return d.View()
			case <-ctx.Done():
				return d.View()
			}
		}
	}
	return d.View()
}
