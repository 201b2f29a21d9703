package fsm_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/versions"
)

// addBallast adds some 80 MiB to the count of the data in database 9, for little memory.
func addBallast(d *fsmtest.Driver) {
	defer func(db int, limit int64) { d.DB, d.MaxMemory = db, limit }(d.DB, d.MaxMemory)
	d.DB, d.MaxMemory = 9, 0
	do(d, "SETRANGE ballast 1000000 x")
	for i := range 80 {
		do(d, fmt.Sprint("COPY ballast ballast", i))
	}
}

// reapPastMaxMemory deletes what is overdue while a feed is full with a single entry.
func reapPastMaxMemory(d *fsmtest.Driver) {
	d.MaxMemory = 1
	d.DeleteOverdue()
	d.MaxMemory = 0
}

// withHeld returns a machine whose feed "out" was given four expiries, and has room for one.
func withHeld(t *testing.T, options string) *fsmtest.Driver {
	t.Helper()
	d := fsmtest.New(start)
	addBallast(d)
	do(d, "EXPIRY POLICY SET k FEED out "+options, "SET k1 a PX 1", "SET k2 b PX 2", "HSETEX k3 PX 3 FIELDS 1 f c", "SET k4 d PX 4")
	d.Advance(time.Second)
	reapPastMaxMemory(d)
	expect(t, "some are held", d.Machine.Progress().Held > 0, true)
	return d
}

func fedKeys(d *fsmtest.Driver) (keys string) {
	for _, e := range fed(d) {
		keys += e["key"] + " "
	}
	return strings.TrimSpace(keys)
}

func TestAFullFeedNeitherGrowsNorLosesNorHoldsUpOthers(t *testing.T) {
	const fields, limit = 20_000, 32 << 20 // their entries would take 80 MiB
	d, key := fsmtest.New(start), strings.Repeat("k", 4096)
	d.MaxMemory = 2 * limit
	do(d, "EXPIRY POLICY SET k FEED out", "EXPIRY POLICY SET other FEED second", "SET other v PX 2", "SET plain v PX 2")
	args := []string{"HSETEX", key, "PX", "1", "FIELDS", strconv.Itoa(fields)}
	for i := range fields {
		args = append(args, strconv.Itoa(i), "v")
	}
	d.Do(args...)
	before := d.Machine.Progress().Bytes
	d.Advance(time.Second)
	d.DeleteOverdue()

	p := d.Machine.Progress()
	if p.Bytes > before+limit+2*4096 || p.Held == 0 || p.HasDeadline || d.Machine.CanRelease(d.MaxMemory) {
		t.Fatalf("%d bytes of data became %+v", before, p)
	}
	expect(t, "the rest", do(d, "EXISTS "+key, "XLEN second", "SET "+key+" v"), "0 1 OK")

	seen := map[string]bool{}
	for entries := fed(d); len(entries) > 0; entries = fed(d) {
		for _, e := range entries {
			if seen[e["field"]] || e["key"] != key {
				t.Fatalf("field %s came twice, or with another key", e["field"])
			}
			seen[e["field"]] = true
		}
		do(d, "XTRIM out MAXLEN 0")
		expect(t, "room for held expiries", d.Machine.CanRelease(d.MaxMemory), len(seen) < fields)
		d.DeleteOverdue()
	}
	expect(t, "fields in the feed", len(seen), fields)
	do(d, "DEL out second "+key)
	expect(t, "bytes that are left", d.Machine.Progress().Bytes, 0)
}

// Whatever expires, an entry is the same after it was held, saved and loaded.
func TestHeldExpiriesGiveTheSameEntries(t *testing.T) {
	long, half := strings.Repeat("k", 5000), strings.Repeat("x", 600_000)
	for _, options := range []string{"", "WITHVALUES"} {
		prompt, held := fsmtest.New(start), fsmtest.New(start)
		addBallast(held)
		for _, d := range []*fsmtest.Driver{prompt, held} {
			do(d, "EXPIRY POLICY SET k FEED out "+options, "SET k-first v PX 1", "SET k-string \xff PX 2", "SET "+long+"2 v PX 2",
				"HSET k-hash f \x00 g \xff", "RPUSH k-list a "+half+" "+half+" b", "SADD k-set a b", "ZADD k-zset -inf a 0.1 b",
				"XADD k-stream 1 f v g w", "XGROUP CREATE k-empty g $ MKSTREAM", "HSETEX "+long+" PX 3 FIELDS 2 f v g w",
				"HPEXPIRE k-hash 4 FIELDS 1 f", "SPEXPIRE k-set 4 MEMBERS 1 a", "ZPEXPIRE k-zset 4 MEMBERS 1 a")
			for key := range strings.FieldsSeq("hash list set zset stream empty") {
				do(d, "PEXPIRE k-"+key+" 5")
			}
			d.Advance(time.Second)
		}
		prompt.DeleteOverdue()
		want, before := fed(prompt), held.Machine.Progress().Bytes
		reapPastMaxMemory(held)
		if p := held.Machine.Progress(); p.Held != len(want)-1 || p.Bytes > before+1000 {
			t.Fatalf("of %d expiries in %d bytes of data: %+v", len(want), before, p)
		}
		held.DB = 9
		do(held, "FLUSHDB")
		held.DB = 0

		fromBackup := fsmtest.New(held.Now)
		var file bytes.Buffer
		if err := held.Machine.WriteBackup(&file); err != nil {
			t.Fatal(err)
		}
		if _, err := backup.Verify(bytes.NewReader(file.Bytes())); err != nil {
			t.Fatal(err)
		}
		for offset := 0; file.Len() > 0; {
			offset = int(fromBackup.Do("BACKUP", "LOAD", "id", strconv.Itoa(offset), string(file.Next(100_000))).Int)
			fromBackup.Machine = restore(t, fsm.New(), snapshot(fromBackup.Machine))
		}
		expect(t, "the restore", do(fromBackup, "BACKUP COMMIT id"), "OK")
		fork, saved := held.Machine, snapshot(held.Machine)
		held.Machine = restore(t, fsm.New(), saved)
		expect(t, "progress after loading", held.Machine.Progress(), fork.Progress())

		for _, d := range []*fsmtest.Driver{held, fromBackup} {
			d.DeleteOverdue()
			if diff := cmp.Diff(want, fed(d)); diff != "" {
				t.Errorf("with %q (-at once +held):\n%.3000s", options, diff)
			}
		}
	}
}

func TestLaterExpiriesWaitBehindHeldOnes(t *testing.T) {
	d := withHeld(t, "")
	fork := d.Machine.Fork()
	do(d, "SET k5 v PX 1")
	d.Advance(time.Second)
	do(d, "SET k5 again") // the feed has room, but this is no delete entry
	d.DeleteOverdue()
	expect(t, "the feed", fedKeys(d), "k1 k2 k3 k4 k5")
	expect(t, "held in a fork", fork.Progress().Held, 3)
}

func TestMaxLenCountsHeldExpiries(t *testing.T) {
	d := withHeld(t, "MAXLEN 3")
	expect(t, "the feed while it is full", fedKeys(d), "k2")
	d.DeleteOverdue()
	expect(t, "the feed", fedKeys(d), "k2 k3 k4")
}

func TestHeldExpiriesGoOnlyWithTheirFeed(t *testing.T) {
	for commands, want := range map[string]string{
		"FLUSHDB":                     "k1 k2 k3 k4",
		"SWAPDB 0 1":                  "k1 k2 k3 k4",
		"DEL out":                     "k2 k3 k4",
		"EXPIRY POLICY DEL k":         "k1 k2 k3 k4",
		"EXPIRY POLICY DEL k,FLUSHDB": "",
	} {
		d := withHeld(t, "")
		do(d, strings.Split(commands, ",")...)
		d.DeleteOverdue()
		expect(t, "the feed after "+commands, fedKeys(d), want)
		expect(t, "held after "+commands, d.Machine.Progress().Held, 0)
	}
}

func TestAFeedOfVersion3IsNeverFull(t *testing.T) {
	d := fsmtest.NewAt(start, versions.Lifetimes)
	addBallast(d)
	do(d, "EXPIRY POLICY SET k FEED out", "SET k1 a PX 1", "SET k2 b PX 2")
	d.Advance(time.Second)
	reapPastMaxMemory(d)
	expect(t, "the feed", fedKeys(d), "k1 k2")
}
