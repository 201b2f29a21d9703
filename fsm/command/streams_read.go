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
	errClaimInteger    replyError = "ERR min-idle-time is not an integer or out of range"
	errClaimNegative   replyError = "ERR min-idle-time must be a positive integer"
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
	claims          bool
	minIdle         int64
	keys, ids       Args
}

// readOptionValues says how many values follow an option, given as a [Keyword].
func readOptionValues(option string) int {
	switch option {
	case "COUNT", "BLOCK", "CLAIM":
		return 1
	case "GROUP":
		return 2
	}
	return 0
}

// streamsIn finds the keys in "[option ...] STREAMS key [key ...] id [id ...]". It steps
// over options as parseReadOptions does: ACL rules must judge the keys that will be read.
//
// It does not step over the value of CLAIM, so that it finds the same keys in every cluster version. In a
// valid call that value is a number, and so is not taken for an option.
func streamsIn(args Args) (keys Args, ok bool) {
	for i := 0; i < len(args); i++ {
		switch option, rest := Keyword(args[i]), args[i+1:]; option {
		case "STREAMS":
			return slices.Clip(rest[:len(rest)/2]), true
		case "CLAIM":
		default:
			i += readOptionValues(option)
		}
	}
	return nil, false
}

// parseReadOptions reads the arguments of XREAD, or if inGroup of XREADGROUP. extended is [Tx.hasStreamOptions].
func parseReadOptions(args Args, inGroup, extended bool, now int64) (r readOptions, err error) {
	named := false
	for ; len(args) > 0 && r.keys == nil; args = args[1+readOptionValues(Keyword(args[0])):] {
		option := Keyword(args[0])
		switch {
		case len(args) <= readOptionValues(option), option == "CLAIM" && !extended:
			return r, ErrSyntax
		case option == "COUNT":
			r.count, err = ParseInt(args[1])
		case option == "BLOCK":
			r.blocks = true
			r.timeout, err = parseBlock(args[1], now)
		case !inGroup && (option == "GROUP" || option == "NOACK" || option == "CLAIM"):
			err = errOnlyInGroups(option)
		case option == "CLAIM":
			r.claims = true
			r.minIdle, err = parseMinIdle(args[1])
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

func parseMinIdle(text string) (int64, error) {
	ms, err := ParseInt(text)
	switch {
	case err != nil:
		return 0, errClaimInteger
	case ms < 0:
		return 0, errClaimNegative
	}
	return ms, nil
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
	r, err := parseReadOptions(args, false, tx.hasStreamOptions(), tx.Now())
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
