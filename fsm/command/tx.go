package command

import (
	"math/rand/v2"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
)

// Databases is the number of databases. They are numbered from 0.
const Databases = keyspace.Databases

// A Touch says which of a client's commands renew the keys that they use, under a policy with IDLE.
type Touch = store.Touch

// The settings of Touch.
const (
	TouchAll    = store.TouchAll
	TouchWrites = store.TouchWrites
	TouchNone   = store.TouchNone
)

// A Tx is all that a handler may depend on, besides its arguments. Most of its methods are those
// of the keyspace, which hold the data, and of the store, which announce events.
type Tx struct {
	store.Tx
	Limits Limits
	// Client sent the running command.
	Client   keyspace.Client
	Executor Executor
	// Nested is set within a transaction, a script or a guard, where no command makes its client wait.
	Nested bool
	// StoresReply is set within ONCE, where the reply becomes part of the state.
	StoresReply bool
	// ReplyTooLarge is set by [Tx.RefuseLargeReply], so that a transaction can refuse its own reply too.
	ReplyTooLarge bool

	// The running command.
	spec *Spec
	body *Body
	seed uint64

	fieldsGiven int // counts the fields of streams' entries in all replies so far
}

// An Executor is what calls the handlers. The few commands that run other commands, or change who
// may run them, call back into it.
type Executor interface {
	// RunTransaction runs the calls that MULTI queued if the watched keys are unchanged, and returns the
	// reply to EXEC.
	RunTransaction(queued []Call, unchanged bool, seed uint64) reply.Value
	// CompileScript checks a script. It is called only in a rehearsal.
	CompileScript(sha, source string) error
	// RunScript runs a script, and records its writes in body. It is called only in a rehearsal.
	RunScript(script Script, body *Body, seed uint64) reply.Value
	// UsersChanged follows every change of the users.
	UsersChanged()
	// User returns who sent the running command.
	User() *acl.User
}

// Handle runs the handler of a call, without any check. Its random choices follow from seed.
func (tx *Tx) Handle(call Call, seed uint64) reply.Value {
	tx.spec, tx.body, tx.seed = call.Spec, call.Body, seed
	return call.Spec.run(tx, call.Args[1:])
}

// goldenRatio spreads consecutive numbers over all 64 bits.
const goldenRatio = 0x9e3779b97f4a7c15

// newRand returns the running command's source of randomness. Call it once.
func (tx *Tx) newRand() *rand.Rand { return rand.New(rand.NewPCG(tx.seed, tx.seed*goldenRatio)) }

// InnerSeed returns the seed of call i within a transaction or script.
func InnerSeed(outer uint64, i int) uint64 { return (outer+1)*goldenRatio + uint64(i) }
