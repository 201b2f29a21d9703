package persistence

import (
	"errors"
	"fmt"
	"io/fs"
)

// The reasons why a data directory cannot be used.
var (
	ErrLocked  = errors.New("in use by another process")
	ErrForeign = errors.New("not this node's")
	ErrDamaged = errors.New("damaged")
)

// Damaged returns the error for a directory whose contents cannot be trusted.
func (s *Store) Damaged(cause error) error {
	return fmt.Errorf("data directory %s is %w: %w. If a majority of the nodes are healthy, "+
		"move this directory away and start the node with the same flags: it will rejoin and copy the data from them",
		s.dir, ErrDamaged, cause)
}

// unreadable is Damaged, unless the cause is nil or a lack of permission.
func (s *Store) unreadable(cause error) error {
	switch {
	case cause == nil:
		return nil
	case errors.Is(cause, fs.ErrPermission):
		return fmt.Errorf("reading the data directory: %w", cause)
	}
	return s.Damaged(cause)
}

func (s *Store) foreign(cause string) error {
	return fmt.Errorf("data directory %s is %w: %s. Check --dir and --id", s.dir, ErrForeign, cause)
}

func (s *Store) unwritable(cause error) error {
	return fmt.Errorf("cannot write to data directory %s: %w. Nothing that was acknowledged is lost: "+
		"free some space or repair the disk, then start the node again", s.dir, cause)
}
