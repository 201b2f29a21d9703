package effects

import (
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// A change to a collection creates its key if need be, and deletes the key if it leaves the collection empty.

// maxFieldDeadline is the latest that Redis takes. Valkey, and so RESTORE, can have a later one.
const maxFieldDeadline = 1<<46 - 1

// SetField records the value and the deadline of a field.
func (r Recorder) SetField(k Key, name, value string, deadline int64) {
	for _, w := range r {
		if w.takesFieldDeadline(k, deadline) {
			w.join(head{verb: verbSetFields, key: k, deadline: deadline}, name, value)
		}
	}
}

// SetFieldDeadline records that a field was given a deadline. To take that away, use SetField: Redis ignores HPERSIST
// on a field that is overdue by the time that it arrives, even from its master.
func (r Recorder) SetFieldDeadline(k Key, name string, deadline int64) {
	for _, w := range r {
		if w.takesFieldDeadline(k, deadline) {
			w.join(head{verb: verbExpireFields, key: k, deadline: deadline}, name)
		}
	}
}

func (w *writer) takesFieldDeadline(k Key, deadline int64) bool {
	inRedis, inValkey := rdb.Redis.Release(7, 4), rdb.Valkey.Release(9, 0)
	return (deadline == 0 || w.require(k, "deadlines on fields", inRedis, inValkey)) &&
		(deadline <= maxFieldDeadline || w.require(k, "deadlines on fields after the year 4199", inValkey))
}

// DeleteField records that a field is gone.
func (r Recorder) DeleteField(k Key, name string) { r.join(head{verb: "HDEL", key: k}, name) }

// AddMember records a new member of a set.
func (r Recorder) AddMember(k Key, member string) { r.join(head{verb: "SADD", key: k}, member) }

// RemoveMember records that a member has left a set.
func (r Recorder) RemoveMember(k Key, member string) { r.join(head{verb: "SREM", key: k}, member) }

// SetScore records the score of a sorted set's member, new or not.
func (r Recorder) SetScore(k Key, member string, score float64) {
	if r.IsOn() {
		r.join(head{verb: "ZADD", key: k}, number.FormatDouble(score), member)
	}
}

// RemoveScored records that a member has left a sorted set.
func (r Recorder) RemoveScored(k Key, member string) { r.join(head{verb: "ZREM", key: k}, member) }

// Push records elements that were added, one after the other, at the head of a list or else at its tail.
func (r Recorder) Push(k Key, atHead bool, elements ...string) {
	verb := "RPUSH"
	if atHead {
		verb = "LPUSH"
	}
	for _, w := range r {
		for _, element := range elements {
			w.join(head{verb: verb, key: k}, element)
		}
	}
}

// SetElement records that element i of a list was replaced.
func (r Recorder) SetElement(k Key, i int, element string) {
	if r.IsOn() {
		r.command(k.DB, "LSET", k.Name, decimal(i), element)
	}
}

// InsertElement records an element that was put before or after the first that equals pivot.
func (r Recorder) InsertElement(k Key, before bool, pivot, element string) {
	side := "AFTER"
	if before {
		side = "BEFORE"
	}
	r.command(k.DB, "LINSERT", k.Name, side, pivot, element)
}

// TrimList records that a list kept only the elements from index from up to, but not including, to.
func (r Recorder) TrimList(k Key, from, to int) {
	switch {
	case !r.IsOn():
	case from == to:
		r.Delete(k)
	default:
		r.command(k.DB, "LTRIM", k.Name, decimal(from), decimal(to-1))
	}
}

// RemoveElements records that a list lost count elements that equal element, those nearest to its head or else to its tail.
func (r Recorder) RemoveElements(k Key, fromHead bool, count int, element string) {
	if !fromHead {
		count = -count
	}
	if r.IsOn() {
		r.command(k.DB, "LREM", k.Name, decimal(count), element)
	}
}
