package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/tenuredb/tenure/internal/logqueue"
)

// A process that runs nodes prints only through these queues, so that a slow reader cannot block it.
var (
	queuedStderr = logqueue.New(os.Stderr)
	queuedStdout = logqueue.New(os.Stdout)
)

// flushTime is the longest that the process waits at exit for its queued output to be written.
const flushTime = time.Second

// logLevel is the --log-level flag.
type logLevel struct{ slog.Level }

func (l *logLevel) UnmarshalText(text []byte) error {
	if l.Level.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not debug, info, warn or error", text)
	}
	return nil
}

// variable returns a level that starts at the flag's, and that CONFIG SET can change.
func (l logLevel) variable() *slog.LevelVar {
	level := new(slog.LevelVar)
	level.Set(l.Level)
	return level
}

// newLogger returns the logger of the process. It also makes that the destination of the standard log
// package, which some libraries use.
func newLogger(level slog.Leveler, format string) *slog.Logger {
	queuedStderr.ReportDrops(func(out io.Writer, lines uint64) {
		loggerTo(out, slog.LevelWarn, format).Warn("log lines were dropped, as standard error was full or closed", "lines", lines)
	})
	log := loggerTo(queuedStderr, level, format)
	slog.SetLogLoggerLevel(slog.LevelWarn)
	slog.SetDefault(log)
	return log
}

func loggerTo(out io.Writer, level slog.Leveler, format string) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// fatal prints err and ends the process. It skips the orderly shutdown, which a failed disk could block.
// That is safe, because every acknowledged write is already synced on a majority.
func fatal(err error) {
	fmt.Fprintln(queuedStderr, "tenure: error:", err)
	exit(1)
}

// exit ends the process once its queued output is written, or after flushTime.
func exit(status int) {
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	queuedStderr.Flush(ctx)
	queuedStdout.Flush(ctx)
	cancel()
	os.Exit(status)
}
