package effects_test

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/rdb"
)

func TestRecorderThatIsOffAllocatesNothing(t *testing.T) {
	k, id := effects.Key{DB: 1, Name: "k"}, rdb.ID{Ms: 1_800_000_000_000}
	allocations := testing.AllocsPerRun(10, func() {
		r := effects.NewRecorder(effects.Options{})
		r.SetString(k, "v", 1_800_000_000_000)
		r.SetDeadline(k, 1_800_000_000_000)
		r.PatchString(k, 1000, "v")
		r.SetField(k, "f", "v", 1_800_000_000_000)
		r.SetScore(k, "m", 0.1)
		r.Push(k, true, "a", "b")
		r.TrimList(k, 1000, 2000)
		r.RemoveElements(k, true, 1000, "a")
		r.AddEntry(k, id, []string{"f", "v"})
		r.TrimStream(k, 1000)
		r.MoveGroup(k, rdb.Group{Name: "g", Delivered: id, Read: 1000})
		r.Deliver(k, "g", "c", rdb.Pending{ID: id})
		r.Acknowledge(k, "g", id)
		r.Publish("c", "m", false)
		r.Delete(k)
		r.EndGroup()
		r.Streams()
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestNoReaderTakesWhatIsRefused(t *testing.T) {
	r := effects.NewRecorder(effects.Options{Readers: []rdb.Release{{}}, MaxBytes: 1000})
	r.Refuse(effects.Key{DB: 2, Name: "a\nb"}, "rings")
	r.Flush(0)
	const want = `Redis 8.8 cannot take rings: key "a\nb" of database 2`
	if s := r.Streams()[0]; s.Err == nil || s.Err.Error() != want || s.Bytes != nil {
		t.Errorf("got %q and %v, want %s", s.Bytes, s.Err, want)
	}
}

func TestOnlyValkeyTakesTheLatestDeadlinesOnFields(t *testing.T) {
	r := effects.NewRecorder(effects.Options{Readers: []rdb.Release{{}, rdb.Valkey.Release(9, 0)}, MaxBytes: 1000})
	r.SetField(effects.Key{Name: "h"}, "f", "v", 1<<46)
	if s := r.Streams(); s[0].Err == nil || s[1].Err != nil {
		t.Errorf("Redis: %v; Valkey: %v", s[0].Err, s[1].Err)
	}
}
