package persistence

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
)

var flips = flag.Int("flips", 300, "how many bits to flip, one at a time, in the log's file")

// A specimen is a closed, healthy directory, of which the tests damage copies.
type specimen struct {
	dir, contents   string
	log, meta, data string // paths within it
}

func newSpecimen(t *testing.T) specimen {
	t.Helper()
	dir := t.TempDir()
	s := open(t, dir)
	s.SetCluster("c")
	s.RaiseTerm(4)
	appendEntries(t, s, 1, 40, 3)
	takeSnapshot(t, s, 20, 3)
	s.Compact(10)
	appendEntries(t, s, 41, 43, 4)
	snapshot := filepath.Join(snapshotsDir, s.Snapshot().ID)
	sp := specimen{dir, contents(t, s), logFile, filepath.Join(snapshot, "meta.json"), filepath.Join(snapshot, "state.bin")}
	must(t, s.Close())
	// bbolt has grown the file far past its last page.
	log := sp.read(t, sp.log)
	used := (len(bytes.TrimRight(log, "\x00"))/os.Getpagesize() + 1) * os.Getpagesize()
	must(t, os.Truncate(filepath.Join(dir, sp.log), int64(used)))
	return sp
}

func (sp specimen) read(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(sp.dir, file))
	must(t, err)
	return data
}

// refuses opens a copy in which file is replaced by data, or removed if that is nil.
// The copy must be refused as damaged, or else hold exactly what the original did.
func (sp specimen) refuses(t *testing.T, file string, data []byte) bool {
	t.Helper()
	dir := sp.dir + "-copy"
	must(t, os.CopyFS(dir, os.DirFS(sp.dir)))
	defer os.RemoveAll(dir)
	if must(t, os.RemoveAll(filepath.Join(dir, file))); data != nil {
		must(t, os.WriteFile(filepath.Join(dir, file), data, 0o600))
	}
	s, err := tryOpen(dir)
	if errors.Is(err, ErrDamaged) {
		return true
	}
	must(t, err)
	defer s.Close()
	if got := contents(t, s); got != sp.contents {
		t.Fatalf("damage to %s went unnoticed:\n%s\nwant\n%s", file, got, sp.contents)
	}
	return false
}

func flipped(data []byte, at, bit int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1 << bit
	return data
}

func TestAFlippedBitInTheLogIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	sp := newSpecimen(t)
	log, rng, refused := sp.read(t, sp.log), rand.New(rand.NewPCG(1, 2)), 0
	for i := range *flips {
		at := rng.IntN(len(log))
		if i%3 > 0 { // the heads of pages hold the structure
			at = at - at%os.Getpagesize() + rng.IntN(80)
		}
		if sp.refuses(t, sp.log, flipped(log, at, rng.IntN(8))) {
			refused++
		}
	}
	if t.Logf("%d of %d flips were refused; the rest changed nothing", refused, *flips); refused == 0 {
		t.Error("no flip hit anything")
	}
}

// Lowering the count of the last page drops entries whose checksums are all fine.
func TestALostTailIsNoticed(t *testing.T) {
	t.Parallel()
	sp := newSpecimen(t)
	log := sp.read(t, sp.log)
	at := bytes.LastIndex(log, []byte("00043"))
	log[at-at%os.Getpagesize()+pageCountAt]--
	if !sp.refuses(t, sp.log, log) {
		t.Error("accepted")
	}
}

func TestTornPagesAreRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	sp := newSpecimen(t)
	log, page := sp.read(t, sp.log), os.Getpagesize()
	for at := 0; at < len(log); at += page {
		zeroed := bytes.Clone(log)
		clear(zeroed[at : at+page])
		if refused := sp.refuses(t, sp.log, zeroed); !refused && at < 2*page {
			t.Errorf("meta page %d was not missed", at/page)
		}
		if !sp.refuses(t, sp.log, log[:at]) {
			t.Errorf("a file cut to %d of %d bytes was accepted", at, len(log))
		}
	}
}

func TestADamagedSnapshotIsRefusedOrHarmless(t *testing.T) {
	t.Parallel()
	sp := newSpecimen(t)
	meta, data := sp.read(t, sp.meta), sp.read(t, sp.data)
	for at := range meta {
		sp.refuses(t, sp.meta, flipped(meta, at, 0))
	}
	for at := range data {
		if !sp.refuses(t, sp.data, flipped(data, at, at%8)) || !sp.refuses(t, sp.data, data[:at]) {
			t.Errorf("damage at byte %d was accepted", at)
		}
	}
}

func TestAMissingFileIsRefused(t *testing.T) {
	t.Parallel()
	sp := newSpecimen(t)
	for _, file := range []string{sp.log, sp.meta, sp.data, snapshotsDir} {
		if !sp.refuses(t, file, nil) {
			t.Errorf("accepted without %s", file)
		}
	}
	if sp.refuses(t, highWaterFile, []byte("torn")) {
		t.Error("a torn high-water mark, which a power cut may leave, was refused")
	}
}

func TestDamageWhileRunningStopsTheNode(t *testing.T) {
	t.Parallel()
	sp := newSpecimen(t)
	s := open(t, sp.dir)
	for _, file := range []string{sp.log, sp.data} {
		f, err := os.OpenFile(filepath.Join(sp.dir, file), os.O_WRONLY, 0)
		must(t, err)
		data := bytes.ReplaceAll(sp.read(t, file), []byte("00030"), []byte("00031"))
		_, err = f.WriteAt(bytes.ReplaceAll(data, []byte("state"), []byte("stale")), 0)
		must(t, errors.Join(err, f.Close()))
	}
	for name, read := range map[string]func(){
		"entry":    func() { _ = s.GetLog(30, new(raft.Log)) },
		"snapshot": func() { _, _, _ = s.Snapshots().Open(s.Snapshot().ID) },
	} {
		if err := fatalError(read); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: stopped with %v, want ErrDamaged", name, err)
		}
	}
}
