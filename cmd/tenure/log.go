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

// A process that runs nodes prints only through these, so that no reader can hold it up.
var (
	queuedStderr = logqueue.New(os.Stderr)
	queuedStdout = logqueue.New(os.Stdout)
)

// flushTime is how long the end of the process waits for its output to be read.
const flushTime = time.Second

// logLevel is the --log-level flag.
type logLevel struct{ slog.Level }

func (l *logLevel) UnmarshalText(text []byte) error {
	if l.Level.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not debug, info, warn or error", text)
	}
	return nil
}

// newLogger returns the log of the process. It also takes what libraries give to the standard log package.
func newLogger(level logLevel, format string) *slog.Logger {
	queuedStderr.ReportDrops(func(out io.Writer, lines uint64) {
		formatLog(out, slog.LevelWarn, format).Warn("log lines were dropped, as standard error was full or closed", "lines", lines)
	})
	log := formatLog(queuedStderr, level.Level, format)
	slog.SetLogLoggerLevel(slog.LevelWarn)
	slog.SetDefault(log)
	return log
}

func formatLog(out io.Writer, level slog.Level, format string) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(out, options))
	}
	return slog.New(slog.NewTextHandler(out, options))
}

// fatal ends the process without a shutdown, which a failed disk could block.
// Everything that was acknowledged is already synced on a majority.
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
