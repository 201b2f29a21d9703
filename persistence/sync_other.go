//go:build !linux

package persistence

import "os"

// syncData syncs a file's contents. Only Linux can leave out its time of modification.
func syncData(file *os.File) error { return file.Sync() }
