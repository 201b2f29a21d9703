package keyspace

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A plainStream is what a stream holds, in Go's own containers.
type plainStream struct {
	header  StreamHeader
	entries []plainEntry
	groups  map[string]plainGroup
}

type plainEntry struct {
	id     StreamID
	fields []string
}

type plainGroup struct {
	cursor    Cursor
	consumers map[string]Consumer  // without their counts
	pending   map[StreamID]Pending // without their orders
	queue     []StreamID           // nil if it is empty
}

// enqueue returns the group with p behind all that were delivered no later.
func (g plainGroup) enqueue(p Pending) plainGroup {
	delete(g.pending, p.ID)
	g = g.withoutReleased()
	g.pending[p.ID] = p
	at := sort.Search(len(g.queue), func(i int) bool { return g.pending[g.queue[i]].DeliveredAt > p.DeliveredAt })
	g.queue = slices.Insert(g.queue, at, p.ID)
	return g
}

// withoutReleased returns the group with only those in its queue that are still pending.
func (g plainGroup) withoutReleased() plainGroup {
	g.queue = slices.DeleteFunc(g.queue, func(id StreamID) bool { return g.pending[id].ID != id })
	if len(g.queue) == 0 {
		g.queue = nil
	}
	return g
}

func (p plainStream) clone() plainStream {
	p.entries, p.groups = slices.Clone(p.entries), maps.Clone(p.groups)
	for name, g := range p.groups {
		p.groups[name] = plainGroup{g.cursor, maps.Clone(g.consumers), maps.Clone(g.pending), slices.Clone(g.queue)}
	}
	return p
}

// bytes is what the stream counts for, under a key of one byte.
func (p plainStream) bytes() int {
	total := keyOverhead + len(newPair("k", "")) + collectionOverhead + elementOverhead
	for _, e := range p.entries {
		total += elementOverhead + len(strings.Join(e.fields, "")) + len(e.fields)
	}
	for name, g := range p.groups {
		total += len(name) + elementOverhead*(1+len(g.consumers)+len(g.pending))
		for name := range g.consumers {
			total += len(name)
		}
	}
	return total
}

// A streamModel is the stream at a key, beside what it must hold.
type streamModel struct {
	ks   *Keyspace
	key  string
	want plainStream
}

func newStreamModel() *streamModel {
	m := &streamModel{New(), "k", plainStream{groups: map[string]plainGroup{}}}
	m.at(1).Create()
	return m
}

func (m *streamModel) at(now int64) Stream { return Stream{m.ks.Write(now), m.key} }

// someID is often that of an entry.
func (m *streamModel) someID(rng *rand.Rand) StreamID {
	return StreamID{1 + rng.Uint64N(m.want.header.LastID.Ms+1), rng.Uint64N(2)}
}

// change makes a random change to both. Its scale is the most times to repeat that.
func (m *streamModel) change(t *testing.T, rng *rand.Rand, scale int) {
	t.Helper()
	now, op := 1+rng.Int64N(1000), rng.IntN(12)
	s, name := m.at(now), strings.Repeat("g", rng.IntN(3))
	switch g, found := s.Group(name); {
	case op < 4:
		m.changeEntries(t, rng, op, 1+rng.IntN(scale))
	case !found:
		at := Cursor{m.someID(rng), Unknown}
		s.CreateGroup(name, at)
		m.want.groups[name] = plainGroup{at, map[string]Consumer{}, map[StreamID]Pending{}, nil}
	case op == 4 && rng.IntN(4) == 0:
		g.Destroy()
		delete(m.want.groups, name)
	case op == 4:
		want := m.want.groups[name]
		want.cursor = Cursor{m.someID(rng), rng.Int64N(9)}
		g.SetCursor(want.cursor)
		m.want.groups[name] = want
	default:
		for range 1 + rng.IntN(scale) {
			m.changeGroup(t, rng, g, op)
		}
	}
}

func (m *streamModel) changeEntries(t *testing.T, rng *rand.Rand, op, times int) {
	t.Helper()
	s, want, h := m.at(1), &m.want, &m.want.header
	if op == 0 {
		count := min(times, len(want.entries))
		s.Trim(count)
		want.entries = want.entries[count:]
		return
	}
	for range times {
		if op > 1 {
			e := plainEntry{StreamID{h.LastID.Ms + 1, rng.Uint64N(2)}, slices.Repeat([]string{"", strconv.Itoa(times)}, 1+rng.IntN(2))}
			s.Append(e.id, e.fields)
			want.entries, h.LastID, h.Added = append(want.entries, e), e.id, h.Added+1
			continue
		}
		id := m.someID(rng)
		i, found := want.find(id)
		if s.Delete(id) != found {
			t.Fatalf("deleting %s did not answer %t", id, found)
		}
		if found {
			want.entries = slices.Delete(want.entries, i, i+1)
			h.MaxDeleted = slices.MaxFunc([]StreamID{h.MaxDeleted, id}, StreamID.Compare)
		}
	}
}

func (p plainStream) find(id StreamID) (int, bool) {
	return slices.BinarySearchFunc(p.entries, id, func(e plainEntry, id StreamID) int { return e.id.Compare(id) })
}

func (m *streamModel) changeGroup(t *testing.T, rng *rand.Rand, g Group, op int) {
	t.Helper()
	// Half the work goes to one consumer, and the rest to more than a leaf holds.
	name, id := strconv.Itoa(rng.IntN(2)*rng.IntN(2*ropeWidth)), m.someID(rng)
	want, now := m.want.groups[g.Name()], g.stream.tx.now
	switch c, known := want.consumers[name]; {
	case !known || op == 5:
		if g.See(name) == known {
			t.Fatalf("consumer %s was taken for new or known by mistake", name)
		}
		want.consumers[name] = Consumer{Name: name, Seen: now, Active: cmp.Or(c.Active, Unknown)}
	case op == 6 && rng.IntN(20) == 0:
		g.DeleteConsumer(name)
		delete(want.consumers, name)
		maps.DeleteFunc(want.pending, func(_ StreamID, p Pending) bool { return p.Consumer == name })
		m.want.groups[g.Name()] = want.withoutReleased()
	case op == 6:
		g.Activate(name)
		c.Active = now
		want.consumers[name] = c
	case op == 7:
		if _, pending := want.pending[id]; g.Release(id) != pending {
			t.Fatalf("releasing %s did not answer %t", id, pending)
		}
		delete(want.pending, id)
		m.want.groups[g.Name()] = want.withoutReleased()
	default:
		p := Pending{ID: id, Consumer: name, DeliveredAt: now, Deliveries: rng.Int64N(9)}
		if rng.IntN(4) == 0 {
			p.Consumer, p.DeliveredAt = "", Unknown
		}
		g.Enqueue(p)
		m.want.groups[g.Name()] = want.enqueue(p)
	}
}

// readPlain reads a stream by its walks. It checks them against each other, and against its lookups.
func readPlain(t *testing.T, s Stream) plainStream {
	t.Helper()
	p := plainStream{header: s.Header(), entries: []plainEntry{}, groups: map[string]plainGroup{}}
	for e := range s.Walk(StreamID{}, Tail) {
		if got, _ := s.Get(e.ID); got != e || s.CountBefore(e.ID) != len(p.entries) || s.LastID().Before(e.ID) {
			t.Fatalf("entry %s is not in its place", e.ID)
		}
		p.entries = append(p.entries, plainEntry{e.ID, e.Fields()})
	}
	for g := range s.Groups() {
		p.groups[g.Name()] = readPlainGroup(t, g)
	}
	if s.Len() != len(p.entries) || s.CountGroups() != len(p.groups) {
		t.Fatalf("%d entries and %d groups are counted as %d and %d", len(p.entries), len(p.groups), s.Len(), s.CountGroups())
	}
	return p
}

func readPlainGroup(t *testing.T, g Group) plainGroup {
	t.Helper()
	plain, owned := plainGroup{g.Cursor(), map[string]Consumer{}, map[StreamID]Pending{}, nil}, map[string][]Pending{}
	nacked := 0
	for p := range g.PendingFrom(StreamID{}) {
		if i := len(plain.pending); g.CountPendingBefore(p.ID) != i || g.PendingAt(i) != p {
			t.Fatalf("pending entry %s is not in its place", p.ID)
		}
		if p.IsNacked() {
			nacked++
		} else {
			owned[p.Consumer] = append(owned[p.Consumer], p)
		}
		p.Order = 0
		plain.pending[p.ID] = p
	}
	for p := range g.Queue() {
		plain.queue = append(plain.queue, p.ID)
	}
	if g.CountNacked() != nacked || len(plain.queue) != len(plain.pending) {
		t.Fatalf("group %q counts %d of %d as nacked, and queues %d of %d", g.Name(), g.CountNacked(), nacked, len(plain.queue), len(plain.pending))
	}
	for c := range g.Consumers() {
		if got := slices.Collect(g.OwnedFrom(c.Name, StreamID{})); !slices.Equal(got, owned[c.Name]) || c.Pending != len(got) {
			t.Fatalf("consumer %s counts %d and lists %d of its %d pending entries", c.Name, c.Pending, len(got), len(owned[c.Name]))
		}
		delete(owned, c.Name)
		c.Pending = 0
		plain.consumers[c.Name] = c
	}
	if len(owned) > 0 || g.CountPending() != len(plain.pending) || g.CountConsumers() != len(plain.consumers) {
		t.Fatalf("group %q has pending entries without a consumer, or miscounts", g.Name())
	}
	return plain
}

func (m *streamModel) check(t *testing.T, rng *rand.Rand) {
	t.Helper()
	s, want := m.at(1), m.want
	want.entries = append([]plainEntry{}, want.entries...)
	if got := readPlain(t, s); !reflect.DeepEqual(got, want) {
		t.Fatalf("the stream differs from its model:\n got %v\nwant %v", got, want)
	}
	if usage, _ := s.tx.Usage(m.key); usage.Bytes != want.bytes() {
		t.Fatalf("the stream counts for %d bytes, want %d", usage.Bytes, want.bytes())
	}
	from := m.someID(rng)
	before, found := want.find(from)
	if got := len(slices.Collect(s.Walk(from, Head))); got != before+one(found) {
		t.Fatalf("there are %d entries up to %s, want %d", got, from, before+one(found))
	}
}

// Every copy goes on changing, so each must be safe from its source, and its source from it.
func TestStreamsAndTheirCopiesFollowTheModel(t *testing.T) {
	for seed, scale := range []int{2, 2, 20, 3 * ropeWidth, 3 * ropeWidth} {
		rng, models := rand.New(rand.NewPCG(uint64(seed), 1)), []*streamModel{newStreamModel()}
		for step := range 400 {
			m := models[max(rng.IntN(len(models)), rng.IntN(2)*(len(models)-1))]
			if m.change(t, rng, scale); step%25 != 24 {
				continue
			}
			copied := &streamModel{m.ks, m.key, m.want.clone()}
			switch rng.IntN(4) {
			case 0:
				copied.key = string(rune('A' + len(models)))
				m.ks.Write(1).Copy(m.key, 0, copied.key)
			case 1:
				if copied.ks = throughSnapshot(t, m.ks); copied.ks.Bytes() != m.ks.Bytes() {
					t.Fatalf("a snapshot turned %d bytes into %d", m.ks.Bytes(), copied.ks.Bytes())
				}
			default:
				copied.ks = m.ks.Fork()
			}
			models = append(models, copied)
			m.check(t, rng)
		}
		for _, m := range models {
			m.check(t, rng)
		}
		for _, m := range models {
			for _, key := range slices.Collect(m.ks.Write(1).Keys()) {
				m.ks.Write(1).Delete(key)
			}
			if m.ks.Bytes() != 0 {
				t.Fatalf("%d bytes are counted once the streams are gone", m.ks.Bytes())
			}
		}
	}
}

// loadRecords loads a stream at the key "k", in one piece for each record.
func loadRecords(records []string) (*Keyspace, error) {
	ks := New()
	for _, record := range records {
		if err := loadRecord(ks, record); err != nil {
			return nil, err
		}
	}
	return ks, nil
}

func loadRecord(ks *Keyspace, record string) error {
	return loadRecordOf(versions.LatestFormat, ks, record)
}

func loadRecordOf(version versions.Version, ks *Keyspace, record string) error {
	head := appendDeadline(wire.AppendString([]byte{0, byte(TypeStream)}, "k"), Never)
	r := wire.NewReader(string(append(head, 0, 1)) + record)
	return cmp.Or(ks.LoadPiece(r, version), r.Finish())
}

// withEveryRecord returns a small stream that has records of every kind. Its model is out of date.
func withEveryRecord(t *testing.T, rng *rand.Rand) *streamModel {
	t.Helper()
	m := newStreamModel()
	for range 50 {
		m.change(t, rng, 3)
	}
	s := m.at(1)
	s.CreateGroup("z", Cursor{})
	g, _ := s.Group("z")
	g.See("c")
	g.Enqueue(Pending{ID: StreamID{3, 0}, Consumer: "c", DeliveredAt: 1})
	g.Enqueue(Pending{ID: StreamID{2, 0}, Consumer: "c", DeliveredAt: 1})
	g.Enqueue(Pending{ID: StreamID{1, 0}, DeliveredAt: Unknown})
	s.AddReceipt(Receipt{"p", "a", StreamID{1, 0}})
	s.AddReceipt(Receipt{"p", "b", StreamID{2, 0}})
	return m
}

func TestAnOlderBackupCannotHoldTheRecordsOfStreamOptions(t *testing.T) {
	m, ks := withEveryRecord(t, rand.New(rand.NewPCG(1, 1))), New()
	m.at(1).open().encode(nil, func(record []byte) bool {
		if record[0] <= pendingRecord {
			if err := loadRecordOf(versions.Leases, ks, string(record)); err != nil {
				t.Errorf("a record of kind %d is refused: %v", record[0], err)
			}
		} else if err := loadRecordOf(versions.Leases, ks.Fork(), string(record)); !errors.Is(err, errTooNew) {
			t.Errorf("a record of kind %d gives error %v", record[0], err)
		}
		return true
	})
}

func TestDamagedRecordsAreRefusedOrMakeASoundStream(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	m := withEveryRecord(t, rng)
	var records []string
	kinds := map[byte]bool{}
	m.at(1).open().encode(nil, func(record []byte) bool {
		records, kinds[record[0]] = append(records, string(record)), true
		return true
	})
	if ks, err := loadRecords(records); err != nil || ks.Digest() != m.ks.Digest() || ks.Bytes() != m.ks.Bytes() || len(kinds) != receiptRecord {
		t.Fatalf("%d kinds of intact records load with error %v, or to another stream", len(kinds), err)
	}

	for i, record := range records {
		before, after := records[:i], records[i+1:]
		for what, bad := range map[string][]string{
			"repeated": {record, record}, "cut short": {record[:len(record)-1]}, "of no kind": {"\x7f" + record[1:]},
		} {
			if _, err := loadRecords(slices.Concat(before, bad, after)); err == nil {
				t.Errorf("record %d is accepted when %s", i, what)
			}
		}
		// Other damage may describe another stream, which must then work like any.
		variants := [][]string{slices.Concat(before, after), slices.Concat(before, after, []string{record})}
		for at := range len(record) {
			for _, b := range []byte{0, record[at] + 1, record[at] - 1, 0x7f, 0xff} {
				variants = append(variants, slices.Concat(before, []string{record[:at] + string([]byte{b}) + record[at+1:]}, after))
			}
		}
		for _, variant := range variants {
			if ks, err := loadRecords(variant); err == nil {
				loaded := &streamModel{ks: throughSnapshot(t, ks), key: "k"}
				loaded.want = readPlain(t, loaded.at(1))
				loaded.change(t, rng, 3)
				readPlain(t, loaded.at(1))
			}
		}
	}
}

func TestAnOutlineIsSmallAndTakesTheRecordsThatFollow(t *testing.T) {
	m, ks, kept := withEveryRecord(t, rand.New(rand.NewPCG(1, 1))), New(), 0
	m.at(1).open().encode(nil, func(record []byte) bool {
		if err := loadRecord(ks, string(record)); err != nil {
			t.Fatal(err)
		}
		if slices.Contains([]byte{headerRecord, groupRecord, consumerRecord, idempotencyRecord}, record[0]) {
			kept++
		}
		if ks = ks.Outline(); ks.Write(1).recall("k").coll().len() != kept {
			t.Fatalf("after a record of kind %d, the outline does not hold just %d", record[0], kept)
		}
		return true
	})
}
