package backupfile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/command"
)

// maxLayers is how often a file may have been compressed, as by --compress and then by gzip.
const maxLayers = 2

// A Summary describes a file that has been read to its end.
type Summary struct {
	backup.Info
	Users       int    // 0 if it has none, since a cluster always has the default user
	Compression string // "zstd", "gzip" or ""
	// Size counts the bytes of the file, and PlainSize those that it has without compression.
	Size, PlainSize int64
}

// A Reader reads the data of a file: the bytes that a cluster is sent. It does not check them.
type Reader struct {
	// Users is nil if the file has none.
	Users *acl.Users

	compression string
	file, plain *counter
	data        *bufio.Reader
}

// Open reads a file up to its data.
func Open(file io.Reader) (*Reader, error) {
	r := &Reader{file: &counter{from: file}}
	var plain io.Reader = r.file
	for range maxLayers {
		name, inner, err := decompress(bufio.NewReader(plain))
		if err != nil {
			return nil, err
		}
		r.compression, plain = cmp.Or(r.compression, name), inner
	}
	r.plain = &counter{from: plain}
	r.data = bufio.NewReader(r.plain)
	start, err := peek(r.data, backup.PeekSize)
	if err := cmp.Or(err, refuseOtherFormat(start)); err != nil {
		return nil, err
	}
	if backup.BeginsWithUsers([]byte(start)) {
		r.Users, err = backup.ReadUsers(r.data, command.Vocabulary(command.LatestVersion()))
	}
	return r, err
}

// refuseOtherFormat names the kinds of file that people take for a backup.
func refuseOtherFormat(start string) error {
	if strings.HasPrefix(start, "REDIS0") || strings.HasPrefix(start, "VALKEY0") {
		return errors.New("it is an RDB file, which tenure import --from loads")
	}
	for program, magic := range map[string]string{"xz": "\xfd7zXZ", "bzip2": "BZh", "lz4": "\x04\x22\x4d\x18"} {
		if strings.HasPrefix(start, magic) {
			return fmt.Errorf("it is compressed with %s: pipe it through %[1]s -d, and give - as the file", program)
		}
	}
	return nil
}

func (r *Reader) Read(p []byte) (int, error) { return r.data.Read(p) }

// Summary describes the file, given what a check of all its data has found.
func (r *Reader) Summary(info backup.Info) Summary {
	s := Summary{Info: info, Compression: r.compression, Size: r.file.bytes, PlainSize: r.plain.bytes}
	if r.Users != nil {
		s.Users = len(r.Users.Names())
	}
	return s
}

// Verify checks a whole file.
func Verify(file io.Reader) (Summary, error) {
	r, err := Open(file)
	if err != nil {
		return Summary{}, err
	}
	info, err := backup.Verify(r)
	return r.Summary(info), err
}

// Copy copies a file that is not compressed, and checks it on the way. If Copy fails, what it has
// written is not a whole backup.
func Copy(to io.Writer, file io.Reader) (Summary, error) {
	r, err := Open(file)
	if err == nil && r.Users != nil {
		err = backup.WriteUsers(to, r.Users)
	}
	if err != nil {
		return Summary{}, err
	}
	data := backup.NewChecker(r)
	_, err = io.Copy(to, data)
	return r.Summary(data.Info()), err
}

// A counter counts the bytes that are read through it.
type counter struct {
	from  io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.bytes += int64(n)
	return n, err
}
