package command

import (
	"cmp"
	"fmt"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/reply"
)

// explain serves EXPIRY EXPLAIN. docs/expiry.md describes the fields.
func explain(tx *Tx, args Args) reply.Value {
	key := args[1]
	timers, kind := tx.Timers(key)
	p, governed := tx.Policies().Governing(key)
	reason, why := whyItEnds(kind, timers, p)
	cut := tx.CountOutliving(key)
	if cut > 0 {
		why += fmt.Sprintf(" Fields or members that have later deadlines end with the key: there are %d.", cut)
	}
	if tx.IsFeed(tx.Selected(), key) {
		why += " It is an expiry feed, to which no policy applies."
	}
	if kind != 0 && (p.NoEvict || tx.Shared.Memory.Evicts()) {
		why += aboutEviction(tx.IsEvictable(key))
	}
	return reply.Map(
		reply.Bulk("policy"), reply.BulkOrNull(p.Prefix, governed),
		reply.Bulk("type"), reply.Bulk(kind.String()),
		reply.Bulk("deadline"), deadlineOrNull(timers.Deadline()),
		reply.Bulk("reason"), reply.Bulk(reason),
		reply.Bulk("stated"), deadlineOrNull(timers.Stated),
		reply.Bulk("idle"), deadlineOrNull(timers.Idle),
		reply.Bulk("lifetime"), deadlineOrNull(timers.Lifetime),
		reply.Bulk("cut-elements"), reply.Int(cut),
		reply.Bulk("why"), reply.Bulk(why),
	)
}

func aboutEviction(evictable bool) string {
	if evictable {
		return " It may be evicted at maxmemory."
	}
	return " It is not evicted at maxmemory."
}

func deadlineOrNull(d keyspace.Deadline) reply.Value {
	if d == keyspace.Never {
		return reply.Null()
	}
	return reply.Int(d.Millis())
}

// whyItEnds returns one word for programs, and sentences for people.
func whyItEnds(kind keyspace.Type, t keyspace.Timers, p *policy.Policy) (reason, why string) {
	switch deadline := t.Deadline(); {
	case kind == 0:
		return "missing", "There is no such key."
	case kind.IsProtected():
		return "stated", "It ends at the deadline that its own command gave it. No policy moves that."
	case deadline == keyspace.Never:
		return "none", "It has no deadline of its own." + cmp.Or(notYetGoverned(t, p), whyNoDefault(p))
	case deadline == t.Lifetime:
		return "lifetime", "It ends when its LIFETIME is over. Nothing extends that."
	case deadline == t.Stated:
		return "stated", "It ends at the deadline that " + whoStates(p) + " gave it. A read does not extend that." + notYetGoverned(t, p)
	case p.Idle == 0:
		return "idle", "It ends at the deadline that IDLE gave it under an earlier policy. A read does not extend that."
	}
	return "idle", fmt.Sprintf("It ends at the deadline that IDLE gave it at its last use. A read or a write gives it %d ms from then.", p.Idle)
}

func whoStates(p *policy.Policy) string {
	who := "a command"
	if p.DefaultTTL > 0 {
		who += fmt.Sprintf(", or DEFAULT %d,", p.DefaultTTL)
	}
	if p.MaxTTL > 0 {
		who += fmt.Sprintf(" within MAX %d", p.MaxTTL)
	}
	return who
}

// notYetGoverned describes a key that is older than its policy, and is empty for any other.
func notYetGoverned(t keyspace.Timers, p *policy.Policy) string {
	switch {
	case p.Idle > 0 && t.Idle == keyspace.Never:
		return " It is older than its policy, which applies from its next write or renewal."
	case p.Lifetime > 0 && t.Lifetime == keyspace.Never, p.MaxTTL > 0 && t.Stated == keyspace.Never:
		return " It is older than its policy, which applies from its next write."
	}
	return ""
}

func whyNoDefault(p *policy.Policy) string {
	if p.DefaultTTL == 0 {
		return ""
	}
	return " DEFAULT applies only when a key is created or overwritten, and PERSIST clears it."
}
