package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/term"
)

// fileEndings are those of the files that people try to import. No host's name has one.
var fileEndings = []string{".rdb", ".rbd", ".aof", ".bak", ".dump", ".gz", ".zst"}

var hostAndPort = regexp.MustCompile(`^[^/]*:\d+(/\d*)?(\?.*)?$`)

// isFile reports whether --from names a file or standard input, and not a server. The file need not exist.
func (f sourceFlags) isFile() bool {
	from := strings.TrimSpace(f.From)
	if strings.Contains(from, "://") || hostAndPort.MatchString(from) {
		return false
	}
	info, err := os.Stat(from)
	switch {
	case from == "-", err == nil && !info.IsDir(), slices.Contains(fileEndings, strings.ToLower(filepath.Ext(from))):
		return true
	case strings.Contains(from, "@"): // it may have a password, which an error about a file would show
		return false
	}
	return strings.ContainsAny(from, `/\`) || strings.HasPrefix(from, ".")
}

// explainUnknownHost rewords the failure to find a host that has no port, as it may be a mistyped file.
func (f sourceFlags) explainUnknownHost(err error) error {
	from := strings.TrimSpace(f.From)
	lookup, ok := errors.AsType[*net.DNSError](err)
	if ok && lookup.Name == from {
		return fmt.Errorf("--from: %s: no such file, and no host of that name was found", from)
	}
	return err
}

// An rdbInput is the file that --from names.
type rdbInput struct {
	*os.File
	name string // for messages
	// size counts the bytes from start on. It is -1 if they can be read only once, as from a pipe.
	start, size int64
}

// openRDB opens a file, or standard input for "-".
func openRDB(ctx context.Context, path string) (in rdbInput, err error) {
	path = strings.TrimSpace(path)
	in = rdbInput{File: os.Stdin, name: "standard input", size: -1}
	if path != "-" {
		in.name = path
		if strings.HasPrefix(path, "~/") {
			path = kong.ExpandPath(path)
		}
		in.File, err = openToRead(ctx, path)
		if err != nil {
			return in, err
		}
	}
	info, err := in.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s is a directory: name the RDB file, which Redis usually calls dump.rdb", in.name)
	case term.IsTerminal(int(in.Fd())):
		err = fmt.Errorf("%s is a terminal: pipe an RDB file into it", in.name)
	case info.Mode().IsRegular():
		in.start, err = in.Seek(0, io.SeekCurrent)
		in.size = info.Size() - in.start
	}
	if err != nil {
		in.Close()
	}
	return in, err
}
