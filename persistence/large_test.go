package persistence

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"weak"

	"github.com/hashicorp/raft"
)

func largeLog(index, term uint64, size int) *raft.Log {
	return &raft.Log{Index: index, Term: term, Data: bytes.Repeat([]byte{byte(index)}, size)}
}

// allocated counts the bytes that f allocates. The caller must not be a parallel test.
func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func entryFiles(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, entriesDir, "*"))
	return files
}

func TestALargeEntryIsReadOnlyWhenLoadedAndThenCopiedOnce(t *testing.T) {
	const size = 8 << 20
	for _, inFiles := range []bool{false, true} {
		dir, want := t.TempDir(), largeLog(1, 3, size)
		s := open(t, dir)
		if inFiles {
			s.AllowEntryFiles()
		}
		if n := allocated(func() { must(t, s.StoreLog(want)) }); inFiles && n > size/8 {
			t.Errorf("storing it in a file allocates %d bytes", n)
		}
		if got := len(entryFiles(dir)) > 0; got != inFiles {
			t.Errorf("it has a file: %v, want %v", got, inFiles)
		}
		for range 2 { // as stored, and as found at a start
			var stub raft.Log
			var got *raft.Log
			must(t, s.GetLogOrStub(1, &stub))
			if stub.Data != nil || stub.Term != 3 || EntrySize(&stub) != size {
				t.Fatalf("the stub has %d bytes, term %d and size %d", len(stub.Data), stub.Term, EntrySize(&stub))
			}
			n := allocated(func() { got, _ = s.Load(&stub) })
			if got == nil || !bytes.Equal(got.Data, want.Data) || EntrySize(got) != size || n > size+size/8 {
				t.Fatalf("with files %v: loading fails, or allocates %d bytes", inFiles, n)
			}
			must(t, s.Close())
			if n := allocated(func() { s = open(t, dir) }); n > 3*size {
				t.Errorf("with files %v: a start allocates %d bytes", inFiles, n)
			}
		}
	}
}

func TestALargeEntryIsGivenAsAStubEvenWhileItIsCached(t *testing.T) {
	s, want := open(t, t.TempDir()), largeLog(1, 1, minStubbedBytes)
	must(t, s.StoreLog(want))
	var stub raft.Log
	if must(t, s.GetLogOrStub(1, &stub)); stub.Data != nil {
		t.Errorf("Raft is given %d bytes to queue", len(stub.Data))
	}
	got, err := s.Load(&stub)
	if must(t, err); &got.Data[0] != &want.Data[0] {
		t.Error("it was loaded from the disk")
	}
}

func TestTheCacheKeepsNoMoreThanTheEntry(t *testing.T) {
	type future struct { // as in Raft
		entry    raft.Log
		response *[1 << 10]byte
	}
	s, f := open(t, t.TempDir()), &future{*largeLog(1, 1, 100), new([1 << 10]byte)}
	response := weak.Make(f.response)
	must(t, s.StoreLog(&f.entry))
	if runtime.GC(); response.Value() != nil {
		t.Error("the response is still in memory")
	}
}

func TestAStubIsNeverFilledWithAnotherEntry(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	s.AllowEntryFiles()
	must(t, s.StoreLogs([]*raft.Log{largeLog(1, 1, minEntryFileBytes+1), largeLog(2, 1, minEntryFileBytes+1)}))
	var compacted, replaced raft.Log
	must(t, errors.Join(s.GetLogOrStub(1, &compacted), s.GetLogOrStub(2, &replaced)))

	takeSnapshot(t, s, 1, 1)
	s.Compact(1)
	must(t, s.DeleteRange(2, 2))
	must(t, s.StoreLog(largeLog(2, 2, minEntryFileBytes+1)))
	for _, stub := range []*raft.Log{&compacted, &replaced} {
		if _, err := s.Load(stub); !errors.Is(err, raft.ErrLogNotFound) {
			t.Errorf("entry %d: got %v", stub.Index, err)
		}
	}
	if files := entryFiles(dir); len(files) != 1 || filepath.Base(files[0]) != "2-2" {
		t.Errorf("the files are %v", files)
	}
}

func TestTheFileOfAnEntryIsCheckedAndAStrayOneRemoved(t *testing.T) {
	dir, entry := t.TempDir(), largeLog(1, 1, minEntryFileBytes)
	s := open(t, dir)
	s.AllowEntryFiles()
	must(t, errors.Join(s.StoreLog(entry), s.Close()))
	path := entryFiles(dir)[0]
	for name, data := range map[string][]byte{"altered": flipped(entry.Data, 7, 0), "cut short": entry.Data[1:], "missing": nil} {
		if must(t, os.RemoveAll(path)); data != nil {
			must(t, os.WriteFile(path, data, 0o600))
		}
		if _, err := tryOpen(dir); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%s: got %v", name, err)
		}
	}

	must(t, os.WriteFile(path, entry.Data, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, entriesDir, "2-1"), []byte("torn"), 0o600))
	_, err := Inspect(dir, Inspector{
		Record:   func(ApplyRecord) {},
		Snapshot: func(*raft.SnapshotMeta, io.Reader) error { return nil },
		Entry:    func(*raft.Log) error { return nil },
	})
	if must(t, err); len(entryFiles(dir)) != 2 {
		t.Error("Inspect changed the directory")
	}
	if open(t, dir); len(entryFiles(dir)) != 1 {
		t.Errorf("the files are %v", entryFiles(dir))
	}
}
