package inspect

import (
	"context"
	"math"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/lifetimes"
	"github.com/tenuredb/tenure/internal/rediserr"
)

const (
	// keptPrefixes keeps a Survey within 1 MiB.
	keptPrefixes  = 2000
	shownPrefixes = 50
	rankedKeys    = 20
)

var hottestPart = part{"hottest", "the hottest keys"}

// A Survey scans a database in steps. Its memory is bounded, however many and long the names are. The zero
// value is ready. It is not safe for concurrent use.
type Survey struct {
	db             int
	started        int64 // 0 before the first step
	cursor         uint64
	complete       bool
	scanned, total int64

	timeline         lifetimes.Timeline
	prefixes         lifetimes.Prefixes
	biggest, hottest ranking
	lfu              bool
	denied           denials
}

// Step scans up to 2,000 more keys, unless the survey is complete, and returns the totals so far. After an
// error, the next step carries on without counting any key twice.
func (s *Survey) Step(ctx context.Context, conn *redis.Conn, q SurveyQuery) (SurveyResult, error) {
	r, err := openDatabase(ctx, conn, q.DB)
	if err != nil {
		return SurveyResult{}, err
	}
	if s.started == 0 || q.Restart || q.DB != s.db {
		*s = Survey{
			db: q.DB, started: r.now, prefixes: lifetimes.Prefixes{Limit: keptPrefixes},
			biggest: ranking{by: func(k KeySummary) int64 { return k.Bytes }},
			hottest: ranking{by: func(k KeySummary) int64 { return k.Frequency }},
		}
	}
	if !s.complete {
		r.denied = s.denied
		s.advance(r)
		s.denied = r.denied
	}
	return s.result(r.now), r.err
}

func (s *Survey) advance(r *reader) {
	walk := scan{cursor: s.cursor}
	for {
		names, more := walk.next(r, walk.names, maxScanned)
		if !more || !s.count(r, names) {
			break
		}
		s.cursor, s.complete, s.scanned = walk.cursor, walk.ended, s.scanned+int64(len(names))
	}
	if r.err != nil {
		return
	}
	s.complete, s.total = walk.ended, s.scanned
	if s.complete {
		return
	}
	size := r.queue("dbsize")
	if r.outcome(size) == rediserr.None {
		s.total = max(size.value().integer(), s.scanned)
	} else if walk.progress() > 0 {
		s.total = int64(math.Round(float64(s.scanned) / walk.progress()))
	}
}

// count adds all the keys to the totals, or reports false and adds none.
func (s *Survey) count(r *reader, names []string) bool {
	keys := r.lookUp(names)
	if len(keys) > 0 {
		s.lfu = r.addFrequencies(keys)
	}
	ranked := r.withTypes(slices.DeleteFunc(slices.Clone(keys), func(k foundKey) bool {
		return !s.biggest.admits(k.KeySummary) && !s.hottest.admits(k.KeySummary)
	}))
	if r.err != nil {
		return false
	}
	for _, key := range ranked {
		s.biggest.offer(key)
		s.hottest.offer(key)
	}
	for _, key := range keys {
		tally := lifetimes.Tally{Keys: 1, Bytes: key.Bytes}
		if key.permanent {
			tally.PermanentKeys, tally.PermanentBytes = 1, key.Bytes
		} else if key.Deadline > 0 {
			s.timeline.Add(key.Deadline-r.now, key.Bytes)
		}
		s.prefixes.Add(key.name, tally)
	}
	return true
}

// addFrequencies reports whether the keys have any. It tries one key first, because the user may not be
// allowed to ask for the eviction policy.
func (r *reader) addFrequencies(keys []foundKey) bool {
	shortest := slices.MinFunc(keys, func(a, b foundKey) int { return len(a.name) - len(b.name) })
	trial := r.queue("object|freq", shortest.name)
	if r.outcome(trial) == rediserr.Other {
		return false
	}
	if _, ok := r.reply(trial, hottestPart); !ok {
		return false
	}
	requests := make([]request, len(keys))
	for i, key := range keys {
		requests[i] = r.queue("object|freq", key.name)
	}
	r.flush()
	found := false
	for i, q := range requests {
		keys[i].Frequency, found = q.value().integer(), found || !q.value().isNil()
	}
	return found
}

func (s *Survey) result(now int64) SurveyResult {
	result := SurveyResult{
		DB: s.db, Started: s.started, Now: now, Scanned: s.scanned, Total: s.total, Complete: s.complete, Scale: 1,
		All: Tally(s.prefixes.Total()), Biggest: slices.Clone(s.biggest.keys), LFU: s.lfu, Denied: slices.Clone(s.denied),
	}
	if s.scanned > 0 {
		result.Scale = max(float64(s.total)/float64(s.scanned), 1)
	}
	for _, r := range s.timeline.Ranges() {
		result.Timeline = append(result.Timeline, Range{r.UpTo, r.Label, r.Keys, r.Bytes})
	}
	size := func(t lifetimes.Tally) int64 { return t.Bytes }
	if result.All.Bytes == 0 { // the user may not see them
		size = func(t lifetimes.Tally) int64 { return t.Keys }
	}
	result.Prefixes = s.largest(size)
	result.NeverExpire = s.largest(func(t lifetimes.Tally) int64 { return t.PermanentKeys })
	if s.lfu {
		result.Hottest = slices.Clone(s.hottest.keys)
	}
	return result
}

func (s *Survey) largest(size func(lifetimes.Tally) int64) (rows []Prefix) {
	largest, others := s.prefixes.Largest(shownPrefixes, size)
	for _, p := range largest {
		rows = append(rows, Prefix{Prefix: textOf(p.Prefix, maxNameBytes), Pattern: patternFor(p.Prefix), Tally: Tally(p.Tally)})
	}
	if size(others) > 0 {
		rows = append(rows, Prefix{Others: true, Tally: Tally(others)})
	}
	return rows
}

// A ranking keeps the keys that have the most of something, and at least 1, in falling order.
type ranking struct {
	by   func(KeySummary) int64
	keys []KeySummary
}

func (r *ranking) admits(key KeySummary) bool {
	return r.by(key) > 0 && (len(r.keys) < rankedKeys || r.by(key) > r.by(r.keys[rankedKeys-1]))
}

func (r *ranking) offer(key foundKey) {
	if !r.admits(key.KeySummary) {
		return
	}
	place := len(r.keys)
	for place > 0 && r.by(r.keys[place-1]) < r.by(key.KeySummary) {
		place--
	}
	r.keys = slices.Insert(r.keys[:min(len(r.keys), rankedKeys-1)], place, key.summary())
}
