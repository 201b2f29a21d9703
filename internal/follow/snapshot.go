package follow

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/rdbload"
	"github.com/tenuredb/tenure/internal/source/psync"
)

// A snapshot is a master's RDB file, which may be yet to begin.
type snapshot struct {
	opened chan struct{} // closed once the other fields are set
	file   *bufio.Reader
	err    error
}

// open waits for the file's first byte. A master announces the file before it has begun to write it.
func (s *snapshot) open(link *psync.Link) error {
	defer close(s.opened)
	var file io.Reader
	file, _, s.err = link.Snapshot()
	if s.err == nil {
		s.file = bufio.NewReaderSize(file, 64<<10)
		_, s.err = s.file.Peek(1)
	}
	if s.err != nil {
		s.err = sourceError(s.err)
	}
	return s.err
}

// load gives the writer the snapshot, and then the position that makes the copy of this master whole.
func (f *feed) load(ctx context.Context, observer Observer, limits command.Limits) error {
	<-f.snapshot.opened // the link closes when ctx ends
	if f.snapshot.err != nil {
		return f.snapshot.err
	}
	to := &sink{ctx: ctx, feed: f, observer: observer}
	info, err := rdbload.Load(f.snapshot.file, rdbload.Options{Limits: rdbload.Limits(limits), WholeInput: true}, to)
	if err != nil {
		return sourceError(fmt.Errorf("the snapshot of %s: %w", f.master.Options.Addr, err))
	}
	info.AOFBase, info.ImportingSlots = false, false // the stream has the later writes, and the sink left out other masters' keys
	for _, warning := range info.Warnings() {
		observer.Warn(warning)
	}
	if to.foreign > 0 {
		observer.Warn(fmt.Sprintf("%d keys on %s are not copied, as they are in the slots of other masters", to.foreign, f.master.Options.Addr))
	}
	f.link.Select(info.StreamDB)
	start := target.Position(f.link.Start())
	f.streaming.Store(true)
	if err := f.writer.Add(ctx, target.Unit{Source: f.master.Name, After: start}); err != nil {
		return err
	}
	f.position = start
	return nil
}

// A sink is an [rdbload.Sink] that gives the writer each command as a unit.
type sink struct {
	ctx      context.Context
	feed     *feed
	observer Observer

	db      int
	owned   bool // the current key is in one of the master's slots
	foreign int  // counts the keys that are not
}

func (s *sink) Library(l rdbload.Library) error {
	switch {
	case !s.feed.master.GivesLibraries():
		return nil
	case l.Refusal != nil:
		return fmt.Errorf("cannot copy the library %q: %w", l.Name, l.Refusal)
	}
	return s.add(0, l.Command())
}

func (s *sink) Begin(key *rdbload.Key) error {
	s.db, s.owned = key.DB, s.feed.master.Owns(key.Name)
	return nil
}

func (s *sink) Command(c rdbload.Command) error {
	if !s.owned {
		return nil
	}
	return s.add(s.db, c)
}

func (s *sink) add(db int, c rdbload.Command) error {
	return s.feed.writer.Add(s.ctx, target.Unit{Source: s.feed.master.Name, DB: db, Commands: [][]string{c}})
}

func (s *sink) End(key *rdbload.Key) error {
	const name = "db %d, key %.1024q"
	s.feed.keys.Add(1)
	switch {
	case !s.owned:
		s.foreign++
	case key.Refusal != nil:
		return fmt.Errorf("cannot copy "+name+": %w", key.DB, key.Name, key.Refusal)
	case key.Omitted != "":
		s.observer.Warn(fmt.Sprintf(name+": %s", key.DB, key.Name, key.Omitted))
	}
	return nil
}
