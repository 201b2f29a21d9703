package keyspace

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"pgregory.net/rapid"
)

// TestMain fixes the seed of the property tests, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// A world is a keyspace under random changes, and the forks taken from it.
type world struct {
	ks     *Keyspace
	now    int64
	frozen map[*Keyspace]Digest
}

var (
	anyKey   = rapid.SampledFrom([]string{"a", "b", "c"})
	anyField = rapid.SampledFrom([]string{"0", "1", "2", "600"})
	anyValue = rapid.SampledFrom([]string{"", "v", strings.Repeat("v", maxShort+1)})
	anyDB    = rapid.SampledFrom([]int{0, 0, Databases - 1})
)

func (w *world) deadline(t *rapid.T) Deadline {
	if ahead := rapid.Int64Range(-1, 6).Draw(t, "ahead"); ahead >= 0 {
		return At(w.now + ahead)
	}
	return Never
}

func (w *world) actions() map[string]func(*rapid.T) {
	onKey := func(act func(*rapid.T, *Tx, string)) func(*rapid.T) {
		return func(t *rapid.T) {
			tx := w.ks.Write(w.now)
			tx.Select(anyDB.Draw(t, "db"))
			act(t, tx, anyKey.Draw(t, "key"))
		}
	}
	onField := func(act func(*rapid.T, Hash, string)) func(*rapid.T) {
		return onKey(func(t *rapid.T, tx *Tx, key string) {
			if h, err := tx.Hash(key); err == nil {
				act(t, h, anyField.Draw(t, "field"))
			}
		})
	}
	onMember := func(act func(*rapid.T, memberKey, string)) func(*rapid.T) {
		return onKey(func(t *rapid.T, tx *Tx, key string) {
			if _, ok := tx.recallLive(key).coll().(memberStore); ok {
				act(t, memberKey{tx, key}, anyField.Draw(t, "member"))
			}
		})
	}
	return map[string]func(*rapid.T){
		"":             w.check,
		"tick":         func(t *rapid.T) { w.now += rapid.Int64Range(1, 3).Draw(t, "ms") },
		"reap":         func(t *rapid.T) { w.ks.Write(w.now).DeleteOverdue(rapid.IntRange(1, 600).Draw(t, "items"), 1<<20) },
		"swap":         func(*rapid.T) { w.ks.Write(w.now).Swap(0, Databases-1) },
		"set":          onKey(func(t *rapid.T, tx *Tx, key string) { tx.SetString(key, anyValue.Draw(t, "value"), w.deadline(t)) }),
		"delete":       onKey(func(_ *rapid.T, tx *Tx, key string) { tx.Delete(key) }),
		"expire":       onKey(func(t *rapid.T, tx *Tx, key string) { tx.SetDeadline(key, w.deadline(t)) }),
		"copy":         onKey(func(t *rapid.T, tx *Tx, key string) { tx.Copy(key, anyDB.Draw(t, "to db"), anyKey.Draw(t, "to")) }),
		"set field":    onField(func(t *rapid.T, h Hash, name string) { h.Set(name, "v", w.deadline(t)) }),
		"change field": onField(func(_ *rapid.T, h Hash, name string) { h.SetValue(name, "w") }),
		"delete field": onField(func(_ *rapid.T, h Hash, name string) { h.Delete(name) }),
		"expire field": onField(func(t *rapid.T, h Hash, name string) { h.SetDeadline(name, w.deadline(t)) }),
		"fill hash": onField(func(t *rapid.T, h Hash, _ string) {
			deadlines := [...]Deadline{w.deadline(t), w.deadline(t)}
			for i := range smallHashFields {
				h.Set(strconv.Itoa(i), "v", deadlines[i%2])
			}
		}),
		"add members": onKey(func(t *rapid.T, tx *Tx, key string) {
			sorted, d := rapid.Bool().Draw(t, "sorted"), w.deadline(t)
			for i := range rapid.SampledFrom([]int{1, 3, 130}).Draw(t, "count") {
				if z, err := tx.SortedSet(key); err == nil && sorted {
					z.Put(strconv.Itoa(i), float64((int64(i)+w.now)%3-1))
					z.SetDeadline(strconv.Itoa(i/2), d)
				} else if s, err := tx.Set(key); err == nil {
					s.AddUntil(strconv.Itoa(i), d)
				}
			}
		}),
		"delete member": onMember(func(_ *rapid.T, k memberKey, name string) { k.Remove(name) }),
		"expire member": onMember(func(t *rapid.T, k memberKey, name string) { k.SetDeadline(name, w.deadline(t)) }),
		"append": onKey(func(_ *rapid.T, tx *Tx, key string) {
			if item, _, err := tx.LookupString(key); err == nil {
				tx.PatchString(key, item.Value.Len(), "+")
			}
		}),
		"fork": func(t *rapid.T) {
			other := w.ks.Fork()
			if rapid.Bool().Draw(t, "go on with the fork") {
				w.ks, other = other, w.ks
			}
			w.frozen[other] = other.Digest()
		},
	}
}

func TestIndexesFollowTheData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{ks: New(), now: 1, frozen: map[*Keyspace]Digest{}}
		t.Repeat(w.actions())
		for fork, digest := range w.frozen {
			if fork.Digest() != digest {
				t.Fatal("a fork has changed")
			}
			(&world{ks: fork, now: w.now}).check(t)
		}
	})
}

// check derives every index and count from the entries alone.
func (w *world) check(t *rapid.T) {
	next := Never
	for number, db := range w.ks.dbs {
		var want DatabaseStats
		var entries []dueEntry
		for ent := range db.keys.Scan {
			end, first := ent.deadline, Never
			if ent.coll() != nil {
				deadlines := w.checkElements(t, ent.coll())
				end, first = min(end, slices.Max(deadlines)), slices.Min(deadlines)
			}
			entries, next = append(entries, dueEntry{ent, dues{end, first}}), min(next, end, first)
			want.Keys += one(!end.Passed(w.now))
			want.Overdue += one(end.Passed(w.now))
			want.Expiring += one(ent.deadline != Never)
			want.WithElements += one(first != Never)
			want.Unswept += one(first.Passed(w.now))
		}
		checkTable(t, &db.keys, entries, 0)
		if got := w.ks.DatabaseStats(number, w.now); got != want {
			t.Fatalf("database %d counts %+v, and holds %+v", number, got, want)
		}
	}
	if got := w.ks.NextDeadline(); got != next {
		t.Fatalf("the next deadline is given as %d, and is %d", got, next)
	}
}

// checkElements returns the deadlines of all the elements.
func (w *world) checkElements(t *rapid.T, c collection) (deadlines []Deadline) {
	if h, ok := c.(fields); ok {
		return w.checkFields(t, h)
	}
	var timedItems []memberItem
	timed, isTimed := c.(*timedMembers)
	for e := range c.elements() {
		if deadlines = append(deadlines, e.Deadline); e.Deadline != Never {
			timedItems = append(timedItems, memberItem{timed.sortKeyOf(e), e.Deadline})
		}
	}
	if !isTimed {
		return deadlines
	}
	slices.SortFunc(timedItems, func(a, item memberItem) int {
		return cmp.Or(cmp.Compare(a.order, item.order), cmp.Compare(a.name, item.name))
	})
	bySortKey := slices.Clone(timedItems)
	slices.SortStableFunc(timedItems, func(a, item memberItem) int { return cmp.Compare(a.deadline, item.deadline) })
	for have, want := range map[*rope[memberItem]][]memberItem{&timed.expiries.bySortKey: bySortKey, &timed.expiries.byDeadline: timedItems} {
		if got := slices.Collect(have.walk(0, Tail)); !slices.Equal(got, want) {
			t.Fatalf("the member index of a %s has %v, want %v", c.kind(), got, want)
		}
	}
	return deadlines
}

// checkFields returns the deadlines of all the fields.
func (w *world) checkFields(t *rapid.T, h fields) []Deadline {
	deadlines, gone := map[string]Deadline{}, 0
	for f := range h.all() {
		deadlines[f.Name] = f.Deadline
		gone += one(f.Deadline.Passed(w.now))
	}
	if counted := h.countGone(w.ks.Read(w.now, w.now)); len(deadlines) == 0 || len(deadlines) != h.len() || counted != gone {
		t.Fatalf("a hash counts %d fields with %d overdue, and holds %d with %d", h.len(), counted, len(deadlines), gone)
	}
	if large, ok := h.(*largeHash); ok {
		var entries []dueEntry
		for ent := range large.table.Scan {
			entries = append(entries, dueEntry{ent, dues{ent.deadline, Never}})
		}
		checkDues(t, &large.table, byEnd, entries)
	}
	return slices.Collect(maps.Values(deadlines))
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

// The two must agree, so that the threshold between them can change without changing
// what a delete entry does.
func TestBothStoragesExpireFieldsInOneOrder(t *testing.T) {
	small, large := fields(&packedHash{}), fields(&largeHash{})
	for i := range 100 {
		f := Field{strconv.Itoa(i), "v", Deadline(i % 3)}
		small, large = small.put(f), large.put(f)
	}
	for small.len() > 0 {
		a, _ := small.firstDue()
		if b, _ := large.firstDue(); a != b {
			t.Fatalf("with %d fields left, they would expire %q and %q", small.len(), a, b)
		}
		small.drop(a)
		large.drop(a)
	}
}

// No cursor can point between two names whose positions differ only in their low bits.
func TestScanKeepsCollidingNamesTogether(t *testing.T) {
	tree := new(table)
	for name, pos := range map[string]uint64{"a": 0, "b": 0, "c": 5 << 32, "d": 5<<32 + 1, "e": 6<<32 - 1, "f": 6 << 32} {
		tree.Set(new(newString(spot{pos: pos}, name, "", Never)), neverDue)
	}
	var pages []string
	for cursor := uint64(0); len(pages) == 0 || cursor != 0 && len(pages) < 9; {
		page := ""
		cursor = tree.Page(cursor, 1, func(p place) { page += p.name() })
		pages = append(pages, page)
	}
	if want := []string{"ab", "cde", "f"}; !slices.Equal(pages, want) {
		t.Errorf("got the pages %q, want %q", pages, want)
	}
}

// Of the names at one position, DeleteOverdue must pick those that are due, in order of name.
func TestReapTellsCollidingNamesApart(t *testing.T) {
	ks := New()
	for name, d := range map[string]Deadline{"a": Never, "b": 20, "c": 10, "d": 30, "e": 10} {
		ks.dbs[0].insert(new(newString(spot{pos: 7}, name, "", d)))
	}
	for _, want := range []string{"abde", "abd", "ad", "ad"} {
		tx := ks.Write(25)
		tx.DeleteOverdue(1, 100)
		var left []string
		for ent := range ks.dbs[0].keys.Scan {
			left = append(left, ent.name())
		}
		if strings.Join(left, "") != want {
			t.Fatalf("%q are left, want %q", left, want)
		}
	}
}

func TestPairsKeepNamesOfAnyLength(t *testing.T) {
	for _, length := range []int{0, 1, 127, 128, 16383, 16384} {
		want := strings.Repeat("\xff", length)
		if name, value := newPair(want, "\x80v").split(); name != want || value != "\x80v" {
			t.Errorf("a name of %d bytes came back with %d, and the value %q", length, len(name), value)
		}
	}
}

// Cursors, and the order in which equal deadlines are reaped, depend on these numbers.
func TestPositionsAreStable(t *testing.T) {
	if got, want := position(""), uint64(0x2d06800538d394c2); got != want {
		t.Errorf("got %#x, want XXH3's %#x", got, want)
	}
}

// A nameObserver notes where in memory the names of the written keys are.
type nameObserver struct {
	noObserver
	places map[*byte]bool
}

func (o nameObserver) Written(key string) { o.places[unsafe.StringData(key)] = true }

// Observers compare each name with the previous one, for every element. That must not read a long name.
func TestEveryEditOfACollectionReportsTheSameBytesAsItsName(t *testing.T) {
	tx, names := New().Write(1), nameObserver{places: map[*byte]bool{}}
	tx.Observe(names)
	set, _ := tx.Set(strings.Repeat("k", 1000))
	for i := range 3 {
		set.AddUntil(strconv.Itoa(i), Deadline(100+i))
	}
	if len(names.places) != 1 {
		t.Errorf("the name was reported from %d places in memory, want 1", len(names.places))
	}
}
