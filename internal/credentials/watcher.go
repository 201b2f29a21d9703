package credentials

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// lookInterval is the time between two looks at the files.
	lookInterval = 250 * time.Millisecond
	// lookWait is how long a report waits for a fresh look. A network file system can hold one up for any time.
	lookWait = 200 * time.Millisecond
)

// A Watcher keeps the credentials of one process up to date. The zero value has none. They are all added
// before Run, and a function that is given with one is called at once, and again for each reload.
type Watcher struct {
	sources  []*source
	statuses atomic.Pointer[[]Status]
	// asks takes a channel to close after the next look. It is nil unless there are files.
	asks chan chan struct{}
}

// add loads files for the first time.
func (w *Watcher) add(flags []Flag, paths []string, parse func([]File, time.Time) (candidate, error)) error {
	s, now := &source{flags: flags, parse: parse}, time.Now()
	for _, path := range paths {
		s.inUse = append(s.inUse, Read(path))
	}
	c, err := parse(s.inUse, now)
	if err != nil {
		return err
	}
	if err := c.use(); err != nil {
		return err
	}
	for i := range c.statuses {
		c.statuses[i].Loaded = now
	}
	s.seen, s.statuses, s.flaw = s.inUse, c.statuses, c.flaw
	w.sources, w.asks = append(w.sources, s), make(chan chan struct{})
	w.publish()
	return nil
}

func (w *Watcher) publish() {
	var all []Status
	for _, s := range w.sources {
		all = append(all, s.statuses...)
	}
	w.statuses.Store(&all)
	// A tag is slow to compute, once. A member that asks for it would not wait that long on a busy machine.
	for _, status := range all {
		for _, tag := range status.tags {
			tag()
		}
	}
}

// Run reloads the files when they change, and at each signal, until ctx ends.
func (w *Watcher) Run(ctx context.Context, log *slog.Logger, hangups <-chan os.Signal) {
	var again <-chan time.Time
	looked := make(chan struct{})
	for forced := false; ; {
		differ := w.look(log, time.Now(), forced)
		close(looked)
		if forced && !differ {
			log.Info("SIGHUP changes nothing: the files of passwords, secrets and certificates hold what is in use. Other settings need a restart")
		}
		if w.asks != nil {
			again = time.After(lookInterval)
		}
		forced, looked = false, make(chan struct{})
		select {
		case <-again:
		case looked = <-w.asks:
		case <-hangups:
			forced = true
		case <-ctx.Done():
			return
		}
	}
}

// look reports whether any file differed from the one in use.
func (w *Watcher) look(log *slog.Logger, now time.Time, forced bool) (differ bool) {
	for _, s := range w.sources {
		differ = s.look(log, now, forced) || differ
		s.remind(log, now)
	}
	w.publish()
	return differ
}

// Statuses describes what is in use, except for which secrets. It is safe for concurrent use, and never
// waits for a file. A nil Watcher has none.
func (w *Watcher) Statuses() []Status {
	if w == nil || w.statuses.Load() == nil {
		return nil
	}
	return slices.Clone(*w.statuses.Load())
}

// ForMembers is Statuses with a tag for each secret, by which members can tell whether they have the same.
// A tag lets its reader test guesses, so it must pass through [Compare] before a client sees it.
//
// It first has the files looked at, so that whoever has changed one and then asks is not told that all is done.
func (w *Watcher) ForMembers() []Status {
	w.awaitLook()
	statuses := w.Statuses()
	for i, status := range statuses {
		for _, tag := range status.tags {
			statuses[i].Holds = append(statuses[i].Holds, tag())
		}
	}
	return statuses
}

func (w *Watcher) awaitLook() {
	if w == nil || w.asks == nil {
		return
	}
	looked, giveUp := make(chan struct{}), time.After(lookWait)
	select {
	case w.asks <- looked:
	case <-giveUp:
		return
	}
	select {
	case <-looked:
	case <-giveUp:
	}
}
