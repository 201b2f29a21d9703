package rdb

import (
	"errors"
	"fmt"
)

// Causes that a caller may want to tell from damage. Test for them with [errors.Is].
var (
	// ErrFooter is for a payload that is too short, of an unknown version, or fails its checksum.
	ErrFooter = errors.New("DUMP payload version or checksum are wrong")
	// ErrUnsupported is for a value that may be sound, but is of a type that this package does not read.
	ErrUnsupported = errors.New("not supported")
	// ErrLimit is for a value that may be sound, but passes one of the decoder's [Limits].
	ErrLimit = errors.New("over the limit")
)

// An Error says why decoding stopped, and where.
type Error struct {
	// Offset counts the bytes before the number or string that was read last. For a fault within a
	// packed block, which may be compressed, that is the block.
	Offset int64
	Cause  error
}

func (e *Error) Error() string { return fmt.Sprintf("%v, at byte %d", e.Cause, e.Offset) }
func (e *Error) Unwrap() error { return e.Cause }
