package rdb

import (
	"cmp"
	"io"
)

// CopyKey writes the key that [File.Next] has just returned, with the bytes of its value as they are in that file.
// It holds no part of the value. Both files must be for the same [Release].
func (f *FileWriter) CopyKey(from *File, key Record) error {
	f.beginKey(key.Name, key.Deadline, key.Type)
	f.copyWhile(from, from.skipValue)
	return cmp.Or(f.e.err, from.Err())
}

// copyWhile writes the bytes that read takes from a file.
func (f *FileWriter) copyWhile(from *File, read func()) {
	input := from.input.from
	from.input.from = io.TeeReader(input, rawWriter{f.e})
	read()
	from.input.from = input
}

// A rawWriter passes bytes to an encoder, which keeps any error.
type rawWriter struct{ e *Encoder }

func (w rawWriter) Write(b []byte) (int, error) {
	writeRaw(w.e, b)
	return len(b), nil
}
