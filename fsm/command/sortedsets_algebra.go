package command

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/number"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errWeight replyError = "ERR weight value is not a float"

// A scoreSource is a sorted set, or a plain set that stands in for one.
type scoreSource interface {
	Len() int
	Score(member string) (float64, bool)
	All() iter.Seq[keyspace.Scored]
}

// unscored gives every member of a plain set the score 1.
type unscored struct{ keyspace.Set }

func (s unscored) Score(member string) (float64, bool) { return 1, s.Has(member) }

func (s unscored) All() iter.Seq[keyspace.Scored] {
	return func(yield func(keyspace.Scored) bool) {
		for member := range s.Set.All() {
			if !yield(keyspace.Scored{Member: member, Score: 1}) {
				return
			}
		}
	}
}

// membersOf leaves out the scores of a source.
type membersOf struct{ scoreSource }

func (s membersOf) Has(member string) bool {
	_, ok := s.Score(member)
	return ok
}

func (s membersOf) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		s.scoreSource.All()(func(m keyspace.Scored) bool { return yield(m.Member) })
	}
}

func openScoreSource(tx *Tx, key string) (scoreSource, error) {
	if s, err := tx.Set(key); err == nil {
		return unscored{s}, nil
	}
	return tx.SortedSet(key)
}

// A weightedSource is one input of a zsetOp.
type weightedSource struct {
	scoreSource
	size   int
	weight float64
}

// A zsetOp is a union, intersection or difference of sorted sets, with its options.
type zsetOp struct {
	tx         *Tx
	sources    []weightedSource
	aggregate  string // SUM, MIN, MAX or COUNT
	withScores bool
	limit      int
}

// zsetOpOptions is a set of the options that a command accepts.
type zsetOpOptions uint8

const (
	withWeights zsetOpOptions = 1 << iota // and AGGREGATE
	withScoresOption
	withLimit
)

// parseZsetOp reads "numkeys key [key ...] [option ...]". As in Redis, a key of the wrong
// type is reported before a wrong option.
func parseZsetOp(tx *Tx, args Args, accepted zsetOpOptions) (*zsetOp, error) {
	n, err := ParseInt(args[0])
	switch {
	case err != nil:
		return nil, err
	case n < 1:
		return nil, replyError("ERR at least 1 input key is needed for '" + tx.spec.Name + "' command")
	case n >= int64(len(args)):
		return nil, ErrSyntax
	}
	op := &zsetOp{tx: tx, sources: make([]weightedSource, n), aggregate: "SUM"}
	for i := range op.sources {
		source, err := openScoreSource(tx, args[1+i])
		if err != nil {
			return nil, err
		}
		op.sources[i] = weightedSource{source, source.Len(), 1}
	}
	keys := args[1 : 1+n]
	for args = args[1+n:]; len(args) > 0; {
		args, err = op.parseOption(Keyword(args[0]), args[1:], accepted)
		if err != nil {
			return nil, err
		}
	}
	if accepted&withWeights != 0 {
		return op, op.limitRepeats(keys)
	}
	op.dropRepeats(keys)
	return op, nil
}

// parseOption reads one option's values, and returns what follows them.
func (op *zsetOp) parseOption(word string, args Args, accepted zsetOpOptions) (rest Args, err error) {
	switch {
	case word == "WEIGHTS" && accepted&withWeights != 0 && len(args) >= len(op.sources):
		for i := range op.sources {
			var ok bool
			op.sources[i].weight, ok = number.ParseDouble(args[i])
			if !ok {
				return nil, errWeight
			}
		}
		return args[len(op.sources):], nil
	case word == "AGGREGATE" && accepted&withWeights != 0 && len(args) > 0:
		op.aggregate = Keyword(args[0])
		if !slices.Contains([]string{"SUM", "MIN", "MAX", "COUNT"}, op.aggregate) {
			return nil, ErrSyntax
		}
		return args[1:], nil
	case word == "WITHSCORES" && accepted&withScoresOption != 0:
		op.withScores = true
		return args, nil
	case word == "LIMIT" && accepted&withLimit != 0 && len(args) > 0:
		op.limit, err = parseAtLeast(args[0], 0, errLimit)
		return args[1:], err
	}
	return nil, ErrSyntax
}

// smallestFirst puts the sources in the order in which Redis aggregates them. A sum of
// floats depends on it.
func (op *zsetOp) smallestFirst() {
	slices.SortStableFunc(op.sources, func(x, y weightedSource) int { return cmp.Compare(x.size, y.size) })
}

// weigh returns what a score counts for. That is NaN for zero times infinity.
func (op *zsetOp) weigh(source weightedSource, score float64) float64 {
	if op.aggregate == "COUNT" {
		return source.weight
	}
	// The conversion keeps a CPU from fusing this with the sum, which would round differently.
	return float64(source.weight * score)
}

// fold aggregates one more weighed score.
func (op *zsetOp) fold(total, score float64) float64 {
	switch {
	case op.aggregate == "SUM" || op.aggregate == "COUNT":
		return zeroIfNaN(total + score)
	case op.aggregate == "MIN" && score < total, op.aggregate == "MAX" && score > total:
		return score
	}
	return total
}

func zeroIfNaN(f float64) float64 {
	if math.IsNaN(f) {
		return 0
	}
	return f
}

// A zsetOperator yields the members of a zsetOp's result, in any order.
type zsetOperator func(*zsetOp) iter.Seq[keyspace.Scored]

func (op *zsetOp) union() iter.Seq[keyspace.Scored] {
	op.smallestFirst()
	for _, source := range op.sources {
		op.tx.Spend(keyspace.SeekWork.Times(source.size))
	}
	totals := make(map[string]float64, op.sources[len(op.sources)-1].size)
	for _, source := range op.sources {
		for m := range source.All() {
			score := zeroIfNaN(op.weigh(source, m.Score))
			if total, seen := totals[m.Member]; seen {
				score = op.fold(total, score)
			}
			totals[m.Member] = score
		}
	}
	return scoredIn(totals)
}

func (op *zsetOp) intersection() iter.Seq[keyspace.Scored] {
	op.smallestFirst()
	return func(yield func(keyspace.Scored) bool) {
		filterInBatches(op.sources[0].All(), func(batch []keyspace.Scored) []keyspace.Scored {
			for i, m := range batch {
				batch[i].Score = zeroIfNaN(op.weigh(op.sources[0], m.Score))
			}
			for i := 1; i < len(op.sources) && len(batch) > 0; i++ {
				batch = op.intersect(batch, op.sources[i])
			}
			return batch
		}, yield)
	}
}

// intersect keeps the candidates that source has, and aggregates its scores into theirs.
func (op *zsetOp) intersect(candidates []keyspace.Scored, source weightedSource) []keyspace.Scored {
	kept := candidates[:0]
	for _, m := range candidates {
		if score, ok := source.Score(m.Member); ok {
			// Unlike in a union, Redis lets a NaN get this far.
			m.Score = op.fold(m.Score, op.weigh(source, score))
			kept = append(kept, m)
		}
	}
	return kept
}

func (op *zsetOp) difference() iter.Seq[keyspace.Scored] {
	op.tx.Spend(keyspace.StepWork.Times(op.sources[0].size))
	members := slices.AppendSeq(make([]keyspace.Scored, 0, op.sources[0].size), op.sources[0].All())
	others := make([]membersOf, len(op.sources)-1)
	for i, source := range op.sources[1:] {
		others[i] = membersOf{source.scoreSource}
	}
	return slices.Values(subtract(op.tx, members, func(m keyspace.Scored) string { return m.Member }, others))
}

func scoredIn(scores map[string]float64) iter.Seq[keyspace.Scored] {
	return func(yield func(keyspace.Scored) bool) {
		for member, score := range scores {
			if !yield(keyspace.Scored{Member: member, Score: score}) {
				return
			}
		}
	}
}

// sorted runs an operation. Sorting leaves no trace of a map's order.
func (op *zsetOp) sorted(operate zsetOperator) []keyspace.Scored {
	members := slices.Collect(operate(op))
	for _, m := range members {
		op.tx.Spend(keyspace.SeekWork + 16*keyspace.ReadWork(len(m.Member)))
	}
	slices.SortFunc(members, keyspace.Scored.Compare)
	return members
}

// zcombine serves ZUNION, ZINTER and ZDIFF.
func zcombine(operate zsetOperator, accepted zsetOpOptions) handler {
	return func(tx *Tx, args Args) reply.Value {
		op, err := parseZsetOp(tx, args, accepted|withScoresOption)
		if err != nil {
			return reply.Err(err)
		}
		return scoredReply(slices.Values(op.sorted(operate)), op.withScores)
	}
}

// zcombineStore serves ZUNIONSTORE, ZINTERSTORE and ZDIFFSTORE.
func zcombineStore(operate zsetOperator, accepted zsetOpOptions) handler {
	return func(tx *Tx, args Args) reply.Value {
		op, err := parseZsetOp(tx, args[1:], accepted)
		if err != nil {
			return reply.Err(err)
		}
		return storeScored(tx, args.Key(), op.sorted(operate))
	}
}

func zintercard(tx *Tx, args Args) reply.Value {
	op, err := parseZsetOp(tx, args, withLimit)
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(countUpTo(op.intersection(), op.limit))
}
