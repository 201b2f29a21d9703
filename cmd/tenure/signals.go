package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// untilStopped returns a context that ends on Ctrl-C or SIGTERM. A second signal ends the process at once.
func untilStopped() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// untilHangup returns a context that also ends when the terminal is closed, except under nohup. Unlike a
// second Ctrl-C, a second SIGHUP does nothing, because the shell and the kernel may each send one.
func untilHangup(ctx context.Context) context.Context {
	if !signal.Ignored(syscall.SIGHUP) {
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	return ctx
}

// surviveHangups makes SIGHUP log a warning instead of ending the process.
func surviveHangups() {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			slog.Warn("SIGHUP changes nothing: restart the node to load new settings, secrets or certificates")
		}
	}()
}

// surviveClosedOutput makes a write to a closed standard output or standard error return an error. By
// default it would end the process.
func surviveClosedOutput() { signal.Ignore(syscall.SIGPIPE) }
