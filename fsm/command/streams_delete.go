package command

import (
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

func xdel(tx *Tx, s keyspace.Stream, args Args) reply.Value {
	if !s.Exists() {
		return reply.Int(0)
	}
	ids, err := parseIDs(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	deleted := countTrue(ids, s.Delete)
	if deleted > 0 {
		tx.Notify(events.Stream, "xdel", s.Key())
	}
	return reply.Int(deleted)
}

// What XDELEX and XACKDEL answer for an ID.
const (
	entryMissing = -1
	entryDeleted = 1
	entrySpared  = 2
)

const (
	errIDCount    replyError = "ERR Number of IDs must be a positive integer"
	errIDsMissing replyError = "ERR The `numids` parameter must match the number of arguments"
)

// takeIDs reads "IDS numids id [id ...]" from the front of args, which have at least the first two. The IDs are not parsed.
// A numids above most is a badCount, as in Redis, where that bound differs between commands.
func takeIDs(args Args, most int64, badCount, tooFew error) (ids, rest Args, err error) {
	count, err := ParseInt(args[1])
	switch {
	case err != nil || count < 1 || count > most:
		return nil, nil, badCount
	case count > int64(len(args)-2):
		return nil, nil, tooFew
	}
	return args[2 : 2+count], args[2+count:], nil
}

// parseDeletion reads "[KEEPREF | DELREF | ACKED] IDS numids id [id ...]", in either order.
func parseDeletion(args Args) (rule referenceRule, ids Args, err error) {
	for len(args) > 0 && err == nil {
		switch {
		case rule.take(args[0]):
			args = args[1:]
		case Keyword(args[0]) == "IDS" && len(args) > 1:
			ids, args, err = takeIDs(args, math.MaxInt64, errIDCount, errIDsMissing)
		default:
			err = ErrSyntax
		}
	}
	return rule, ids, err
}

func allMissing(count int) []reply.Value {
	return slices.Repeat([]reply.Value{reply.Int(entryMissing)}, count)
}

// deleteEntries removes entries as the rule allows, and returns what became of each.
func (tx *Tx) deleteEntries(s keyspace.Stream, ids []streamID, rule referenceRule) []int {
	sorted := func() []streamID { return slices.SortedFunc(slices.Values(ids), streamID.Compare) }
	isNeeded := func(streamID) bool { return false }
	switch rule {
	case deleteReferences:
		tx.releaseEverywhere(s, sorted())
	case onlyAcknowledged:
		read, pending := readByAll(s), tx.pendingAnywhere(s, sorted())
		isNeeded = func(id streamID) bool { return read.Before(id) || pending[id] }
	default:
	}
	outcomes := make([]int, len(ids))
	for i, id := range ids {
		switch {
		case isNeeded(id):
			outcomes[i] = entrySpared
		case s.Delete(id):
			outcomes[i] = entryDeleted
		default:
			outcomes[i] = entryMissing
		}
	}
	if slices.Contains(outcomes, entryDeleted) {
		tx.Notify(events.Stream, "xdel", s.Key())
	}
	return outcomes
}

func xdelex(tx *Tx, s keyspace.Stream, args Args) reply.Value {
	rule, texts, err := parseDeletion(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	answers := allMissing(len(texts))
	if !s.Exists() {
		return reply.Array(answers...)
	}
	ids, err := parseIDs(texts)
	if err != nil {
		return reply.Err(err)
	}
	for i, outcome := range tx.deleteEntries(s, ids, rule) {
		answers[i] = reply.Int(outcome)
	}
	return reply.Array(answers...)
}

func xackdel(tx *Tx, s keyspace.Stream, args Args) reply.Value {
	rule, texts, err := parseDeletion(args[2:])
	if err != nil {
		return reply.Err(err)
	}
	answers := allMissing(len(texts))
	g, found := s.Group(args[1])
	if !found {
		return reply.Array(answers...)
	}
	ids, err := parseIDs(texts)
	if err != nil {
		return reply.Err(err)
	}
	var acknowledged []streamID
	var places []int
	for i, id := range ids {
		if g.Release(id) {
			acknowledged, places = append(acknowledged, id), append(places, i)
		}
	}
	for i, outcome := range tx.deleteEntries(s, acknowledged, rule) {
		if outcome == entryMissing { // it was pending, and had been deleted already
			outcome = entryDeleted
		}
		answers[places[i]] = reply.Int(outcome)
	}
	return reply.Array(answers...)
}
