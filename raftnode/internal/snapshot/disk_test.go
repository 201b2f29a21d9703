package snapshot

import (
	"log/slog"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
)

func TestHowMuchSpaceACompactionKeepsFromTheLog(t *testing.T) {
	const minFree, twoReserves = 8, 4
	for _, c := range []struct {
		name                       string
		latest                     sizes
		data, log, written, needed int64
	}{
		{name: "overwritten data", latest: sizes{100, 100}, data: 100, log: 200, needed: 100},
		{name: "a snapshot that is partly written", latest: sizes{100, 100}, data: 100, log: 200, written: 30, needed: 70},
		{name: "shrunk data", latest: sizes{100, 200}, data: 100, log: 200, needed: 50},
		{name: "the first snapshot", data: 100, log: 100, needed: 200},
		{name: "the first snapshot, of small keys", data: 400, log: 100, needed: 400},
		{name: "grown data", latest: sizes{100, 100}, data: 150, log: 200, needed: 200},
		{name: "more small keys", latest: sizes{100, 400}, data: 600, log: 200, needed: 300},
		{name: "data that grew from almost nothing", latest: sizes{10, 1}, data: 101, log: 200, needed: 210},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := &testStore{snapshot: persistence.SnapshotInfo{Size: c.latest.file}, used: c.log, free: c.needed + twoReserves}
			d := &Disk{Store: store, MinFree: minFree, Applied: new(notify.Value[fsm.Progress]), Log: slog.New(slog.DiscardHandler)}
			d.Applied.Store(fsm.Progress{Bytes: c.data})
			d.setLatest(c.latest.data)
			d.unfinished.Store(c.written)

			finish := d.startCompacting()
			if d.Low() {
				t.Error("the disk is low with just enough space")
			}
			store.snapshot.Size += c.data // as when the snapshot is finished, before the Compactor hears of it
			d.Measure()
			if d.Low() {
				t.Error("the disk is low as the snapshot ends")
			}
			store.free--
			d.Measure()
			if !d.Low() {
				t.Error("the disk is not low with a byte less")
			}
			finish()
			if d.Low() {
				t.Error("the disk is low after the compaction")
			}
		})
	}
}
