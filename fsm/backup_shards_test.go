package fsm_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/slots"
)

// evenSlots deals out runs of 64 slots in turn.
func evenSlots(shards int) []slots.Set {
	sets := make([]slots.Set, shards)
	for run := range slots.Slot(slots.Count / 64) {
		sets[int(run)%shards].Add(slots.Range{First: 64 * run, Last: 64*run + 63})
	}
	return sets
}

func splitBackup(data string, sets []slots.Set) ([]string, error) {
	files, shares := make([]strings.Builder, len(sets)), make([]backup.Share, len(sets))
	for i, set := range sets {
		shares[i] = backup.Share{Slots: set, To: &files[i]}
	}
	_, err := backup.Split(strings.NewReader(data), shares)
	parts := make([]string, len(sets))
	for i := range files {
		parts[i] = files[i].String()
	}
	return parts, err
}

func partsOf(files []string, sets []slots.Set) (parts []backup.Part) {
	for i, file := range files {
		parts = append(parts, backup.Part{Shard: fmt.Sprint("s", i+1), Slots: sets[i], From: iotest.HalfReader(strings.NewReader(file))})
	}
	return parts
}

func mergeBackups(files []string, sets []slots.Set) (string, *backup.Merger, error) {
	merger, err := backup.NewMerger(partsOf(files, sets))
	if err != nil {
		return "", nil, err
	}
	var merged strings.Builder
	err = merger.Write(&merged)
	return merged.String(), merger, err
}

// restored returns a new cluster that has a backup.
func restored(t rapid.TB, data string) *fsmtest.Driver {
	t.Helper()
	info, err := backup.Verify(strings.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	d := fsmtest.New(info.Time)
	stage(d, data, 1<<19, func() {})
	if got := do(d, "BACKUP COMMIT id"); got != "OK" {
		t.Fatal(got)
	}
	return d
}

// databaseZeroOf returns a backup of what a machine has in database 0.
func databaseZeroOf(t rapid.TB, m *fsm.Machine) string {
	loaded := backup.NewStaging("")
	if err := loaded.Load(backupOf(m), command.LatestVersion()); err != nil {
		t.Fatal(err)
	}
	tx := loaded.Keys.Write(0)
	for db := 1; db < command.Databases; db++ {
		tx.Select(db)
		tx.Flush()
		loaded.Policies = loaded.Policies.With(db, nil)
	}
	for _, feed := range loaded.Held.Feeds() {
		if feed.DB != 0 {
			loaded.Held.Drop(feed)
		}
	}
	loaded.Info.Keys = loaded.Keys.Len()
	var data strings.Builder
	if err := loaded.Write(&data); err != nil {
		t.Fatal(err)
	}
	return data.String()
}

// expectRoundTrip splits a backup, restores each part, and merges the backups and the exports of those.
func expectRoundTrip(t rapid.TB, data string, sets []slots.Set) {
	t.Helper()
	parts, err := splitBackup(data, sets)
	if err != nil {
		t.Fatal(err)
	}
	shards := make([]*fsm.Machine, len(parts))
	for i, part := range parts {
		shards[i] = restored(t, part).Machine
		parts[i] = backupOf(shards[i])
	}
	merged, merger, err := mergeBackups(parts, sets)
	if err != nil {
		t.Fatal(err)
	}
	whole := restored(t, data).Machine
	if restored(t, merged).Machine.Digest() != whole.Digest() {
		t.Fatal("the data differs")
	}
	if merged != data {
		t.Fatal("the order, the header, the settings or the held expiries differ")
	}

	wantKeys, wantOthers, wantReport := readExport(t, whole, export.Options{})
	file, report := joinExports(t, shards, sets, merger, rdb.Release{})
	keys, others := readRDB(t, file, rdb.Release{})
	if !maps.EqualFunc(keys, wantKeys, func(a, b exportedKey) bool { return a.deadline == b.deadline && a.payload == b.payload }) {
		t.Fatal("the exported keys differ")
	}
	if !slices.Equal(others, wantOthers) || report.Keys != wantReport.Keys || report.Libraries != wantReport.Libraries {
		t.Fatalf("the export has %q and says %+v, want %q and %+v", others, report, wantOthers, wantReport)
	}
	if diff := cmp.Diff(lossCounts(wantReport), lossCounts(report)); diff != "" {
		t.Fatalf("the losses (-whole +joined):\n%s", diff)
	}
}

func joinExports(t rapid.TB, shards []*fsm.Machine, sets []slots.Set, libraries *backup.Merger, reader rdb.Release) (*bytes.Buffer, export.Report) {
	files, reports := make([]string, len(shards)), make([]export.Report, len(shards))
	for i, m := range shards {
		var file strings.Builder
		reports[i], _ = m.WriteRDB(&file, export.Options{Reader: reader, AsPart: m.Shard() != nil}) // a Builder does not fail
		files[i] = file.String()
	}
	var joined bytes.Buffer
	joint := export.Joint{Reader: reader, Parts: partsOf(files, sets), Libraries: libraries}
	if err := joint.Write(&joined); err != nil {
		t.Fatal(err)
	}
	return &joined, joint.Report(reports)
}

func lossCounts(report export.Report) map[string]int {
	counts := map[string]int{}
	for _, loss := range report.Losses {
		counts[loss.What] = loss.Count
	}
	return counts
}

func TestShardsOfABackupMergeToTheSameBackup(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := replay(newLog(rapid.Uint64().Draw(t, "log"), 60))
		expectRoundTrip(t, databaseZeroOf(t, source), evenSlots(rapid.IntRange(1, 5).Draw(t, "shards")))
	})
}

// Verify forgets all but the last key of each chunk, so it accepts such streams only in the order of the keyspace.
func TestShardsWithStreamsOfManyChunksMergeToTheSameBackup(t *testing.T) {
	d, text := fsmtest.New(start), strings.Repeat(".", 4000)
	for key := range strings.FieldsSeq("a b c d e f") {
		do(d, "XGROUP CREATE "+key+" g 0 MKSTREAM", "XCFGSET "+key+" IDMP-MAXSIZE 5")
		for i := range 80 {
			do(d, fmt.Sprintf("XADD %s IDMP p m%d * f %s", key, i, text), "RPUSH list-"+key+" "+text)
		}
		do(d, "XREADGROUP GROUP g c COUNT 3 STREAMS "+key+" >", fmt.Sprintf("XNACK %s g FAIL IDS 1 %d-0", key, int64(start)))
	}
	expect(t, "the length of a stream", do(d, "XLEN f"), "80")
	expectRoundTrip(t, backupOf(d.Machine), evenSlots(3))
}

func TestShardsHeldExpiriesBecomeOneQueueForEachFeed(t *testing.T) {
	sets := evenSlots(3)
	var parts []string
	want := map[string][]string{}
	for shard := range sets {
		d := fsmtest.New(start)
		addBallast(d)
		do(d, "EXPIRY POLICY SET a FEED out-a", "EXPIRY POLICY SET b FEED out-b", "XADD out-a 1 f v", "XADD out-b 1 f v")
		for i, suffix := range []string{"z", "both", strconv.Itoa(9 - shard), "both"} { // not in the order of their names
			for _, prefix := range []string{"a", "b"}[shard%2:] {
				do(d, "SET "+prefix+suffix+" v PX 1")
				d.Advance(time.Duration(2+i) * time.Millisecond)
				reapPastMaxMemory(d)
				want[prefix] = append(want[prefix], prefix+suffix)
			}
		}
		do(d, "FLUSHALL", "DEL out-a out-b")
		parts = append(parts, backupOf(d.Machine))
	}
	merged, _, err := mergeBackups(parts, sets)
	expect(t, "the merge's error", err, nil)
	parts, err = splitBackup(merged, sets)
	expect(t, "the split's error", err, nil)
	for prefix, keys := range want {
		feed := "out-" + prefix
		for shard, part := range parts {
			d := restored(t, part)
			d.DeleteOverdue()
			var got []string
			for _, entry := range d.Do("XRANGE", feed, "-", "+").Items {
				got = append(got, entry.Items[1].Items[1].Text)
			}
			if owns := sets[shard].HasKey(feed); owns && !slices.Equal(got, keys) || !owns && got != nil {
				t.Errorf("shard %d, of which it is %t that it owns %s, has %q there. The expiries were %q", shard, owns, feed, got, keys)
			}
		}
	}
}

func TestShardsHeadsAreUnited(t *testing.T) {
	// A function has the name of its library here, and the names of functions clash in any letter case.
	first, second := withLibraries(t, "GET,k", "same", "changed", "twin"), withLibraries(t, "GET,k", "same", "own", "TWIN")
	second.Do("FUNCTION", "LOAD", "#!lua name=changed\nGET,other")
	sets := evenSlots(2)
	second.Advance(time.Second)
	do(first, "EXPIRY POLICY SET kept DEFAULT 1000", "LEASE RAISE 8000000000000000")
	do(second, "EXPIRY POLICY SET stale DEFAULT 1000")
	sha := second.Do("SCRIPT", "LOAD", "return 2").Text

	merged, merger, err := mergeBackups([]string{backupOf(first.Machine), backupOf(second.Machine)}, sets)
	expect(t, "the error", err, nil)
	expect(t, "what is left out", fmt.Sprint(merger.LeftOut), "[{s2 TWIN} {s2 changed}]")
	expect(t, "the time", merger.Head().Time, start+1000)
	d := restored(t, merged)
	expect(t, "the libraries", libraryNames(d), "changed own same twin")
	expect(t, "the code", merger.Head().Libraries["changed"], "#!lua name=changed\nGET,k")
	expect(t, "the policies", do(d, "EXPIRY POLICY LIST"), do(first, "EXPIRY POLICY LIST"))
	expect(t, "the script", do(d, "SCRIPT EXISTS "+sha), "[1]")
	expect(t, "the next token", do(d, "LEASE ACQUIRE lock me 1000"), "8000000000000001")

	_, report := joinExports(t, []*fsm.Machine{first.Machine, second.Machine}, sets, merger, rdb.Release{})
	const clash = `libraries on which the shards disagree (libraries: 2): "TWIN" of shard s2, "changed" of shard s2`
	expect(t, "the export names the clash", slices.Contains(lossesOf(report), clash) && report.LacksData(), true)
}

func TestShardsBackupRestoresThoughOneHadYetToLearnThatItsKeyIsAFeed(t *testing.T) {
	first, second := fsmtest.New(start), fsmtest.New(start)
	do(first, "EXPIRY POLICY SET a FEED stream", "EXPIRY POLICY SET b FEED string")
	do(second, "XADD stream 1 f v", "PEXPIRE stream 1000", "SET string v")
	merged, _, err := mergeBackups([]string{backupOf(first.Machine), backupOf(second.Machine)}, []slots.Set{{}, slots.All()})
	expect(t, "the error", err, nil)
	expect(t, "the feeds", do(restored(t, merged), "PTTL stream", "XLEN stream", "GET string"), "-1 1 v")
}

func TestShardsRefuseABackupWithOtherDatabases(t *testing.T) {
	for line, want := range map[string]string{"SET k v": "keys", "EXPIRY POLICY SET k DEFAULT 1000": "policies"} {
		d := fsmtest.New(start)
		do(d, "SET k v")
		d.DB = 3
		do(d, line)
		parts, err := splitBackup(backupOf(d.Machine), evenSlots(2))
		refusal, _ := errors.AsType[*backup.DatabaseError](err)
		if refusal == nil || *refusal != (backup.DatabaseError{DB: 3, What: want}) {
			t.Errorf("after %s: %v", line, err)
		}
		expectNoneWhole(t, parts...)
	}
}

func expectNoneWhole(t *testing.T, files ...string) {
	t.Helper()
	for _, file := range files {
		if _, err := backup.Verify(strings.NewReader(file)); err == nil {
			t.Fatalf("%q passes for a whole backup", file)
		}
	}
}

func TestShardsNeverGetOrGiveAWholeBackupFromADamagedOne(t *testing.T) {
	sound, sets := databaseZeroOf(t, restored(t, smallBackup()).Machine), evenSlots(2)
	parts, err := splitBackup(sound, sets)
	expect(t, "the error", err, nil)
	for i := range len(sound) {
		for _, damaged := range []string{sound[:i], sound[:i] + string([]byte{sound[i] ^ 1}) + sound[i+1:], sound + sound[i:]} {
			shares, err := splitBackup(damaged, sets)
			expect(t, "a split fails", err != nil, true)
			expectNoneWhole(t, shares...)
		}
	}
	for i := range len(parts[1]) {
		merged, _, err := mergeBackups([]string{parts[0], parts[1][:i]}, sets)
		expect(t, "a merge names the shard", strings.HasPrefix(fmt.Sprint(err), "shard s2: "), true)
		expectNoneWhole(t, merged)
	}
	merged, _, err := mergeBackups([]string{sound, sound}, sets)
	expect(t, "a key of another's slot is refused", strings.Contains(fmt.Sprint(err), "whose slot is another shard's"), true)
	expectNoneWhole(t, merged)

	gone := errors.New("gone")
	reader, writer := io.Pipe()
	reader.CloseWithError(gone)
	_, err = backup.Split(strings.NewReader(sound), []backup.Share{{Slots: sets[0], To: io.Discard}, {Slots: sets[1], To: writer}})
	expect(t, "the error of a share", err, gone)
}
