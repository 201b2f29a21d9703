package command

import (
	"iter"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errScoreRange   replyError = "ERR min or max is not a float"
	errLexRange     replyError = "ERR min or max not valid string range item"
	errLimitByRank  replyError = "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"
	errScoresForLex replyError = "ERR syntax error, WITHSCORES not supported in combination with BYLEX"
)

// A rangeKind says what the two ends of a range are.
type rangeKind uint8

const (
	byRank rangeKind = iota
	byScore
	byLex
)

// A spanFinder finds the ranks that a range covers.
type spanFinder func(keyspace.Ranks) keyspace.Span

// parse reads the ends of a range, in the order in which it is walked.
func (kind rangeKind) parse(start, stop string, down bool) (spanFinder, error) {
	if kind == byRank {
		return parseRankRange(start, stop, down)
	}
	if down {
		start, stop = stop, start
	}
	parseCut, search, invalid := parseScoreCut, keyspace.Ranks.Search, errScoreRange
	if kind == byLex {
		parseCut, search, invalid = parseLexCut, keyspace.Ranks.SearchNames, errLexRange
	}
	from, to := parseCut(start, false), parseCut(stop, true)
	if from == nil || to == nil {
		return nil, invalid
	}
	return func(r keyspace.Ranks) keyspace.Span {
		return keyspace.Span{From: search(r, from), To: search(r, to)}
	}, nil
}

// parseRankRange reads two ranks that are both included. Negative ones count from the end.
func parseRankRange(start, stop string, down bool) (spanFinder, error) {
	first, err := ParseInt(start)
	if err != nil {
		return nil, err
	}
	last, err := ParseInt(stop)
	return func(r keyspace.Ranks) keyspace.Span {
		n := int64(r.Len())
		absolute := func(rank int64) int64 {
			if rank < 0 {
				rank += n
			}
			return max(-1, min(rank, n))
		}
		from, to := max(absolute(first), 0), min(absolute(last)+1, n)
		if down {
			from, to = n-to, n-from
		}
		return keyspace.Span{From: int(from), To: int(to)}
	}, err
}

// A rangeCut is one end of a range. It reports whether a member is above the cut.
type rangeCut func(keyspace.Scored) bool

// parseScoreCut reads "1.5" or "(1.5", and returns nil for anything else.
func parseScoreCut(s string, upper bool) rangeCut {
	s, excluded := strings.CutPrefix(s, "(")
	limit, ok := number.ParseRangeLimit(s)
	if !ok {
		return nil
	}
	return func(m keyspace.Scored) bool { return m.Score > limit || m.Score == limit && upper == excluded }
}

// parseLexCut reads "-", "+", "[name" or "(name", and returns nil for anything else.
func parseLexCut(s string, upper bool) rangeCut {
	if sign, _, _ := strings.Cut(s, "\x00"); sign == "-" || sign == "+" {
		return func(keyspace.Scored) bool { return sign == "-" }
	}
	if s == "" || s[0] != '[' && s[0] != '(' {
		return nil
	}
	limit, excluded := s[1:], s[0] == '('
	return func(m keyspace.Scored) bool { return m.Member > limit || m.Member == limit && upper == excluded }
}

// findSpan reads "key start stop", and then looks at the key.
func (kind rangeKind) findSpan(tx *Tx, args Args, down bool) (ranks keyspace.Ranks, span keyspace.Span, err error) {
	find, err := kind.parse(args[1], args[2], down)
	if err != nil {
		return ranks, span, err
	}
	z, err := tx.SortedSet(args.Key())
	if err != nil {
		return ranks, span, err
	}
	ranks = z.Ranks()
	return ranks, find(ranks), nil
}

// zcount serves ZCOUNT and ZLEXCOUNT.
func zcount(kind rangeKind) handler {
	return func(tx *Tx, args Args) reply.Value {
		_, span, err := kind.findSpan(tx, args, false)
		if err != nil {
			return reply.Err(err)
		}
		return reply.Int(span.Len())
	}
}

// zremrange serves ZREMRANGEBYRANK, ZREMRANGEBYSCORE and ZREMRANGEBYLEX.
func zremrange(kind rangeKind) handler {
	return func(tx *Tx, args Args) reply.Value {
		ranks, span, err := kind.findSpan(tx, args, false)
		if err != nil {
			return reply.Err(err)
		}
		if len(ranks.Take(span, false)) > 0 {
			tx.NotifyRemoval(events.SortedSet, tx.spec.Name, args.Key())
		}
		return reply.Int(span.Len())
	}
}

// A rangeQuery is what ZRANGE or one of its kin asks for.
type rangeQuery struct {
	kind rangeKind
	down bool
	// open is set if options choose the kind and the direction, not the command's name.
	open  bool
	store bool

	withScores    bool
	offset, count int64 // a negative count is no limit
}

func (q *rangeQuery) parseOptions(args Args) (err error) {
	q.count = -1
	for i := 0; i < len(args); i++ {
		word := Keyword(args[i])
		switch {
		case word == "WITHSCORES" && !q.store:
			q.withScores = true
		case word == "LIMIT" && i+2 < len(args):
			q.offset, err = ParseInt(args[i+1])
			if err != nil {
				return err
			}
			q.count, err = ParseInt(args[i+2])
			if err != nil {
				return err
			}
			i += 2
		case word == "REV" && q.open && !q.down:
			q.down = true
		case word == "BYSCORE" && q.open && q.kind == byRank:
			q.kind = byScore
		case word == "BYLEX" && q.open && q.kind == byRank:
			q.kind = byLex
		default:
			return ErrSyntax
		}
	}
	switch {
	case q.kind == byRank && q.count != -1:
		return errLimitByRank
	case q.kind == byLex && q.withScores:
		return errScoresForLex
	}
	return nil
}

// limit applies the LIMIT option.
func (q *rangeQuery) limit(span keyspace.Span) keyspace.Span {
	n := int64(span.Len())
	switch {
	case q.kind == byRank: // Redis accepts "LIMIT offset -1", and ignores it
		return span
	case q.offset < 0 || q.offset >= n:
		return keyspace.Span{}
	}
	n -= q.offset
	if q.count >= 0 {
		n = min(n, q.count)
	}
	if q.down {
		return keyspace.Span{From: span.To - int(q.offset+n), To: span.To - int(q.offset)}
	}
	return keyspace.Span{From: span.From + int(q.offset), To: span.From + int(q.offset+n)}
}

// run reads "key start stop [option ...]".
func (q *rangeQuery) run(tx *Tx, args Args) (members iter.Seq[keyspace.Scored], count int, err error) {
	if err := q.parseOptions(args[3:]); err != nil {
		return nil, 0, err
	}
	ranks, span, err := q.kind.findSpan(tx, args, q.down)
	if err != nil {
		return nil, 0, err
	}
	span = q.limit(span)
	return ranks.Range(span, q.down), span.Len(), nil
}

// zrange serves ZRANGE, and the commands that have some of its options in their names.
func zrange(preset rangeQuery) handler {
	return func(tx *Tx, args Args) reply.Value {
		q := preset
		members, count, err := q.run(tx, args)
		if err != nil {
			return reply.Err(err)
		}
		if q.withScores {
			count *= 2
		}
		return appendScored(tx.newItems(count), members, q.withScores)
	}
}

func zrangestore(tx *Tx, args Args) reply.Value {
	q := rangeQuery{open: true, store: true}
	members, _, err := q.run(tx, args[1:])
	if err != nil {
		return reply.Err(err)
	}
	return storeScored(tx, args.Key(), slices.Collect(members))
}
