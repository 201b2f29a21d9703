package backupfile

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// maxWindow bounds the memory of the zstd decoder. The zstd program has the same bound, unless it is given --long.
const maxWindow = 128 << 20

// Compress lets write produce a file, and compresses that to w with zstd. If write fails, what w has
// been given cannot be decompressed to its end.
func Compress(w io.Writer, write func(io.Writer) error) error {
	encoder, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) // which starts no goroutine
	if err != nil {
		return err
	}
	if err := write(encoder); err != nil {
		return err
	}
	return encoder.Close()
}

// decompress removes one layer of compression, and names it. The name is "" if there is none.
func decompress(from *bufio.Reader) (name string, plain io.Reader, _ error) {
	start, err := peek(from, 4)
	switch {
	case err != nil:
		return "", nil, err
	case start == "\x28\xb5\x2f\xfd", isSkippableFrame(start):
		name = "zstd"
		// With a concurrency of 1 it starts no goroutine, and need not be closed.
		plain, err = zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case strings.HasPrefix(start, "\x1f\x8b"):
		name = "gzip"
		plain, err = gzip.NewReader(from)
	default:
		return "", from, nil
	}
	return name, decompressor{name, plain}, explainDecompression(name, err)
}

// isSkippableFrame recognises the frame that pzstd, for one, writes first.
func isSkippableFrame(start string) bool {
	return len(start) == 4 && start[0]&0xf0 == 0x50 && start[1:] == "\x2a\x4d\x18"
}

// peek returns the next n bytes, or fewer at the end.
func peek(from *bufio.Reader, n int) (string, error) {
	start, err := from.Peek(n)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(start), err
}

// A decompressor gives a decoder's errors words that an operator can act on.
type decompressor struct {
	name    string
	decoder io.Reader
}

func (d decompressor) Read(p []byte) (int, error) {
	n, err := d.decoder.Read(p)
	return n, explainDecompression(d.name, err)
}

func explainDecompression(name string, err error) error {
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it is cut short, within its %s data", name)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("it needs a zstd window of over %d MiB. If it was compressed with --long, pipe it through zstd -d --long=31", maxWindow>>20)
	}
	return fmt.Errorf("its %s data cannot be read: %w", name, err)
}
