package keyspace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/eviction"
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
				before, want := steady.Fork(), asBytes(t, steady)
				mustApply(t, steady, batch)
				if asBytes(t, before) != want {
					t.Fatal("a batch changed a fork of the target")
				}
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

// singleEdits is EncodeChanges with a batch for each edit.
func singleEdits(ks, since *Keyspace) []string {
	return slices.Collect(ks.encodeChanges(since, 1))
}

func TestChangesLeaveValidKeysAfterEveryEdit(t *testing.T) {
	w := newRandomWriter(1, 12)
	since, target := New(), New()
	for range 150 {
		w.write(1 + w.IntN(10))
		fork := w.ks.Fork()
		for _, batch := range singleEdits(fork, since) {
			mustApply(t, target, batch)
			target = reloaded(t, target)
		}
		checkSameKeys(t, target, fork)
		since = fork
	}
}

func TestChangesReplaceEveryElementOfAKey(t *testing.T) {
	for _, key := range hotKeys {
		t.Run(key.name, func(t *testing.T) {
			source, target := key.filled(600), New()
			since := source.Fork()
			for batch := range since.EncodeChanges(target.Fork()) {
				mustApply(t, target, batch)
			}
			for i := range 600 {
				key.churn(source.Write(1), i, 600)
			}
			fork := source.Fork()
			for _, batch := range singleEdits(fork, since) {
				mustApply(t, target, batch)
			}
			checkSameKeys(t, target, fork)
		})
	}
}

func TestChangesComeInBoundedBatches(t *testing.T) {
	source, target := New(), New()
	tx := source.Write(1)
	tx.SetString("long", strings.Repeat("x", 1<<20), Never)
	for i := range 3 * maxChangeEdits {
		tx.SetString(fmt.Sprint(i), "", Never)
		List{tx, "list"}.Push(Tail, strings.Repeat("x", i%300))
	}
	fork := source.Fork()
	for batch := range fork.EncodeChanges(New()) {
		keys := target.Len()
		mustApply(t, target, batch)
		if len(batch) > maxChangeBytes || target.Len()-keys > maxChangeEdits {
			t.Fatalf("a batch has %d bytes and %d keys", len(batch), target.Len()-keys)
		}
	}
	checkSameKeys(t, target, fork)
	for range fork.EncodeChanges(New()) {
		break // the loop panics if it is given another batch
	}
}

func TestChangesStampKeysAndHeedRefusals(t *testing.T) {
	source, target, since := New(), New(), New()
	for _, now := range []int64{5000, 90000} {
		source.Write(1).SetString("k", fmt.Sprint(now), At(2))
		fork := source.Fork()
		for batch := range fork.EncodeChanges(since) {
			if target.Fork().ApplyChanges(batch, now, func(key string) bool { return key != "k" }) == nil {
				t.Error("a refused key was applied")
			}
			if err := target.ApplyChanges(batch, now, acceptAll); err != nil {
				t.Fatal(err)
			}
		}
		if use, _ := target.Write(1).LastUse("k"); use != eviction.UsedAt(now) {
			t.Errorf("the key's use is %d at %d", use, now)
		}
		since = fork
	}
}

func TestMangledChangesFailOrLeaveValidKeys(t *testing.T) {
	for _, scale := range []int{8, 400} {
		w := newRandomWriter(2, scale)
		since, target := New(), New()
		for range 30 {
			w.write(4)
			fork := w.ks.Fork()
			for batch := range fork.encodeChanges(since, 20) {
				for range 1 + 400/scale {
					mangled, victim := []byte(batch), target.Fork()
					mangled[w.IntN(len(mangled))] = byte(w.IntN([]int{10, 256}[w.IntN(2)]))
					mangled = mangled[:len(mangled)-w.IntN(2)*w.IntN(len(mangled))]
					if victim.ApplyChanges(string(mangled), 1, acceptAll) == nil {
						checkSameKeys(t, reloaded(t, victim), victim)
					}
				}
				mustApply(t, target, batch)
			}
			since = fork
		}
	}
}
