package psync

import (
	"math"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/command"
)

// unresolved stands in for a deadline until it is known. No deadline has more digits.
var unresolved = strconv.FormatInt(math.MaxInt64, 10)

// A relativeTTL is a TTL in the stream, which counts from the moment at which the master ran its command.
type relativeTTL struct {
	db     int
	key    string
	millis int64
	offset int64   // of the end of its command
	arg    *string // is to be set to the deadline
	// moved is set if the stream has since taken the value to another name or database. What is
	// under this name on the master is then another key.
	moved bool
}

// makeAbsolute rewrites a call that has a relative TTL to the form with a deadline in milliseconds, which it
// leaves unresolved. If the call has none, the TTL's arg is nil.
func makeAbsolute(call command.Call) ([]string, relativeTTL) {
	args := call.Args
	switch call.Spec.Name {
	case "expire":
		return withDeadline(args, 2, 1000, 0, "PEXPIREAT")
	case "pexpire":
		return withDeadline(args, 2, 1, 0, "PEXPIREAT")
	case "setex":
		return withDeadline([]string{"SET", args[1], args[3], "EX", args[2]}, 4, 1000, 3, "PXAT")
	case "psetex":
		return withDeadline([]string{"SET", args[1], args[3], "PX", args[2]}, 4, 1, 3, "PXAT")
	case "set":
		return withDeadlineOption(args, 3)
	case "getex":
		return withDeadlineOption(args, 2)
	case "restore":
		if args[2] != "0" && !slices.ContainsFunc(args[4:], func(option string) bool { return is(option, "absttl") }) {
			return withDeadline(append(args, ""), 2, 1, len(args), "ABSTTL")
		}
	}
	return args, relativeTTL{}
}

// withDeadlineOption is makeAbsolute for a command whose options begin at an index, and may have EX or PX.
func withDeadlineOption(args []string, from int) ([]string, relativeTTL) {
	for i := from; i+1 < len(args); i++ {
		switch option := args[i]; {
		case is(option, "ex"):
			return withDeadline(args, i+1, 1000, i, "PXAT")
		case is(option, "px"):
			return withDeadline(args, i+1, 1, i, "PXAT")
		case is(option, "ifeq"), is(option, "ifne"): // their value may be "ex"
			i++
		}
	}
	return args, relativeTTL{}
}

// withDeadline takes the TTL at one index, in units of so many milliseconds, and puts a word at another.
func withDeadline(args []string, ttlAt int, unit int64, wordAt int, word string) ([]string, relativeTTL) {
	args[wordAt] = word
	n, err := strconv.ParseInt(args[ttlAt], 10, 64)
	if err != nil { // no master sends that, and Tenure will refuse it
		return args, relativeTTL{}
	}
	const longest = math.MaxInt64 / 2 // so that adding the time cannot overflow
	args[ttlAt] = unresolved
	return args, relativeTTL{key: args[1], millis: min(max(n, 0), longest/unit) * unit, arg: &args[ttlAt]}
}

// pendingTTLs are the relative TTLs that have been read since the last ones were resolved.
type pendingTTLs struct {
	ttls []relativeTTL
	// movedAt has, for each key, the offset of the latest command that took its value elsewhere.
	movedAt   map[string]int64
	swappedAt int64
}

// note takes the call that ends at an offset, and returns its arguments with an absolute deadline.
func (p *pendingTTLs) note(call command.Call, db int, offset int64) []string {
	args, ttl := makeAbsolute(call)
	switch name := call.Spec.Name; {
	case ttl.arg != nil:
		ttl.db, ttl.offset = db, offset
		p.ttls = append(p.ttls, ttl)
	case len(p.ttls) == 0:
	case name == "swapdb":
		p.swappedAt = offset
	case name == "rename", name == "renamenx", name == "move", name == "copy":
		if p.movedAt == nil {
			p.movedAt = map[string]int64{}
		}
		p.movedAt[args[1]] = offset
	}
	return args
}

// take returns the TTLs, and forgets them.
func (p *pendingTTLs) take() []relativeTTL {
	ttls := p.ttls
	for i, ttl := range ttls {
		ttls[i].moved = max(p.swappedAt, p.movedAt[ttl.key]) > ttl.offset
	}
	*p = pendingTTLs{}
	return ttls
}
