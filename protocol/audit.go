package protocol

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// An auditor enters one connection's calls in the audit log, once their outcome is known.
//
// The reply does not tell whether a script has flushed a database, nor whether a ONCE or an import has run
// its flush or is a repeat. The node reports those flushes as it applies them; see [auditLog.Flushed].
type auditor struct {
	log     *auditLog
	node    auditedNode
	session *nodeSession
	// These name the client.
	socket   *clientio.Socket
	settings *settings
	login    *login

	// The node's number for the session, and the name under which the log knows it. The number is 0 until then.
	introduced     uint64
	introducedName string
}

// expect comes before a call. If the node may report a flush for it, the log learns whose session that is.
func (a *auditor) expect(call command.Call) {
	mayBeReported := call.Guard != nil || call.Spec.Flags&(command.Scripted|command.FromSource) != 0
	if !mayBeReported || a.introduced != 0 && a.introducedName == a.settings.name {
		return
	}
	a.introduced, a.introducedName = a.node.Identify(&a.session.Session), a.settings.name
	a.log.sessions.add(a.introduced, a.origin())
}

func (a *auditor) close() {
	if a.introduced != 0 {
		a.log.sessions.retire(a.introduced)
	}
}

func (a *auditor) origin() origin { return newOrigin(a.socket.RemoteAddr().String(), a.settings.name) }

func (a *auditor) begin(call command.Call) act {
	return act{origin: a.origin(), user: a.login.name, db: a.session.db, call: call}
}

// runHandler gives a call to its handler, and logs it if it is audited. within is as in an [act].
func runHandler(c *conn, call command.Call, within string) reply.Value {
	serve := handlers[call.Spec.Name]
	if !isAudited(call) {
		return serve(c, call)
	}
	begun := c.auditor.begin(call) // first, as the call may log the connection out
	begun.within = within
	value := serve(c, call)
	c.server.audit.write(begun, outcomeOf(value), value)
	return value
}

// record follows calls that the node has answered.
func (a *auditor) record(calls []command.Call, replies []reply.Value) {
	for i := range replies {
		switch call := &calls[i]; {
		case call.IsTransaction():
			a.recordTransaction(call.Body.Calls, replies[i])
		case isAudited(*call) && !isReported(*call, false, outcomeOf(replies[i])):
			a.log.write(a.begin(*call), outcomeOf(replies[i]), replies[i])
		}
	}
}

// isReported reports whether the line for a call is left to the node. The call may be part of a transaction
// that is applied only once, however often it is sent.
func isReported(call command.Call, inRepeatable bool, how outcome) bool {
	return how == outcomeDone && call.Spec.Is(command.ReplacesDatabase) && (inRepeatable || call.Records() > 0)
}

func (a *auditor) recordTransaction(queued []command.Call, exec reply.Value) {
	if !slices.ContainsFunc(queued, isAudited) || wasAborted(exec) {
		return
	}
	repeatable := command.IsFromSource(queued) || slices.ContainsFunc(queued, func(call command.Call) bool {
		return call.IsBareGuard() && call.Records() > 0
	})
	db := a.session.db
	for i, call := range queued {
		value, how := outcomeInTransaction(exec, i)
		if call.Spec.Is(command.SelectsDB) && how != outcomeFailed {
			if selected, err := command.ParseDatabase(call.Args[1]); err == nil {
				db = selected
			}
		}
		if isAudited(call) && !isReported(call, repeatable, how) {
			queuedAct := a.begin(call)
			queuedAct.db, queuedAct.within = db, withinTransaction
			a.log.write(queuedAct, how, value)
		}
	}
}

// wasAborted reports whether the cluster has turned a whole transaction down, as for a watch or a guard.
func wasAborted(exec reply.Value) bool {
	if !exec.IsError() {
		return exec.Kind == reply.KindNullArray
	}
	return !slices.Contains([]reply.Code{reply.ClusterDown, reply.Uncertain, reply.Generic, reply.Diverged}, exec.Code())
}

// outcomeInTransaction returns what became of call number i. A transaction that has one error for a reply may
// still have run: its replies may have been too large, or an import may have failed halfway.
func outcomeInTransaction(exec reply.Value, i int) (reply.Value, outcome) {
	switch {
	case i < len(exec.Items):
		return exec.Items[i], outcomeOf(exec.Items[i])
	case exec.IsError() && exec.Code() != reply.ClusterDown:
		return exec, outcomeUncertain
	}
	return exec, outcomeOf(exec)
}
