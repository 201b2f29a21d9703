package command

import (
	"math/rand/v2"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Databases is the number of databases. They are numbered from 0.
const Databases = keyspace.Databases

// A Tx is all that a handler may depend on, besides its arguments.
type Tx struct {
	*keyspace.Tx
	Limits         Limits
	MaxMemory      int64
	OverMemory     bool
	ClusterVersion versions.Version
	// Client sent the running command.
	Client keyspace.Client
	// Unheard is set if nobody on this node will see the replies. Reads are then skipped.
	Unheard bool
	// Rehearsal is set only on the leader's throw-away copy, where scripts run.
	Rehearsal *Rehearsal

	shared  *Shared
	journal journal
	warden  warden

	supervision supervision
	kept        heldReplies
	fieldsGiven int // of streams' entries, in replies

	actor acl.ID
	user  *acl.User // nil if the actor is none
	begun bool      // the running transaction or script has written

	// The running command.
	name string
	body *Body
	seed uint64
}

// NewTx returns a Tx on the two halves of the state.
func NewTx(keys *keyspace.Tx, shared *Shared) *Tx {
	tx := &Tx{Tx: keys, shared: shared, journal: journal{shared: shared}}
	keys.Observe(&tx.journal)
	tx.heed(shared.policies)
	tx.ActAs(acl.Anonymous)
	return tx
}

// Notices returns what the commands so far have to tell.
func (tx *Tx) Notices() Notices {
	tx.journal.flush()
	return tx.journal.Notices
}

// ListChanges makes the notices include [Changes].
func (tx *Tx) ListChanges() { tx.journal.listsChanges = true }

// Attribute names the [Change.By] of the writes that follow.
func (tx *Tx) Attribute(conn uint64) { tx.journal.author = conn }

// ActAs names the user who sent the calls that follow.
func (tx *Tx) ActAs(id acl.ID) { tx.actor, tx.user = id, tx.shared.users.Acting(id) }

// Reap deletes what is overdue, earliest first, up to that many items or bytes. It first
// passes as many held expiries to the feeds that have room.
func (tx *Tx) Reap(items, bytes int) {
	tx.release(items, bytes)
	tx.Tx.Reap(items, bytes)
	tx.enforce()
}

// Run runs one call of a command that has a handler.
func (tx *Tx) Run(call Call, seed uint64) reply.Value {
	tx.begun = false
	return tx.run(call, seed)
}

// run is also for the calls within a transaction or a script.
func (tx *Tx) run(call Call, seed uint64) reply.Value {
	logged := call.Spec.IsLogged()
	if !logged && tx.Unheard {
		return reply.Null()
	}
	if err := tx.refuse(call); err != nil {
		return reply.Err(err)
	}
	tx.begun = tx.begun || call.Spec.Is(Write)
	// Most nodes skip a read, so it must not delete what it finds overdue.
	tx.AllowWrites(logged)
	tx.name, tx.body, tx.seed = call.Spec.Name, call.Body, seed
	if tx.Rehearsal != nil && !call.IsTransaction() && (call.Spec.Is(Scripted) || call.IsLight()) {
		return tx.runExempt(call)
	}
	return tx.runAllowed(call)
}

// runAllowed is run for a call that has passed its checks.
func (tx *Tx) runAllowed(call Call) reply.Value {
	if call.Spec.Is(Scripted) {
		return tx.runScripted(call)
	}
	value := call.Spec.run(tx, call.Args[1:])
	if tx.enforce(); value.Items != nil && value.Size() > MaxReply {
		return reply.Err(errReplyTooLarge)
	}
	return value
}

// golden spreads consecutive numbers over all 64 bits.
const golden = 0x9e3779b97f4a7c15

// newRand returns the running command's source of randomness. Call it once.
func (tx *Tx) newRand() *rand.Rand { return rand.New(rand.NewPCG(tx.seed, tx.seed*golden)) }

// innerSeed returns the seed of call i within a transaction or script.
func innerSeed(outer uint64, i int) uint64 { return (outer+1)*golden + uint64(i) }
