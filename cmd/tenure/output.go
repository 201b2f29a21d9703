package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/google/renameio/v2"
	"golang.org/x/term"

	"github.com/tenuredb/tenure/persistence"
)

// A subcommand writes a data file in one of two ways. A regular file appears only once it is whole, by
// writeWhole. Anything that cannot be replaced is a stream, and is written in place by writeStream.

var descriptorPath = regexp.MustCompile(`^/(dev|proc/self)/fd/\d{1,9}$`)

// isStream reports whether a path names standard output, another open descriptor, a named pipe or a device
// such as /dev/null. A disk is none of those.
func isStream(path string) bool {
	if isStandardOutput(path) || isLinkTo(path, os.Stderr) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && (descriptorPath.MatchString(path) || info.Mode()&(fs.ModeNamedPipe|fs.ModeCharDevice) != 0)
}

func isStandardOutput(path string) bool { return path == "-" || isLinkTo(path, os.Stdout) }

// isLinkTo recognises paths such as /dev/stdout, even if the open file is a regular one.
func isLinkTo(path string, file *os.File) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0 && leadsTo(path, file)
}

// writeStream lets fill write to the stream at path. A reader that goes away makes a write fail.
func writeStream(ctx context.Context, path string, fill func(*os.File) error) error {
	out, err := openStream(ctx, path)
	if err != nil {
		return err
	}
	if term.IsTerminal(int(out.Fd())) {
		return fmt.Errorf("%s is a terminal: redirect it, or name the file to write", streamName(path))
	}
	surviveClosedOutput()
	if err := fill(out); err != nil {
		return err
	}
	// The stream may be redirected to a file, and some file systems report a full disk only now.
	info, err := out.Stat()
	if err == nil && info.Mode().IsRegular() {
		return out.Sync()
	}
	return err
}

// openStream returns a file that stays open until the process ends.
func openStream(ctx context.Context, path string) (*os.File, error) {
	switch {
	case isStandardOutput(path):
		return os.Stdout, nil
	case isLinkTo(path, os.Stderr):
		return nil, fmt.Errorf("%s is standard error, which is for messages: write - for standard output", path)
	case descriptorPath.MatchString(path):
		number, err := strconv.Atoi(filepath.Base(path))
		return os.NewFile(uintptr(number), path), err
	}
	// Opening a named pipe waits for a reader.
	return untilInterrupted(ctx, func() (*os.File, error) { return os.OpenFile(path, os.O_WRONLY, 0) })
}

func streamName(path string) string {
	if path == "-" {
		return "standard output"
	}
	return path
}

// carriesMessages reports whether standard error leads into out too, as after 2>&1.
func carriesMessages(out *os.File) bool {
	data, dataErr := out.Stat()
	messages, messagesErr := os.Stderr.Stat()
	return dataErr == nil && messagesErr == nil && os.SameFile(data, messages) && data.Mode()&fs.ModeCharDevice == 0
}

// writeWhole lets fill write a new file that only its owner can read. If that succeeds, it syncs the file and
// puts it at path. Otherwise what is at path stays as it was.
func writeWhole(path string, fill func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: name the file to write", path)
	}
	if persistence.Owns(path) {
		return fmt.Errorf("%s is part of a node's data directory: name the file to write", path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir.Name()), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // does nothing once the file has been renamed
	if err := fill(pending.File); err != nil {
		return err
	}
	return errors.Join(pending.CloseAtomicallyReplace(), dir.Sync())
}
