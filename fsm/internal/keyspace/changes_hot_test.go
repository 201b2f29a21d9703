package keyspace

import (
	"fmt"
	"strings"
	"testing"
)

// A hotKey is a big key that is written all the time, or many small ones.
type hotKey struct {
	name string
	// add makes element i, and drop takes it away while it is the oldest.
	add, drop func(tx *Tx, i int)
}

func (k hotKey) filled(elements int) *Keyspace {
	ks := New()
	tx := ks.Write(1)
	for i := range elements {
		k.add(tx, i)
	}
	return ks
}

func (k hotKey) churn(tx *Tx, step, elements int) {
	k.add(tx, elements+step)
	k.drop(tx, step)
}

func hotGroup(tx *Tx) Group {
	g, _ := Stream{tx, "k"}.Group("readers")
	return g
}

func dropMember(tx *Tx, i int)     { memberKey{tx, "k"}.Remove(sessionName(i)) }
func scatteredScore(i int) float64 { return float64(position(sessionName(i)) >> 40) }

var hotKeys = []hotKey{
	{
		"keys",
		func(tx *Tx, i int) { tx.SetString(sessionName(i), "value", At(int64(10+i))) },
		func(tx *Tx, i int) { tx.Delete(sessionName(i)) },
	},
	{
		"hash",
		func(tx *Tx, i int) { Hash{tx, "k"}.Set(sessionName(i), "value", At(int64(10+i))) },
		func(tx *Tx, i int) { Hash{tx, "k"}.Delete(sessionName(i)) },
	},
	{"set", func(tx *Tx, i int) { Set{memberKey{tx, "k"}}.Add(sessionName(i)) }, dropMember},
	{"timed set", func(tx *Tx, i int) { Set{memberKey{tx, "k"}}.AddUntil(sessionName(i), At(int64(10+i))) }, dropMember},
	{"sorted set", func(tx *Tx, i int) { SortedSet{memberKey{tx, "k"}}.Put(sessionName(i), scatteredScore(i)) }, dropMember},
	{
		"timed sorted set",
		func(tx *Tx, i int) {
			SortedSet{memberKey{tx, "k"}}.Put(sessionName(i), scatteredScore(i))
			memberKey{tx, "k"}.SetDeadline(sessionName(i), At(int64(10+i)))
		},
		dropMember,
	},
	{"queue", func(tx *Tx, i int) { List{tx, "k"}.Push(Tail, sessionName(i)) }, func(tx *Tx, _ int) { List{tx, "k"}.Pop(Head, 1) }},
	{"reverse queue", func(tx *Tx, i int) { List{tx, "k"}.Push(Head, sessionName(i)) }, func(tx *Tx, _ int) { List{tx, "k"}.Pop(Tail, 1) }},
	{
		"stream",
		func(tx *Tx, i int) {
			s, id := Stream{tx, "k"}, StreamID{uint64(i + 1), 0}
			s.Append(id, []string{"key", sessionName(i)})
			s.CreateGroup("readers", Cursor{})
			g := hotGroup(tx)
			g.See("reader")
			g.SetCursor(Cursor{id, int64(i + 1)})
			g.Enqueue(Pending{ID: id, Consumer: "reader", DeliveredAt: int64(i), Deliveries: 1})
		},
		func(tx *Tx, i int) {
			hotGroup(tx).Release(StreamID{uint64(i + 1), 0})
			Stream{tx, "k"}.Trim(1)
		},
	},
	{
		"string",
		func(tx *Tx, i int) { tx.PatchString("k", 16*i, sessionName(i)) },
		func(tx *Tx, i int) {
			tx.PatchString("k", int(position(sessionName(i))%uint64(tx.Size("k").Bytes)), "\xff")
		},
	},
}

// round moves what has changed, and returns its bytes.
func round(tb testing.TB, fork, since, target *Keyspace) (size int) {
	tb.Helper()
	for batch := range fork.EncodeChanges(since) {
		mustApply(tb, target, batch)
		size += len(batch)
	}
	return size
}

func TestChangesToABigKeyAreSmall(t *testing.T) {
	const elements, steps = 10000, 10
	for _, key := range hotKeys {
		t.Run(key.name, func(t *testing.T) {
			source, target := key.filled(elements), New()
			first := source.Fork()
			round(t, first, New(), target)
			for i := range steps {
				key.churn(source.Write(1), i, elements)
			}
			second := source.Fork()
			if size := round(t, second, first, target); size > 70*steps {
				t.Errorf("%d steps took %d bytes", steps, size)
			}
			source.Write(1).SetTimers("k", Timers{At(7), At(8), At(9)})
			third := source.Fork()
			if size := round(t, third, second, target); size > 10 {
				t.Errorf("new timers took %d bytes", size)
			}
			checkSameKeys(t, target, third)
		})
	}
}

func TestChangesToAShortQueueOfLongElementsAreSmall(t *testing.T) {
	const length = 10000
	for _, ends := range [][2]End{{Head, Tail}, {Tail, Head}} {
		source, target := New(), New()
		for i := range 20 {
			listIn(source).Push(ends[0], fmt.Sprint(i, strings.Repeat("x", length)))
		}
		since := source.Fork()
		round(t, since, New(), target)
		listIn(source).Push(ends[0], "new")
		listIn(source).Pop(ends[1], 2)
		fork := source.Fork()
		if size := round(t, fork, since, target); size > length {
			t.Errorf("a push and a pop took %d bytes", size)
		}
		checkSameKeys(t, target, fork)
	}
}

func TestChangesToAFewLongFieldsAreSmall(t *testing.T) {
	const length = 10000
	source, target := New(), New()
	for i := range 20 {
		Hash{source.Write(1), "k"}.Set(fmt.Sprint(i), strings.Repeat("x", length), Never)
	}
	since := source.Fork()
	round(t, since, New(), target)
	h := Hash{source.Write(1), "k"}
	h.Set("7", "in place", At(5))
	h.Delete("0")
	h.Set("0", "at the end", Never)
	fork := source.Fork()
	if size := round(t, fork, since, target); size > length {
		t.Errorf("three writes took %d bytes", size)
	}
	checkSameKeys(t, target, fork)
}

// BenchmarkChanges moves a million elements, and then a round in which 100 have come and 100 have gone.
func BenchmarkChanges(b *testing.B) {
	const elements, steps = 1_000_000, 100
	for _, key := range hotKeys {
		b.Run(key.name, func(b *testing.B) {
			source := key.filled(elements)
			first := source.Fork()
			for i := range steps {
				key.churn(source.Write(1), i, elements)
			}
			benchmarkRound(b, "next", source.Fork(), first, benchmarkRound(b, "first", first, New(), New()))
		})
	}
}

// benchmarkRound returns the target after the round.
func benchmarkRound(b *testing.B, name string, fork, since, target *Keyspace) (after *Keyspace) {
	b.Helper()
	after = target.Fork()
	var batches []string
	for batch := range fork.EncodeChanges(since) {
		mustApply(b, after, batch)
		batches = append(batches, batch)
	}
	b.Run(name+"/encode", func(b *testing.B) {
		size := 0
		for b.Loop() {
			for batch := range fork.EncodeChanges(since) {
				size += len(batch)
			}
		}
		b.ReportMetric(float64(size/b.N), "bytes")
	})
	b.Run(name+"/apply", func(b *testing.B) {
		for b.Loop() {
			ks := target.Fork()
			for _, batch := range batches {
				mustApply(b, ks, batch)
			}
		}
		b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N*len(batches)), "ms/batch")
	})
	return after
}
