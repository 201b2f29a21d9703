package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

var errIsDirectory = errors.New("is a directory")

// An input is a data file that a subcommand reads.
type input struct {
	*os.File
	name string // for messages
	// size counts the bytes from start on. It is -1 if they can be read only once, as from a pipe.
	start, size int64
}

// openInput opens a file, or standard input for "-". what says what it should hold, as in "a backup".
// passwordFile is the --password-file of the same subcommand, or "".
func openInput(ctx context.Context, path, what, passwordFile string) (in input, err error) {
	in = input{File: os.Stdin, name: "standard input", size: -1}
	if path != "-" {
		in.name = path
		// Opening a named pipe waits for a writer.
		in.File, err = untilInterrupted(ctx, func() (*os.File, error) { return os.Open(path) })
		if err != nil {
			return in, err
		}
	}
	info, err := in.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s %w", in.name, errIsDirectory)
	case term.IsTerminal(int(in.Fd())):
		err = fmt.Errorf("%s is a terminal: pipe %s into it", in.name, what)
	case leadsTo(passwordFile, in.File):
		err = fmt.Errorf("%s cannot hold both %s and the password: give --password-file another file, or use TENURE_PASSWORD", in.name, what)
	case info.Mode().IsRegular():
		in.start, err = in.Seek(0, io.SeekCurrent)
		in.size = info.Size() - in.start
	}
	if err != nil {
		in.Close()
	}
	return in, err
}

// leadsTo reports whether a path is a name of an open file, as /dev/stdin is of standard input.
func leadsTo(path string, file *os.File) bool {
	named, namedErr := os.Stat(path)
	open, openErr := file.Stat()
	return namedErr == nil && openErr == nil && os.SameFile(named, open)
}

// messages returns where to report on the input. In a pipeline that is standard error.
func (in input) messages() io.Writer {
	if in.File == os.Stdin {
		return os.Stderr
	}
	return os.Stdout
}
