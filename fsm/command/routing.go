package command

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
)

// No handler knows of slots. On a shard, the executor and the client's node route each call by what this file tells of it.

// ErrCrossSlot is the reply to a call whose keys are in several slots.
var ErrCrossSlot = reply.CrossSlot.Errorf("Keys in request don't hash to the same slot")

// AllKeys yields the keys of the call, and those of the calls in its body.
func (c Call) AllKeys() iter.Seq[string] {
	return func(yield func(string) bool) { c.yieldKeys(yield) }
}

func (c Call) yieldKeys(yield func(string) bool) bool {
	for _, key := range c.Keys() {
		if !yield(key) {
			return false
		}
	}
	if c.Body != nil {
		for _, inner := range c.Body.Calls {
			if !inner.yieldKeys(yield) {
				return false
			}
		}
	}
	return true
}

// Slot returns that of a client's call, with the calls of its transaction. It fails with [ErrCrossSlot].
func (c Call) Slot() (slot slots.Slot, hasKeys bool, err error) {
	switch {
	case c.Guard == nil && c.Spec.hasOneKey:
		return slots.Of(c.Args[1]), true, nil
	case c.Ran() && c.Guard == nil:
		return 0, false, nil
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
	if c.IsTransaction() {
		for _, queued := range c.Body.Calls {
			queued.visitNamedKeys(visit)
		}
	}
}

// Holds reports whether the call, or one in its transaction, has all of the flags f.
func (c Call) Holds(f Flags) bool {
	if c.IsTransaction() {
		for _, queued := range c.Body.Calls {
			if queued.Spec.Is(f) {
				return true
			}
		}
	}
	return c.Spec.Is(f)
}
