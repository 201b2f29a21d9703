package command

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// maxReplyBudget is the size of reply at which a command stops reading or claiming entries, as if it
// had reached its COUNT. That bounds the command's work, even if it names one stream or entry over and
// over. Nothing is lost: the next call goes on from there.
const maxReplyBudget = 64 << 20

// A replyBudget adds up the size of the entries that one command has put in its reply.
type replyBudget int

func (b replyBudget) isFull() bool { return b >= maxReplyBudget }

func (b *replyBudget) add(entries []reply.Value, entry reply.Value) []reply.Value {
	*b += replyBudget(entry.Size())
	return append(entries, entry)
}

// The errors of XREAD and XREADGROUP.
const (
	errBlockInteger    replyError = "ERR timeout is not an integer or out of range"
	errUnbalancedRead  replyError = "ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified."
	errUnbalancedGroup replyError = "ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified."
	errMissingGroup    replyError = "ERR Missing GROUP option for XREADGROUP"
	errNewWithoutGroup replyError = "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option."
)

func errOnlyInGroups(option string) error {
	return replyError("ERR The " + option + " option is only supported by XREADGROUP. You called XREAD instead.")
}

func errMeaninglessInGroups(id string) error {
	return replyError("ERR The " + id + " ID is meaningless in the context of XREADGROUP: you want to read the history of " +
		"this consumer by specifying a proper ID, or use the > ID to get new messages. The " + id + " ID would just return an empty result set.")
}

// readOptions are the arguments of XREAD or XREADGROUP.
type readOptions struct {
	count           int64 // for each stream
	blocks          bool
	timeout         int64
	group, consumer string
	noAck           bool
	keys, ids       Args
}

// readOptionValues says how many values follow an option, given as a [Keyword].
func readOptionValues(option string) int {
	switch option {
	case "COUNT", "BLOCK":
		return 1
	case "GROUP":
		return 2
	}
	return 0
}

// streamsIn finds the keys in "[option ...] STREAMS key [key ...] id [id ...]". It steps
// over options as parseReadOptions does: ACL rules must judge the keys that will be read.
func streamsIn(args Args) (keys Args, ok bool) {
	for i := 0; i < len(args); i += 1 + readOptionValues(Keyword(args[i])) {
		rest := args[i+1:]
		if Keyword(args[i]) == "STREAMS" {
			return slices.Clip(rest[:len(rest)/2]), true
		}
	}
	return nil, false
}

func parseReadOptions(args Args, inGroup bool, now int64) (r readOptions, err error) {
	named := false
	for ; len(args) > 0 && r.keys == nil; args = args[1+readOptionValues(Keyword(args[0])):] {
		option := Keyword(args[0])
		switch {
		case len(args) <= readOptionValues(option):
			return r, ErrSyntax
		case option == "COUNT":
			r.count, err = ParseInt(args[1])
		case option == "BLOCK":
			r.blocks = true
			r.timeout, err = parseBlock(args[1], now)
		case !inGroup && (option == "GROUP" || option == "NOACK"):
			err = errOnlyInGroups(option)
		case option == "GROUP":
			r.group, r.consumer, named = args[1], args[2], true
		case option == "NOACK":
			r.noAck = true
		case option != "STREAMS" || len(args) == 1:
			err = ErrSyntax
		case len(args)%2 == 1:
			r.keys, r.ids = args[1:1+len(args)/2], args[1+len(args)/2:]
		case inGroup:
			err = errUnbalancedGroup
		default:
			err = errUnbalancedRead
		}
		if err != nil {
			return r, err
		}
	}
	if r.count <= 0 {
		r.count = math.MaxInt64
	}
	switch {
	case r.keys == nil:
		return r, ErrSyntax
	case inGroup && !named:
		return r, errMissingGroup
	}
	return r, nil
}

func parseBlock(text string, now int64) (int64, error) {
	ms, err := ParseInt(text)
	switch {
	case err != nil:
		return 0, errBlockInteger
	case ms < 0:
		return 0, errTimeoutNegative
	case ms > math.MaxInt64-now:
		return 0, errTimeoutRange
	default:
		return ms, nil
	}
}

// readAfter returns the ID above which XREAD is to read.
func readAfter(s keyspace.Stream, text string) (streamID, error) {
	switch text {
	case "$":
		return s.LastID(), nil
	case "+":
		last, ok := s.Edge(keyspace.Tail)
		if ok {
			last.ID, _ = last.ID.Previous()
		}
		return last.ID, nil
	case ">":
		return streamID{}, errNewWithoutGroup
	}
	return parseID(text)
}

// entriesAfter returns up to count of the entries above an ID, as far as there is room.
// It passes each to took.
func (b *replyBudget) entriesAfter(tx *Tx, s keyspace.Stream, after streamID, count int64, took func(streamID)) (entries []reply.Value) {
	if from, ok := after.Next(); ok {
		for e := range s.Walk(from, keyspace.Tail) {
			if b.isFull() || int64(len(entries)) == count {
				break
			}
			entries = b.add(entries, tx.entryReply(e))
			took(e.ID)
		}
	}
	return entries
}

func xread(tx *Tx, args Args) reply.Value {
	r, err := parseReadOptions(args, false, tx.Now())
	if err != nil {
		return reply.Err(err)
	}
	var found []reply.Value
	var budget replyBudget
	var resume []string
	for i, key := range r.keys {
		s, typeErr := tx.Stream(key)
		after, idErr := readAfter(s, r.ids[i])
		if err := cmp.Or(typeErr, idErr); err != nil {
			return reply.Err(err)
		}
		if entries := budget.entriesAfter(tx, s, after, r.count, func(streamID) {}); len(entries) > 0 {
			found = append(found, reply.Bulk(key), reply.Array(entries...))
		} else if r.blocks {
			resume = append(resume, after.String())
		}
	}
	switch {
	case len(found) > 0:
		return reply.Keyed(found...)
	case r.blocks:
		return reply.NotYet(strings.Join(resume, " "))
	}
	return reply.NullArray()
}

// A groupRead is one stream of an XREADGROUP.
type groupRead struct {
	keyspace.Group
	after streamID // in the consumer's history; the highest ID stands for ">"
}

func (tx *Tx) openGroupRead(key, group, id string) (read groupRead, err error) {
	read.Group, err = tx.group(key, group, " in XREADGROUP with GROUP option")
	switch {
	case err != nil:
	case id == "$" || id == "+":
		err = errMeaninglessInGroups(id)
	case id == ">":
		read.after = keyspace.MaxStreamID()
	default:
		read.after, err = parseID(id)
	}
	return read, err
}

func xreadgroup(tx *Tx, args Args) reply.Value {
	r, err := parseReadOptions(args, true, tx.Now())
	reads := make([]groupRead, len(r.keys))
	for i := 0; i < len(reads) && err == nil; i++ {
		reads[i], err = tx.openGroupRead(r.keys[i], r.group, r.ids[i])
	}
	err = cmp.Or(err, checkStreamName(r.consumer))
	if err != nil {
		return reply.Err(err)
	}
	var found []reply.Value
	var budget replyBudget
	for i, read := range reads {
		// An empty list would tell the consumer that it has no pending entries, so a stream for which
		// there is no room is left out.
		tx.seeConsumer(read.Group, r.consumer)
		if budget.isFull() {
			continue
		}
		if read.after != keyspace.MaxStreamID() {
			found = append(found, reply.Bulk(r.keys[i]), reply.Array(tx.redeliver(read, &r, &budget)...))
		} else if entries := tx.deliver(read.Group, &r, &budget); len(entries) > 0 {
			found = append(found, reply.Bulk(r.keys[i]), reply.Array(entries...))
		}
	}
	if len(found) == 0 {
		return reply.NullArray()
	}
	return reply.Keyed(found...)
}

// deliver hands a consumer entries that its group has not had.
func (tx *Tx) deliver(g keyspace.Group, r *readOptions, budget *replyBudget) []reply.Value {
	cursor, past := g.Cursor(), historyOf(g.Stream())
	entries := budget.entriesAfter(tx, g.Stream(), cursor.Delivered, r.count, func(id streamID) {
		cursor = past.advance(cursor, id)
		if !r.noAck {
			g.Assign(keyspace.Pending{ID: id, Consumer: r.consumer, DeliveredAt: tx.Now(), Deliveries: 1})
		}
	})
	if len(entries) > 0 {
		g.SetCursor(cursor)
		if !r.noAck {
			g.Activate(r.consumer)
		}
	}
	return entries
}

// redeliver hands a consumer its pending entries again. One that was deleted has no fields.
func (tx *Tx) redeliver(read groupRead, r *readOptions, budget *replyBudget) (entries []reply.Value) {
	var again []keyspace.Pending
	from, _ := read.after.Next()
	for p := range read.OwnedFrom(r.consumer, from) {
		if budget.isFull() || int64(len(entries)) == r.count {
			break
		}
		if e, ok := read.Stream().Get(p.ID); ok {
			entries, again = budget.add(entries, tx.entryReply(e)), append(again, p)
		} else {
			entries = budget.add(entries, reply.Array(idReply(p.ID), reply.NullArray()))
		}
	}
	for _, p := range again {
		p.DeliveredAt, p.Deliveries = tx.Now(), oneMore(p.Deliveries)
		read.Assign(p)
	}
	return entries
}

// oneMore returns n+1, but does not overflow.
func oneMore(n int64) int64 { return min(n, math.MaxInt64-1) + 1 }
