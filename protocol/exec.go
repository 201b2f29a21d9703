package protocol

import (
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// exec serves EXEC. Most transactions join the pipeline like any other call. One runs alone if
// the state of the connection depends on its outcome.
func (c *conn) exec() {
	queued, ok := c.transaction.take()
	if !ok {
		return
	}
	if !c.transaction.watches.registered() && !slices.ContainsFunc(queued, concernsConnection) {
		c.pipeline.add(command.Transaction(queued))
		return
	}
	if c.pipeline.flush() {
		c.execAlone(queued)
	}
}

// isLocal reports whether a queued call is about the connection or this node. The others form the
// atomic part of the transaction, which goes into the log. Local calls run after that part.
func isLocal(call command.Call) bool {
	spec := call.Spec
	switch {
	case spec.Is(command.EndsWatches): // by the time that it runs, EXEC has ended the watches
		return true
	case spec.Is(command.AboutSettings):
		return !isForTheCluster(call)
	default:
		return !spec.HasHandler()
	}
}

func changesUsers(call command.Call) bool { return call.Spec.Is(command.ChangesUsers) }

func concernsConnection(call command.Call) bool {
	return isLocal(call) || call.Spec.Is(command.SelectsDB) || changesUsers(call)
}

// execAlone runs a transaction while the pipeline is empty.
func (c *conn) execAlone(queued []command.Call) {
	c.cache.note(command.Transaction(queued))
	c.cache.beforeCalls()
	defer c.cache.afterCalls()

	atomic := slices.DeleteFunc(slices.Clone(queued), isLocal)
	outcome := c.execAtomic(atomic)
	if outcome.Kind != reply.KindArray {
		c.out.Answer(outcome)
		return
	}
	c.out.BeginReplies([]reply.Value{outcome})
	defer c.out.EndReplies()
	if len(atomic) < len(queued) {
		c.out.ChargeReplies() // the local calls may wait
		// Messages that are owed go out before a queued UNSUBSCRIBE can discard them.
		c.subscriptions.awaitPublished()
		c.subscriptions.sendMessages()
	}
	c.writeExecReply(queued, outcome.Items)
}

// execAtomic runs the atomic part of a transaction, under the connection's watches.
func (c *conn) execAtomic(calls []command.Call) reply.Value {
	aboutUsers := slices.ContainsFunc(calls, changesUsers)
	if aboutUsers {
		c.authorizer.beginUserChange()
	}
	exec, began := command.Transaction(calls), time.Now()
	outcome := c.transaction.watches.exec(exec)
	c.recorder.record([]command.Call{exec}, []reply.Value{outcome}, time.Since(began))
	c.auditor.recordTransaction(calls, outcome)
	if aboutUsers {
		c.authorizer.endUserChange(outcome.Kind == reply.KindArray)
	}
	return outcome
}

// writeExecReply writes an item for each queued call. It runs the local calls as their turn comes,
// and takes the items of the others from atomicReplies.
func (c *conn) writeExecReply(queued []command.Call, atomicReplies []reply.Value) {
	c.out.BeginArray(len(queued))
	c.out.MidReply = true
	defer func() { c.out.MidReply = false }()
	untracked := false // CLIENT TRACKING has run, but too late for the reads that follow it
	for _, call := range queued {
		if c.client.socket.Killed() {
			return
		}
		if isLocal(call) {
			c.out.Pace()
			c.out.Reply(c.runQueued(call))
			untracked = untracked || call.Spec.Is(command.SetsTracking)
			continue
		}
		if untracked {
			c.cache.invalidateReads(call)
		}
		if call.Spec.Is(command.SelectsDB) {
			c.session.selectDB(call)
		}
		c.out.Reply(atomicReplies[0])
		atomicReplies = atomicReplies[1:]
	}
}

// runQueued answers a local call. It authorizes the call again, because the user's rules may have
// changed since it was queued.
func (c *conn) runQueued(call command.Call) reply.Value {
	if err := c.authorizer.authorize(call); err != nil {
		return reply.Err(err)
	}
	value := runHandler(c, call, withinTransaction)
	c.server.stats.usage.count(call.Spec, value)
	c.countRegistered()
	return value
}
