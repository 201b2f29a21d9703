package credentials

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"syscall"
)

// A Flag is the name of the flag under which a credential is reported.
type Flag string

// The credentials. A private key is reported with its certificate.
const (
	Password      Flag = "requirepass-file"
	ClusterSecret Flag = "cluster-secret-file"
	ClientsCert   Flag = "tls-cert"
	ClientsCA     Flag = "tls-client-ca"
	PeerCert      Flag = "peer-cert"
	PeerCA        Flag = "peer-ca"
)

// maxFile is the size in bytes of the largest file. A system's whole list of authorities has about 250 KiB.
const maxFile = 4 << 20

// A File is what a path held at one moment, or why it could not be read.
type File struct {
	path string
	data []byte
	err  error
	// once is set for what cannot be read again, such as a pipe.
	once bool
}

// Read reads a file of any kind. It waits for a pipe's writer.
func Read(path string) File { return read(path, false) }

// reread returns what the path holds now. It never waits for a writer.
func (f File) reread() File {
	if f.once {
		return f
	}
	return read(f.path, true)
}

func read(path string, regularOnly bool) File {
	mode := os.O_RDONLY
	if regularOnly {
		mode |= syscall.O_NONBLOCK // or opening a named pipe would wait
	}
	file, err := os.OpenFile(path, mode, 0)
	if err != nil {
		return File{path: path, err: err}
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return File{path: path, err: err}
	}
	f := File{path: path, once: !info.Mode().IsRegular()}
	switch {
	case !f.once:
		// This leaves the offset alone, which on some systems every opening of /dev/stdin shares.
		f.data, f.err = io.ReadAll(io.NewSectionReader(file, 0, maxFile+1))
	case regularOnly:
		return File{path: path, err: fmt.Errorf("%s is no longer a regular file", path)}
	default:
		f.data, f.err = io.ReadAll(io.LimitReader(file, maxFile+1))
	}
	if len(f.data) > maxFile {
		f.data, f.err = nil, fmt.Errorf("%s is longer than %d bytes", path, maxFile)
	}
	return f
}

func (f File) equal(other File) bool {
	return (f.err == nil) == (other.err == nil) && bytes.Equal(f.data, other.data)
}

// byteOrderMark is what some editors put at the start of a file. Joining two files leaves one in the middle.
const byteOrderMark = "\ufeff"
