package protocol

import (
	"io"
	"iter"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// maxBackups bounds those that are open on one node. Each keeps alive whatever has been
// overwritten since it was opened.
const maxBackups = 4

// A backup is written only as fast as its client reads it.
type backup struct {
	next func() (string, bool)
	stop func()
	// charge counts the data to the connection, once the client has not read for idleBackup.
	charge *budget.LateCharge
}

// idleBackup is how long a backup may go unread before its connection is counted for all the
// data that it may be keeping alive. What it does keep cannot be measured, and to count the most
// for a client that is reading would refuse every backup larger than MaxClientMemory.
const idleBackup = time.Minute

// A yielder is an io.Writer that hands over each write.
type yielder func(string) bool

func (yield yielder) Write(p []byte) (int, error) {
	if !yield(string(p)) {
		return 0, io.ErrClosedPipe
	}
	return len(p), nil
}

func (c *conn) backupOpen(call command.Call) reply.Value {
	c.closeBackup()
	if err := c.authorizeAfresh(call); err != nil {
		return reply.Err(err)
	}
	if c.server.backups.Add(1) > maxBackups {
		c.server.backups.Add(-1)
		return reply.Errorf("ERR a node serves at most %d backups at a time", maxBackups)
	}
	write, err := c.server.node.Freeze(c.server.ctx)
	if err != nil {
		c.server.backups.Add(-1)
		return reply.Err(err)
	}
	c.backup = &backup{charge: c.memory.ChargeAfter(idleBackup, int(c.server.node.Stats().Bytes))}
	c.backup.next, c.backup.stop = iter.Pull(func(yield func(string) bool) {
		_ = write(yielder(yield)) // it fails only when it is stopped
	})
	return reply.OK()
}

func (c *conn) backupRead(command.Call) reply.Value {
	if c.backup == nil {
		return reply.Errorf("ERR this connection has no backup open")
	}
	c.backup.charge.Postpone()
	bytes, ok := c.backup.next()
	if !ok {
		c.closeBackup()
	}
	return reply.BulkOrNull(bytes, ok)
}

func (c *conn) closeBackup() {
	if c.backup != nil {
		c.backup.stop()
		c.backup.charge.Cancel()
		c.backup = nil
		c.server.backups.Add(-1)
	}
}
