package command

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
)

// No handler knows of slots. On a shard, the executor and the client's node judge each call by what this file tells of it.

// ErrCrossSlot is the reply to a call whose keys are in several slots.
var ErrCrossSlot = reply.CrossSlot.Errorf("Keys in request don't hash to the same slot")

// Slot returns that of a call, with the calls of its transaction. It fails with [ErrCrossSlot].
// A transaction of a source's writes has no slot, as each of its calls is judged alone.
func (c Call) Slot() (slot slots.Slot, hasKeys bool, err error) {
	if c.Guard == nil && c.Spec.hasOneKey {
		return slots.Of(c.Args[1]), true, nil
	}
	c.visitNamedKeys(func(key string) {
		next := slots.Of(key)
		if hasKeys && next != slot {
			err = ErrCrossSlot
		}
		slot, hasKeys = next, true
	})
	return slot, hasKeys, err
}

// visitNamedKeys leaves out the keys that a script has used, which may be in any of its shard's slots.
func (c Call) visitNamedKeys(visit func(key string)) {
	for _, key := range c.Keys() {
		visit(key)
	}
	if c.IsTransaction() && !IsFromSource(c.Body.Calls) {
		for _, queued := range c.Body.Calls {
			queued.visitNamedKeys(visit)
		}
	}
}

// Holds reports whether the call, or one in its transaction, has all of the flags f.
func (c Call) Holds(f Flags) bool {
	return c.Spec.Is(f) || c.IsTransaction() && slices.ContainsFunc(c.Body.Calls, func(queued Call) bool { return queued.Spec.Is(f) })
}

// CheckOnShard refuses a call that reaches into another database, or to keys that may be in any slot.
func (c Call) CheckOnShard() error {
	if c.Spec.onShard == nil {
		return nil
	}
	return c.Spec.onShard(c.Args[1:])
}

// The rows of the table have the checks below. They leave malformed arguments to the handlers.

func refusing(why replyError) func(Args) error { return func(Args) error { return why } }

func isOtherDatabase(arg string) bool {
	db, err := ParseInt(arg)
	return err == nil && db != 0
}

func selectOnShard(args Args) error {
	if isOtherDatabase(args[0]) {
		return replyError("ERR SELECT is not allowed in cluster mode")
	}
	return nil
}

func copyOnShard(args Args) error {
	for i := 3; i < len(args); i++ {
		if Keyword(args[i-1]) == "DB" && isOtherDatabase(args[i]) {
			return replyError("ERR Copying to another database is not allowed in cluster mode")
		}
	}
	return nil
}

func sortOnShard(args Args) error {
	q, _ := parseSort(args[1:], true, func() bool { return true })
	mayLeave := func(p sortPattern) bool {
		_, tagged := slots.Tag(p.prefix)
		return p.hasStar && (!tagged || slots.Of(p.prefix) != slots.Of(args.Key()))
	}
	const why = " option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots."
	switch {
	case q.by != nil && mayLeave(*q.by):
		return replyError("ERR BY" + why)
	case slices.ContainsFunc(q.get, mayLeave):
		return replyError("ERR GET" + why)
	}
	return nil
}
