package persistence

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	// minShrinkGain is the least that Shrink must free for a rewrite to be worthwhile.
	minShrinkGain = 8 << 20
	// maxShrinkCopy is the most that Shrink copies. Other writes to raft.db wait during the copy.
	maxShrinkCopy = 8 << 20
)

// Space is the room on a directory's disk, in bytes.
type Space struct {
	// Free is the space that is left on the file system, and Size its capacity.
	Free, Size int64
	// Used is the size of the pages of raft.db that are in use, and Reusable that of its free pages.
	Used, Reusable int64
	// Journaled is the size of the entries that are in the journal, and have yet to be written to raft.db.
	Journaled int64
}

// Available returns the space for further entries in raft.db.
func (s Space) Available() int64 { return max(0, s.Free+s.Reusable-s.Journaled) }

// After returns the space that would be left after storing an entry of the given size. An entry that
// gets a file of its own cannot use the free pages of raft.db.
func (s Space) After(size int) int64 {
	if size >= minEntryFileBytes {
		return min(s.Free, s.Available()) - int64(size)
	}
	return s.Available() - int64(size)
}

// Space measures the directory's disk.
func (s *Store) Space() (Space, error) {
	var disk unix.Statfs_t
	var file unix.Stat_t
	err := errors.Join(unix.Statfs(s.dir.root, &disk), unix.Stat(s.dir.path(logFile), &file))
	// This counts blocks, not the file's length, because bbolt extends the file far ahead of its use.
	const blockSize = 512
	allocated := file.Blocks * blockSize
	reusable := min(s.bolt.freeBytes(), allocated)
	unit := int64(disk.Bsize) //nolint:unconvert // the field types differ between systems
	free, size := int64(disk.Bavail)*unit, int64(disk.Blocks)*unit
	return Space{Free: free, Size: size, Used: allocated - reusable, Reusable: reusable, Journaled: s.Journaled()}, err
}

// Journaled returns the current value of [Space.Journaled].
func (s *Store) Journaled() int64 { return s.journal.UnstoredBytes() }

// Shrink returns the free pages of raft.db to the file system, if there are many of them and the log
// is short. If it fails, the file is unchanged.
func (s *Store) Shrink() error {
	space, err := s.Space()
	if err != nil || space.Reusable < minShrinkGain || space.Used > min(maxShrinkCopy, space.Free/2) {
		return err
	}
	return s.bolt.rewrite(s.dir.mustWrite)
}
