package persistence

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	// minShrinkGain is the least space for which the log's file is rewritten.
	minShrinkGain = 8 << 20
	// maxShrinkCopy is the most that is copied for that. Appends wait meanwhile.
	maxShrinkCopy = 8 << 20
)

// Space is the state of a directory's disk, in bytes.
type Space struct {
	// Free is what the file system can still take.
	Free int64
	// Used and Reusable are the pages of the log's file that are in use, and those that are not.
	Used, Reusable int64
}

// Available is the space for further entries.
func (s Space) Available() int64 { return s.Free + s.Reusable }

// After returns the space that is left once an entry of that size has been stored.
func (s Space) After(size int) int64 {
	if size >= minFiledBytes {
		return s.Free - int64(size)
	}
	return s.Available() - int64(size)
}

// Space measures the directory's disk.
func (s *Store) Space() (Space, error) {
	var disk unix.Statfs_t
	var file unix.Stat_t
	err := errors.Join(unix.Statfs(s.dir, &disk), unix.Stat(s.path(logFile), &file))
	// The file's size says little, as bbolt extends it ahead of its use.
	const blockSize = 512
	allocated := file.Blocks * blockSize
	reusable := min(s.bolt.freeBytes(), allocated)
	free := int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the field types differ between systems
	return Space{Free: free, Used: allocated - reusable, Reusable: reusable}, err
}

// Shrink gives the free pages of the log's file back to the file system, if they are many and
// the log is short. After an error the file is as it was.
func (s *Store) Shrink() error {
	space, err := s.Space()
	if err != nil || space.Reusable < minShrinkGain || space.Used > min(maxShrinkCopy, space.Free/2) {
		return err
	}
	return s.bolt.rewrite(s.mustWrite)
}
