package rdb

import (
	"fmt"
	"io"
)

// A FileWriter writes an RDB file, through a buffer of bounded size. After its first error, which
// [FileWriter.Key] and [FileWriter.Close] return, it writes nothing more.
type FileWriter struct {
	e       *Encoder
	version Version
}

// NewFileWriter begins a file for a server.
func NewFileWriter(w io.Writer, reader Release) *FileWriter {
	f := &FileWriter{e: NewEncoder(w, reader.Version()), version: reader.Version()}
	f.e.padsSizes = !reader.Has(Redis.Release(8, 8), Valkey.Release(9, 1))
	magic := "REDIS"
	if f.version.isValkey() {
		magic = "VALKEY"
	}
	f.e.Raw(fmt.Sprintf("%s%0*d", magic, fileHeaderSize-len(magic), f.version))
	return f
}

// Aux writes an auxiliary field. A server ignores those that it does not know.
func (f *FileWriter) Aux(name, value string) {
	f.e.Byte(recordAux)
	f.e.Text(name)
	f.e.Text(value)
}

// Library writes the source of a library of functions, which needs [Redis70].
func (f *FileWriter) Library(source string) {
	f.e.Byte(opFunction)
	f.e.Text(source)
}

// Database precedes the keys of a database. The counts need not be exact: the server sizes its tables by them.
func (f *FileWriter) Database(number, keys, expiring int) {
	f.e.Byte(recordSelect)
	f.e.Length(uint64(number))
	f.e.Byte(recordResize)
	f.e.Length(uint64(keys))
	f.e.Length(uint64(expiring))
}

// Key writes a key. Its deadline is in Unix milliseconds, or 0 for none. A value that [TypeFor] refuses is an error.
func (f *FileWriter) Key(name string, deadline int64, v Value) error {
	t, err := TypeFor(v, f.version)
	if f.e.err == nil {
		f.e.err = err
	}
	if f.e.err != nil {
		return f.e.err
	}
	if t == typeSortedSet {
		t = typeSortedSetBinary // which is quicker on both sides, and which every Release reads
	}
	f.beginKey(name, deadline, t)
	f.e.Value(t, v)
	return f.e.err
}

func (f *FileWriter) beginKey(name string, deadline int64, t Type) {
	if deadline != 0 {
		f.e.Byte(recordMillis)
		f.e.Millis(deadline)
	}
	f.e.Byte(t.Code())
	f.e.Text(name)
}

// SuitsOnlyReader reports whether some newer servers would misread the file so far. That depends
// on the lengths of the strings in its streams.
func (f *FileWriter) SuitsOnlyReader() bool { return f.e.disputed && f.e.padsSizes }

// Close ends the file with its checksum, and flushes.
func (f *FileWriter) Close() error {
	f.e.Byte(recordEnd)
	return f.e.Finish()
}

// A FileSum is an io.Writer that checks a file against its checksum, without decoding it.
type FileSum struct {
	sum  uint64
	size int64
}

func (s *FileSum) Write(b []byte) (int, error) {
	s.sum, s.size = UpdateChecksum(s.sum, b), s.size+int64(len(b))
	return len(b), nil
}

// Size counts the bytes so far.
func (s *FileSum) Size() int64 { return s.size }

// IsWhole reports whether the bytes so far end with the checksum of those before. The sum of them all is then 0.
func (s *FileSum) IsWhole() bool { return s.size > fileHeaderSize+checksumSize && s.sum == 0 }
