package keyspace

import "encoding/binary"

// Timers are the deadlines of a key under a policy with IDLE or LIFETIME. The earliest of them is the
// key's deadline, and is the only one that is indexed. A watch goes by the stated one.
//
// A write that keeps a key's deadline keeps its timers too. One that states a deadline, or replaces the key,
// drops them and tells the [PolicyHook] what they were.
type Timers struct {
	Stated   Deadline // by a command, or by DEFAULT or MAX
	Idle     Deadline // the last use plus IDLE
	Lifetime Deadline // the creation plus LIFETIME
}

// NoTimers are those of a key that never ends.
var NoTimers = Timers{Never, Never, Never}

// Deadline returns the earliest of the three.
func (t Timers) Deadline() Deadline { return min(t.Stated, t.Idle, t.Lifetime) }

// packedTimers are Timers as they follow a key's value in its page. They are empty for a key that has only a
// stated deadline, so such a key pays nothing for them.
type packedTimers string

const timersSize = 24

func (t Timers) pack() packedTimers {
	if t.Idle == Never && t.Lifetime == Never {
		return ""
	}
	b := make([]byte, 0, timersSize)
	for _, d := range [...]Deadline{t.Stated, t.Idle, t.Lifetime} {
		b = binary.LittleEndian.AppendUint64(b, uint64(d))
	}
	return packedTimers(b)
}

func (p packedTimers) deadline(i int) Deadline {
	return Deadline(binary.LittleEndian.Uint64([]byte(p[8*i : 8*i+8])))
}

func (ent *entry) hasTimers() bool { return ent.packedTimers != "" }

func (ent *entry) timers() Timers {
	if p := ent.packedTimers; p != "" {
		return Timers{p.deadline(0), p.deadline(1), p.deadline(2)}
	}
	return Timers{ent.deadline, Never, Never}
}

func (ent *entry) setTimers(t Timers) { ent.deadline, ent.packedTimers = t.Deadline(), t.pack() }

// Timers returns the timers and the type of a key. The type is 0 if there is no such key.
func (tx *Tx) Timers(key string) (Timers, Type) {
	ent := tx.recallLive(key)
	if !ent.exists() {
		return NoTimers, 0
	}
	return ent.timers(), ent.kind()
}

// SetTimers changes the timers of a key, if it exists. None of them may have passed. This does not count as
// a write: it breaks no watch, and neither the observer nor the hook hears of it.
func (tx *Tx) SetTimers(key string, t Timers) {
	ent := tx.live(key)
	if !ent.exists() || ent.timers() == t {
		return
	}
	was, before := ent.indexed(), ent.deadline
	ent.setTimers(t)
	tx.update(&ent, was)
	tx.emitDeadline(&ent, before)
}

// reportTimers precedes a write that drops the timers of a key.
func (tx *Tx) reportTimers(ent *entry) {
	if ent.hasTimers() && tx.hook != nil {
		tx.hook.TimersDropped(tx.db, ent.name(), ent.timers())
	}
}
