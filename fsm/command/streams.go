package command

import (
	"cmp"
	"math"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const (
	trimSyntax       = "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]"
	referencesSyntax = "[KEEPREF | DELREF | ACKED]"
	idsSyntax        = "IDS numids id [id ...]"
)

var streamCommands = ofStreams([]Spec{
	{
		Name: "xadd", Arity: -5, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, cost: byAddAndTrim, run: xadd,
		Syntax: "key [NOMKSTREAM] " + referencesSyntax + " [IDMPAUTO producer-id | IDMP producer-id idempotent-id] [" + trimSyntax +
			"] <* | id> field value [field value ...]",
		Summary: "Appends an entry, trims the stream if asked to, and returns the entry's ID. With IDMP or IDMPAUTO, a repeat only returns the first ID.",
	},
	{
		Name: "xtrim", Arity: -4, Flags: Write, Keys: oneKey, needs: writeOnly, cost: byStreamTrim, run: xtrim,
		Syntax:  "key " + trimSyntax + " " + referencesSyntax,
		Summary: "Removes the oldest entries, and returns how many. DELREF also removes them from the pending lists; ACKED spares those that a group still needs.",
	},
	{
		Name: "xdel", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, cost: byArgs, run: onStream(xdel),
		Syntax: "key id [id ...]", Summary: "Removes entries, and returns how many there were.",
	},
	{
		Name: "xdelex", Arity: -5, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Since: versions.Caching, cost: byDeletingEntries, run: onStream(xdelex),
		Syntax: "key " + referencesSyntax + " " + idsSyntax, Example: "XDELEX X IDS N ( I )",
		Summary: "Removes entries. Returns for each 1, or -1 if there is none, or 2 if ACKED spares it because a group still needs it.",
	},
	{
		Name: "xackdel", Arity: -6, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Since: versions.Caching, cost: byDeletingEntries, run: onStream(xackdel),
		Syntax: "key group " + referencesSyntax + " " + idsSyntax, Example: "XACKDEL X g IDS N ( I )",
		Summary: "Acknowledges entries, and removes them. Returns for each 1, or -1 if it was not pending, or 2 if ACKED spares it for another group.",
	},
	{
		Name: "xcfgset", Arity: -2, Flags: Write | Fast | Grows, Keys: oneKey, needs: writeOnly, Since: versions.Caching, cost: byArgs, run: xcfgset,
		Syntax: "key [IDMP-DURATION seconds] [IDMP-MAXSIZE count]", Example: "XCFGSET X IDMP-MAXSIZE 2",
		Summary: "Sets for how long a stream remembers idempotent IDs, and how many of each producer. A change makes it forget them all.",
	},
	{
		Name: "xidmprecord", Arity: 5, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Since: versions.Caching, cost: byArgs, run: xidmprecord,
		Syntax: "key producer-id idempotent-id id", Summary: "Gives an entry an idempotent ID, as if XADD had added it with IDMP.",
	},
	{
		Name: "xsetid", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, cost: byArgs, run: xsetid,
		Syntax:  "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
		Summary: "Sets the ID that new entries must exceed, and the stream's counters.",
	},
	{
		Name: "xlen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, cost: byArgs, run: onStream(xlen),
		Syntax: "key", Summary: "Counts the entries.",
	},
	{
		Name: "xrange", Arity: -4, Flags: ReadOnly, Keys: oneKey, cost: byEntries, run: streamRange(keyspace.Tail),
		Syntax: "key first-id last-id [COUNT count]", Summary: "Returns the entries within a range of IDs, oldest first.",
	},
	{
		Name: "xrevrange", Arity: -4, Flags: ReadOnly, Keys: oneKey, cost: byEntries, run: streamRange(keyspace.Head),
		Syntax: "key last-id first-id [COUNT count]", Summary: "Returns the entries within a range of IDs, newest first.",
	},
	{
		Name: "xread", Arity: -4, Flags: ReadOnly | Blocking, Keys: Keys{StreamsFrom: 1}, cost: byEntries, run: xread,
		Syntax:  "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
		Summary: "Returns the entries above an ID in each stream, and may wait for one. `$` is the last ID; `+` reads the last entry.",
	},
	{
		Name: "xreadgroup", Arity: -7, Flags: Write | Blocking | Grows, Keys: Keys{StreamsFrom: 4}, needs: needing(acl.Read, acl.Read), cost: byGroupReading, run: xreadgroup,
		Syntax:  "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] STREAMS key [key ...] id [id ...]",
		Summary: "With the ID `>`, hands a consumer entries that its group has not had, and may wait for one. CLAIM first takes pending entries that are idle. With any other ID, repeats its pending entries.",
	},
	{
		Name: "xack", Arity: -4, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, cost: byArgs, run: onStream(xack),
		Syntax: "key group id [id ...]", Summary: "Acknowledges entries, and returns how many were pending.",
	},
	{
		Name: "xnack", Arity: -7, Flags: Write | Fast | Grows, Keys: oneKey, needs: writeOnly, Since: versions.Caching, cost: byArgs, run: xnack,
		Syntax: "key group <SILENT | FAIL | FATAL> " + idsSyntax + " [RETRYCOUNT count] [FORCE]", Example: "XNACK X busy FAIL IDS N ( I )",
		Summary: "Gives pending entries back to their group, for any consumer to claim at once, and returns how many.",
	},
	{
		Name: "xpending", Arity: -3, Flags: ReadOnly, Keys: oneKey, cost: byDescribing, run: xpending,
		Syntax:  "key group [[IDLE min-idle-time] first-id last-id count [consumer]]",
		Summary: "Sums up a group's pending entries, or lists those within a range.",
	},
	{
		Name: "xclaim", Arity: -6, Flags: Write | Fast | Grows, Keys: oneKey, needs: writeOnly, cost: byClaiming, run: xclaim,
		Syntax: "key group consumer min-idle-time id [id ...] [IDLE milliseconds] [TIME unix-time-milliseconds] " +
			"[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID last-id]",
		Summary: "Moves the named pending entries to a consumer, if they have been idle for that long.",
	},
	{
		Name: "xautoclaim", Arity: -6, Flags: Write | Fast | Grows, Keys: oneKey, needs: writeOnly, cost: byAutoClaiming, run: xautoclaim,
		Syntax:  "key group consumer min-idle-time first-id [COUNT count] [JUSTID]",
		Summary: "Finds pending entries that have been idle for that long, and moves them to a consumer.",
	},
	{
		Name: "xgroup", Arity: -2,
		Summary: "Commands that change consumer groups.",
	},
	{
		Name: "xgroup|create", Arity: -5, Flags: Write | DenyOOM, Keys: keyAfterSubcommand, needs: writeOnly, cost: byAddingGroup, run: xgroupCreate,
		Syntax: "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]", Summary: "Creates a group that reads the entries above an ID.",
	},
	{
		Name: "xgroup|setid", Arity: -5, Flags: Write, Keys: keyAfterSubcommand, needs: writeOnly, cost: byArgs, run: xgroupSetID,
		Syntax: "key group <id | $> [ENTRIESREAD entries-read]", Summary: "Makes a group go on from another ID.",
	},
	{
		Name: "xgroup|destroy", Arity: 4, Flags: Write, Keys: keyAfterSubcommand, needs: writeOnly, cost: byDropping, run: xgroupDestroy,
		Syntax: "key group", Summary: "Removes a group, with its consumers and pending entries.",
	},
	{
		Name: "xgroup|createconsumer", Arity: 5, Flags: Write | DenyOOM, Keys: keyAfterSubcommand, needs: writeOnly, cost: byArgs, run: xgroupCreateConsumer,
		Syntax: "key group consumer", Summary: "Adds a consumer to a group. Reading or claiming does that too.",
	},
	{
		Name: "xgroup|delconsumer", Arity: 5, Flags: Write, Keys: keyAfterSubcommand, needs: writeOnly, cost: byDropping, run: xgroupDelConsumer,
		Syntax: "key group consumer", Summary: "Removes a consumer with its pending entries, and returns how many it had.",
	},
	{
		Name: "xinfo", Arity: -2,
		Summary: "Commands that describe a stream.",
	},
	{
		Name: "xinfo|stream", Arity: -3, Flags: ReadOnly, Keys: keyAfterSubcommand, cost: byDescribing, run: xinfoStream,
		Syntax:  "key [FULL [COUNT count]]",
		Summary: "Describes a stream. FULL adds its groups and consumers, and 10 of each list of entries, or that many, or all if 0.",
	},
	{
		Name: "xinfo|groups", Arity: 3, Flags: ReadOnly, Keys: keyAfterSubcommand, cost: byDescribing, run: xinfoGroups,
		Syntax: "key", Summary: "Lists the groups, with how far each has read.",
	},
	{
		Name: "xinfo|consumers", Arity: 4, Flags: ReadOnly, Keys: keyAfterSubcommand, cost: byDescribing, run: xinfoConsumers,
		Syntax: "key group", Summary: "Lists a group's consumers, with how long each has been idle.",
	},
})

// ofStreams fills in what the rows have in common.
func ofStreams(specs []Spec) []Spec {
	for i := range specs {
		specs[i].Group, specs[i].Since = GroupStream, cmp.Or(specs[i].Since, versions.Lifetimes)
	}
	return specs
}

func onStream(run func(*Tx, keyspace.Stream, Args) reply.Value) handler {
	return onCollection((*Tx).Stream, run)
}

// hasStreamOptions reports whether the older commands may do what Redis 8 added to them.
func (tx *Tx) hasStreamOptions() bool { return tx.ClusterVersion.Has(versions.StreamOptions) }

func idReply(id streamID) reply.Value { return reply.Bulk(id.String()) }

func xlen(_ *Tx, s keyspace.Stream, _ Args) reply.Value { return reply.Int(s.Len()) }

// streamRange serves XRANGE and XREVRANGE.
func streamRange(towards keyspace.End) handler {
	return func(tx *Tx, args Args) reply.Value {
		startText, endText := args[1], args[2]
		if towards == keyspace.Head {
			startText, endText = endText, startText
		}
		start, startErr := parseStart(startText)
		end, endErr := parseEnd(endText)
		count, countErr := parseRangeCount(args[3:])
		if err := cmp.Or(startErr, endErr, countErr); err != nil {
			return reply.Err(err)
		}
		s, err := tx.Stream(args.Key())
		switch {
		case err != nil:
			return reply.Err(err)
		case count <= 0 && s.Exists():
			return reply.NullArray()
		default:
			return tx.entriesWithin(s, start, end, towards, count)
		}
	}
}

func parseRangeCount(options Args) (count int64, err error) {
	for count = math.MaxInt64; len(options) > 0 && err == nil; options = options[2:] {
		if len(options) == 1 || Keyword(options[0]) != "COUNT" {
			return 0, ErrSyntax
		}
		count, err = ParseInt(options[1])
	}
	return count, err
}

// entriesWithin returns the entries from start to end. It measures the reply before it builds it: a
// short field takes a byte or two in a stream but dozens on the wire, so a reply that passes MaxReply
// could be many times the size of the data.
func (tx *Tx) entriesWithin(s keyspace.Stream, start, end streamID, towards keyspace.End, count int64) reply.Value {
	from := start
	if towards == keyspace.Head {
		from = end
	}
	within, size, framing := 0, 0, reply.Null().Size()
	for e := range s.Walk(from, towards) {
		if e.ID.Before(start) || end.Before(e.ID) || int64(within) >= count {
			break
		}
		fields := e.Count()
		tx.Spend(keyspace.SkipWork.Times(fields))
		// The entry's own size includes a byte for the length of each field.
		within, size = within+1, size+e.Size()+fields*(framing-1)
		if size > MaxReply {
			return tx.RefuseLargeReply()
		}
	}
	entries := tx.newItems(within)
	for e := range s.Walk(from, towards) {
		if len(entries) == within {
			break
		}
		entries = append(entries, tx.entryReply(e))
	}
	return reply.Array(entries...)
}
