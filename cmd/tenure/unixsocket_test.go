package main

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// socketPath is shorter than a path in t.TempDir, which holds the name of the test.
func socketPath(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // see above
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "s")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func leaveDeadSocket(t *testing.T, path string) {
	t.Helper()
	ln, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	must(t, err)
	ln.SetUnlinkOnClose(false)
	must(t, ln.Close())
}

func TestASocketReplacesADeadOneAndIsRemoved(t *testing.T) {
	path := socketPath(t)
	leaveDeadSocket(t, path)
	ln, err := listenUnix(path, 0o762)
	must(t, err)
	file, err := os.Stat(path)
	must(t, err)
	if file.Mode().Perm() != 0o762 {
		t.Errorf("the mode is %v", file.Mode())
	}
	conn, err := net.Dial("unix", path)
	must(t, err)
	conn.Close()
	must(t, ln.Close())
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		t.Errorf("the socket is still there: %v", err)
	}
}

//nolint:thelper // each function of the table is part of its subtest
func TestASocketReplacesNothingElse(t *testing.T) {
	for name, c := range map[string]struct {
		want   string
		occupy func(t *testing.T, path string)
	}{
		"a file":      {"is not a socket", func(t *testing.T, path string) { must(t, os.WriteFile(path, nil, 0o600)) }},
		"a directory": {"is not a socket", func(t *testing.T, path string) { must(t, os.Mkdir(path, 0o700)) }},
		"a link to a dead socket": {"is not a socket", func(t *testing.T, path string) {
			leaveDeadSocket(t, path+"2")
			must(t, os.Symlink(path+"2", path))
		}},
		"a live socket": {"another process listens", func(t *testing.T, path string) {
			ln, err := net.Listen("unix", path)
			must(t, err)
			t.Cleanup(func() { ln.Close() })
		}},
		"another user's dead socket": {"another user's", func(t *testing.T, path string) {
			leaveDeadSocket(t, path)
			if os.Chown(path, os.Geteuid()+1, -1) != nil {
				t.Skip("only root can give a file away")
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			path := socketPath(t)
			c.occupy(t, path)
			before, _ := os.Lstat(path)
			_, err := listenUnix(path, 0o700)
			after, _ := os.Lstat(path)
			if err == nil || !strings.Contains(err.Error(), c.want) || !os.SameFile(before, after) {
				t.Errorf("got %v, and the file is %v", err, after)
			}
		})
	}
}

func TestClosingASocketSparesItsSuccessor(t *testing.T) {
	path := socketPath(t)
	first, err := listenUnix(path, 0o700)
	must(t, err)
	must(t, os.Remove(path))
	second, err := listenUnix(path, 0o700)
	must(t, err)
	defer second.Close()
	must(t, first.Close())
	_, err = os.Lstat(path)
	must(t, err)
}

func TestBadSocketFlagsAreRefused(t *testing.T) {
	for path, want := range map[string]string{socketPath(t) + strings.Repeat("s", maxSocketPath): "may have", socketPath(t) + "/s": "no such file"} {
		if _, err := listenUnix(path, 0o700); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", path, err, want)
		}
	}
	for _, mode := range []string{"", "0", "8", "1000", "-1", "rwx"} {
		if new(permissions).UnmarshalText([]byte(mode)) == nil {
			t.Errorf("the mode %q is accepted", mode)
		}
	}
}
