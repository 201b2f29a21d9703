package fsm_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// refuser returns a check that a snapshot is refused, and changes nothing.
func refuser(t *testing.T) func(what string, at int, data []byte) {
	t.Helper()
	n := newNode(t)
	n.write(start, "SET mine v")
	before := snapshot(n.Machine)
	return func(what string, at int, data []byte) {
		t.Helper()
		if err := n.Restore(bytes.NewReader(data)); err == nil || !bytes.Equal(snapshot(n.Machine), before) {
			t.Fatalf("%s %d: Restore returns %v, and must fail and change nothing", what, at, err)
		}
	}
}

func TestDamagedSnapshotIsRefused(t *testing.T) {
	whole, refused := snapshot(staggered(t).Machine), refuser(t)
	for length := range whole {
		refused("cut at", length, whole[:length])
	}
	for bit := range 8 * len(whole) {
		damaged := slices.Clone(whole)
		damaged[bit/8] ^= 1 << (bit % 8)
		refused("flipped bit", bit, damaged)
	}
}

func TestSnapshotOfManyChunks(t *testing.T) {
	n := newNode(t)
	n.write(start, "SETRANGE a 300000 x", "SETRANGE b 300000 y", "SETRANGE c 300000 z", "HSET h"+manyFields())
	whole, refused := snapshot(n.Machine), refuser(t)
	sameState(t, "restored", restore(t, fsm.New(), whole), n.Machine)
	for at := len(whole) - 1; at > 0; at -= 30_011 {
		refused("cut at", at, whole[:at])
		refused("changed byte", at, slices.Concat(whole[:at], []byte{^whole[at]}, whole[at+1:]))
	}
}

func TestSnapshotKeepsWhatIsOverdue(t *testing.T) {
	n := staggered(t)
	n.apply(n.entry(start + 100))
	loaded := restore(t, fsm.New(), snapshot(n.Machine))
	expect(t, "digest", loaded.Digest(), staggered(t).Digest())
	expect(t, "the next deadline", loaded.Progress().NextDeadline, start+1)
}

func TestRestoreNeverGoesBack(t *testing.T) {
	n := staggered(t)
	old := snapshot(n.Machine)
	n.write(start, "SET newer v")
	restore(t, n.Machine, old)
	expect(t, "after an older snapshot", n.read(start, "GET newer"), "v")
}

type fullDisk struct{ room int }

var errFull = errors.New("no space left")

func (d *fullDisk) Write(b []byte) (int, error) {
	if d.room -= len(b); d.room < 0 {
		return 0, errFull
	}
	return len(b), nil
}

func TestSnapshotsReportFailuresOfTheDisk(t *testing.T) {
	n := newNode(t)
	n.write(start, "SETRANGE a 300000 x", "SETRANGE b 300000 y")
	whole := snapshot(n.Machine)
	for _, room := range []int{0, 10, 400_000, len(whole) - 1} {
		if err := n.WriteSnapshot(&fullDisk{room}); !errors.Is(err, errFull) {
			t.Errorf("writing with room for %d bytes: %v", room, err)
		}
		if err := fsm.New().Restore(io.MultiReader(bytes.NewReader(whole[:room]), iotest.ErrReader(errFull))); !errors.Is(err, errFull) {
			t.Errorf("reading, with a failure after %d bytes: %v", room, err)
		}
	}
}

const magic = "TENURESS"

// seal makes a snapshot, with good checksums, of any records.
func seal(records []byte) []byte {
	b := bytes.NewBufferString(magic)
	stream := wire.NewChunkWriter(b)
	stream.Record(records)
	if err := stream.Close(); err != nil {
		panic(err)
	}
	return b.Bytes()
}

// unseal returns the records of a snapshot of one chunk.
func unseal(data []byte) []byte { return data[len(magic)+4 : len(data)-12] }

func TestSnapshotWithGoodChecksumsAndBadRecords(t *testing.T) {
	const (
		// Format, version, index, time, era, batch IDs; events, scripts; expired keys and fields, watches.
		header = "\x01\x01\x05\x02\x00\x00" + "\x00\x00" + "\x00\x00\x00"
		key    = "\x00\x01\x01k\x00\x01v"     // database, type, name, deadline, value
		hash   = "\x00\x02\x01h\x00" + "\x00" // the same without a value; not large
		field  = "\x01f\x00\x01v"
	)
	n := &node{Machine: restore(t, fsm.New(), seal([]byte(header+key+hash+"\x01"+field))), t: t}
	expect(t, "good records", n.read(0, "GET k", "HGETALL h"), "v [f v]")

	refused := refuser(t)
	for what, records := range map[string]string{
		"no records":             "",
		"no counters":            header[:6],
		"a time before 1970":     "\x01\x01\x05\x01" + header[4:],
		"a key twice":            header + key + key,
		"database 16":            header + "\x10" + key[1:],
		"an unknown type":        header + "\x00\x09" + key[2:],
		"a deadline past 2^63":   header + "\x00\x01\x01k\x81\x80\x80\x80\x80\x80\x80\x80\x80\x01\x01v",
		"half a key":             header + key[:5],
		"a hash without fields":  header + hash + "\x00",
		"a field twice":          header + hash + "\x02" + field + field,
		"fewer fields than said": header + hash + "\x02" + field,
	} {
		refused(what, 0, seal([]byte(records)))
	}
	for _, newer := range []string{"\x7f" + header[1:], "\x01\x7f" + header[2:]} {
		if err := fsm.New().Restore(bytes.NewReader(seal([]byte(newer)))); !errors.Is(err, fsm.ErrNewerRelease) {
			t.Errorf("the header %q gives %v, want %v", newer, err, fsm.ErrNewerRelease)
		}
	}
}

// FuzzRestore takes its input both as a snapshot and as the records of one, whose
// checksums would otherwise keep the fuzzer from the decoder.
func FuzzRestore(f *testing.F) {
	for seed := range uint64(20) {
		if data := snapshot(replay(newLog(seed, 40))); len(data) < 1000 {
			f.Add(data)
			f.Add(unseal(data))
		}
	}
	f.Add([]byte("\x01\x01\x05\x02\x00\x00\x00\x00\x00\x00\x00" + "\x00\x02\x01h\x00\x01\x02" + "\x01f\x09\x01v\x01g\x00\x01v")) // stored as large
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, input := range [][]byte{data, seal(data)} {
			m := fsm.New()
			if m.Restore(bytes.NewReader(input)) != nil {
				sameState(t, "after a failed Restore", m, fsm.New())
			} else {
				checkSound(t, m)
			}
		}
	})
}

// checkSound checks that a machine can be saved and loaded, and that its deadline
// indexes lead to every item that is due.
func checkSound(t *testing.T, m *fsm.Machine) {
	t.Helper()
	sameState(t, "saved and loaded", restore(t, fsm.New(), snapshot(m)), m)
	const end = 1<<63 - 1
	if index := m.Progress().Index + 1; index > 0 {
		if p := m.Apply(index, 1, fsm.Entry{Term: 1, Time: end, DeleteBudget: everything}, nobody).Progress; p.Overdue(end) {
			t.Fatalf("the deadline %d outlasts a full reap", p.NextDeadline)
		}
		sameState(t, "reaped, saved and loaded", restore(t, fsm.New(), snapshot(m)), m)
	}
}
