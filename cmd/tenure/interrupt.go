package main

import (
	"context"
	"errors"
)

// errInterrupted means that Ctrl-C or SIGTERM ended a subcommand before it had finished.
var errInterrupted = errors.New("interrupted")

// orInterrupted returns errInterrupted in place of err if ctx has ended. In that case err is only a
// consequence, such as a closed connection.
func orInterrupted(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil && !errors.Is(err, errInterrupted) {
		return errInterrupted
	}
	return err
}

// untilInterrupted runs work that cannot be cancelled, such as reading a pipe, and stops waiting for it
// when ctx ends. The work then runs on until the process exits, so it must have no side effects.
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
