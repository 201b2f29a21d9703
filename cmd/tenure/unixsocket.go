package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// probeTimeout bounds the attempt to connect to a socket that is in the way.
const probeTimeout = time.Second

// maxSocketPath is the longest path of a Unix socket, in bytes: 107 on Linux, and 103 on macOS.
const maxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1

// permissions is the --unixsocketperm flag.
type permissions fs.FileMode

func (p *permissions) UnmarshalText(text []byte) error {
	mode, err := strconv.ParseUint(string(text), 8, 9)
	if err != nil || mode == 0 {
		return fmt.Errorf("%q is not a file mode in octal from 1 to 777, such as 770", text)
	}
	*p = permissions(mode)
	return nil
}

// A unixListener listens on a Unix socket. Closing it removes the socket's file.
type unixListener struct {
	net.Listener
	path     string
	perm     fs.FileMode
	file     fs.FileInfo
	removing sync.Once
}

// listenUnix creates a socket at path, in place of one that a crash has left there.
func listenUnix(path string, perm fs.FileMode) (*unixListener, error) {
	if len(path) > maxSocketPath {
		return nil, fmt.Errorf("%s has %d bytes, and the path of a socket may have %d", path, len(path), maxSocketPath)
	}
	if err := removeDeadSocket(path); err != nil {
		return nil, err
	}
	// net.Listen would accept connections before the mode is set.
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, fmt.Errorf("opening a socket: %w", err)
	}
	socket := os.NewFile(uintptr(fd), path)
	defer socket.Close() // the listener has a duplicate
	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: path}); err != nil {
		return nil, fmt.Errorf("creating %s: %w", path, err)
	}
	l := &unixListener{path: path, perm: perm}
	l.file, err = os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if err := l.open(socket, fd); err != nil {
		l.removeFile()
		return nil, fmt.Errorf("listening on %s: %w", path, err)
	}
	return l, nil
}

// open sets the mode of a bound socket, and then listens on it.
func (l *unixListener) open(socket *os.File, fd int) (err error) {
	const backlog = 1<<16 - 1 // the system lowers it to its own limit
	if err := os.Chmod(l.path, l.perm); err != nil {
		return err
	}
	if err := syscall.Listen(fd, backlog); err != nil {
		return err
	}
	l.Listener, err = net.FileListener(socket)
	return err
}

// Close may be called more than once.
func (l *unixListener) Close() error {
	l.removing.Do(l.removeFile)
	return l.Listener.Close()
}

// removeFile leaves alone a file that has taken the socket's place, such as another node's socket.
func (l *unixListener) removeFile() {
	present, err := os.Lstat(l.path)
	if err == nil && os.SameFile(present, l.file) {
		_ = os.Remove(l.path) // or else the next start does
	}
}

// removeDeadSocket removes the file at path only if it is a socket of this user's, on which nothing
// listens. Any other file there is an error.
func removeDeadSocket(path string) error {
	file, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case file.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%s exists, and is not a socket", path)
	case int(file.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return fmt.Errorf("%s is another user's socket", path)
	}
	conn, err := net.DialTimeout("unix", path, probeTimeout)
	switch {
	case err == nil:
		conn.Close()
		return fmt.Errorf("another process listens on %s", path)
	case !errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("cannot tell whether %s is in use: %w", path, err)
	}
	return os.Remove(path)
}
