// Package executor runs calls: it checks each one against users and limits, calls its handler, and
// enforces the expiry policies afterwards. It also runs the calls within transactions, scripts and guards,
// renews the keys that calls use, and stops a call that passes its quota.
package executor

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
)

// An Executor runs the calls of one log entry, or of one read.
type Executor struct {
	command.Tx
	// OverMemory is the leader's word that the data is past maxmemory. It counts only in entries
	// that do not carry the limit itself.
	OverMemory bool
	// SkipReads is set if nobody on this node will see the replies.
	SkipReads bool
	// SkipRenewals is set for a read that does not wait for the cluster.
	SkipRenewals bool
	// OwnClient is set for calls in the log that come from a client of this very process.
	OwnClient bool
	// Rehearsal is set only on the leader's throw-away copy of the state, where scripts run.
	Rehearsal *Rehearsal

	userID     acl.ID
	user       *acl.User // nil if there is no user of that ID
	wrote      bool      // the running transaction or script has written
	inScript   bool
	fromSource bool // the running transaction holds the writes of the Redis that the cluster follows

	quota       activeQuota
	keptReplies replyMeter
	tally       tally
}

// New returns an Executor on the two halves of the state.
func New(keys *keyspace.Tx, shared *store.Shared) *Executor {
	x := new(Executor)
	x.Begin(keys, shared)
	x.Executor = x
	x.ActAs(acl.Anonymous)
	return x
}

// ActAs names the user who sent the calls that follow.
func (x *Executor) ActAs(id acl.ID) { x.userID, x.user = id, x.Shared.Users.Acting(id) }

// User implements [command.Executor].
func (x *Executor) User() *acl.User { return x.user }

// UsersChanged implements [command.Executor]. An anonymous client becomes the default user, so it
// is not locked out when it gives that user a password.
func (x *Executor) UsersChanged() { x.ActAs(max(x.userID, acl.Default)) }

// Run runs one call of a command that has a handler.
func (x *Executor) Run(call command.Call, seed uint64) reply.Value {
	x.wrote, x.Nested = false, call.Body != nil || call.Guard != nil
	if x.Shared.Shard != nil {
		if err := x.route(call); err != nil {
			return x.refuse(err)
		}
	}
	return x.run(call, seed)
}

// run is also for the calls within a transaction, a script or a guard.
func (x *Executor) run(call command.Call, seed uint64) reply.Value {
	if call.Guard != nil && !call.IsBareGuard() {
		return x.runGuarded(call, seed)
	}
	logged := call.Spec.IsLogged()
	if !logged && x.SkipReads {
		x.skipRead(call)
		x.recordSkipped(call, seed)
		return reply.Null()
	}
	if err := x.check(call); err != nil {
		return x.refuse(err)
	}
	// FUNCTION LOAD must not count, because it has the form of a script when the entry is applied.
	x.wrote = x.wrote || call.Spec.Is(command.Write) && !call.Spec.Is(command.Scripted)
	// Most nodes skip a read, so it must not delete what it finds overdue.
	x.AllowWrites(logged && x.takesWrites())
	if x.Rehearsal != nil && !call.IsTransaction() && (call.Spec.Is(command.Scripted) || call.IsLight()) {
		return x.runUnmetered(call, seed)
	}
	return x.runChecked(call, seed)
}

// runChecked runs a call that has passed its checks.
func (x *Executor) runChecked(call command.Call, seed uint64) reply.Value {
	if call.Spec.Is(command.Scripted) {
		x.inScript = true
		value := x.runScripted(call, seed) // after a stop, the executor runs nothing more
		x.inScript = false
		return value
	}
	logged := call.Spec.IsLogged()
	if !logged {
		x.renew(call)
	}
	changes := x.Changes()
	x.expectKeys(&call, seed)
	var value reply.Value
	if x.earnsHeadroom(call.Spec) {
		value = x.handleForHeadroom(call, seed)
	} else {
		value = x.Handle(call, seed)
	}
	x.FinishKeys(value.Kind == reply.KindError)
	if call.Spec.Is(command.Write) && x.Changes() > changes || call.Spec.Is(command.PubSub) {
		x.tally.effects++
	}
	if call.Spec.Is(command.ReplacesDatabase) && !value.IsError() {
		x.auditFlush(call)
	}
	if x.Shared.Shard != nil && !value.IsError() {
		x.tellOtherShards(call)
	}
	x.EnforcePolicies()
	if logged {
		x.renew(call) // the keys that it has left as they were
	}
	if value.Items != nil && value.Size() > command.MaxReply {
		return x.RefuseLargeReply()
	}
	return value
}

// Prefetch is to be called before call i of a pipeline runs. Every so often it speeds up
// the lookups of the next few calls; see [keyspace.Tx.Prefetch].
func (x *Executor) Prefetch(calls []command.Call, i int) {
	if i%keyspace.PrefetchWidth != 0 || len(calls)-i < 2 {
		return
	}
	keys := make([]string, 0, keyspace.PrefetchWidth)
	for _, call := range calls[i:min(len(calls), i+keyspace.PrefetchWidth)] {
		first := call.Spec.Keys.First
		if first > 0 && len(call.Args) > first && (!x.SkipReads || call.IsLogged() || x.MayRenew()) {
			keys = append(keys, call.Args[first])
		}
	}
	x.Tx.Prefetch(keys)
}
