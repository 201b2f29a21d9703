package protocol

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"iter"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

const (
	// maxBackups bounds the backups that are open on one node. Each keeps alive whatever has been
	// overwritten since it was opened.
	maxBackups = 4
	// idleBackup is how long a backup may go unread before its connection is charged for all of the
	// data. How much a backup really keeps alive cannot be measured. To charge the worst case to a
	// client that is reading would refuse every backup larger than MaxClientMemory.
	idleBackup = time.Minute
	// exportChunk is how much of an RDB file one BACKUP READ returns.
	exportChunk = 256 << 10
)

// A backupNode makes backups.
type backupNode interface {
	// Fork takes a copy of the state, with every write that has been acknowledged.
	Fork(ctx context.Context) (*fsm.Machine, error)
	Stats() fsm.Stats
}

// backupSlots holds one element for each backup that is open on a server.
type backupSlots chan struct{}

// A backup is a connection's state from BACKUP OPEN until the last BACKUP READ. The backup is
// written only as fast as the client reads it.
type backup struct {
	ctx        context.Context
	node       backupNode
	slots      backupSlots
	account    *budget.Account
	authorizer *authorizer

	next   func() (string, bool) // nil while no backup is open
	stop   func()
	last   reply.Value // follows the bytes
	charge *budget.IdleCharge
}

var backupCommands = family(func(c *conn) *backup { return &c.backup }, methods[*backup]{
	"backup|open": (*backup).open,
	"backup|read": (*backup).read,
})

func (b *backup) open(call command.Call) reply.Value {
	b.close()
	if err := b.authorizer.reauthorize(call); err != nil {
		return reply.Err(err)
	}
	write, err := b.chooseFormat(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	select {
	case b.slots <- struct{}{}:
	default:
		return reply.Errorf("ERR a node serves at most %d backups at a time", maxBackups)
	}
	fork, err := b.node.Fork(b.ctx)
	if err != nil {
		<-b.slots
		return reply.Err(err)
	}
	b.charge = b.account.ChargeWhenIdle(idleBackup, int(b.node.Stats().Bytes))
	b.next, b.stop = iter.Pull(func(yield func(string) bool) {
		b.last = write(fork, yieldWriter(yield))
	})
	return reply.OK()
}

func (b *backup) read(command.Call) reply.Value {
	if b.next == nil {
		return reply.Errorf("ERR this connection has no backup open")
	}
	b.charge.Postpone()
	bytes, ok := b.next()
	if !ok {
		b.close()
		return b.last
	}
	return reply.Bulk(bytes)
}

func (b *backup) close() {
	if b.next == nil {
		return
	}
	b.stop()
	b.charge.Cancel()
	b.next, b.stop, b.charge = nil, nil, nil
	<-b.slots
}

// A backupFormat writes a copy of the state, and returns the reply that follows its bytes.
type backupFormat func(*fsm.Machine, io.Writer) reply.Value

// chooseFormat reads the arguments of BACKUP OPEN. The users are only for those who may list them.
func (b *backup) chooseFormat(args command.Args) (backupFormat, error) {
	if len(args) == 0 {
		return writeBackup, nil
	}
	if len(args) == 1 && command.Keyword(args[0]) == "USERS" {
		list, err := command.Parse([]string{"ACL", "LIST"})
		if err != nil {
			return nil, err
		}
		return writeBackupWithUsers, b.authorizer.authorize(list)
	}
	if len(args) != 2 || command.Keyword(args[0]) != "RDB" {
		return nil, command.ErrSyntax
	}
	reader, err := rdb.ParseRelease(args[1])
	if err != nil {
		return nil, reply.Generic.Errorf("%v", err)
	}
	return func(m *fsm.Machine, w io.Writer) reply.Value { return writeExport(m, w, reader) }, nil
}

func writeBackup(m *fsm.Machine, w io.Writer) reply.Value {
	_ = m.WriteBackup(w) // it fails only when it is stopped
	return reply.Null()
}

func writeBackupWithUsers(m *fsm.Machine, w io.Writer) reply.Value {
	_ = m.WriteBackupWithUsers(w) // it fails only when it is stopped
	return reply.Null()
}

func writeExport(m *fsm.Machine, w io.Writer, reader rdb.Release) reply.Value {
	buffered := bufio.NewWriterSize(w, exportChunk)
	report, err := m.WriteRDB(buffered, export.Options{Reader: reader, AsPart: m.Shard() != nil})
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		return reply.Errorf("ERR writing the RDB file: %v", err)
	}
	encoded, _ := json.Marshal(report) // it has only strings, numbers and booleans
	return reply.Array(reply.Bulk(string(encoded)))
}

// A yieldWriter is an io.Writer that yields each write to an iterator.
type yieldWriter func(string) bool

func (yield yieldWriter) Write(p []byte) (int, error) {
	if !yield(string(p)) {
		return 0, io.ErrClosedPipe
	}
	return len(p), nil
}
