package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

var errNotInTransaction = errors.New("ERR Command not allowed inside a transaction")

// A queue is the commands since MULTI.
type queue struct {
	calls      []command.Call
	size, args int  // of the calls together
	owned      int  // how many of them have memory of their own
	doomed     bool // one was refused, so EXEC will be
}

// runsAtOnce reports whether a command is exempt from being queued.
func runsAtOnce(spec *command.Spec) bool {
	switch spec.Name {
	case "multi", "exec", "discard", "watch", "quit", "reset":
		return true
	}
	return false
}

// isAtomic reports whether a queued call is part of the unit in the log. The others are
// about the connection or this node, which answers them once that unit has run.
func isAtomic(call command.Call) bool {
	switch call.Spec.Name {
	case "unwatch": // by then EXEC has ended the watches
		return false
	case "config|get", "config|set":
		return call.Spec.HasHandler() && isAboutEventsAlone(call)
	}
	return call.Spec.HasHandler()
}

func (q *queue) add(call command.Call, limits command.Limits) error {
	if call.Spec.Name == "save" || call.Spec.Name == "monitor" || call.Spec.Name == "client|reply" { // which would leave holes in EXEC's reply
		return errNotInTransaction
	}
	if q.doomed {
		return nil
	}
	if q.size += call.Size(); q.size > limits.Command {
		return fmt.Errorf("ERR a transaction may have at most %d bytes (--max-command-size)", limits.Command)
	}
	if q.args += len(call.Args); q.args > limits.Args {
		return fmt.Errorf("ERR a transaction may have at most %d arguments (--max-args)", limits.Args)
	}
	q.calls = append(q.calls, call)
	return nil
}

// own copies the latest calls. Each would keep alive the whole chunk that it came in.
func (q *queue) own() {
	for ; q.owned < len(q.calls); q.owned++ {
		args := slices.Clone(q.calls[q.owned].Args)
		for i, arg := range args {
			args[i] = strings.Clone(arg)
		}
		q.calls[q.owned].Args = args
	}
}

func (c *conn) multi() {
	if c.queue != nil {
		c.answer(reply.Errorf("ERR MULTI calls can not be nested"))
		return
	}
	c.queue = &queue{}
	c.server.usage.count(command.Lookup("multi"), reply.OK(), 0)
	c.answer(reply.OK())
}

func (c *conn) enqueue(call command.Call) {
	if err := c.queue.add(call, c.server.cfg.Limits); err != nil {
		c.refuse(call.Args[0], err)
		return
	}
	c.answer(reply.Status("QUEUED"))
}

// refuse answers a command that can neither run nor be queued, which dooms a transaction.
func (c *conn) refuse(name string, err error) {
	if strings.EqualFold(name, "exec") {
		c.abort(reply.Errorf("EXECABORT Transaction discarded because of: %s", strings.TrimPrefix(err.Error(), "ERR ")))
		return
	}
	if c.queue != nil {
		*c.queue = queue{doomed: true}
	}
	c.answer(reply.Err(err))
}

// abort answers an EXEC that does not run.
func (c *conn) abort(value reply.Value) {
	if c.queue = nil; c.settle() {
		c.endWatches()
		c.reply(value)
	}
}

func (c *conn) discard(command.Call) reply.Value {
	if c.queue == nil {
		return reply.Errorf("ERR DISCARD without MULTI")
	}
	c.queue = nil
	c.endWatches()
	return reply.OK()
}

func (c *conn) exec() {
	q := c.queue
	c.queue = nil
	switch {
	case q == nil:
		c.answer(reply.Errorf("ERR EXEC without MULTI"))
	case q.doomed:
		c.abort(reply.Errorf("EXECABORT Transaction discarded because of previous errors."))
	case c.watches.incomplete:
		c.abort(reply.NullArray())
	case !c.watches.registered() && !slices.ContainsFunc(q.calls, concernsConnection):
		c.forward(command.Transaction(q.calls))
	case c.settle():
		c.execAlone(q.calls)
	}
}

func concernsConnection(call command.Call) bool {
	return !isAtomic(call) || call.Spec.Name == "select" || changesUsers(call)
}

// execAlone runs a transaction on whose outcome the state of the connection depends.
func (c *conn) execAlone(queued []command.Call) {
	atomic := slices.DeleteFunc(slices.Clone(queued), func(call command.Call) bool { return !isAtomic(call) })
	if c.caching != nil {
		c.caching.note(command.Transaction(queued))
	}
	c.beforeTracked()
	defer c.afterTracked()
	aboutUsers := slices.ContainsFunc(atomic, changesUsers)
	if aboutUsers {
		c.beginUserChange()
	}
	began := time.Now()
	outcome := c.guarded(command.Transaction(atomic))
	c.record([]command.Call{command.Transaction(atomic)}, []reply.Value{outcome}, time.Since(began))
	if aboutUsers {
		c.endUserChange(outcome.Kind == reply.KindArray)
	}
	if outcome.Kind != reply.KindArray {
		c.reply(outcome)
		return
	}
	c.beginReplies([]reply.Value{outcome})
	defer c.endReplies()
	if len(atomic) < len(queued) {
		c.countReplies() // the other commands may wait
		// What is owed goes out before a queued UNSUBSCRIBE can discard it.
		c.awaitOwedMessages()
		c.sendMessages()
	}
	c.server.commands.Add(1)
	c.out.BeginArray(len(queued))
	c.midReply = true
	untracked := false // CLIENT TRACKING has run, but after the reads that follow it
	for _, call := range queued {
		if c.killed.Load() {
			break
		}
		if !isAtomic(call) {
			c.pace()
			c.out.Reply(c.runQueued(call))
			untracked = untracked || call.Spec.Name == "client|tracking"
			continue
		}
		if untracked {
			c.revoke(call)
		}
		if call.Spec.Name == "select" {
			c.selectDB(call)
		}
		c.out.Reply(outcome.Items[0])
		outcome.Items = outcome.Items[1:]
	}
	c.midReply = false
}

// runQueued answers a call about the connection or this node. Its user's rules may have
// changed since it was queued.
func (c *conn) runQueued(call command.Call) reply.Value {
	if err := c.authorize(call); err != nil {
		return reply.Err(err)
	}
	value := handlers[call.Spec.Name](c, call)
	c.server.usage.count(call.Spec, value, 0)
	c.countNames()
	return value
}
