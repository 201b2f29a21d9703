package persistence

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheEntryInWhichAProcessEndedIsRememberedUntilItIsApplied(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	// Close leaves the record as a death would.
	restart := func(what string, want ApplyRecord) {
		t.Helper()
		must(t, s.Close())
		s = open(t, dir)
		if s.ApplyRecord() != want {
			t.Fatalf("after %s: got %+v, want %+v", what, s.ApplyRecord(), want)
		}
	}
	apply := func(index uint64) {
		s.BeginApply(index)
		s.EndApply(index)
	}
	apply(6)
	restart("a stop between entries", ApplyRecord{Applied: 6})
	s.BeginApply(7)
	restart("a death", ApplyRecord{Applied: 6, CrashIndex: 7, Crashes: 1})
	apply(5)
	restart("part of a replay", ApplyRecord{Applied: 6, CrashIndex: 7, Crashes: 1})
	s.BeginApply(7)
	restart("another death", ApplyRecord{Applied: 6, CrashIndex: 7, Crashes: 2})
	apply(7)
	restart("applying it", ApplyRecord{Applied: 7})

	s.BeginApply(8)
	s.changeIdentity(func(id *Identity) { id.Boot++ })
	restart("a run of an older release", ApplyRecord{Applied: 7})
	must(t, os.WriteFile(filepath.Join(dir, applyingFile), []byte("torn by a power cut"), 0o600))
	restart("a power cut", ApplyRecord{})
}
