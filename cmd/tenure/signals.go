package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/tenuredb/tenure/internal/credentials"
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

// hangups has an item while a SIGHUP waits to be acted on.
var hangups = make(chan os.Signal, 1)

// surviveHangups makes SIGHUP reload the credentials instead of ending the process.
func surviveHangups() { signal.Notify(hangups, syscall.SIGHUP) }

// keepReloading keeps a process's credentials up to date, until stop is called.
func keepReloading(ctx context.Context, files *credentials.Watcher, log *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { files.Run(ctx, log, hangups) })
	return func() {
		cancel()
		watching.Wait()
	}
}

// surviveClosedOutput makes a write to a closed standard output or standard error return an error. By
// default it would end the process.
func surviveClosedOutput() { signal.Ignore(syscall.SIGPIPE) }
