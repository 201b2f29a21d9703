package persistence

import (
	"os"

	"golang.org/x/sys/unix"
)

// syncData syncs a file's contents, but not its time of modification.
func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync "+file.Name(), unix.Fdatasync(int(file.Fd())))
}
