package command

import (
	"cmp"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/geo"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	distanceWork   = 5 * keyspace.StepWork // to test a point against an area
	pointReplyWork = keyspace.EditWork     // to write its coordinates
)

// A search may test, sort, and then store or describe every member.
var (
	byGeoSearch  = &Cost{OnKey: searchingArea}
	byGeoStoring = &Cost{OnKey: searchingArea, Resizes: true}
)

func searchingArea(_ Args, key *KeyState) Work {
	const bounds = 2 * 9 // of the ranges of scores
	return combining(nil, key) + sortingWork(key) + bounds*(keyspace.SeekWork+walking(nil, key).Times(min(key.Overdue, 1)))
}

func geosearch(tx *Tx, args Args) reply.Value {
	return onGeoSource(tx, args.Key(), geoQuery{open: true}, args[1:], nil)
}

func geosearchstore(tx *Tx, args Args) reply.Value {
	return onGeoSource(tx, args[1], geoQuery{open: true, stores: true, destination: args.Key()}, args[2:], nil)
}

func georadius(tx *Tx, args Args) reply.Value {
	return onGeoSource(tx, args.Key(), geoQuery{}, args[5:], func(q *geoQuery) error {
		return cmp.Or(q.centerOnPoint(args[1:]), q.setCircle(args[3:]))
	})
}

func georadiusbymember(tx *Tx, args Args) reply.Value {
	return onGeoSource(tx, args.Key(), geoQuery{}, args[4:], func(q *geoQuery) error {
		if q.source.Len() == 0 {
			return nil // Redis then ignores a malformed radius
		}
		return cmp.Or(q.centerOnMember(args[1]), q.setCircle(args[2:]))
	})
}

// onGeoSource searches a key. setArea reads the arguments before the options, unless the query is open.
func onGeoSource(tx *Tx, key string, q geoQuery, options Args, setArea func(*geoQuery) error) reply.Value {
	var err error
	q.source, err = tx.SortedSet(key)
	if err == nil && !q.open {
		err = setArea(&q)
	}
	if err == nil {
		err = q.parseOptions(tx.spec, options)
	}
	switch {
	case err != nil:
		return reply.Err(err)
	case q.stores:
		return q.store(tx, q.sort(tx, q.find(tx)))
	}
	return q.list(tx, q.sort(tx, q.find(tx)))
}

// A geoMatch is a member within the area.
type geoMatch struct {
	keyspace.Scored
	meters float64 // from the center
	index  int     // among the matches, as they were found
}

func (q *geoQuery) find(tx *Tx) (matches []geoMatch) {
	ranks := q.source.Ranks()
	firstFrom := func(score float64) int { return ranks.Search(func(m keyspace.Scored) bool { return m.Score >= score }) }
	for _, scores := range q.area.Ranges() {
		for m := range ranks.Range(keyspace.Span{From: firstFrom(scores.From), To: firstFrom(scores.To)}, false) {
			tx.Spend(distanceWork)
			if meters, ok := q.area.Contains(geo.PointOf(m.Score)); ok {
				matches = append(matches, geoMatch{m, meters, len(matches)})
			}
			if q.anyMatch && len(matches) == q.count {
				return matches
			}
		}
	}
	return matches
}

// sort orders the matches as asked, and applies COUNT, which without ANY means the nearest.
func (q *geoQuery) sort(tx *Tx, matches []geoMatch) []geoMatch {
	order := q.order
	if order == 0 && q.count > 0 && !q.anyMatch {
		order = 1
	}
	if order != 0 {
		slices.SortFunc(matches, func(a, b geoMatch) int {
			tx.Spend(compareWork)
			return cmp.Or(order*cmp.Compare(a.meters, b.meters), a.index-b.index)
		})
	}
	if q.count > 0 {
		return matches[:min(q.count, len(matches))]
	}
	return matches
}

func (q *geoQuery) store(tx *Tx, matches []geoMatch) reply.Value {
	members := make([]keyspace.Scored, len(matches))
	for i, m := range matches {
		members[i] = m.Scored
		if q.storesDistances {
			members[i].Score = m.meters / q.unit
		}
	}
	event := "georadiusstore"
	if q.open {
		event = "geosearchstore"
	}
	return storeScoredAs(tx, event, q.destination, members)
}

func (q *geoQuery) list(tx *Tx, matches []geoMatch) reply.Value {
	rows, l := tx.newItems(len(matches)), listing{tx: tx}
	for _, m := range matches {
		if !q.withDist && !q.withHash && !q.withCoord {
			rows = append(rows, reply.Bulk(m.Member))
		} else if !l.add(&rows, q.describe(&l, m)) {
			break
		}
	}
	return l.finish(reply.Array(rows...))
}

// describe returns a member with the details that were asked for.
func (q *geoQuery) describe(l *listing, m geoMatch) reply.Value {
	row := append(make([]reply.Value, 0, 4), reply.Bulk(m.Member))
	if q.withDist {
		row = append(row, distanceReply(m.meters/q.unit))
	}
	if q.withHash {
		row = append(row, reply.Int(int64(m.Score))) // within the range that was searched
	}
	if q.withCoord {
		l.tx.Spend(pointReplyWork)
		l.add(&row, pointReply(geo.PointOf(m.Score)))
	}
	return reply.Array(row...)
}
