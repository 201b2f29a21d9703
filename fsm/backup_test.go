package fsm_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

func backupOf(m *fsm.Machine) string {
	var b strings.Builder
	if err := m.WriteBackup(&b); err != nil {
		panic(err)
	}
	return b.String()
}

// do runs commands whose arguments are separated by spaces, and returns their replies as text.
func do(d *fsmtest.Driver, lines ...string) string {
	replies := make([]reply.Value, len(lines))
	for i, line := range lines {
		replies[i] = d.Run(parse(strings.Fields(line)))
	}
	return text(replies)
}

// stage sends a backup in slices of a size, until one is refused.
func stage(d *fsmtest.Driver, data string, size int, between func()) {
	var last reply.Value
	for offset := 0; offset < len(data) && !last.IsError(); offset += size {
		last = d.Do("BACKUP", "LOAD", "id", strconv.Itoa(offset), data[offset:min(len(data), offset+size)])
		between()
	}
}

func TestARestoreGivesTheSameData(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := replay(newLog(rapid.Uint64().Draw(t, "log"), 100))
		data, d := backupOf(source), fsmtest.New(source.Progress().Time)
		source.DropLeases()
		stage(d, data, 1+len(data)/rapid.IntRange(1, 6).Draw(t, "slices"), func() {
			if rapid.Bool().Draw(t, "restart") {
				d.Machine = restore(t, fsm.New(), snapshot(d.Machine.Fork()))
			}
		})
		if got := do(d, "DBSIZE", "BACKUP COMMIT id"); got != "0 OK" {
			t.Fatalf("before and at the commit: %s", got)
		}
		if d.Machine.Digest() != source.Digest() || d.Machine.Progress().Bytes != source.Progress().Bytes {
			t.Fatal("the data differs")
		}
		if backupOf(d.Machine) != data {
			t.Fatal("the order, the storage or the settings differ")
		}
	})
}

func TestLargeCollectionsAreRestoredPieceByPiece(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	source, d := fsmtest.New(start), fsmtest.New(start)
	for i := range 3000 {
		element := strconv.Itoa(i) + strings.Repeat(".", 200)
		do(source, "HSETEX h PX "+strconv.Itoa(1+i)+" FIELDS 1 "+element+" v", "RPUSH l "+element, "SADD s "+element, "ZADD z 1 "+element)
		for _, key := range []string{"x", "y"} {
			do(source, "XADD "+key+" * f "+element, "XGROUP CREATE "+key+" g 0", "XREADGROUP GROUP g "+element+" STREAMS "+key+" >")
		}
	}
	source.Do("SET", "larger than a slice", strings.Repeat("v", 1<<20))
	var early *fsm.Machine
	var earlyState []byte
	data := backupOf(source.Machine)
	stage(d, data, 700_000, func() {
		if early == nil {
			early = d.Machine.Fork()
			earlyState = snapshot(early)
		}
	})
	late := d.Machine.Fork()
	lateState := snapshot(late)
	expect(t, "the commit", do(d, "BACKUP COMMIT id"), "OK")
	expect(t, "the digest", d.Machine.Digest(), source.Machine.Digest())
	do(d, "HSET h f v", "RPUSH l x", "SADD s x", "ZADD z 2 x", "XADD x * f v", "XGROUP DESTROY y g")
	expect(t, "forks taken meanwhile are unchanged", slices.Equal(snapshot(early), earlyState) && slices.Equal(snapshot(late), lateState), true)

	info, err := backup.Verify(iotest.HalfReader(strings.NewReader(data)))
	expect(t, "the description", info, backup.Info{Version: versions.LatestFormat, Time: start, Keys: 7})
	expect(t, "the error", err, nil)
}

func TestADamagedBackupIsRefusedAndChangesNothing(t *testing.T) {
	sound := smallBackup()
	damaged := []string{sound + "x", sound + sound}
	for i := range len(sound) {
		damaged = append(damaged, sound[:i], sound[:i]+string([]byte{sound[i] ^ 1})+sound[i+1:])
	}
	d := fsmtest.New(start)
	do(d, "SET kept v")
	for _, data := range damaged {
		if _, err := backup.Verify(strings.NewReader(data)); err == nil {
			t.Fatalf("%q passes for sound", data)
		}
		do(d, "BACKUP ABORT id")
		stage(d, data, 50, func() {})
		if got := do(d, "BACKUP COMMIT id FORCE", "KEYS *"); !strings.HasPrefix(got, "ERR ") || !strings.HasSuffix(got, "[kept]") {
			t.Fatalf("%q: the commit and the keys are %s", data, got)
		}
	}
}

func TestACommitGuardsWhatIsThere(t *testing.T) {
	d := fsmtest.New(start - 1)
	do(d, "ACL SETUSER ada on", "SET old v")
	stage(d, smallBackup(), 1000, func() {})
	expect(t, "with keys", do(d, "BACKUP COMMIT id", "DEL old"), "NOTEMPTY the cluster holds keys 1")
	expect(t, "before its time", strings.HasPrefix(do(d, "BACKUP COMMIT id"), "EARLY the backup was taken 1 ms ahead"), true)
	d.Advance(time.Millisecond)
	expect(t, "by another client", strings.HasPrefix(do(d, "BACKUP COMMIT other"), "ERR this restore has ended"), true)
	expect(t, "it breaks every watch", do(d, "WATCH unrelated", "BACKUP COMMIT id", "EXEC", "DBSIZE"), "OK OK nil 6")
	expect(t, "the users", strings.Join(d.Machine.Users().Names(), " "), "ada default")

	stage(d, smallBackup(), 1000, func() {})
	d.Advance(5*time.Minute + time.Millisecond)
	expect(t, "once abandoned", do(d, "BACKUP ABORT id"), "0")
}

// sealBackup makes a backup, with good checksums, of any records.
func sealBackup(records []byte) string { return "TENUREBK" + string(seal(records)[len(magic):]) }

func TestABackupOfANewerReleaseIsNamedAsSuch(t *testing.T) {
	_, err := backup.Verify(strings.NewReader(sealBackup([]byte{1, byte(command.LatestVersion() + 1), 0, 0, 0})))
	expect(t, "it is blamed on the release", errors.Is(err, fsm.ErrNewerRelease), true)
}

// While some nodes are of version 2, all must refuse what those cannot load.
func TestABackupHoldsNothingNewerThanItsVersion(t *testing.T) {
	for what, piece := range map[string]string{
		"a member's deadline": "\x03\x00\x04\x01k\x00" + "\x02\x01" + "\x01m\x09",
		"a stream":            "\x03\x00\x06\x01k\x00" + "\x00\x01" + "\x01\x00\x00\x00\x00\x00",
	} {
		for _, version := range []byte{2, 3} {
			_, err := backup.Verify(strings.NewReader(sealBackup(append([]byte{1, version, 0, 1, 0}, piece...))))
			expect(t, fmt.Sprint(what, " is accepted in version ", version), err == nil, version == 3)
		}
	}
}

// FuzzBackup checks that no records, though their checksums be right, crash a node or
// leave it with a state that it cannot save and load.
func FuzzBackup(f *testing.F) {
	const framing = len("TENUREBK") + 4
	f.Add([]byte(smallBackup()[framing : len(smallBackup())-12]))
	f.Fuzz(func(t *testing.T, records []byte) {
		d := fsmtest.New(start)
		stage(d, sealBackup(records), 1<<20, func() {})
		do(d, "BACKUP COMMIT id FORCE")
		d.Advance(1e6 * time.Hour)
		before := restore(t, fsm.New(), snapshot(d.Machine))
		sameState(t, "reloaded", before, d.Machine)
		d.DeleteOverdue()
	})
}
