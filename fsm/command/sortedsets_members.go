package command

import (
	"iter"
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	errZaddNXAndXX   replyError = "ERR XX and NX options at the same time are not compatible"
	errZaddCondition replyError = "ERR GT, LT, and/or NX options at the same time are not compatible"
	errZaddIncrPairs replyError = "ERR INCR option supports a single increment-element pair"
	errScoreNaN      replyError = "ERR resulting score is not a number (NaN)"
)

// zaddOptions are the words that may precede the scores.
type zaddOptions struct{ nx, xx, gt, lt, ch, incr bool }

// set turns an option on, and reports false if there is none of that name.
func (o *zaddOptions) set(word string) bool {
	switch word {
	case "NX":
		o.nx = true
	case "XX":
		o.xx = true
	case "GT":
		o.gt = true
	case "LT":
		o.lt = true
	case "CH":
		o.ch = true
	case "INCR":
		o.incr = true
	default:
		return false
	}
	return true
}

// parse reads "[option ...] score member [score member ...]".
func (o *zaddOptions) parse(args Args) ([]keyspace.Scored, error) {
	for len(args) > 0 && o.set(Keyword(args[0])) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, ErrSyntax
	case o.nx && o.xx:
		return nil, errZaddNXAndXX
	case o.nx && (o.gt || o.lt) || o.gt && o.lt:
		return nil, errZaddCondition
	case o.incr && len(args) > 2:
		return nil, errZaddIncrPairs
	}
	members := make([]keyspace.Scored, len(args)/2)
	for i := range members {
		score, ok := number.ParseDouble(args[2*i])
		if !ok {
			return nil, errNotFloat
		}
		members[i] = keyspace.Scored{Member: args[2*i+1], Score: score}
	}
	return members, nil
}

// decide returns the score that a member is to get, and whether the options allow that.
func (o *zaddOptions) decide(given, old float64, exists bool) (score float64, allowed bool) {
	if !exists {
		return given, !o.xx
	}
	score = given
	if o.incr {
		score += old
	}
	refused := o.nx || o.gt && score <= old || o.lt && score >= old
	return score, !refused
}

// zadd serves ZADD and ZINCRBY. As in Redis, ZINCRBY reads the options of ZADD too.
func zadd(preset zaddOptions) handler {
	return func(tx *Tx, args Args) reply.Value {
		o := preset
		members, err := o.parse(args[1:])
		if err != nil {
			return reply.Err(err)
		}
		z, err := tx.SortedSet(args.Key())
		if err != nil {
			return reply.Err(err)
		}
		if o.incr {
			return o.increment(tx, z, args.Key(), members[0])
		}
		return o.putAll(tx, z, args.Key(), members)
	}
}

// putAll gives members their scores, as far as the options allow.
func (o *zaddOptions) putAll(tx *Tx, z keyspace.SortedSet, key string, members []keyspace.Scored) reply.Value {
	counted, changed := 0, false
	for _, m := range members {
		old, exists := z.Score(m.Member)
		if score, allowed := o.decide(m.Score, old, exists); allowed && z.Put(m.Member, score) {
			changed = true
			if o.ch || !exists {
				counted++
			}
		}
	}
	if changed {
		tx.Notify(events.SortedSet, "zadd", key)
	}
	return reply.Int(counted)
}

func (o *zaddOptions) increment(tx *Tx, z keyspace.SortedSet, key string, by keyspace.Scored) reply.Value {
	old, exists := z.Score(by.Member)
	score, allowed := o.decide(by.Score, old, exists)
	switch {
	case !allowed:
		return reply.Null()
	case math.IsNaN(score):
		return reply.Err(errScoreNaN)
	}
	if z.Put(by.Member, score) {
		tx.Notify(events.SortedSet, "zincr", key)
	}
	return scoreReply(score)
}

// onSortedSet is for the commands that have no argument to check before the key's type.
func onSortedSet(run func(*Tx, keyspace.SortedSet, Args) reply.Value) handler {
	return onCollection((*Tx).SortedSet, run)
}

func zrem(tx *Tx, z keyspace.SortedSet, args Args) reply.Value {
	removed := countTrue(args[1:], z.Remove)
	if removed > 0 {
		tx.NotifyRemoval(events.SortedSet, "zrem", args.Key())
	}
	return reply.Int(removed)
}

func zcard(_ *Tx, z keyspace.SortedSet, _ Args) reply.Value { return reply.Int(z.Len()) }

func zscore(_ *Tx, z keyspace.SortedSet, args Args) reply.Value { return scoreOrNull(z.Score(args[1])) }

func zmscore(_ *Tx, z keyspace.SortedSet, args Args) reply.Value {
	return eachElement(args[1:], func(member string) reply.Value { return scoreOrNull(z.Score(member)) })
}

func scoreOrNull(score float64, ok bool) reply.Value {
	if !ok {
		return reply.Null()
	}
	return scoreReply(score)
}

// zrank serves ZRANK and ZREVRANK, which count from that end.
func (end scoreEnd) zrank(tx *Tx, args Args) reply.Value {
	withScore := len(args) == 3
	switch {
	case len(args) > 3:
		return reply.Err(tx.errArity())
	case withScore && Keyword(args[2]) != "WITHSCORE":
		return reply.Err(ErrSyntax)
	}
	z, err := tx.SortedSet(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	score, ok := z.Score(args[1])
	switch {
	case !ok && withScore:
		return reply.NullArray()
	case !ok:
		return reply.Null()
	}
	rank := z.Ranks().Rank(keyspace.Scored{Member: args[1], Score: score})
	if end == highest {
		rank = z.Len() - 1 - rank
	}
	if withScore {
		return reply.Array(reply.Int(rank), scoreReply(score))
	}
	return reply.Int(rank)
}

// scoredReply lists members, alone or paired with their scores.
func scoredReply(members iter.Seq[keyspace.Scored], withScores bool) reply.Value {
	return appendScored(nil, members, withScores)
}

// appendScored is scoredReply, but appends the items to a slice that the caller has allocated.
func appendScored(items []reply.Value, members iter.Seq[keyspace.Scored], withScores bool) reply.Value {
	for m := range members {
		items = append(items, reply.Bulk(m.Member))
		if withScores {
			items = append(items, scoreReply(m.Score))
		}
	}
	if withScores {
		return reply.Pairs(items...)
	}
	return reply.Array(items...)
}

// storeScored ends a STORE command whose result is a sorted set.
func storeScored(tx *Tx, key string, members []keyspace.Scored) reply.Value {
	return storeScoredAs(tx, tx.spec.Name, key, members)
}

// storeScoredAs is storeScored for a command whose event does not have its name.
func storeScoredAs(tx *Tx, event, key string, members []keyspace.Scored) reply.Value {
	return tx.storeResultAs(event, key, keyspace.TypeSortedSet, events.SortedSet, len(members), func() {
		z, _ := tx.SortedSet(key) // no key, so no wrong type
		for _, m := range members {
			z.Put(m.Member, m.Score)
		}
	})
}

func zscan(tx *Tx, args Args) reply.Value {
	z, cursor, options, err := beginScan(tx, args, tx.SortedSet, keyspace.TypeSortedSet)
	if err != nil {
		return reply.Err(err)
	}
	var items []reply.Value
	next := z.Scan(cursor, options.count, func(m keyspace.Scored) {
		if tx.match(&options.pattern, m.Member) {
			items = append(items, reply.Bulk(m.Member), reply.Bulk(number.FormatDouble(m.Score)))
		}
	})
	return tx.scanReply(next, items)
}

func zrandmember(tx *Tx, args Args) reply.Value {
	count, parts, err := parseSample(args[1:], "WITHSCORES")
	if err != nil {
		return reply.Err(err)
	}
	z, err := tx.SortedSet(args.Key())
	if err != nil {
		return reply.Err(err)
	}
	picks, err := sample(tx, z.Sampler, count, "members")
	switch {
	case err != nil:
		return reply.Err(err)
	case len(args) > 1:
		return appendScored(parts.room(tx, len(picks)), slices.Values(picks), parts&fieldValue != 0)
	case len(picks) == 0:
		return reply.Null()
	}
	return reply.Bulk(picks[0].Member)
}

func scoreReply(score float64) reply.Value { return reply.Double(number.FormatDouble(score)) }
