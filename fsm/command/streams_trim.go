package command

import (
	"cmp"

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

// trimOptions are "<MAXLEN | MINID> [= | ~] threshold [LIMIT count]". The zero value trims nothing.
type trimOptions struct {
	strategy string
	maxLen   int64
	minID    streamID
	roughly  bool
	limited  bool
	limit    int64 // 0 for none
}

// take reads one option from the front of args, and returns how many arguments it had. It returns 0 if
// args begin with something else.
func (t *trimOptions) take(args Args) (taken int, err error) {
	option := Keyword(args[0])
	switch {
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

// excess counts the entries to remove.
func (t *trimOptions) excess(s keyspace.Stream) (count int) {
	switch t.strategy {
	case "MAXLEN":
		count = int(max(0, int64(s.Len())-t.maxLen))
	case "MINID":
		count = s.CountBefore(t.minID)
	}
	if !t.roughly {
		return count
	}
	limit := int64(defaultTrimLimit)
	if t.limited {
		limit = cmp.Or(t.limit, int64(count))
	}
	return wholeBlocks(s, int(min(int64(count), limit)))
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
		taken, err := t.take(options)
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
	count := t.excess(s)
	tx.TrimStream(s, count)
	return reply.Int(count)
}
