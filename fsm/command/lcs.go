package command

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/lcs"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

var lcsCommands = []Spec{
	{
		Name: "lcs", Arity: -3, Flags: ReadOnly, Keys: twoKeys, Group: GroupString, Since: versions.Caching, cost: bySubsequence, run: commonSubsequence,
		Syntax: "key key [LEN] [IDX] [MINMATCHLEN min-match-len] [WITHMATCHLEN]", Example: "LCS S D",
		Summary: "Returns the longest common subsequence of two strings, its length, or where its parts lie.",
	},
}

const (
	// maxLCSCells bounds the product of the two lengths, each plus one. Redis has the same limit by
	// default. Here the table takes far less memory, so the limit does not fall with that on strings.
	maxLCSCells = 1 << 27
	// maxLCSLength is the most that the shorter string can then have.
	maxLCSLength = 11_584

	errLCSType    replyError = "ERR The specified keys must contain string values"
	errLCSOptions replyError = "ERR If you want both the length and indexes, please just use IDX."
	errLCSTooLong replyError = "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len: " +
		"the product of the two lengths, each plus one, may be at most 134217728"

	// matchItems is the most items in the reply for one match.
	matchItems = 8
)

// bySubsequence gives each key the cost of comparing it with a string that is no longer.
var bySubsequence = &Cost{OnKey: func(_ Args, key *KeyState) Work {
	shorter := min(key.Bytes, maxLCSLength)
	words := min(lcs.Words(key.Bytes, shorter), maxLCSCells/64+maxLCSLength)
	return subsequenceWork(words, key.Bytes) + keyspace.StepWork.Times(matchItems*shorter)
}}

// subsequenceWork is the work of filling a table of so many words, and of going through so many bytes.
func subsequenceWork(words, bytes int) Work { return Work(4).Times(words + bytes) }

type lcsOptions struct {
	length, indexes, matchLengths bool
	shortestMatch                 int64
}

func parseLCSOptions(args Args) (o lcsOptions, err error) {
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch keyword := Keyword(args[0]); {
		case keyword == "LEN":
			o.length = true
		case keyword == "IDX":
			o.indexes = true
		case keyword == "WITHMATCHLEN":
			o.matchLengths = true
		case keyword == "MINMATCHLEN" && len(args) > 1:
			args = args[1:]
			o.shortestMatch, err = ParseInt(args[0])
		default:
			err = ErrSyntax
		}
	}
	if err == nil && o.length && o.indexes {
		err = errLCSOptions
	}
	return o, err
}

// commonSubsequence serves LCS. A missing key counts as an empty string.
func commonSubsequence(tx *Tx, args Args) reply.Value {
	first, _, errFirst := tx.LookupString(args[0])
	second, _, errSecond := tx.LookupString(args[1])
	if errFirst != nil || errSecond != nil {
		return reply.Err(errLCSType)
	}
	o, err := parseLCSOptions(args[2:])
	if err != nil {
		return reply.Err(err)
	}
	sizeA, sizeB := first.Value.Len(), second.Value.Len()
	if int64(sizeA+1)*int64(sizeB+1) > maxLCSCells {
		return reply.Err(errLCSTooLong)
	}
	tx.Spend(subsequenceWork(lcs.Words(sizeA, sizeB), sizeA+sizeB))
	a := first.Value.String()
	matches := lcs.Matches(a, second.Value.String())

	var common strings.Builder
	for _, m := range slices.Backward(matches) {
		common.WriteString(a[m.A:][:m.Length])
	}
	switch {
	case o.indexes:
		return reply.Map(reply.Bulk("matches"), o.listMatches(tx, matches), reply.Bulk("len"), reply.Int(common.Len()))
	case o.length:
		return reply.Int(common.Len())
	}
	return reply.Bulk(common.String())
}

// listMatches answers with the first and last offset of each match, in both strings.
func (o lcsOptions) listMatches(tx *Tx, matches []lcs.Match) reply.Value {
	tx.Spend(keyspace.StepWork.Times(matchItems * len(matches)))
	var rows []reply.Value
	for _, m := range matches {
		if int64(m.Length) < o.shortestMatch {
			continue
		}
		span := func(start int) reply.Value { return reply.Array(reply.Int(start), reply.Int(start+m.Length-1)) }
		if o.matchLengths {
			rows = append(rows, reply.Array(span(m.A), span(m.B), reply.Int(m.Length)))
		} else {
			rows = append(rows, reply.Array(span(m.A), span(m.B)))
		}
	}
	return reply.Array(rows...)
}
