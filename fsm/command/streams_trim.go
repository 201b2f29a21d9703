package command

import (
	"cmp"
	"iter"
	"math"
	"sort"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// With "~", Redis trims whole nodes of its storage. Here no answer may depend on storage, so Tenure
// trims whole blocks instead. They are counted off from the oldest entry, and have the size of a node
// under Redis's defaults.
const (
	blockEntries = 100
	blockBytes   = 4096

	defaultTrimLimit = 100 * blockEntries
)

const (
	errTwoStrategies     replyError = "ERR syntax error, MAXLEN and MINID options at the same time are not compatible"
	errNoStrategy        replyError = "ERR syntax error, XTRIM must be called with a trimming strategy"
	errLimitAlone        replyError = "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy"
	errLimitExact        replyError = "ERR syntax error, LIMIT cannot be used without the special ~ option"
	errMaxLenNegative    replyError = "ERR The MAXLEN argument must be >= 0."
	errTrimLimitNegative replyError = "ERR The LIMIT argument must be >= 0."
)

// trimOptions are "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]", and a [referenceRule]. The zero value trims nothing.
type trimOptions struct {
	strategy string
	maxLen   int64
	minID    streamID
	roughly  bool
	limited  bool
	limit    int64 // 0 for none
	rule     referenceRule
}

// take reads one option from the front of args, and returns how many arguments it had. It returns 0 if
// args begin with something else. extended is [Tx.hasStreamOptions].
func (t *trimOptions) take(args Args, extended bool) (taken int, err error) {
	option := Keyword(args[0])
	switch {
	case extended && t.rule.take(option):
		return 1, nil
	case len(args) == 1:
		return 0, nil
	case option == "LIMIT":
		t.limited = true
		t.limit, err = parseNatural(args[1], errTrimLimitNegative)
		return 2, err
	case option != "MAXLEN" && option != "MINID":
		return 0, nil
	case t.strategy != "":
		return 0, errTwoStrategies
	}
	t.strategy, taken = option, 2
	if len(args) > 2 && (args[1] == "~" || args[1] == "=") {
		t.roughly, taken = args[1] == "~", 3
	}
	if option == "MINID" {
		t.minID, err = parseID(args[taken-1])
	} else {
		t.maxLen, err = parseNatural(args[taken-1], errMaxLenNegative)
	}
	return taken, err
}

func parseNatural(text string, negative error) (int64, error) {
	n, err := ParseInt(text)
	if n < 0 {
		return 0, negative
	}
	return n, err
}

// check judges the options together.
func (t *trimOptions) check(required bool) error {
	switch {
	case t.strategy == "" && t.limit > 0:
		return errLimitAlone
	case t.strategy == "" && required:
		return errNoStrategy
	case t.limited && !t.roughly:
		return errLimitExact
	}
	return nil
}

// excess counts the entries that are beyond the threshold.
func (t *trimOptions) excess(s keyspace.Stream) int {
	switch t.strategy {
	case "MAXLEN":
		return int(max(0, int64(s.Len())-t.maxLen))
	case "MINID":
		return s.CountBefore(t.minID)
	}
	return 0
}

// most returns how many entries one call may remove.
func (t *trimOptions) most() int64 {
	switch {
	case !t.roughly:
		return math.MaxInt64
	case t.limited:
		return cmp.Or(t.limit, math.MaxInt64)
	}
	return defaultTrimLimit
}

// trim removes entries as the options say, and returns how many.
func (tx *Tx) trim(s keyspace.Stream, t *trimOptions) int {
	count := int(min(int64(t.excess(s)), t.most()))
	switch {
	case count > 0 && t.rule.visitsGroups():
		return tx.trimByReferences(s, t, count)
	case t.roughly:
		count = wholeBlocks(s, count)
	}
	tx.TrimStream(s, count)
	return count
}

// trimByReferences removes up to count entries under DELREF or ACKED. As in Redis, it then goes entry by entry even
// with "~", which only sets a limit. Under ACKED it passes over the entries that a group needs, and takes later ones.
func (tx *Tx) trimByReferences(s keyspace.Stream, t *trimOptions, count int) int {
	last := keyspace.MaxStreamID()
	if t.strategy == "MINID" {
		last, _ = t.minID.Previous()
	}
	var ids []streamID
	if t.rule == onlyAcknowledged {
		ids = tx.oldestAcknowledged(s, last, count)
	} else {
		ids = oldestIDs(s, streamID{}, last, count)
	}
	if t.roughly {
		ids = withinLimit(s, ids, t.most())
	}
	if t.rule == deleteReferences {
		tx.releaseEverywhere(s, ids)
	}
	unbroken := sort.Search(len(ids), func(i int) bool { return s.CountBefore(ids[i]) > i })
	s.Trim(unbroken)
	s.TrimAcknowledged(ids[unbroken:])
	if len(ids) > 0 {
		tx.Notify(events.Stream, "xtrim", s.Key())
	}
	return len(ids)
}

// withinLimit cuts the IDs to remove short, before the first block whose removal as a whole would pass the limit.
func withinLimit(s keyspace.Stream, ids []streamID, limit int64) []streamID {
	taken := 0
	for length, last := range blocks(s) {
		if int64(taken+length) > limit {
			break
		}
		for taken < len(ids) && !last.Before(ids[taken]) {
			taken++
		}
		if taken == len(ids) {
			break
		}
	}
	return ids[:taken]
}

// blocks yields the length and the last ID of each block.
func blocks(s keyspace.Stream) iter.Seq2[int, streamID] {
	return func(yield func(int, streamID) bool) {
		length, bytes, left := 0, 0, s.Len()
		for e := range s.Walk(streamID{}, keyspace.Tail) {
			length, bytes, left = length+1, bytes+e.Size(), left-1
			if length < blockEntries && bytes < blockBytes && left > 0 {
				continue
			}
			if !yield(length, e.ID) {
				return
			}
			length, bytes = 0, 0
		}
	}
}

// wholeBlocks counts the entries in the blocks that lie wholly among the first most.
func wholeBlocks(s keyspace.Stream, most int) (count int) {
	if most == 0 || most == s.Len() {
		return most
	}
	seen, bytes := 0, 0
	for e := range s.Walk(streamID{}, keyspace.Tail) {
		seen, bytes = seen+1, bytes+e.Size()
		if seen-count == blockEntries || bytes >= blockBytes {
			count, bytes = seen, 0
		}
		if seen == most {
			break
		}
	}
	return count
}

func xtrim(tx *Tx, args Args) reply.Value {
	var t trimOptions
	for options := args[1:]; len(options) > 0; {
		taken, err := t.take(options, tx.hasStreamOptions())
		if taken == 0 || err != nil {
			return reply.Err(cmp.Or(err, error(ErrSyntax)))
		}
		options = options[taken:]
	}
	if err := t.check(true); err != nil {
		return reply.Err(err)
	}
	s, err := tx.Stream(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(tx.trim(s, &t))
}
