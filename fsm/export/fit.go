package export

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// ReleasedConsumer owns the pending entries that have no consumer, in a file for a reader that needs one.
const ReleasedConsumer = "tenure-released"

// fitCollection drops the elements' deadlines if the reader cannot hold them. It may then change the key's.
func (x *exporter) fitCollection(db int, key *keyspace.Listing, c rdb.Collection) (rdb.Collection, error) {
	switch {
	case c.FirstDeadline == 0:
		return c, nil
	case c.Kind != rdb.KindHash:
		x.report.add(memberDeadlines, db, key.Key)
	case x.version.Reads(rdb.Redis74) || x.version.Reads(rdb.Valkey90):
		return c, nil
	default:
		if err := x.lose(fieldDeadlines, db, key.Key); err != nil {
			return c, err
		}
	}
	c.FirstDeadline = 0
	if !x.options.ForReplica {
		key.Deadline = key.End
	}
	return c, nil
}

// fitStream changes a stream so that the reader can take it.
func (x *exporter) fitStream(db int, key string, s rdb.Stream) (rdb.Stream, error) {
	if s.Fits(x.version) {
		return s, nil
	}
	if hasReleased(s) {
		if err := x.lose(released, db, key); err != nil {
			return s, err
		}
		s.Groups.All = converted(s.Groups.All, withReleasedOwned)
	}
	if s.Receipts.Len > 0 && !x.version.Reads(rdb.Redis86) {
		return s, x.lose(receipts, db, key)
	}
	if !s.Fits(x.version) {
		x.report.add(streamCounters, db, key)
	}
	return s, nil
}

func hasReleased(s rdb.Stream) bool {
	for g := range s.Groups.Each() {
		if g.Nacked.Len > 0 {
			return true
		}
	}
	return false
}

// withReleasedOwned gives a group's released entries to [ReleasedConsumer], which the group may have already.
func withReleasedOwned(g rdb.StreamGroup) rdb.StreamGroup {
	if g.Nacked.Len == 0 {
		return g
	}
	owner, others := rdb.StreamConsumer{Consumer: rdb.Consumer{Name: ReleasedConsumer}}, g.Consumers
	for c := range others.Each() {
		if c.Name == ReleasedConsumer {
			owner = c
			g.Consumers.Len--
		}
	}
	owner.Owned = joined(owner.Owned, g.Nacked)
	g.Nacked = rdb.Items[rdb.ID]{}
	g.Consumers.Len++
	g.Consumers.All = func(yield func(rdb.StreamConsumer) bool) {
		for c := range others.Each() {
			if c.Name != ReleasedConsumer && !yield(c) {
				return
			}
		}
		yield(owner)
	}
	return g
}

func converted[T any](all iter.Seq[T], convert func(T) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		all(func(item T) bool { return yield(convert(item)) })
	}
}

func joined[T any](first, second rdb.Items[T]) rdb.Items[T] {
	return rdb.Items[T]{Len: first.Len + second.Len, All: func(yield func(T) bool) {
		for item := range first.Each() {
			if !yield(item) {
				return
			}
		}
		second.Each()(yield)
	}}
}
