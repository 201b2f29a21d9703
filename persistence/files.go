package persistence

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// makeDirs is like os.MkdirAll, but syncs each parent, so that the new directories survive a power cut.
func makeDirs(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(path))
	if parent != path {
		if err := makeDirs(parent); err != nil {
			return err
		}
	}
	err := os.Mkdir(path, 0o700)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncDir(parent)
}

// writeSynced creates or replaces a file, with one write for each piece, and syncs it and its directory.
func writeSynced(path string, pieces ...[]byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		if _, err := file.Write(piece); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	return errors.Join(file.Sync(), file.Close(), syncDir(filepath.Dir(path)))
}

// syncDir syncs a directory. It skips one that this user may not read, which Tenure cannot have created.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// makePrivate makes a tree accessible to its owner alone. It skips what this user may not change.
func makePrivate(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir():
			err = os.Chmod(path, 0o700)
		case entry.Type().IsRegular():
			err = os.Chmod(path, 0o600)
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
}
