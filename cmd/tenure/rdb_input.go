package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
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

// openRDB opens the file that --from names.
func (c *importCmd) openRDB(ctx context.Context) (input, error) {
	path := strings.TrimSpace(c.Source.From)
	if strings.HasPrefix(path, "~/") {
		path = kong.ExpandPath(path)
	}
	in, err := openInput(ctx, path, "an RDB file", c.Remote.PasswordFile)
	if errors.Is(err, errIsDirectory) {
		err = fmt.Errorf("%w: name the RDB file, which Redis usually calls dump.rdb", err)
	}
	return in, err
}
