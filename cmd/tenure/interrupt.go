package main

import (
	"context"
	"errors"
)

// errInterrupted says that Ctrl-C or SIGTERM ended a tool before its job was done.
var errInterrupted = errors.New("interrupted")

// orInterrupted names an interruption in place of the failure that followed from it, such as
// that of a closed connection.
func orInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && !errors.Is(err, errInterrupted) {
		return errInterrupted
	}
	return err
}

// untilInterrupted waits for work that cannot be stopped, such as the read of a pipe. After an
// interruption the work is left to end with the process, so it must change nothing.
func untilInterrupted[T any](ctx context.Context, work func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = work()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, errInterrupted
	}
}
