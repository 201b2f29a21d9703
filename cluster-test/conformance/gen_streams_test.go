package conformance

import (
	"slices"
	"strconv"
	"strings"
)

var streamGenerators = generators{
	"xadd":        {args: streamAdd, weight: 25, compare: sameNewID, avoid: trimsRoughlyByID},
	"xtrim":       {args: func(g *gen) { streamKey(g); streamTrimming(g) }, weight: 5, avoid: trimsRoughlyByID},
	"xdel":        {args: func(g *gen) { streamKey(g); streamIDs(g) }},
	"xdelex":      {args: func(g *gen) { streamKey(g); streamDeletion(g) }, weight: 4},
	"xackdel":     {args: func(g *gen) { streamGroup(g); streamDeletion(g) }, weight: 5},
	"xcfgset":     {args: streamSettings, weight: 2},
	"xidmprecord": {args: streamReceipt, weight: 4, avoid: recordsExpiredReceipt},
	"xnack":       {args: streamNack, weight: 8},
	"xsetid":      {args: streamSetID, weight: 5, avoid: overflowsEntriesAdded},
	"xlen":        {args: streamKey, weight: 3},
	"xrange":      {args: streamRange("-", "+"), weight: 6},
	"xrevrange":   {args: streamRange("+", "-"), weight: 6},

	"xread":      {args: func(g *gen) { streamReading(g, "$", "+", "0") }, weight: 6, compare: sameStreamsRead},
	"xreadgroup": {args: streamGroupReading, weight: 20, compare: sameStreamsRead, avoid: claimsDifferently},
	"xack":       {args: func(g *gen) { streamGroup(g); streamIDs(g) }, weight: 5},
	"xpending":   {args: streamPending, weight: 6, compare: sameStreamReport, avoid: racesIdleTime},
	"xclaim":     {args: streamClaim, avoid: racesIdleTime},
	"xautoclaim": {args: streamAutoClaim, weight: 6, avoid: racesIdleTime},

	"xgroup|create":         {args: func(g *gen) { streamCursor(g); g.maybe("MKSTREAM") }, weight: 6},
	"xgroup|setid":          {args: streamCursor, weight: 5},
	"xgroup|destroy":        {args: streamGroup, weight: 1},
	"xgroup|createconsumer": {args: streamConsumer, weight: 2},
	"xgroup|delconsumer":    {args: streamConsumer, weight: 2},
	"xinfo|stream":          {args: streamInfo, weight: 4, compare: sameStreamReport},
	"xinfo|groups":          {args: streamKey, weight: 3, compare: sameStreamReport},
	"xinfo|consumers":       {args: streamGroup, weight: 3, compare: sameStreamReport},
}

// busyStream begins each round. Chance alone would seldom get as far as a pending entry.
var busyStream = [][]string{
	{"XGROUP", "CREATE", "x", "g", "0", "MKSTREAM"},
	{"XADD", "x", "1-0", "f", "v"},
	{"XADD", "x", "1-1", "f", "w"},
	{"XADD", "x", "1-2", "g", "v"},
	{"XADD", "x", "1-3", "g", "w"},
	{"XREADGROUP", "GROUP", "g", "ada", "COUNT", "3", "STREAMS", "x", ">"},
	{"XADD", futureStream, futureMs + "-1", "f", "v"},
}

// The IDs of futureStream are ahead of both clocks. So both servers give its entries the same automatic IDs, and its receipts last.
const futureStream, futureMs = "xf", "4102444800000"

func streamKey(g *gen) { g.keyAmong("x", "x", "x", "y") }

// streamMs is the first part of the IDs that are being added at this turn.
func streamMs(g *gen) int { return 2 + g.turn/40 }

// streamID appends an ID that an entry is likely to have, or one at the limits.
func streamID(g *gen) {
	ms := strconv.Itoa(g.between(1, streamMs(g)))
	if g.chance(94) {
		g.add(ms + g.pick("", "-0", "-1", "-2", "-3"))
	} else {
		g.oneOf("0", "0-0", "0-1", "-", "+", "$", ms+"-*", ms+"-", ms+"-1-1", ms+"-18446744073709551615",
			"18446744073709551615-18446744073709551615", "18446744073709551616", "0"+ms+"-+1")
	}
}

func streamIDs(g *gen)   { g.repeat(1, 3, func() { streamID(g) }) }
func streamCount(g *gen) { g.oneOf("1", "1", "2", "3", "10", "0", "-1", "9223372036854775807") }

func streamAdd(g *gen) {
	if g.chance(20) {
		streamIdempotentAdd(g)
		return
	}
	if streamKey(g); g.chance(25) {
		g.options(func() { g.add("NOMKSTREAM") }, func() { streamTrimming(g) })
	}
	switch n := g.IntN(100); {
	case n < 85:
		g.add(strconv.Itoa(streamMs(g)) + "-*")
	case n < 87:
		g.add("*")
	default:
		streamID(g)
	}
	g.repeat(1, 2, func() { g.field(); g.oneOf("v", "1", "", "\x00\r\n\xff") })
}

func streamProducer(g *gen) { g.oneOf("p", "p", "p", "p", "q", "") }
func streamMessage(g *gen)  { g.oneOf("a", "a", "b", "b", "c", "d", "") }

func streamIdempotentAdd(g *gen) {
	g.keyAmong(futureStream)
	if g.maybe("NOMKSTREAM"); g.chance(20) {
		streamTrimming(g)
	}
	option := g.pick("IDMP", "IDMPAUTO")
	g.add(option)
	if streamProducer(g); option == "IDMP" {
		streamMessage(g)
	}
	g.oneOf("*", "*", "*", "*", "*", "*", "*", "*", futureMs+"-*")
	g.repeat(1, 2, func() { g.oneOf("f", "fv"); g.oneOf("v", "") })
}

func streamReceipt(g *gen) {
	g.keyAmong(futureStream)
	streamProducer(g)
	streamMessage(g)
	g.add(futureMs + "-" + strconv.Itoa(g.between(0, 3)))
}

// recordsExpiredReceipt spots a receipt for an old entry, which Redis honours until it next looks for expired ones.
func recordsExpiredReceipt(args []string) bool {
	return len(args) == 5 && args[4] != "" && '0' <= args[4][0] && args[4][0] <= '9' && !strings.HasPrefix(args[4], futureMs)
}

func streamSettings(g *gen) {
	g.keyAmong(futureStream, futureStream, "x")
	g.options(
		func() { g.add("IDMP-DURATION"); g.oneOf("100", "86400", "86401", "0") },
		func() { g.add("IDMP-MAXSIZE"); g.oneOf("1", "2", "2", "3", "100", "10000", "10001", "0") },
	)
}

func streamRule(g *gen)       { g.oneOf("KEEPREF", "DELREF", "ACKED", "ACKED") }
func streamCountedIDs(g *gen) { g.add("IDS"); g.counted(1, 3, func() { streamID(g) }) }

// streamAround appends what main does, with each of the options before it, after it or nowhere.
func streamAround(g *gen, main func(*gen), options ...func()) {
	if g.chance(50) {
		g.options(options...)
	}
	if main(g); g.chance(60) {
		g.options(options...)
	}
}

func streamDeletion(g *gen) { streamAround(g, streamCountedIDs, func() { streamRule(g) }) }

func streamNack(g *gen) {
	streamGroup(g)
	g.oneOf("SILENT", "FAIL", "FATAL")
	streamAround(g, streamCountedIDs, func() { g.add("RETRYCOUNT"); g.number(-1, 5) }, func() { g.add("FORCE") })
}

func streamTrimming(g *gen) { streamAround(g, streamThreshold, func() { streamRule(g) }) }

func streamThreshold(g *gen) {
	strategy := g.pick("MAXLEN", "MINID")
	g.add(strategy)
	if g.maybe("=", "~"); strategy == "MINID" && g.chance(80) {
		streamID(g)
	} else {
		g.number(0, 12)
	}
	if g.chance(25) {
		g.add("LIMIT")
		streamCount(g)
	}
}

// trimsRoughlyByID spots a trim that, in Redis, depends on the deleted entries that a node
// still holds. A threshold of 9 is above them all.
func trimsRoughlyByID(args []string) bool {
	i := slices.Index(args, "~")
	return i > 0 && i+1 < len(args) && strings.EqualFold(args[i-1], "MINID") && args[i+1] != "9"
}

func streamSetID(g *gen) {
	streamKey(g)
	g.add(strconv.Itoa(streamMs(g)) + g.pick("", "-3", "-20"))
	g.options(func() { g.add("ENTRIESADDED"); g.number(-1, 30) }, func() { g.add("MAXDELETEDID"); streamID(g) })
}

// streamBound appends one end of a range.
func streamBound(g *gen, open string) {
	if g.chance(50) {
		g.add(open)
	} else if streamID(g); g.chance(30) {
		g.args[len(g.args)-1] = "(" + g.args[len(g.args)-1]
	}
}

func streamRange(first, second string) func(*gen) {
	return func(g *gen) {
		streamKey(g)
		streamBound(g, first)
		streamBound(g, second)
		g.options(func() { g.add("COUNT"); streamCount(g) })
	}
}

func streamGroup(g *gen)    { streamKey(g); g.oneOf("g", "g", "g", "h", "") }
func streamConsumer(g *gen) { streamGroup(g); g.oneOf("ada", "ada", "bob", "") }

func streamCursor(g *gen) {
	if streamGroup(g); g.chance(50) {
		g.oneOf("0", "$")
	} else {
		streamID(g)
	}
	g.options(func() { g.add("ENTRIESREAD"); g.number(-2, 12) })
}

// streamReading appends the options and streams of a read. Most IDs are among the usual ones.
func streamReading(g *gen, usual ...string) {
	g.options(
		func() { g.add("COUNT"); streamCount(g) },
		func() { g.add("BLOCK"); g.oneOf("1", "1", "0", "5000", "-1", "9223372036854775807") },
	)
	g.add("STREAMS")
	streams := 1 + g.IntN(5)/4
	g.repeat(streams, streams, func() { streamKey(g) })
	g.repeat(streams, streams, func() {
		if g.chance(75) {
			g.oneOf(usual...)
		} else {
			streamID(g)
		}
	})
}

func streamGroupReading(g *gen) {
	if g.add("GROUP", g.pick("g", "g", "g", "h"), g.pick("ada", "bob", "cy")); g.chance(20) {
		g.add("NOACK")
	}
	if g.chance(35) {
		g.add("CLAIM")
		streamIdle(g)
	}
	streamReading(g, ">", ">", ">", "0")
}

// claimsDifferently spots a CLAIM that races like racesIdleTime, or that Redis forgets once it has read a stream's history.
func claimsDifferently(args []string) bool {
	streams := args[slices.Index(args, "STREAMS")+1:]
	ids := streams[len(streams)/2:]
	history := slices.IndexFunc(ids, func(id string) bool { return id != ">" })
	newAfterHistory := history >= 0 && slices.Contains(ids[history:], ">")
	for i, arg := range args[1:] {
		if strings.EqualFold(args[i], "CLAIM") && (newAfterHistory || isShortIdleTime(arg)) {
			return true
		}
	}
	return false
}

// streamIdle appends a least idle time that every entry has, or only those that were aged by XCLAIM.
func streamIdle(g *gen) { g.oneOf("0", "0", "-1", "1000000") }

func streamPending(g *gen) {
	if streamGroup(g); g.chance(25) {
		return
	}
	g.options(func() { g.add("IDLE"); streamIdle(g) })
	streamBound(g, "-")
	streamBound(g, "+")
	streamCount(g)
	g.maybe("ada", "bob")
}

func streamClaim(g *gen) {
	streamConsumer(g)
	streamIdle(g)
	streamIDs(g)
	g.options(
		func() { g.add("IDLE"); g.oneOf("2000000", "2000000", "-5", "9223372036854775807") },
		func() { g.add("TIME"); g.oneOf("1600000000000", "-1", "4102444800000") },
		func() { g.add("RETRYCOUNT"); g.number(-1, 5) },
		func() { g.add("FORCE") },
		func() { g.add("JUSTID") },
		func() { g.add("LASTID"); streamID(g) },
	)
}

func streamAutoClaim(g *gen) {
	streamConsumer(g)
	streamIdle(g)
	streamBound(g, "-")
	g.options(func() { g.add("COUNT"); streamCount(g) }, func() { g.add("JUSTID") })
}

// overflowsEntriesAdded spots a count that the next XADD would turn negative in Redis.
func overflowsEntriesAdded(args []string) bool { return slices.Contains(args, "9223372036854775807") }

// racesIdleTime spots a least idle time so short that only one server may have seen it pass.
func racesIdleTime(args []string) bool {
	if len(args) < 5 || args[0] == "XPENDING" && !strings.EqualFold(args[3], "IDLE") {
		return false
	}
	return isShortIdleTime(args[4])
}

func isShortIdleTime(text string) bool {
	ms, err := strconv.ParseInt(text, 10, 64)
	return err == nil && 0 < ms && ms < safeDistance.Milliseconds()
}

func streamInfo(g *gen) {
	if g.keyAmong("x", "x", "y", futureStream); g.chance(60) {
		g.add("FULL")
		g.options(func() { g.add("COUNT"); streamCount(g) })
	}
}
