package rdb

import (
	"cmp"
	"io"
)

// CopyKey writes the key that [File.Next] has just returned, with the bytes of its value as they are in that file.
// It holds no part of the value. Both files must be for the same [Release].
func (f *FileWriter) CopyKey(from *File, key Record) error {
	if key.Deadline != 0 {
		f.e.Byte(recordMillis)
		f.e.Millis(key.Deadline)
	}
	f.e.Byte(key.Type.Code())
	f.e.Text(key.Name)
	input := from.input.from
	from.input.from = io.TeeReader(input, rawWriter{f.e})
	from.skipValue()
	from.input.from = input
	return cmp.Or(f.e.err, from.Err())
}

// A rawWriter passes bytes to an encoder, which keeps any error.
type rawWriter struct{ e *Encoder }

func (w rawWriter) Write(b []byte) (int, error) {
	writeRaw(w.e, b)
	return len(b), nil
}
