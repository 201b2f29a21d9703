package keyspace

import (
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

func acceptAll(string) bool { return true }

func mustApply(tb testing.TB, ks *Keyspace, batch string) {
	tb.Helper()
	if err := ks.ApplyChanges(batch, 1, acceptAll); err != nil {
		tb.Fatal(err)
	}
}

// asBytes gives the snapshot of the keys. Unlike the digest, it shows their forms and the order of their elements.
func asBytes(t *testing.T, ks *Keyspace) string {
	t.Helper()
	var snapshot strings.Builder
	w := wire.NewChunkWriter(&snapshot)
	ks.Fork().EncodeKeys(w)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return snapshot.String()
}

func reloaded(t *testing.T, ks *Keyspace) *Keyspace {
	t.Helper()
	loaded, err := DecodeKeys(wire.NewChunkReader(strings.NewReader(asBytes(t, ks))), ks.Len())
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func checkSameKeys(t *testing.T, got, want *Keyspace) {
	t.Helper()
	if got.dbs[0].totals != want.dbs[0].totals || got.NextDeadline() != want.NextDeadline() {
		t.Fatalf("totals %+v and next deadline %d, want %+v and %d", got.dbs[0].totals, got.NextDeadline(), want.dbs[0].totals, want.NextDeadline())
	}
	if asBytes(t, got) != asBytes(t, want) {
		t.Fatal("the snapshots differ")
	}
}

func TestChangesTurnOneForkIntoAnother(t *testing.T) {
	for seed, scale := range []int{4, 20, 300, 1500, 3000} {
		w := newRandomWriter(uint64(seed), scale)
		since, steady, restarting := New(), New(), New()
		for round := range 12 {
			w.write(1 + w.IntN(40))
			if round == 8 {
				w.ks = reloaded(t, w.ks)
			}
			fork := w.ks.Fork()
			for batch := range fork.EncodeChanges(since) {
				mustApply(t, steady, batch)
				mustApply(t, restarting, batch)
				restarting = reloaded(t, restarting)
			}
			checkSameKeys(t, steady, fork)
			checkSameKeys(t, restarting, fork)
			since = fork
		}
		if steady.Digest() != since.Digest() || steady.Bytes() != since.Bytes() {
			t.Fatal("the digests or the sizes differ")
		}
		if batches := slices.Collect(w.ks.Fork().EncodeChanges(since)); len(batches) > 0 {
			t.Fatalf("%d batches, though nothing changed", len(batches))
		}
	}
}
