package rdbload

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
)

// spoolMemory is the size from which a spool moves its bytes to its file.
const spoolMemory = 1 << 20

// TempFile returns an empty temporary file without a name, so that it goes away however the process ends.
func TempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "tenure-import-")
	if err != nil {
		return nil, errTempFile(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, errTempFile(err)
	}
	return file, nil
}

func errTempFile(err error) error {
	return fmt.Errorf("using a temporary file, whose directory TMPDIR chooses: %w", err)
}

// A spool keeps bytes until they are read back: the latest in memory, and the others in a temporary file.
type spool struct {
	file  *os.File
	filed int64
	tail  []byte
}

func (s *spool) size() int64 { return s.filed + int64(len(s.tail)) }

// spill must follow each append to tail.
func (s *spool) spill() (err error) {
	if len(s.tail) < spoolMemory {
		return nil
	}
	if s.file == nil {
		s.file, err = TempFile()
		if err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(s.tail, s.filed); err != nil {
		return errTempFile(err)
	}
	s.filed, s.tail = s.size(), s.tail[:0]
	return nil
}

// ReadAt reads bytes that the spool has.
func (s *spool) ReadAt(b []byte, offset int64) (n int, err error) {
	if offset < s.filed {
		n, err = s.file.ReadAt(b[:min(int64(len(b)), s.filed-offset)], offset)
		if err != nil {
			return n, errTempFile(err)
		}
	}
	return n + copy(b[n:], s.tail[max(0, offset-s.filed):]), nil
}

// reset empties the spool, and gives its disk space back.
func (s *spool) reset() {
	if s.file != nil {
		s.file.Close()
	}
	*s = spool{tail: s.tail[:0]}
}

// A commandSpool keeps commands, each as the number of its arguments, their lengths, and their bytes.
type commandSpool struct {
	spool
	count  int
	reader *bufio.Reader
}

func (s *commandSpool) add(c Command) error {
	s.tail = binary.AppendUvarint(s.tail, uint64(len(c)))
	for _, arg := range c {
		s.tail = binary.AppendUvarint(s.tail, uint64(len(arg)))
	}
	for _, arg := range c {
		s.tail = append(s.tail, arg...)
	}
	s.count++
	return s.spill()
}

func (s *commandSpool) reset() {
	s.spool.reset()
	s.count = 0
}

// replay passes each command on, until the output fails.
func (s *commandSpool) replay(to *output) {
	if s.reader == nil {
		s.reader = bufio.NewReaderSize(nil, 64<<10)
	}
	s.reader.Reset(io.NewSectionReader(s, 0, s.size()))
	number := func() int {
		n, err := binary.ReadUvarint(s.reader)
		to.fail(err)
		return int(n)
	}
	var lengths []int
	var bytes []byte
	for left := s.count; left > 0 && to.err == nil; left-- {
		size := 0
		lengths = lengths[:0]
		for range number() {
			lengths = append(lengths, number())
			size += lengths[len(lengths)-1]
		}
		bytes = append(bytes[:0], make([]byte, size)...)
		_, err := io.ReadFull(s.reader, bytes)
		to.fail(err)
		c, text := to.command(), string(bytes)
		for _, length := range lengths {
			c, text = append(c, text[:length]), text[length:]
		}
		to.buffer = c
		to.send(c)
	}
}
