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

// A weightedSource is one input of a blend.
type weightedSource struct {
	scoreSource
	size   int
	weight float64
}

// A blend is a union, intersection or difference of sorted sets, with its options.
type blend struct {
	tx         *Tx
	sources    []weightedSource
	aggregate  string // SUM, MIN, MAX or COUNT
	withScores bool
	limit      int
}

// blendOptions is a set of the options that a command accepts.
type blendOptions uint8

const (
	blendWeights blendOptions = 1 << iota // and AGGREGATE
	blendWithScores
	blendLimit
)

// parseBlend reads "numkeys key [key ...] [option ...]". As in Redis, a key of the wrong
// type is reported before a wrong option.
func parseBlend(tx *Tx, args Args, accepted blendOptions) (*blend, error) {
	n, err := ParseInt(args[0])
	switch {
	case err != nil:
		return nil, err
	case n < 1:
		return nil, replyError("ERR at least 1 input key is needed for '" + tx.spec.Name + "' command")
	case n >= int64(len(args)):
		return nil, ErrSyntax
	}
	b := &blend{tx: tx, sources: make([]weightedSource, n), aggregate: "SUM"}
	for i := range b.sources {
		source, err := openScoreSource(tx, args[1+i])
		if err != nil {
			return nil, err
		}
		b.sources[i] = weightedSource{source, source.Len(), 1}
	}
	keys := args[1 : 1+n]
	for args = args[1+n:]; len(args) > 0; {
		args, err = b.parseOption(Keyword(args[0]), args[1:], accepted)
		if err != nil {
			return nil, err
		}
	}
	if accepted&blendWeights != 0 {
		return b, b.limitMentions(keys)
	}
	b.dropMentions(keys)
	return b, nil
}

// parseOption reads one option's values, and returns what follows them.
func (b *blend) parseOption(word string, args Args, accepted blendOptions) (rest Args, err error) {
	switch {
	case word == "WEIGHTS" && accepted&blendWeights != 0 && len(args) >= len(b.sources):
		for i := range b.sources {
			var ok bool
			b.sources[i].weight, ok = number.ParseDouble(args[i])
			if !ok {
				return nil, errWeight
			}
		}
		return args[len(b.sources):], nil
	case word == "AGGREGATE" && accepted&blendWeights != 0 && len(args) > 0:
		b.aggregate = Keyword(args[0])
		if !slices.Contains([]string{"SUM", "MIN", "MAX", "COUNT"}, b.aggregate) {
			return nil, ErrSyntax
		}
		return args[1:], nil
	case word == "WITHSCORES" && accepted&blendWithScores != 0:
		b.withScores = true
		return args, nil
	case word == "LIMIT" && accepted&blendLimit != 0 && len(args) > 0:
		b.limit, err = parseAtLeast(args[0], 0, errLimit)
		return args[1:], err
	}
	return nil, ErrSyntax
}

// smallestFirst puts the sources in the order in which Redis aggregates them. A sum of
// floats depends on it.
func (b *blend) smallestFirst() {
	slices.SortStableFunc(b.sources, func(x, y weightedSource) int { return cmp.Compare(x.size, y.size) })
}

// weigh returns what a score counts for. That is NaN for zero times infinity.
func (b *blend) weigh(source weightedSource, score float64) float64 {
	if b.aggregate == "COUNT" {
		return source.weight
	}
	// The conversion keeps a CPU from fusing this with the sum, which would round differently.
	return float64(source.weight * score)
}

// fold aggregates one more weighed score.
func (b *blend) fold(total, score float64) float64 {
	switch {
	case b.aggregate == "SUM" || b.aggregate == "COUNT":
		return zeroIfNaN(total + score)
	case b.aggregate == "MIN" && score < total, b.aggregate == "MAX" && score > total:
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

// A blendOperation yields the members of a blend's result, in any order.
type blendOperation func(*blend) iter.Seq[keyspace.Scored]

func (b *blend) union() iter.Seq[keyspace.Scored] {
	b.smallestFirst()
	for _, source := range b.sources {
		b.tx.Spend(keyspace.SeekWork.Times(source.size))
	}
	totals := make(map[string]float64, b.sources[len(b.sources)-1].size)
	for _, source := range b.sources {
		for m := range source.All() {
			score := zeroIfNaN(b.weigh(source, m.Score))
			if total, seen := totals[m.Member]; seen {
				score = b.fold(total, score)
			}
			totals[m.Member] = score
		}
	}
	return scoredIn(totals)
}

func (b *blend) intersection() iter.Seq[keyspace.Scored] {
	b.smallestFirst()
	return func(yield func(keyspace.Scored) bool) {
		sift(b.sources[0].All(), func(batch []keyspace.Scored) []keyspace.Scored {
			for i, m := range batch {
				batch[i].Score = zeroIfNaN(b.weigh(b.sources[0], m.Score))
			}
			for i := 1; i < len(b.sources) && len(batch) > 0; i++ {
				batch = b.intersect(batch, b.sources[i])
			}
			return batch
		}, yield)
	}
}

// intersect keeps the candidates that source has, and aggregates its scores into theirs.
func (b *blend) intersect(candidates []keyspace.Scored, source weightedSource) []keyspace.Scored {
	kept := candidates[:0]
	for _, m := range candidates {
		if score, ok := source.Score(m.Member); ok {
			// Unlike in a union, Redis lets a NaN get this far.
			m.Score = b.fold(m.Score, b.weigh(source, score))
			kept = append(kept, m)
		}
	}
	return kept
}

func (b *blend) difference() iter.Seq[keyspace.Scored] {
	b.tx.Spend(keyspace.StepWork.Times(b.sources[0].size))
	members := slices.AppendSeq(make([]keyspace.Scored, 0, b.sources[0].size), b.sources[0].All())
	others := make([]membersOf, len(b.sources)-1)
	for i, source := range b.sources[1:] {
		others[i] = membersOf{source.scoreSource}
	}
	return slices.Values(subtract(b.tx, members, func(m keyspace.Scored) string { return m.Member }, others))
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
func (b *blend) sorted(operate blendOperation) []keyspace.Scored {
	members := slices.Collect(operate(b))
	for _, m := range members {
		b.tx.Spend(keyspace.SeekWork + 16*keyspace.ReadWork(len(m.Member)))
	}
	slices.SortFunc(members, keyspace.Scored.Compare)
	return members
}

// zblend serves ZUNION, ZINTER and ZDIFF.
func zblend(operate blendOperation, accepted blendOptions) handler {
	return func(tx *Tx, args Args) reply.Value {
		b, err := parseBlend(tx, args, accepted|blendWithScores)
		if err != nil {
			return reply.Err(err)
		}
		return scoredReply(slices.Values(b.sorted(operate)), b.withScores)
	}
}

// zblendStore serves ZUNIONSTORE, ZINTERSTORE and ZDIFFSTORE.
func zblendStore(operate blendOperation, accepted blendOptions) handler {
	return func(tx *Tx, args Args) reply.Value {
		b, err := parseBlend(tx, args[1:], accepted)
		if err != nil {
			return reply.Err(err)
		}
		return storeScored(tx, args.Key(), b.sorted(operate))
	}
}

func zintercard(tx *Tx, args Args) reply.Value {
	b, err := parseBlend(tx, args, blendLimit)
	if err != nil {
		return reply.Err(err)
	}
	n := 0
	for range b.intersection() {
		n++
		if n == b.limit {
			break
		}
	}
	return reply.Int(n)
}
