package keyspace

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// load passes entries to a loader, with that many in each batch.
func load(entries []dueEntry, perBatch int) (*database, error) {
	var l loader
	for i, ent := range entries {
		if err := l.add(ent.entry, nil, int64((i+1)/perBatch*batchBytes)); err != nil {
			return nil, err
		}
	}
	return l.finish()
}

func sortedStrings(count int) (entries []dueEntry) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := 0; len(entries) < count; i++ {
		name := strconv.Itoa(i)
		if ent := randomEntry(rng, position(name), name); ent.box == nil {
			entries = append(entries, ent)
		}
	}
	slices.SortFunc(entries, inTableOrder)
	return entries
}

func TestALoadedTableIsLikeOneThatWasFilled(t *testing.T) {
	for _, c := range []struct{ count, perBatch int }{{0, 1}, {1, 1}, {200, 1}, {5000, 70}, {batchEntries + 1, 2 * batchEntries}} {
		want := sortedStrings(c.count)
		var filled database
		for _, ent := range want {
			filled.insert(&ent.entry)
		}
		loaded, err := load(want, c.perBatch)
		if err != nil || loaded.totals != filled.totals {
			t.Fatalf("%+v: the totals are not %+v: %v", c, filled.totals, err)
		}
		checkTable(t, &loaded.keys, want, 1<<63)
		for _, ent := range want[:len(want)*3/4] {
			loaded.keys.Delete(&ent.entry)
		}
		checkTable(t, &loaded.keys, want[len(want)*3/4:], 0)
	}
}

func TestALoaderTakesKeysInAnyOrderButNotTwice(t *testing.T) {
	want := sortedStrings(300)
	shuffled := slices.Clone(want)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(want), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	loaded, err := load(shuffled, 10)
	if err != nil {
		t.Fatal(err)
	}
	checkTable(t, &loaded.keys, want, 0)
	for _, entries := range [][]dueEntry{want, shuffled} {
		for _, again := range []int{0, 150, 299} {
			_, err := load(append(slices.Clone(entries), entries[again]), 10)
			if err == nil || !strings.Contains(err.Error(), strconv.Quote(entries[again].key)+" occurs twice") {
				t.Errorf("with key %d again: got %v", again, err)
			}
		}
	}
}
