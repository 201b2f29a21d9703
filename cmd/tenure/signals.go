package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// untilStopped returns a context that ends on Ctrl-C or SIGTERM. A second one ends the process at once.
func untilStopped() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// untilHangup makes a closed terminal act as Ctrl-C does, except under nohup. Further hangups
// do nothing, as the shell and the kernel may each send one.
func untilHangup(ctx context.Context) context.Context {
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	return ctx
}

// surviveHangups answers SIGHUP with a line in the log, for the life of the process.
func surviveHangups() {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			slog.Warn("SIGHUP changes nothing: restart the node to load new settings, secrets or certificates")
		}
	}()
}

// surviveClosedOutput makes a write to a closed standard output or error fail, where it would end the process.
func surviveClosedOutput() { signal.Ignore(syscall.SIGPIPE) }
