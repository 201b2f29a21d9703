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
		name                               string
		latest, dataThen, dataNow, written int64
		needed                             int64
	}{
		{name: "overwritten data", latest: 100, dataThen: 100, dataNow: 100, needed: 100},
		{name: "a snapshot that is partly written", latest: 100, dataThen: 100, dataNow: 100, written: 30, needed: 70},
		{name: "shrunk data", latest: 100, dataThen: 200, dataNow: 100, needed: 50},
		{name: "the first snapshot and the next", dataNow: 100, needed: 200},
		{name: "grown data", latest: 100, dataThen: 100, dataNow: 150, needed: 200},
		{name: "grown data that is half as large in a snapshot", latest: 100, dataThen: 200, dataNow: 300, needed: 200},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := &testStore{snapshot: persistence.SnapshotInfo{Size: c.latest}, free: c.needed + twoReserves}
			d := &Disk{Store: store, MinFree: minFree, Applied: new(notify.Value[fsm.Progress]), Log: slog.New(slog.DiscardHandler)}
			d.Applied.Store(fsm.Progress{Bytes: c.dataNow})
			d.snapshottedData.Store(c.dataThen)
			d.unfinished.Store(c.written)

			finish := d.startCompacting()
			if d.Low() {
				t.Error("the disk is low with just enough space")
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
