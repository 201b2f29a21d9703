package command

import (
	"math"
	"strconv"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// CL.THROTTLE is the generic cell rate algorithm. A limiter is one number: the time at which its bucket is full
// again. Each request that is allowed moves that time on by an interval, and a request is refused if it
// would move it further ahead than a whole bucket.
//
// As in the module redis-cell, the key is a string with that time in Unix nanoseconds. So limiters survive an import.

var throttleCommands = []Spec{{
	Name: "cl.throttle", Arity: -5, Flags: Write | DenyOOM | Fast | TenureOnly, Keys: oneKey, Group: GroupString, Since: versions.Leases,
	cost: byArgs, run: throttle, Example: "CL.THROTTLE D 5 10 60",
	Syntax:  "key max-burst count period [quantity]",
	Summary: "Allows count requests in each period of seconds, and max-burst more at once. Its replies are those of redis-cell.",
}}

// nanos is a duration in nanoseconds.
type nanos int64

const millisecond, second nanos = 1e6, 1e9

// longestRefill bounds the period, and the time in which an empty bucket fills.
const longestRefill = 100 * 365 * 24 * 3600 * second

const (
	errThrottleInteger replyError = "ERR max_burst, count, period and quantity must be whole numbers, and the period is in seconds"
	errThrottleNumbers replyError = "ERR count and period must be at least 1, max_burst at least -1, and quantity at least 0"
	errThrottleFast    replyError = "ERR the rate may be at most 1000000000 a second"
	errThrottleSlow    replyError = "ERR the period, and the time to refill a whole burst, may be at most 100 years"
	errThrottleValue   replyError = "ERR the key holds a string that CL.THROTTLE did not write"
	errThrottleTime    replyError = "ERR cluster time is too far ahead for CL.THROTTLE"
)

// A throttleRequest is the arguments of CL.THROTTLE.
type throttleRequest struct {
	capacity, quantity int64
	interval           nanos // in which the bucket gains one
}

func parseThrottle(args Args) (throttleRequest, error) {
	numbers := [...]int64{3: 1}
	if len(args) > len(numbers) {
		return throttleRequest{}, ArityError("cl.throttle")
	}
	for i, arg := range args {
		n, err := ParseInt(arg)
		if err != nil {
			return throttleRequest{}, errThrottleInteger
		}
		numbers[i] = n
	}
	burst, count, period, quantity := numbers[0], numbers[1], numbers[2], numbers[3]
	switch {
	case burst < -1 || count < 1 || period < 1 || quantity < 0:
		return throttleRequest{}, errThrottleNumbers
	case period > int64(longestRefill/second):
		return throttleRequest{}, errThrottleSlow
	}
	interval := nanos(period) * second / nanos(count)
	switch {
	case interval == 0:
		return throttleRequest{}, errThrottleFast
	case burst >= int64(longestRefill/interval):
		return throttleRequest{}, errThrottleSlow
	}
	return throttleRequest{capacity: burst + 1, quantity: quantity, interval: interval}, nil
}

// refill returns the time in which the bucket gains n, which is at most its capacity.
func (r throttleRequest) refill(n int64) nanos { return nanos(n) * r.interval }

// throttle answers with five numbers: 1 if the request is refused, the bucket's capacity, what is left in it,
// the seconds until the request would be allowed or else -1, and the seconds until the bucket is full.
func throttle(tx *Tx, args Args) reply.Value {
	r, err := parseThrottle(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	untilFull, err := tx.loadLimiter(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	refused, retryAfter := true, int64(-1)
	if r.quantity <= r.capacity {
		early := untilFull - r.refill(r.capacity-r.quantity)
		refused = early > 0
		if refused {
			retryAfter = roundUp(early, second)
		}
	}
	if !refused && r.quantity > 0 {
		untilFull += r.refill(r.quantity)
		tx.storeLimiter(args.Key(), untilFull)
	}
	remaining := max(r.refill(r.capacity)-untilFull, 0) / r.interval
	return reply.Array(reply.Bit(refused), reply.Int(r.capacity), reply.Int(remaining), reply.Int(retryAfter), reply.Int(roundUp(untilFull, second)))
}

// loadLimiter returns the time until a bucket is full.
func (tx *Tx) loadLimiter(key string) (nanos, error) {
	if tx.Now() > int64((math.MaxInt64-longestRefill)/millisecond) {
		return 0, errThrottleTime
	}
	text, err := tx.loadCounter(key)
	if err != nil {
		return 0, err
	}
	fullAt, err := ParseInt(text)
	if err != nil {
		return 0, errThrottleValue
	}
	now := tx.Now() * int64(millisecond)
	return nanos(max(fullAt, now) - now), nil
}

// storeLimiter lets the key expire when the bucket is full.
func (tx *Tx) storeLimiter(key string, untilFull nanos) {
	fullAt := tx.Now()*int64(millisecond) + int64(untilFull)
	deadline := keyspace.At(tx.Now() + roundUp(untilFull, millisecond))
	tx.SetString(key, strconv.FormatInt(fullAt, 10), deadline)
	tx.Notify(events.String, "set", key)
	tx.NotifyDeadline(key, deadline)
}

// roundUp counts the units that cover d, which is not negative.
func roundUp(d, unit nanos) int64 { return int64(d/unit + min(d%unit, 1)) }
