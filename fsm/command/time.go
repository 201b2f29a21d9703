package command

import (
	"math"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// A timeUnit is one of the four ways in which a command states a deadline.
type timeUnit struct {
	millis   int64 // in one unit
	absolute bool  // counted from 1970, not from now
}

var (
	inSeconds = timeUnit{millis: 1000}
	inMillis  = timeUnit{millis: 1}
	atSeconds = timeUnit{millis: 1000, absolute: true}
	atMillis  = timeUnit{millis: 1, absolute: true}
)

// timeOption returns the unit that the keyword EX, PX, EXAT or PXAT introduces.
func timeOption(keyword string) (timeUnit, bool) {
	switch keyword {
	case "EX":
		return inSeconds, true
	case "PX":
		return inMillis, true
	case "EXAT":
		return atSeconds, true
	case "PXAT":
		return atMillis, true
	}
	return timeUnit{}, false
}

// deadline turns n units into an absolute deadline. This is the only place where a TTL is added to the
// time. It reports false if the result overflows.
func (u timeUnit) deadline(n, now int64) (keyspace.Deadline, bool) {
	if n > math.MaxInt64/u.millis || n < math.MinInt64/u.millis {
		return 0, false
	}
	ms, err := addInt(n*u.millis, u.origin(now))
	return keyspace.At(ms), err == nil
}

// origin is the time from which the unit counts.
func (u timeUnit) origin(now int64) int64 {
	if u.absolute {
		return 0
	}
	return now
}

// conditionOption returns the condition that the keyword NX, XX, GT or LT names.
func conditionOption(keyword string) (keyspace.Condition, bool) {
	switch keyword {
	case "NX":
		return keyspace.NX, true
	case "XX":
		return keyspace.XX, true
	case "GT":
		return keyspace.GT, true
	case "LT":
		return keyspace.LT, true
	}
	return 0, false
}

// errExpireTime is the error for a deadline that the running command cannot take.
func (tx *Tx) errExpireTime() error {
	return replyError("ERR invalid expire time in '" + tx.spec.Name + "' command")
}
