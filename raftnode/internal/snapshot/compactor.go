package snapshot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/members"
)

const (
	// entryOverhead is about what the log's file spends on an entry besides its data.
	entryOverhead = 128
	// retryAfter is the longest wait after a snapshot that failed, as on a full disk.
	retryAfter = 15 * time.Second
	// maxConfigurationWait is how long a snapshot waits for a change of members to be applied.
	maxConfigurationWait = 2 * time.Second

	// A log is idle when it has grown by less than idleBytes in idlePeriod.
	idlePeriod = 3 * time.Second
	idleBytes  = 64 << 10
	// The least space that is worth an early snapshot: when the log is idle, and when the disk is low.
	minIdleGain   = 8 << 20
	minUrgentGain = 1 << 20
)

// Env is what a Compactor needs.
type Env struct {
	Store   persistence.Storage
	Disk    *Disk
	Applied *notify.Value[fsm.Progress]
	Cluster func() members.Cluster
	// TakeSnapshot has Raft save one, with what [Compactor.Writer] returns.
	TakeSnapshot func() error
	// NextConfiguration finds the first change of members in the log after an entry.
	NextConfiguration func(after uint64) (index uint64, found bool)
	// SnapshotBytes is the least growth of the log between snapshots.
	SnapshotBytes int64
	Log           *slog.Logger
}

// Status describes a node's snapshots.
type Status struct {
	Index      uint64    // of the latest
	Taken      time.Time // when this process last finished one, or else when it started
	Count      uint64    // how many this process has taken
	Installed  uint64    // how many this process has received from a leader
	InProgress bool
	Failed     bool // the latest attempt failed
}

// A Compactor takes snapshots and shortens the log, all on one goroutine. It is safe for concurrent use.
type Compactor struct {
	Env
	ctx      context.Context
	wake     notify.Signal
	requests chan chan error // from Snapshot

	logged    atomic.Int64 // bytes applied since the node started
	logBytes  atomic.Int64 // bytes applied since the latest snapshot
	threshold atomic.Int64 // the logBytes at which the next is due

	lastEntries uint64 // between the latest snapshot and the one before; only Run uses it

	mu     sync.Mutex
	status Status
}

// NewCompactor returns a Compactor that works until ctx ends.
func NewCompactor(ctx context.Context, env Env) *Compactor {
	return &Compactor{Env: env, ctx: ctx, wake: notify.NewSignal(), requests: make(chan chan error), status: Status{Taken: time.Now()}}
}

// Logged counts an applied entry of so many bytes.
func (c *Compactor) Logged(size int) {
	bytes := int64(size) + entryOverhead
	logged, logBytes := c.logged.Add(bytes), c.logBytes.Add(bytes)
	measure := logged%measureEvery < bytes
	if measure {
		c.Disk.Measure() // here, because Run may be busy with a snapshot
	}
	if measure || logBytes >= c.threshold.Load() {
		c.wake.Send()
	}
}

// Loaded follows the loading of a snapshot of so much data. Installed says that a leader just sent it.
func (c *Compactor) Loaded(dataBytes int64, installed bool) {
	c.Disk.setLatest(dataBytes)
	if installed {
		c.logBytes.Store(0)
		c.updateStatus(func(s *Status) { s.Installed++ })
	}
}

// Writer returns what saves a snapshot of the state machine.
func (c *Compactor) Writer(snapshot *fsm.Snapshot) raft.FSMSnapshot {
	return &writer{ctx: c.ctx, disk: c.Disk, snapshot: snapshot}
}

// Status describes the snapshots so far.
func (c *Compactor) Status() Status {
	index := c.Store.Snapshot().Index
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status.Index = index
	return c.status
}

func (c *Compactor) updateStatus(change func(*Status)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.status)
}

// Snapshot takes one now, shortens the log, and gives back the space that no member needs.
func (c *Compactor) Snapshot() error {
	done := make(chan error, 1)
	select {
	case c.requests <- done:
		return <-done
	case <-c.ctx.Done():
		return fmt.Errorf("taking a snapshot in %s: %w", c.Disk.Dir, raft.ErrRaftShutdown)
	}
}

// Run is the Compactor's goroutine.
func (c *Compactor) Run() {
	ticker := time.NewTicker(members.PollInterval)
	defer ticker.Stop()
	busyAt, loggedThen := time.Now(), int64(0)
	var failed attempt
	for {
		if logged := c.logged.Load(); logged-loggedThen >= idleBytes {
			busyAt, loggedThen = time.Now(), logged
		}
		if now := (attempt{time.Now(), c.Disk.Space().Free, c.Applied.Load().Bytes}); now.mayFollow(failed) {
			failed = attempt{}
			if err := c.compactIfDue(time.Since(busyAt) >= idlePeriod); err != nil && c.ctx.Err() == nil {
				c.Log.Warn("the log cannot be compacted", "err", err)
				failed = attempt{time.Now(), now.free, now.data}
			}
		}
		select {
		case <-c.wake:
		case <-ticker.C:
		case done := <-c.requests:
			done <- c.snapshotOnRequest()
		case <-c.ctx.Done():
			return
		}
	}
}

// An attempt is the circumstances of one try at compacting.
type attempt struct {
	at         time.Time
	free, data int64
}

// mayFollow reports whether to try again after a failure. That is worth it as soon as there is more
// space or less data. The zero attempt stands for no failure.
func (a attempt) mayFollow(failed attempt) bool {
	waited := a.at.Sub(failed.at)
	improved := a.free >= failed.free+minUrgentGain || a.data < failed.data/10*9
	return waited >= retryAfter || waited >= members.PollInterval && improved
}

// compactIfDue decides whether to take a snapshot, and whether to trim the log tightly.
func (c *Compactor) compactIfDue(idle bool) error {
	c.Disk.Measure()
	space, logBytes := c.Disk.Space(), c.logBytes.Load()
	latest, next := c.Store.Snapshot().Size, c.Disk.nextSnapshotSize()
	// The threshold grows with the data, so that snapshots stay a bounded share of the work.
	threshold := max(c.SnapshotBytes, 2*latest)
	c.threshold.Store(threshold)
	room := c.Disk.roomForLog()
	// A snapshot frees the log since the latest one, and the part of the latest that has been deleted.
	gain := logBytes + max(0, latest-next)

	switch {
	case room < threshold && gain >= min(threshold, max(room, minUrgentGain)):
		// Space is short, and the log has used half of the room that it had.
		return c.snapshot(trimming{before: true, tightly: true})
	case logBytes >= threshold:
		oversized := space.Reusable/2 > threshold // as after the data has shrunk
		return c.snapshot(trimming{tightly: oversized && c.allReachable()})
	case idle && gain >= max(next, minIdleGain):
		// A burst is over, and a snapshot frees more than it takes.
		return c.snapshot(trimming{tightly: c.allReachable()})
	case room < 0, idle && space.Used+space.Reusable >= minIdleGain && c.allReachable():
		return c.trimTightly()
	}
	return nil
}

func (c *Compactor) snapshotOnRequest() error {
	return c.snapshot(trimming{before: c.Disk.roomForLog() < c.threshold.Load(), tightly: c.Disk.Low() || c.allReachable()})
}

// allReachable reports whether every other member answers. One that is away needs the log's trailing
// entries when it returns, or else a whole snapshot.
func (c *Compactor) allReachable() bool { return len(c.Cluster().Unreachable()) == 0 }

// trimming says how to trim the log around a snapshot.
type trimming struct {
	before  bool // also tightly beforehand, to make space for the snapshot
	tightly bool
}

// snapshot takes one, and then trims the log.
func (c *Compactor) snapshot(trim trimming) (err error) {
	finish := c.Disk.startCompacting()
	defer finish()
	if trim.before {
		_ = c.trimTightly() // the snapshot is worth trying either way
	}
	c.updateStatus(func(s *Status) { s.InProgress = true })
	defer c.updateStatus(func(s *Status) {
		s.InProgress, s.Failed = false, err != nil
		if err == nil {
			s.Taken = time.Now()
			s.Count++
		}
	})

	previous, logBytes, progress := c.Store.Snapshot().Index, c.logBytes.Swap(0), c.Applied.Load()
	// Entry 1 alone is not worth a snapshot, and must stay in the log; see [persistence.Store.GetLog].
	isNew := progress.Index != previous && progress.Index > 1
	if isNew {
		err := c.save(progress.Bytes)
		if err != nil {
			c.logBytes.Add(logBytes)
			return fmt.Errorf("taking a snapshot in %s: %w", c.Disk.Dir, err)
		}
		c.lastEntries = c.lastSnapshotted() - previous
		c.Disk.Measure()
	}
	switch {
	case trim.tightly:
		return c.trimTightly()
	case isNew:
		c.trim(logBytes)
	}
	return nil
}

// save has Raft save a snapshot. Raft refuses while a change of members is committed and not yet applied.
// Its error has no type, so after any failure save looks for such a change, waits for it, and asks again.
func (c *Compactor) save(dataBytes int64) error {
	for {
		applied := c.Applied.Load().Index
		err := c.TakeSnapshot()
		if err == nil {
			c.Disk.setLatest(dataBytes) // first, or the disk would seem to need that snapshot's growth again
		}
		c.Disk.unfinished.Store(0)
		if err == nil || errors.Is(err, raft.ErrNothingNewToSnapshot) {
			return nil
		}
		if change, found := c.NextConfiguration(applied); !found || !c.awaitApplied(change) {
			return err
		}
	}
}

// awaitApplied reports whether a change of members was applied in time.
func (c *Compactor) awaitApplied(change uint64) bool {
	ctx, cancel := context.WithTimeout(c.ctx, maxConfigurationWait)
	defer cancel()
	_, err := c.Applied.Await(ctx, func(p fsm.Progress) bool { return p.Index >= change })
	return err == nil
}
