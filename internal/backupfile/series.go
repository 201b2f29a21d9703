package backupfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// A Series is a directory of backups that are named by their time. It removes no file of any other name.
type Series struct{ Dir string }

const seriesName = `tenure-\d{8}T\d{6}\.\d{3}Z\.bak(\.zst)?`

var (
	finishedName = regexp.MustCompile(`^` + seriesName + `$`)
	// unfinishedName is the name that renameio gives a file until it is whole.
	unfinishedName = regexp.MustCompile(`^\.` + seriesName + `\d+$`)
)

// Path returns the path for a backup of that time. The names sort by their times.
func (s Series) Path(at time.Time, compressed bool) string {
	name := "tenure-" + at.UTC().Format("20060102T150405.000Z") + ".bak"
	if compressed {
		name += ".zst"
	}
	return filepath.Join(s.Dir, name)
}

// Paths returns those of the backups, the oldest first.
func (s Series) Paths() ([]string, error) { return s.list(finishedName) }

// Prune removes the backups from before latest, except the keep-1 newest, and returns their paths. It leaves later
// ones alone and does not count them. Those are of a run that overlaps this one, or of a clock that was ahead.
func (s Series) Prune(latest string, keep int) (removed []string, _ error) {
	paths, err := s.Paths()
	if err != nil {
		return nil, err
	}
	earlier, _ := slices.BinarySearch(paths, latest)
	for _, path := range paths[:max(0, earlier-(keep-1))] {
		if err := remove(path); err != nil {
			return removed, err
		}
		removed = append(removed, path)
	}
	return removed, nil
}

// MarkInUse keeps [Series.RemoveLeftovers] from removing an unfinished file, until the file is closed or the process ends.
func MarkInUse(file *os.File) {
	_ = tryLock(file) // where files cannot be locked, none counts as a leftover
}

// RemoveLeftovers removes the unfinished files of runs that were killed.
func (s Series) RemoveLeftovers() error {
	paths, err := s.list(unfinishedName)
	for _, path := range paths {
		err = errors.Join(err, removeUnlessInUse(path))
	}
	return err
}

func removeUnlessInUse(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0) // NFS locks only a file that is open for writing
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if tryLock(file) == nil {
		return remove(path)
	}
	return nil
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// remove accepts that another run has removed the file first.
func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// list returns the paths of the regular files whose names match, in order.
func (s Series) list(name *regexp.Regexp) (paths []string, _ error) {
	files, err := os.ReadDir(s.Dir)
	for _, file := range files {
		if file.Type().IsRegular() && name.MatchString(file.Name()) {
			paths = append(paths, filepath.Join(s.Dir, file.Name()))
		}
	}
	return paths, err
}
