package importer

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// A Database reads one database of a [Dataset], from whichever master has a key. It never writes, and is
// safe for concurrent use.
type Database struct {
	masters []*master
	shards  []source // one for each master; none if the dataset has no database of that number
}

// noLimits lets a string of any size pass the probe.
var noLimits = limits{stringSize: math.MaxInt}

// Open returns a database, which the caller must close. A number that the servers do not have gives an empty one.
func (d *Dataset) Open(ctx context.Context, db int) (*Database, error) {
	opened := &Database{masters: d.masters}
	for _, m := range d.masters {
		types := dataTypes(m.features, noLimits)
		types["string"].steps = []readStep{readStringInPages}
		types["stream"].steps = []readStep{readStream(withoutReceipts)}
		shard := m.open(ctx, db, types)
		opened.shards = append(opened.shards, shard)
		if err := shard.client.Time(ctx).Err(); err != nil { // connects, and so selects the database
			opened.Close()
			if rediserr.KindOf(err) == rediserr.NoDatabase && !slices.Contains(d.Databases(), db) {
				return &Database{}, nil
			}
			return nil, m.blame(fmt.Errorf("db %d: %w", db, err))
		}
	}
	return opened, nil
}

// Close closes the connections.
func (d *Database) Close() {
	for _, shard := range d.shards {
		shard.client.Close()
	}
}

// Scan lists the keys, and gives each page of names to one of a few workers. It stops at the first error.
// A name may be listed twice.
func (d *Database) Scan(ctx context.Context, work func(ctx context.Context, names []string) error) error {
	for _, shard := range d.shards {
		if err := shard.scanConcurrently(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

// Classify returns a key for each name, in order, of which only the type and the state are known.
func (d *Database) Classify(ctx context.Context, names []string) ([]Key, error) {
	return d.route(names, func(s source, names []string) ([]*keyCopy, error) { return s.classify(ctx, names) })
}

// Probe is like Classify, but also finds the lengths, and makes the keys ready for Read.
func (d *Database) Probe(ctx context.Context, names []string) ([]Key, error) {
	return d.route(names, func(s source, names []string) ([]*keyCopy, error) { return s.probe(ctx, names, noLimits) })
}

// route asks each master about its share of names, and returns the answers in the order of names.
func (d *Database) route(names []string, ask func(source, []string) ([]*keyCopy, error)) ([]Key, error) {
	keys := make([]Key, len(names))
	shares := make([][]string, max(1, len(d.shards)))
	for i, name := range names {
		keys[i].master = d.ownerOf(name)
		shares[keys[i].master] = append(shares[keys[i].master], name)
	}
	answers := make([][]*keyCopy, len(d.shards))
	for master, shard := range d.shards {
		var err error
		answers[master], err = ask(shard, shares[master])
		if err != nil {
			return nil, err
		}
	}
	for i, name := range names {
		if len(d.shards) == 0 {
			keys[i].copy = &keyCopy{name: name, typeName: "none", err: errVanished}
			continue
		}
		own := &answers[keys[i].master]
		keys[i].copy, *own = (*own)[0], (*own)[1:]
	}
	return keys, nil
}

// ownerOf returns the place of a key's master. If no master serves its slot, the first will say so when it is asked.
func (d *Database) ownerOf(name string) int {
	return max(0, slices.IndexFunc(d.masters, func(m *master) bool { return m.Owns(name) }))
}

// Read reads the probed keys that are Present, about pageBytes at a time. Each time, it calls visit with
// the places in keys of those that have a new page. Afterwards a key that is still Present has been read whole,
// unless it was stopped.
func (d *Database) Read(ctx context.Context, keys []Key, visit func(places []int) error) error {
	for master, shard := range d.shards {
		var own []*keyCopy
		var places []int
		for i, k := range keys {
			if k.master == master && k.copy.err == nil && !k.copy.done {
				own, places = append(own, k.copy), append(places, i)
			}
		}
		for batch := range batches(own) {
			if err := shard.readAll(ctx, batch, places[:len(batch)], visit); err != nil {
				return err
			}
			places = places[len(batch):]
		}
	}
	return nil
}

// readAll reads the first pages of a batch together, and then the remaining pages of one key after another.
func (s source) readAll(ctx context.Context, batch []*keyCopy, places []int, visit func([]int) error) error {
	next := func(batch []*keyCopy, places []int) error {
		if err := s.read(ctx, batch); err != nil {
			return err
		}
		var read []int
		for i, k := range batch {
			if k.err == nil {
				read = append(read, places[i])
			}
		}
		return visit(read)
	}
	if err := next(batch, places); err != nil {
		return err
	}
	for i, k := range batch {
		for k.err == nil && !k.done {
			if err := next(batch[i:i+1], places[i:i+1]); err != nil {
				return err
			}
		}
		k.page, k.stream = nil, nil
	}
	return nil
}

// A Question asks for some elements of a hash, a set or a sorted set.
type Question struct {
	Key, Type string
	Names     []string // at least one
}

// LookUp returns, for each question, those of the elements that exist, by name. A key of another type has none.
// The caller limits the size of the replies by how much it asks for.
func (d *Database) LookUp(ctx context.Context, questions []Question) ([]map[string]Element, error) {
	answers := make([]map[string]Element, len(questions))
	for master, shard := range d.shards {
		var own []*keyCopy
		var places []int
		for i, q := range questions {
			if d.ownerOf(q.Key) != master {
				continue
			}
			k := &keyCopy{name: q.Key, dataType: &dataType{steps: []readStep{shard.dataTypes[q.Type].lookUp}}}
			for _, name := range q.Names {
				k.page = append(k.page, element{name: name})
			}
			own, places = append(own, k), append(places, i)
		}
		if err := shard.read(ctx, own); err != nil {
			return nil, err
		}
		for i, k := range own {
			if k.err != nil {
				continue
			}
			answers[places[i]] = map[string]Element{}
			for _, e := range (Key{copy: k}).Page() {
				answers[places[i]][e.Name] = e
			}
		}
	}
	return answers, nil
}
