package keyspace

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// throughSnapshot returns what a node would load from a snapshot of ks.
func throughSnapshot(t *testing.T, ks *Keyspace) *Keyspace {
	t.Helper()
	var snapshot bytes.Buffer
	w := wire.NewChunkWriter(&snapshot)
	ks.Fork().Encode(w)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	loaded, err := Decode(wire.NewChunkReader(&snapshot))
	if err != nil {
		t.Fatal(err)
	}
	if loaded.Digest() != ks.Digest() {
		t.Fatal("a snapshot changed the digest")
	}
	return loaded
}

func listIn(ks *Keyspace) List { return List{ks.Write(1), "k"} }

// A listModel is a list beside the slice that it must equal.
type listModel struct {
	ks   *Keyspace
	want []string
}

// change makes one random change to both. Its scale is the most elements to push.
func (m *listModel) change(t *testing.T, rng *rand.Rand, scale int) {
	t.Helper()
	l, n, end := listIn(m.ks), len(m.want), End(rng.IntN(2))
	text := func() string { return strconv.Itoa(rng.IntN(50)) }
	// The model works at its tail, and is turned around for the head.
	atEnd := func(change func()) {
		if end == Head {
			slices.Reverse(m.want)
			defer func() { slices.Reverse(m.want) }()
		}
		change()
	}
	switch op := rng.IntN(7); {
	case op <= 1 || n == 0:
		pushed := make([]string, 1+rng.IntN(scale))
		for i := range pushed {
			pushed[i] = text()
		}
		l.Push(end, pushed...)
		atEnd(func() { m.want = append(m.want, pushed...) })
	case op == 2:
		count := rng.IntN(scale)
		got := l.Pop(end, count)
		slices.Reverse(got)
		atEnd(func() {
			if !slices.Equal(got, m.want[max(0, n-count):]) {
				t.Fatalf("popping %d of %d at end %d gave the wrong elements", count, n, end)
			}
			m.want = m.want[:n-len(got)]
		})
	case op == 3:
		i, element := rng.IntN(n)*rng.IntN(2), text() // index 0 is the first of every level
		l.Set(i, element)
		m.want[i] = element
	case op == 4:
		for i, times := rng.IntN(n+1), rng.IntN(min(scale, 2*ropeWidth)); times > 0; times-- {
			element := text()
			l.insert(i, element)
			m.want = slices.Insert(m.want, i, element)
		}
	case op == 5:
		from, to := rng.IntN(n/3+1), n-rng.IntN(n/3+1)
		l.Trim(from, to)
		m.want = m.want[from:to]
	default:
		element, limit := m.want[rng.IntN(n)], rng.IntN(scale)
		removed := l.Remove(element, 1-end, limit)
		atEnd(func() {
			m.want = slices.DeleteFunc(m.want, func(stored string) bool {
				doomed := stored == element && limit > 0
				limit -= one(doomed)
				return doomed
			})
		})
		if removed != n-len(m.want) {
			t.Fatalf("removed %d elements, want %d", removed, n-len(m.want))
		}
	}
}

func (m *listModel) check(t *testing.T, rng *rand.Rand) {
	t.Helper()
	l := listIn(m.ks)
	if _, exists := l.tx.Lookup(l.key); exists != (len(m.want) > 0) || !slices.Equal(slices.Collect(l.Walk(0, Tail)), m.want) {
		t.Fatalf("a list of %d elements differs from its model of %d", l.Len(), len(m.want))
	}
	if len(m.want) == 0 {
		return
	}
	i := rng.IntN(len(m.want))
	backwards := slices.Collect(l.Walk(i, Head))
	if slices.Reverse(backwards); l.At(i) != m.want[i] || !slices.Equal(backwards, m.want[:i+1]) {
		t.Fatalf("index %d of %d is wrong", i, len(m.want))
	}
	checkSubtree(t, l.open().root)
}

// checkSubtree verifies sizes, widths and first elements, and that all leaves are equally deep.
func checkSubtree[T comparable](t rapid.TB, s subtree[T]) (height, nodes int) {
	t.Helper()
	size := len(s.elements)
	for i, child := range s.children {
		h, n := checkSubtree(t, child)
		if i > 0 && h != height {
			t.Fatalf("siblings have the heights %d and %d", height, h)
		}
		height, nodes, size = h, nodes+n, size+child.size
	}
	if size != s.size || s.width() == 0 || s.width() > ropeWidth {
		t.Fatalf("a node of width %d counts %d elements, and holds %d", s.width(), s.size, size)
	}
	if want := (&rope[T]{root: s}).at(0); s.first != want {
		t.Fatalf("a subtree that begins with %v records %v", want, s.first)
	}
	return height + 1, nodes + 1
}

func TestListsFollowASlice(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	// The scales give ropes of one, two and three levels.
	for scale, steps := range map[int]int{4: 3000, 3 * ropeWidth: 2000, ropeWidth * ropeWidth: 300} {
		t.Run(strconv.Itoa(scale), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, uint64(scale)))
			models := []*listModel{{ks: New()}, {ks: New()}, {ks: New()}}
			for range steps {
				m := models[rng.IntN(len(models))]
				switch other := rng.IntN(len(models)); rng.IntN(20) {
				case 0, 1:
					models[other] = &listModel{m.ks.Fork(), slices.Clone(m.want)}
				case 2:
					m.ks = throughSnapshot(t, m.ks)
				default:
					m.change(t, rng, scale)
				}
				for _, m := range models {
					m.check(t, rng)
				}
			}
		})
	}
}

func ropeOf(n int, end End) *listRope {
	r := newList(false)
	for i := range n {
		r.insert(int(end)*i, "v")
	}
	return r
}

func TestRopeNodesStayWellFilled(t *testing.T) {
	const n = 20_000
	thinned, crowded := ropeOf(n, Tail), ropeOf(1000, Tail)
	for i := n - 1; i >= 0; i-- {
		if i%50 != 0 {
			thinned.cut(i, i+1)
		}
	}
	for i := range n {
		crowded.insert(500+i, "v")
	}
	for name, c := range map[string]struct {
		rope    *listRope
		perNode int
	}{
		"pushed at the head":      {ropeOf(n, Head), ropeWidth * 7 / 8},
		"pushed at the tail":      {ropeOf(n, Tail), ropeWidth * 7 / 8},
		"inserted before a pivot": {crowded, ropeWidth * 3 / 8},
		"thinned out":             {thinned, ropeWidth / 4},
	} {
		if _, nodes := checkSubtree(t, c.rope.root); c.rope.len() < nodes*c.perNode {
			t.Errorf("%s: %d elements take %d nodes", name, c.rope.len(), nodes)
		}
	}
}

func TestAWriteToAClonedRopeCopiesOnePath(t *testing.T) {
	const n, height = 20_000, 3
	frozen := ropeOf(n, Tail)
	for name, write := range map[string]func(*listRope){
		"push":   func(r *listRope) { r.insert(0, "w") },
		"insert": func(r *listRope) { r.insert(n/2, "w") },
		"set":    func(r *listRope) { r.set(n/2, "w") },
		"pop":    func(r *listRope) { r.cut(n-1, n) },
		"trim":   func(r *listRope) { r.cut(0, n/2) },
	} {
		if allocs := testing.AllocsPerRun(10, func() { write(frozen.clone().(*listRope)) }); allocs > 4*height {
			t.Errorf("%s makes %v allocations", name, allocs)
		}
	}
}
