package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/internal/source/psync"
)

// A feed passes one master's data and writes to the writer.
type feed struct {
	master   source.Master
	link     *psync.Link
	writer   *target.Writer
	snapshot *snapshot       // nil if the link continues
	position target.Position // up to which the writer has been given the stream

	// Any goroutine may read these.
	streaming      atomic.Bool // the snapshot, if there is one, has been read
	keys, commands atomic.Int64
	read           notify.Value[reading]
	lag            notify.Value[lag]
}

// A reading is how far a stream has been read. Its offsets are those at which units end.
type reading struct {
	offset     int64
	lastDelete int64  // of the latest unit that a client or an expiry may have caused
	lastWrite  int64  // of the latest unit that only a client can have caused
	writeName  string // empty if that unit could not be read
	markOffset int64  // of the latest message to markChannel
	markToken  string
}

func (r *reading) note(unit psync.Unit, membersExpire bool) {
	r.offset = unit.End.Offset
	for _, args := range unit.Commands {
		switch name := args[0]; {
		case isOneOf(name, "DEL", "UNLINK", "HDEL"), membersExpire && isOneOf(name, "SREM", "ZREM"):
			r.lastDelete = r.offset
		case isOneOf(name, "PUBLISH") && len(args) == 3 && args[1] == markChannel:
			r.markOffset, r.markToken = r.offset, args[2]
		case !isOneOf(name, "SELECT", "PUBLISH", "SPUBLISH"):
			r.lastWrite, r.writeName = r.offset, name
		}
	}
}

// describeWrite names the command at lastWrite.
func (r *reading) describeWrite() string {
	return cmp.Or(fmt.Sprintf("%.64s", strings.ToUpper(r.writeName)), "a write that cannot be copied")
}

func isOneOf(name string, names ...string) bool {
	for _, other := range names {
		if len(name) == len(other) && strings.EqualFold(name, other) {
			return true
		}
	}
	return false
}

func (f *feed) isFullCopy() bool { return f.link.IsFullCopy() }

// run passes on the snapshot and then the stream, until that fails.
func (f *feed) run(ctx context.Context, observer Observer, limits command.Limits) error {
	if f.snapshot != nil {
		if err := f.load(ctx, observer, limits); err != nil {
			return err
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return f.acknowledge(ctx) })
	group.Go(func() error { return f.measureLag(ctx) })
	group.Go(func() error { return f.stream(ctx) })
	return group.Wait()
}

func (f *feed) stream(ctx context.Context) error {
	read := reading{offset: f.position.Offset}
	for {
		f.read.Store(read)
		units, err := f.link.Next()
		if err != nil {
			return f.endStream(ctx, read, sourceError(err))
		}
		commands := 0
		for _, unit := range units {
			if err := f.pass(ctx, unit); err != nil {
				return f.endStream(ctx, read, err)
			}
			read.note(unit, f.master.IsTenure)
			commands += len(unit.Commands)
		}
		f.commands.Add(int64(commands))
	}
}

func (f *feed) pass(ctx context.Context, unit psync.Unit) error {
	end := target.Position(unit.End)
	if len(unit.Commands) == 0 {
		f.writer.Pass(f.master.Name, end)
	} else if err := f.writer.Add(ctx, target.Unit{Source: f.master.Name, DB: unit.DB, Commands: unit.Commands, After: end}); err != nil {
		return err
	}
	f.position = end
	return nil
}

// endStream returns the error for a stream that has ended. If a write is to blame, it first waits for those before it.
func (f *feed) endStream(ctx context.Context, read reading, err error) error {
	if ctx.Err() != nil || source.IsUnavailable(err) {
		return err
	}
	read.lastWrite, read.writeName = read.offset+1, "" // the stream goes on with a write that cannot be copied
	f.read.Store(read)
	if errors.Is(err, psync.ErrNeedsCopy) {
		return err
	}
	_ = f.writer.AwaitApplied(ctx, f.master.Name, f.position.Offset) // the write is the cause in any case
	return stuckError{err}
}

// acknowledge tells the master what has been applied. So its clients' WAIT counts only what the cluster has synced.
func (f *feed) acknowledge(ctx context.Context) error {
	for offset := int64(-1); ; {
		if err := f.writer.AwaitApplied(ctx, f.master.Name, offset+1); err != nil {
			return err
		}
		offset, _ = f.writer.Applied(f.master.Name)
		f.link.Applied(offset)
	}
}
