package protocol

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

var (
	errSaving    = errors.New("ERR Background save already in progress")
	errRewriting = errors.New("ERR Background append only file rewriting already in progress")
)

// A snapshotNode takes snapshots on request.
type snapshotNode interface {
	statusNode
	// Snapshot takes a snapshot and waits for it.
	Snapshot() error
}

// A saver takes the snapshots that clients ask for, one at a time. It is safe for concurrent use.
type saver struct {
	node   snapshotNode
	tasks  *sync.WaitGroup // for which Shutdown waits
	log    *slog.Logger
	saving atomic.Bool
}

var saveCommands = family(func(c *conn) *saver { return c.server.saver }, methods[*saver]{
	"save":     (*saver).save,
	"bgsave":   (*saver).saveInBackground,
	"lastsave": (*saver).lastSave,

	"bgrewriteaof": (*saver).compactLog,
})

func (s *saver) save(command.Call) reply.Value {
	if !s.saving.CompareAndSwap(false, true) {
		return reply.Err(errSaving)
	}
	if err := s.snapshot(); err != nil {
		return reply.Errorf("ERR the snapshot failed: %v", err)
	}
	return reply.OK()
}

// saveInBackground ignores SCHEDULE, which makes Redis wait for a rewrite of its append-only file.
func (s *saver) saveInBackground(call command.Call) reply.Value {
	args := call.Args[1:]
	if len(args) > 1 || len(args) == 1 && command.Keyword(args[0]) != "SCHEDULE" {
		return reply.Err(command.ErrSyntax)
	}
	if !s.start() {
		return reply.Err(errSaving)
	}
	return reply.Status("Background saving started")
}

// compactLog serves BGREWRITEAOF. The Raft log is Tenure's append-only file, and a snapshot is what shortens it.
func (s *saver) compactLog(command.Call) reply.Value {
	if !s.start() {
		return reply.Err(errRewriting)
	}
	return reply.Status("Background append only file rewriting started")
}

// start begins a snapshot in the background. It reports false if a client's snapshot is already under way.
func (s *saver) start() bool {
	if !s.saving.CompareAndSwap(false, true) {
		return false
	}
	s.tasks.Go(func() {
		if err := s.snapshot(); err != nil {
			s.log.Error("the snapshot that a client asked for failed", "error", err)
		}
	})
	return true
}

// snapshot takes the snapshot for the caller that has set saving, and clears that.
func (s *saver) snapshot() error {
	defer s.saving.Store(false)
	return s.node.Snapshot()
}

func (s *saver) lastSave(command.Call) reply.Value {
	return reply.Int(s.node.Status().Snapshot.Taken.Unix())
}
