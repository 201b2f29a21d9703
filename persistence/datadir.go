package persistence

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	bolterrors "go.etcd.io/bbolt/errors"
)

// The contents of a data directory.
const (
	logFile       = "raft.db"
	journalFile   = "journal"
	highWaterFile = "last-index"
	applyingFile  = "applying"
	snapshotsDir  = "snapshots"
	entriesDir    = "entries"
)

// The reasons why a data directory cannot be used.
var (
	ErrLocked  = errors.New("in use by another process")
	ErrForeign = errors.New("not this node's")
	ErrDamaged = errors.New("damaged")
)

// Owns reports whether path names one of the files at the top of a data directory.
func Owns(path string) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(path), logFile))
	return err == nil && slices.Contains([]string{logFile, journalFile, highWaterFile, applyingFile}, filepath.Base(path))
}

// A dataDir is the location of a data directory. It turns failures there into errors that tell
// an operator what to do.
type dataDir struct {
	root  string
	fatal func(error) // stops the node, and does not return
}

func (d dataDir) path(elem ...string) string {
	return filepath.Join(append([]string{d.root}, elem...)...)
}

// mustWrite stops the node if err, the result of a write, is not nil.
func (d dataDir) mustWrite(err error) {
	if err != nil {
		d.fatal(d.unwritable(err))
	}
}

func (d dataDir) damaged(cause error) error {
	return fmt.Errorf("data directory %s is %w: %w. If a majority of the nodes are healthy, "+
		"move this directory away and start the node with the same flags: it will rejoin and copy the data from them",
		d.root, ErrDamaged, cause)
}

// unreadable explains a failed read. Any cause but a lack of permission counts as damage.
func (d dataDir) unreadable(cause error) error {
	if errors.Is(cause, fs.ErrPermission) {
		return fmt.Errorf("reading the data directory: %w", cause)
	}
	return d.damaged(cause)
}

func (d dataDir) foreign(cause string) error {
	return fmt.Errorf("data directory %s is %w: %s. Check --dir and --id", d.root, ErrForeign, cause)
}

func (d dataDir) unwritable(cause error) error {
	return fmt.Errorf("cannot write to data directory %s: %w. Nothing that was acknowledged is lost: "+
		"free some space or repair the disk, then start the node again", d.root, cause)
}

// unopenable explains why raft.db could not be opened. It recognises a lock and a lack of
// permission, and leaves any other cause to otherwise.
func (d dataDir) unopenable(cause error, otherwise func(error) error) error {
	switch {
	case errors.Is(cause, bolterrors.ErrTimeout):
		return fmt.Errorf("data directory %s is locked, %w. Stop that one first, or check the path", d.root, ErrLocked)
	case errors.Is(cause, fs.ErrPermission):
		return fmt.Errorf("opening the data directory: %w", cause)
	}
	return otherwise(cause)
}
