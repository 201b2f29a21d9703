package protocol

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/session"
)

var errNoMulti = errors.New("ERR Command not allowed inside a transaction")

// A transaction is what a connection has prepared for EXEC: its watches, and the calls since MULTI.
type transaction struct {
	limits   command.Limits
	node     shardNode
	pipeline *pipeline
	out      *clientio.Output

	queue   *queue // nil outside MULTI
	watches watches
}

// A queue is the calls since MULTI.
type queue struct {
	calls      []command.Call
	size, args int  // the bytes and the arguments of all the calls
	copied     int  // how many of the calls have memory of their own
	failed     bool // a call was refused, so EXEC will be too
}

func (q *queue) add(call command.Call, limits command.Limits) error {
	if call.Spec.Is(command.NoMulti) {
		return errNoMulti
	}
	if q.failed {
		return nil
	}
	q.size += call.Size()
	q.args += call.ArgCount()
	if q.size > limits.Command {
		return fmt.Errorf("ERR a transaction may have at most %d bytes (--max-command-size)", limits.Command)
	}
	if q.args > limits.Args {
		return fmt.Errorf("ERR a transaction may have at most %d arguments (--max-args)", limits.Args)
	}
	q.calls = append(q.calls, call)
	return nil
}

// isOpen reports whether the connection is between MULTI and EXEC.
func (t *transaction) isOpen() bool { return t.queue != nil }

// queued returns the calls since MULTI.
func (t *transaction) queued() []command.Call {
	if !t.isOpen() {
		return nil
	}
	return t.queue.calls
}

// begin serves MULTI.
func (t *transaction) begin(call command.Call, usage usage) {
	if t.isOpen() {
		t.pipeline.answer(reply.Errorf("ERR MULTI calls can not be nested"))
		return
	}
	t.queue = &queue{}
	usage.count(call.Spec, reply.OK())
	t.pipeline.answer(reply.OK())
}

func (t *transaction) enqueue(call command.Call) {
	// As in Redis Cluster, this refuses at once. Whether all the calls have one slot, and whether that is still here, is for EXEC to find out.
	err := session.CheckSlot(t.node.ReplayedShard(), call)
	if err == nil {
		err = t.queue.add(call, t.limits)
	}
	if err != nil {
		t.refuse(call.Args[0], err)
		return
	}
	t.pipeline.answer(reply.Status("QUEUED"))
}

// refuse answers a command that can neither run nor be queued. That fails an open transaction.
func (t *transaction) refuse(name string, err error) {
	if spec := command.Lookup(name); spec != nil && spec.Is(command.RunsTransaction) {
		t.abort(reply.Errorf("EXECABORT Transaction discarded because of: %s", strings.TrimPrefix(err.Error(), "ERR ")))
		return
	}
	if t.isOpen() {
		*t.queue = queue{failed: true}
	}
	t.pipeline.answer(reply.Err(err))
}

// take ends MULTI, and returns the calls for EXEC to run. If EXEC must not run, take answers it
// and reports false.
func (t *transaction) take() (calls []command.Call, ok bool) {
	q := t.queue
	t.queue = nil
	switch {
	case q == nil:
		t.pipeline.answer(reply.Errorf("ERR EXEC without MULTI"))
	case q.failed:
		t.abort(reply.Errorf("EXECABORT Transaction discarded because of previous errors."))
	case t.watches.incomplete:
		t.abort(reply.NullArray())
	default:
		return q.calls, true
	}
	return nil, false
}

// abort answers an EXEC that does not run.
func (t *transaction) abort(value reply.Value) {
	t.queue = nil
	if t.pipeline.flush() {
		t.watches.end()
		t.out.Answer(value)
	}
}

// endChunk copies the calls that were queued from the latest chunk. Each would otherwise keep that
// whole chunk alive.
func (t *transaction) endChunk() {
	q := t.queue
	for ; q != nil && q.copied < len(q.calls); q.copied++ {
		q.calls[q.copied] = q.calls[q.copied].WithOwnMemory()
	}
}

// memory returns about how many bytes the queued calls take.
func (t *transaction) memory() int {
	if !t.isOpen() {
		return 0
	}
	return t.queue.size + clientio.CommandMemory(len(t.queue.calls), t.queue.args)
}

func (t *transaction) describe(p *profile) {
	p.queued, p.watched = -1, t.watches.count()
	if t.isOpen() {
		p.queued, p.queuedBytes = len(t.queue.calls), t.queue.size
	}
}

// reset drops the queued calls and ends the watches.
func (t *transaction) reset() {
	t.queue = nil
	t.watches.end()
}

var transactionCommands = family(func(c *conn) *transaction { return &c.transaction }, methods[*transaction]{
	"discard": (*transaction).discard,
	"watch":   (*transaction).watch,
	"unwatch": (*transaction).unwatch,
})

func (t *transaction) discard(command.Call) reply.Value {
	if !t.isOpen() {
		return reply.Errorf("ERR DISCARD without MULTI")
	}
	t.reset()
	return reply.OK()
}

func (t *transaction) watch(call command.Call) reply.Value {
	if t.isOpen() {
		return reply.Errorf("ERR WATCH inside MULTI is not allowed")
	}
	return t.watches.watch(call)
}

func (t *transaction) unwatch(command.Call) reply.Value {
	t.watches.end()
	return reply.OK()
}
