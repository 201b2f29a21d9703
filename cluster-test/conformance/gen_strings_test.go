package conformance

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
)

var stringGenerators = generators{
	"get":    {args: (*gen).key},
	"getdel": {args: (*gen).key, weight: 4},
	"digest": {args: (*gen).key, weight: 4},
	"mget":   {args: func(g *gen) { g.repeat(1, 4, g.anyKey) }},
	"getex":  {args: func(g *gen) { g.key(); g.options(g.expiry, func() { g.lifetime("PERSIST") }) }},
	"delex":  {args: func(g *gen) { g.key(); g.repeat(0, 1, g.valueTest) }},

	"set": {weight: 40, avoid: answeredTwice, args: func(g *gen) {
		g.keyAndValue()
		g.options(g.existence, g.valueTest, func() { g.add("GET") }, func() { g.lifetime("KEEPTTL") })
	}},
	"setnx":  {args: (*gen).keyAndValue},
	"getset": {args: (*gen).keyAndValue},
	"setex":  {args: func(g *gen) { g.key(); g.time("EX"); g.value() }},
	"psetex": {args: func(g *gen) { g.key(); g.time("PX"); g.value() }},
	"mset":   {args: func(g *gen) { g.repeat(1, 3, g.keyAndValue) }},
	"msetnx": {args: func(g *gen) { g.repeat(1, 3, g.keyAndValue) }},
	"msetex": {weight: 20, otherEvents: pastDeadline, args: func(g *gen) {
		g.counted(1, 3, g.keyAndValue)
		g.options(g.existence, func() { g.lifetime("KEEPTTL") })
	}},

	"incr":        {args: (*gen).key},
	"decr":        {args: (*gen).key},
	"incrby":      {args: func(g *gen) { g.key(); g.integer() }},
	"decrby":      {args: func(g *gen) { g.key(); g.integer() }},
	"incrbyfloat": {args: func(g *gen) { g.key(); g.anyFloat() }},
	"increx":      {weight: 40, args: (*gen).increx},

	"strlen":   {args: (*gen).key, weight: 4},
	"append":   {args: (*gen).keyAndValue},
	"getrange": {args: (*gen).keyAndRange},
	"substr":   {args: (*gen).keyAndRange, weight: 4},
	"setrange": {args: func(g *gen) { g.key(); g.integer(); g.value() }},

	"lcs": {weight: 15, compare: sameSubsequence, args: func(g *gen) {
		g.repeat(2, 2, g.key)
		g.maybe("LEN", "IDX", "IDX", "IDX")
		g.options(func() { g.add("IDX") }, func() { g.add("WITHMATCHLEN") }, func() { g.add("MINMATCHLEN"); g.number(-1, 3) })
	}},
}

func (g *gen) keyAndValue() { g.key(); g.value() }
func (g *gen) keyAndRange() { g.key(); g.integer(); g.integer() }
func (g *gen) existence()   { g.oneOf("NX", "XX") }

// lifetime appends a time, or sometimes the option that stands in for one.
func (g *gen) lifetime(other string) {
	if g.chance(30) {
		g.add(other)
	} else {
		g.expiry()
	}
}

func (g *gen) valueTest() {
	if g.chance(50) {
		g.oneOf("IFEQ", "IFNE")
		g.value()
		return
	}
	const digestOfV, digestOfEmpty = "f7042be43fb80714", "2d06800538d394c2"
	g.oneOf("IFDEQ", "IFDNE")
	g.oneOf(digestOfV, digestOfV, strings.ToUpper(digestOfV), digestOfEmpty, "sixteen letters!", digestOfV[1:])
}

// anyFloat appends a plain float, one at an edge of the 80-bit format, or one with
// more digits than that holds.
func (g *gen) anyFloat() {
	switch g.IntN(4) {
	case 0:
		g.oneOf("1e4932", "-1e4932", "1.2e4932", "2e-4951", "1e-4951", "5e-18", "inf", "-Infinity", "0x1.8p3", "5.", "1e")
	case 1:
		g.add(g.pick("", "-") + strconv.FormatUint(g.Uint64(), 10) + "." + strconv.FormatUint(g.Uint64(), 10) +
			"e" + strconv.Itoa(g.between(-40, 5)))
	default:
		g.float()
	}
}

func (g *gen) increx() {
	g.oneOf("a", "b", "c", "counter", "counter", "counter", "h")
	number := g.integer
	if g.chance(35) {
		number = g.anyFloat
		g.add("BYFLOAT")
		number()
	} else if g.chance(70) {
		g.add("BYINT")
		number()
	}
	g.options(
		func() { g.add("LBOUND"); number() },
		func() { g.add("UBOUND"); number() },
		func() { g.add("SATURATE") },
		func() { g.lifetime("PERSIST"); g.maybe("ENX") },
	)
}

// answeredTwice recognizes a SET with GET and a digest of the wrong length. Redis
// sends both the old value and an error, and is one reply ahead from then on.
func answeredTwice(args []string) bool {
	for i, arg := range args[:len(args)-1] {
		if strings.HasPrefix(command.Keyword(arg), "IFD") && len(args[i+1]) != 16 {
			return slices.ContainsFunc(args, func(arg string) bool { return command.Keyword(arg) == "GET" })
		}
	}
	return false
}

// pastDeadline spots the MSETEX whose keys Redis stores, and then finds expired. Tenure
// deletes them, as SET does.
func pastDeadline(args []string) bool {
	for i := 1; i < len(args); i++ {
		unit := command.Keyword(args[i-1])
		n, err := command.ParseInt(args[i])
		if err == nil && (unit == "EXAT" && n < time.Now().Unix() || unit == "PXAT" && n < time.Now().UnixMilli()) {
			return true
		}
	}
	return false
}

// sameSubsequence lets the two pairs in the reply to LCS with IDX change places on their way through Lua.
func sameSubsequence(o outcome) error {
	if o.scripted {
		return anyPairOrder(o)
	}
	return identical(o)
}
