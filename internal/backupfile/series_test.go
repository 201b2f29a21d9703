package backupfile

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/renameio/v2"
)

func create(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func expectFiles(t *testing.T, dir string, want ...string) {
	t.Helper()
	got, _ := filepath.Glob(filepath.Join(dir, "*"))
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestPruningRemovesOnlyTheOldestOfItsOwn(t *testing.T) {
	s := Series{t.TempDir()}
	day := func(n int) string { return s.Path(time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC), n%2 == 0) }
	foreign := []string{day(1) + ".saved", filepath.Join(s.Dir, "tenure-2029.bak"), filepath.Join(s.Dir, "notes")}
	create(t, append(foreign, day(2), day(3), day(9), day(10), day(20))...)
	if err := os.Symlink(day(20), day(1)); err != nil {
		t.Fatal(err)
	}
	removed, err := s.Prune(day(10), 2)
	if err != nil || !slices.Equal(removed, []string{day(2), day(3)}) {
		t.Errorf("removed %v, %v", removed, err)
	}
	expectFiles(t, s.Dir, append(foreign, day(1), day(9), day(10), day(20))...)
}

func TestOnlyTheFilesOfKilledRunsAreLeftovers(t *testing.T) {
	s := Series{t.TempDir()}
	begin := func() *renameio.PendingFile {
		file, err := renameio.NewPendingFile(s.Path(time.Now(), true), renameio.WithTempDir(s.Dir))
		if err != nil {
			t.Fatal(err)
		}
		MarkInUse(file.File)
		return file
	}
	running, killed := begin(), begin()
	defer running.Close()
	killed.Close()
	others := []string{s.Path(time.Now(), false), filepath.Join(s.Dir, ".tenure.bak123")}
	create(t, others...)
	if err := s.RemoveLeftovers(); err != nil {
		t.Fatal(err)
	}
	expectFiles(t, s.Dir, append(others, running.Name())...)
}
