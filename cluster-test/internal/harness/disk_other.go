//go:build !linux

package harness

import (
	"errors"
	"time"
)

var errNeedsLinux = errors.New("faults of disks need Linux")

// Disk and Syncs exist only on Linux. Elsewhere a node has neither.
type (
	Disk  struct{}
	Syncs struct{}
)

// MountDisk fails.
func (*Node) MountDisk(uint64) error { return errNeedsLinux }

// InterceptSyncs fails.
func (*Node) InterceptSyncs() error { return errNeedsLinux }

// Fill is never called.
func (*Disk) Fill(uint64) { panic(errNeedsLinux) }

// Free is never called.
func (*Disk) Free() { panic(errNeedsLinux) }

// Delay is never called.
func (*Syncs) Delay(time.Duration) { panic(errNeedsLinux) }

func (*Syncs) intercept(func() error) error { return errNeedsLinux }
