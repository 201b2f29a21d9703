package fsm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/slots"
)

// newFeedShards returns three shards. The last has the feed {a}done for the keys {b}… of the first and {f}… of the second.
func newFeedShards(t *testing.T, prepareFeed ...string) []testShard {
	t.Helper()
	shards := newShards(t, 3, start)
	moveSlots(shards[0], shards[1], slotsOf("f"))
	moveSlots(shards[0], shards[2], slotsOf("a"))
	for _, line := range prepareFeed {
		shards[2].Do(strings.Fields(line)...)
	}
	shards[0].says("EXPIRY POLICY SET { FEED {a}done WITHVALUES", "OK")
	updateAll(shards)
	return shards
}

// expireKeys lets so many keys with a prefix expire.
func (s testShard) expireKeys(prefix string, count int, value string) {
	for i := range count {
		s.Do("SET", fmt.Sprint(prefix, i), value, "PX", "1")
	}
	s.Now += 2
	s.DeleteOverdue()
}

func exportShards(t *testing.T, shards []testShard, reader rdb.Release) (map[string]exportedKey, export.Report) {
	t.Helper()
	var (
		machines []*fsm.Machine
		backups  []string
		sets     []slots.Set
	)
	for _, s := range shards {
		machines, backups, sets = append(machines, s.Machine), append(backups, backupOf(s.Machine)), append(sets, s.state().Owned)
	}
	libraries, err := backup.NewMerger(partsOf(backups, sets))
	if err != nil {
		t.Fatal(err)
	}
	file, report := joinExports(t, machines, sets, libraries, reader)
	keys, _ := readRDB(t, file, reader)
	expect(t, "the keys in the report", report.Keys, len(keys))
	return keys, report
}

func TestAnExportOfShardsIsAsIfTheirOutboxesHadBeenDelivered(t *testing.T) {
	for name, prepareFeed := range map[string][]string{
		"no feed yet":  nil,
		"empty":        {"XGROUP CREATE {a}done g 0 MKSTREAM"},
		"being worked": {"XADD {a}done 1 f v", "XADD {a}done 2 f v", "XADD {a}done 3 f v", "XGROUP CREATE {a}done g 0", "XREADGROUP GROUP g c COUNT 2 STREAMS {a}done >", "XDEL {a}done 1"},
		"later IDs":    {"XADD {a}done 9000000000000000-7 f v", "XCFGSET {a}done IDMP-MAXSIZE 5"},
		"last of a ms": {"XADD {a}done 9000000000000000-18446744073709551615 f v"},
	} {
		for _, reader := range []rdb.Release{rdb.Redis.Release(6, 2), {}} {
			t.Run(fmt.Sprint(name, " for ", reader.OrNewest()), func(t *testing.T) {
				shards := newFeedShards(t, prepareFeed...)
				owner := shards[2]
				owner.says("SET {a}other v", "OK")
				shards[0].expireKeys("{b}", 150, "first") // more than one node of a stream
				shards[1].expireKeys("{f}", 2, "second")

				got, report := exportShards(t, shards, reader)
				expect(t, "data is left out", report.LacksData(), false)
				shards[0].deliver("{a}done", owner)
				shards[1].deliver("{a}done", owner)
				want, _ := exportShards(t, shards, reader)
				expect(t, "the keys", len(got), 2)
				if diff := cmp.Diff(want["0 {a}done"].parts, got["0 {a}done"].parts); diff != "" {
					t.Errorf("the feed (-delivered +exported):\n%s", diff)
				}
			})
		}
	}
}

func TestAnExportOfShardsNamesTheOutboxesThatItLacks(t *testing.T) {
	expectLoss := func(shards []testShard, want string) {
		t.Helper()
		_, report := exportShards(t, shards, rdb.Release{})
		if !slices.Contains(lossesOf(report), want) || !report.LacksData() {
			t.Errorf("the losses are %q, want %s", lossesOf(report), want)
		}
	}
	shards := newFeedShards(t, "SET {a}done string")
	shards[0].expireKeys("{b}", 1, "v")
	expectLoss(shards, `expiries for a feed whose key holds another type (feeds: 1): "{a}done" in db 0`)

	shards = newFeedShards(t)
	shards[0].expireKeys("{b}", 64, strings.Repeat("v", 1<<20))
	expectLoss(shards, `expiries that wait for room in a feed (feeds: 1): "{a}done" in db 0`)
}
