package rdb

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A file begins with "REDIS" or "VALKEY", and the version in as many digits as make this size.
const fileHeaderSize = 9

// foreignFiles are what may be mistaken for an RDB file, by their first bytes.
var foreignFiles = []struct{ start, what string }{
	{"\x1f\x8b", "it is compressed with gzip. Unpack it first"},
	{"\x28\xb5\x2f\xfd", "it is compressed with zstd. Unpack it first"},
	{"\xfd7zXZ", "it is compressed with xz. Unpack it first"},
	{"BZh", "it is compressed with bzip2. Unpack it first"},
	{"\x04\x22\x4d\x18", "it is compressed with LZ4. Unpack it first"},
	{"PK\x03\x04", "it is a zip archive. Unpack it first"},
	{"TENUREBK", "it is a Tenure backup, which tenure restore loads"},
	{"\xff\xfeR\x00E\x00", "it was converted to UTF-16, as PowerShell does with redirected output"},
	{"\xef\xbb\xbfREDIS", "it was saved as text, with a byte order mark"},
	{"*", "it has commands, as an AOF does. " + aofAdvice},
	{"#TS:", "it is an AOF. " + aofAdvice},
	{"file ", "it is the manifest of an AOF. " + aofAdvice},
}

const aofAdvice = "Load it into Redis, and run SAVE"

// fileHeader reads the header of a file.
func (d *Decoder) fileHeader() Version {
	var buffer [fileHeaderSize]byte
	n, err := io.ReadFull(d.from, buffer[:])
	d.offset = int64(n)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		d.stop(err)
	}
	header := string(buffer[:n])
	for _, magic := range []string{"REDIS", "VALKEY"} {
		digits, found := strings.CutPrefix(header, magic)
		switch {
		case n > 0 && n < fileHeaderSize && (found || strings.HasPrefix(magic, header)):
			d.stop(io.ErrUnexpectedEOF)
		case found:
			d.start = int64(len(magic))
			return d.fileVersion(digits, magic == "VALKEY")
		}
	}
	d.stop(fmt.Errorf("not an RDB file: %s", describeForeign(header)))
	return 0
}

func (d *Decoder) fileVersion(digits string, ofValkey bool) Version {
	number, err := strconv.ParseUint(digits, 10, 16)
	v := Version(number)
	switch {
	case err != nil || v == 0 || ofValkey && !v.isValkey():
		d.stop(fmt.Errorf("not an RDB file: its version is %q", digits))
	case !v.IsKnown():
		d.stop(fmt.Errorf("RDB version %d is %w: the newest known are %d (Redis 8.8) and %d (Valkey 9)", v, ErrUnsupported, Redis88, Valkey92))
	}
	return v
}

func describeForeign(start string) string {
	for _, foreign := range foreignFiles {
		if strings.HasPrefix(start, foreign.start) {
			return foreign.what
		}
	}
	switch {
	case start == "":
		return "it is empty"
	case utf8.ValidString(start) && !strings.Contains(start, "\x00"):
		return fmt.Sprintf("it is text that begins with %q", start)
	}
	return fmt.Sprintf("it begins with %q", start)
}

// endMarkSize is that of the random hex digits with which a master ends a file that it sends without a length.
const endMarkSize = 40

// CheckNothingFollows fails if the input goes on after the end of the file, which must have been reached. It allows the
// end mark that "redis-cli --rdb -" leaves there.
func (f *File) CheckNothingFollows() error {
	if f.d.err != nil {
		return f.Err()
	}
	f.d.start = f.d.offset
	rest, err := io.ReadAll(io.LimitReader(f.input.from, endMarkSize+1))
	switch text := string(rest); {
	case err != nil:
		f.d.stop(err)
	case text == "", len(text) == endMarkSize && strings.Trim(text, "0123456789abcdef") == "":
	case text[0] == '*' || text[0] == '#':
		f.d.stop(errors.New("commands follow the data, so this is an AOF with an RDB preamble. " + aofAdvice))
	default:
		f.d.stop(errors.New("more follows the end of the data"))
	}
	return f.Err()
}
