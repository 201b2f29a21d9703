package keyspace

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"
	"weak"
)

// A dueEntry is what a table should hold for a name.
type dueEntry struct {
	entry
	due dues
}

func inTableOrder(a, b dueEntry) int {
	return cmp.Or(cmp.Compare(a.pos, b.pos), cmp.Compare(a.key, b.key))
}

// randomEntry is packed, too long for that, or boxed with elements that have deadlines.
func randomEntry(rng *rand.Rand, pos uint64, name string) dueEntry {
	deadline := func() Deadline { return [...]Deadline{Never, 5, Deadline(rng.IntN(3000))}[rng.IntN(3)] }
	if rng.IntN(8) == 0 {
		return dueEntry{newBoxed(spot{pos: pos}, name, new(box), deadline()), dues{deadline(), deadline()}}
	}
	length := [...]int{0, 8, 8, 8, rng.IntN(100), maxPacked - 5 + rng.IntN(5)}[rng.IntN(6)]
	ent := newString(spot{pos: pos}, name, strings.Repeat(string(rune('a'+rng.IntN(26))), length), deadline())
	return dueEntry{ent, dues{ent.deadline, Never}}
}

func TestTableAgreesWithAMapThroughForks(t *testing.T) {
	type version struct {
		table *table
		want  map[string]dueEntry
	}
	// With few bits, many names share a position, and the guesses of where one lies are poor.
	for _, mask := range []uint64{^uint64(0), 0x1111_0000_0000_0011, 0} {
		rng := rand.New(rand.NewPCG(mask, 1))
		versions := []version{{&table{}, map[string]dueEntry{}}}
		for step := range 48_000 {
			v := versions[max(0, len(versions)-1-rng.IntN(8)/7)]
			name := strconv.Itoa(rng.IntN(3000))
			ent := randomEntry(rng, position(name)&mask, name)
			old, present := v.want[name]
			// Half of the routes are right, and the others are anything.
			routed := ent.entry
			routed.spot = [...]spot{v.table.Locate(ent.pos), {ent.pos, route(rng.Uint64())}}[step%2]
			var got entry
			v.table.read(routed.spot, name, &got)
			if got.exists() != present || present && withoutRoute(got) != old.entry {
				t.Fatalf("mask %x, step %d: the lookup of %s gives %+v, want %+v", mask, step, name, got, old)
			}
			switch {
			case step%2000 == 0:
				v.table.gen++
				versions = append(versions, version{new(*v.table), maps.Clone(v.want)})
			case step%24_000 < 8000:
				v.table.Set(&routed, ent.due)
				v.want[name] = ent
			case present:
				v.table.Delete(&routed)
				delete(v.want, name)
			}
		}
		for _, v := range versions {
			checkTable(t, v.table, slices.SortedFunc(maps.Values(v.want), inTableOrder), rng.Uint64()&mask)
		}
	}
}

func withoutRoute(ent entry) entry {
	ent.route = 0
	return ent
}

func TestARouteLeadsStraightToItsEntry(t *testing.T) {
	db := new(database)
	for _, ent := range sortedStrings(5000) {
		db.insert(&ent.entry)
	}
	for ent := range db.keys.Scan {
		n, r := &db.keys.root, db.keys.Locate(ent.pos).route
		for ; n.children != nil; r >>= 8 {
			n = &n.children[r&0xff]
		}
		if found := n.page.name(int(r)); found != ent.key {
			t.Fatalf("the route to %q leads to %q", ent.key, found)
		}
	}
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// checkTable compares every way of reading a table with the entries that it should hold, in order.
func checkTable(t failer, table *table, want []dueEntry, from uint64) {
	t.Helper()
	var all, tail []entry
	for rank, ent := range want {
		if all = append(all, ent.entry); ent.pos >= from {
			tail = append(tail, ent.entry)
		}
		if table.At(rank) != ent.entry {
			t.Fatalf("rank %d has %+v, want %+v", rank, table.At(rank), ent.entry)
		}
	}
	var got []entry
	table.Ascend(from, func(p place) bool {
		got = append(got, p.entry())
		return true
	})
	if table.Len() != len(all) || !slices.Equal(slices.Collect(table.Scan), all) || !slices.Equal(got, tail) {
		t.Fatalf("a table counts %d entries, and walks over others than the %d that it was given", table.Len(), len(all))
	}
	for kind := range dueKinds {
		checkDues(t, table, kind, want)
	}
}

func checkDues(t failer, table *table, kind dueKind, all []dueEntry) {
	t.Helper()
	want := slices.DeleteFunc(slices.Clone(all), func(ent dueEntry) bool { return ent.due[kind] == Never })
	slices.SortStableFunc(want, func(a, b dueEntry) int { return cmp.Compare(a.due[kind], b.due[kind]) })
	if counted := table.counts[kind].Len(); counted != len(want) || counted == 0 && table.NextDue(kind) != Never {
		t.Fatalf("%d deadlines of kind %d are counted, want %d; the next is %d", counted, kind, len(want), table.NextDue(kind))
	}
	if len(want) == 0 {
		return
	}
	if table.NextDue(kind) != want[0].due[kind] || withoutRoute(table.FirstDue(kind)) != want[0].entry {
		t.Fatalf("the first due is %+v, want %+v", table.FirstDue(kind), want[0])
	}
	for _, from := range []Deadline{0, want[len(want)/2].due[kind]} {
		rest := want[slices.IndexFunc(want, func(ent dueEntry) bool { return ent.due[kind] >= from }):]
		for d, ent := range table.DueFrom(kind, from) {
			if len(rest) == 0 || ent != rest[0].entry || d != rest[0].due[kind] {
				t.Fatalf("from %d, %+v falls due out of turn", from, ent)
			}
			rest = rest[1:]
		}
		if len(rest) > 0 {
			t.Fatalf("from %d, %d entries never fall due", from, len(rest))
		}
	}
}

// footprint counts the bytes that a node has allocated, and its leaves.
func (n *tableNode) footprint() (bytes, leaves int) {
	if n.children == nil {
		return cap(n.page.slots)*int(unsafe.Sizeof(slot{})) + cap(n.page.text), 1
	}
	bytes = cap(n.children) * int(unsafe.Sizeof(*n))
	for i := range n.children {
		b, l := n.children[i].footprint()
		bytes, leaves = bytes+b, leaves+l
	}
	return bytes, leaves
}

func sessionName(i int) string { return fmt.Sprintf("key:%012d", i) }

var sessionValue = strings.Repeat("v", 64)

// Redis takes 162 bytes for such a key.
func TestAKeyTakesLittleMoreThanItsTextAsKeysComeAndGo(t *testing.T) {
	const keys = 20_000
	ks := New()
	check := func(when string, limit int) {
		t.Helper()
		bytes, _ := ks.dbs[0].keys.root.footprint()
		if each := bytes / ks.Len(); each > limit {
			t.Errorf("%s, a key takes %d bytes, want at most %d", when, each, limit)
		}
	}
	for i := range 3 * keys {
		tx := ks.Write(int64(i))
		tx.DeleteOverdue(1, 1000)
		tx.SetString(sessionName(i), sessionValue, At(int64(i+keys)))
		if i == keys {
			check("at first", 125)
		}
	}
	check("after each has been replaced twice", 145)
	ks.Write(4*keys-keys/20).DeleteOverdue(keys, math.MaxInt)
	check("after most have expired", 160)
}

func TestAStringThatWasReadOutlivesAnOverwriteInPlace(t *testing.T) {
	tx := New().Write(1)
	tx.SetString("k", "before", Never)
	item, _ := tx.Lookup("k")
	names := slices.Collect(tx.Keys())
	tx.SetString("k", "after!", Never)
	tx.Delete("k")
	tx.SetString("x", "other!", Never)
	if !item.Value.Equal("before") || !slices.Equal(names, []string{"k"}) {
		t.Errorf("the value has become %v, and the names %q", item.Value, names)
	}
}

func TestDrainingAForkLetsGoOfItsPagesAndLeavesTheOriginal(t *testing.T) {
	ks := New()
	for i := range 5000 {
		ks.Write(0).SetString(sessionName(i), sessionValue, Never)
	}
	fork, digest := ks.Fork(), ks.Digest()
	var first weak.Pointer[slot]
	drained := 0
	fork.dbs[0].keys.Drain(func(p *page) bool {
		if drained == 0 {
			first = weak.Make(&p.slots[0])
			ks.Write(0).SetString(p.name(0), sessionValue, Never) // now only the fork has this page
		}
		if drained += len(p.slots); drained == 5000 {
			if runtime.GC(); first.Value() != nil {
				t.Error("the first page is still in memory at the last")
			}
		}
		return true
	})
	if drained != 5000 || fork.Len() != 0 || ks.Digest() != digest {
		t.Errorf("%d keys were drained, %d are left, or the original has changed", drained, fork.Len())
	}
}
