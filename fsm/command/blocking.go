package command

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

// The state machine never waits. The handler of a blocking command checks its timeout, tries once, and
// answers null if there is nothing to take, just as within a transaction. The client's node does the
// waiting, and tries again when one of the keys has been filled.

// A waitFinder picks out of valid arguments the keys to wait for, and the timeout.
// It returns no keys if the arguments are not valid.
type waitFinder func(args Args) (keys Args, timeout string)

// timeoutLast is the waitFinder of "key [key ...] timeout".
func timeoutLast(args Args) (Args, string) { return args[:len(args)-1], args[len(args)-1] }

// timeoutFirst is the waitFinder of "timeout numkeys key [key ...] …".
func timeoutFirst(args Args) (Args, string) {
	keys, _ := Keys{CountAt: 1, Step: 1}.In(args)
	return keys, args[0]
}

// A Wait is what a call waits for, if it finds nothing.
type Wait struct {
	Keys    []events.WaitKey // none if the call is invalid, or does not ask to wait
	Timeout int64            // in milliseconds; 0 is for ever
	Mode    WaitMode
	Group   string // of a Consuming call
	// Claims is set if a Consuming call also takes pending entries, once they have been idle for MinIdle milliseconds.
	Claims  bool
	MinIdle int64
}

// A WaitMode says with whom a waiting call competes.
type WaitMode uint8

// The modes.
const (
	Popping   WaitMode = iota // what it takes, nobody else gets
	Consuming                 // what it takes, nobody else of its group gets
	Reading                   // it takes nothing away
	Acquiring                 // it waits for its key to be gone, and then nobody else gets that
)

// MayWait reports whether a call of a command with a handler may make its client wait. A read of a
// stream, or a request for a lease, may only if it has the option BLOCK.
func (c Call) MayWait() bool {
	return c.Spec.Is(Blocking) && (c.Spec.waits != nil || len(c.Waits(0).Keys) > 0)
}

// Waits describes the wait of a call of a Blocking command in database db.
func (c Call) Waits(db int) Wait {
	if c.Spec.Group == GroupStream {
		return streamWait(c.Args[1:], c.Spec.Is(Write), db)
	}
	if c.Spec.Group == GroupLease {
		return leaseWait(c.Args[1:], db)
	}
	keys, text := c.Spec.waits(c.Args[1:])
	timeout, err := parseTimeout(text, 0)
	if err != nil {
		return Wait{}
	}
	kind := keyspace.TypeList
	if c.Spec.Group == GroupSortedSet {
		kind = keyspace.TypeSortedSet
	}
	return Wait{Keys: waitKeys(db, keys, kind), Timeout: timeout}
}

func leaseWait(args Args, db int) Wait {
	r, err := parseAcquire(args)
	if err != nil || !r.blocks {
		return Wait{}
	}
	return Wait{Keys: waitKeys(db, Args{r.key}, keyspace.TypeLease), Timeout: r.timeout, Mode: Acquiring}
}

func streamWait(args Args, inGroup bool, db int) Wait {
	r, err := parseReadOptions(args, inGroup, true, 0)
	if err != nil || !r.blocks {
		return Wait{}
	}
	wait := Wait{Keys: waitKeys(db, r.keys, keyspace.TypeStream), Timeout: r.timeout, Mode: Reading}
	if inGroup {
		wait.Mode, wait.Group, wait.Claims, wait.MinIdle = Consuming, r.group, r.claims, r.minIdle
	}
	return wait
}

func waitKeys(db int, keys Args, kind keyspace.Type) (places []events.WaitKey) {
	for _, key := range keys {
		places = append(places, events.WaitKey{DB: db, Key: key, Type: kind})
	}
	return places
}

// Retry returns the call to try next, if answer says that this call found nothing.
//
// The IDs "$" and "+" of XREAD must mean at every try what they meant at the first. So the first try
// answers with the IDs that it read from, and those replace the client's IDs.
func (c Call) Retry(answer reply.Value) (next Call, ok bool) {
	if answer.Kind != reply.KindNotYet {
		return c, answer.Kind == reply.KindNull || answer.Kind == reply.KindNullArray
	}
	if c.Spec.Is(Write) {
		return c, true
	}
	ids := strings.Fields(answer.Text)
	c.Args = slices.Concat(c.Args[:len(c.Args)-len(ids)], ids)
	return c, true
}

// RetryWithin returns after how many milliseconds an Acquiring call must try again, even if nothing wakes it.
// answer is that of its latest try.
func RetryWithin(answer reply.Value) int64 {
	ms, _ := ParseInt(answer.Text)
	return ms
}

// ClaimableWithin returns, for each key of a call that [Wait.Claims], after how many milliseconds one of its pending entries
// will have been idle for long enough, or 0 if none will. answer is that of its latest try.
func ClaimableWithin(answer reply.Value) (waits []int64) {
	for text := range strings.FieldsSeq(answer.Text) {
		ms, _ := ParseInt(text)
		waits = append(waits, ms)
	}
	return waits
}

// WithTimeout returns an Acquiring call that waits for that many milliseconds. The cluster keeps a node's place
// among those that wait for a lease, and so must know at each try how much of the wait is left.
func (c Call) WithTimeout(ms int64) Call {
	c.Args = append(slices.Clip(c.Args[:len(c.Args)-1]), strconv.FormatInt(max(ms, 1), 10))
	return c
}

// FindsNothing reports whether a stream's reader, whose first try said to wait, would have
// to go on waiting. It changes nothing. For any other call it is false, and so it is for a claim while any
// entry is pending, as only a try tells how long that has to wait.
func (c Call) FindsNothing(tx *keyspace.Tx) bool {
	if c.Spec.Group != GroupStream {
		return false
	}
	inGroup := c.Spec.Is(Write)
	r, err := parseReadOptions(c.Args[1:], inGroup, true, 0)
	for i, key := range r.keys {
		s, _ := tx.Stream(key) // another type reads as empty, and has no group
		var after streamID
		if !inGroup {
			after, _ = readAfter(s, r.ids[i])
		} else if g, ok := s.Group(r.group); ok && (!r.claims || g.CountPending() == 0) {
			after = g.Cursor().Delivered
		} else {
			return false
		}
		if last, _ := s.Edge(keyspace.Tail); after.Before(last.ID) {
			return false
		}
	}
	return err == nil
}

const (
	errTimeoutFloat    replyError = "ERR timeout is not a float or out of range"
	errTimeoutNegative replyError = "ERR timeout is negative"
	errTimeoutRange    replyError = "ERR timeout is out of range"
)

// checkTimeout validates a command's timeout. A form that does not block passes none.
func (tx *Tx) checkTimeout(timeout ...string) (err error) {
	if len(timeout) > 0 {
		tx.Spend(numberWork(timeout[0]))
		_, err = parseTimeout(timeout[0], tx.Now())
	}
	return err
}

// parseTimeout reads seconds as milliseconds, rounding up. It computes in long doubles, as
// Redis does, where -0.001 rounds to 0.
func parseTimeout(text string, now int64) (int64, error) {
	seconds, ok := number.ParseLongDouble(text)
	if !ok {
		return 0, errTimeoutFloat
	}
	exact := seconds.Mul(number.FromInt(1000))
	ms := exact.Ceil()
	switch {
	case ms < 0:
		return 0, errTimeoutNegative
	case number.FromInt(math.MaxInt64 - now).Less(exact):
		return 0, errTimeoutRange
	}
	return ms, nil
}
