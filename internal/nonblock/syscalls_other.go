//go:build !linux || race

package nonblock

import "syscall"

// Only Linux has a stable interface for raw system calls. The race detector needs the ordinary ones too,
// from which it learns that a write to a socket comes before the read.

func read(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }

func write(fd uintptr, p []byte) (int, error) { return syscall.Write(int(fd), p) }
