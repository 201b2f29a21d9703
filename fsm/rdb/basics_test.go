package rdb_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tenuredb/tenure/fsm/rdb"
)

var roomy = rdb.Limits{String: 1 << 20, Block: 1 << 20, Width: 1 << 16}

// unsummed makes a payload without a checksum.
func unsummed(body string, v rdb.Version) string {
	return body + string([]byte{byte(v), 0, 0, 0, 0, 0, 0, 0, 0, 0})
}

func TestChecksumIsRedis(t *testing.T) {
	const want = 0xe9c6d914c4b8d9ca // the check value of CRC-64/REDIS
	if got := rdb.UpdateChecksum(rdb.UpdateChecksum(0, []byte("1234")), []byte("56789")); got != want {
		t.Errorf("the checksum is %x", got)
	}
}

func TestLengthsAndStringsReadBack(t *testing.T) {
	lengths := []uint64{0, 63, 64, 16383, 16384, math.MaxUint32, math.MaxUint32 + 1, math.MaxUint64}
	texts := []string{
		"", "0", "-0", "+1", "01", "-", "127", "128", "-128", "-129", "32767", "32768", "-32769", "2147483647", "2147483648",
		"-2147483648", "-9223372036854775808", "99999999999999999999", strings.Repeat("long\x00", 50_000),
	}
	var b bytes.Buffer
	e := rdb.NewEncoder(&b, rdb.Redis88)
	for _, n := range lengths {
		e.Length(n)
	}
	for _, text := range texts {
		e.Text(text)
	}
	e.Millis(-1)
	if err := e.Flush(); err != nil {
		t.Fatal(err)
	}
	size := int64(b.Len())
	b.WriteString("more")

	d := rdb.NewDecoder(iotest.HalfReader(&b), rdb.Redis88, roomy)
	for _, want := range lengths {
		if got := d.Length(); got != want {
			t.Errorf("%d reads back as %d", want, got)
		}
	}
	for _, want := range texts {
		if got := d.Text(); got != want {
			t.Errorf("%.30q reads back as %.30q", want, got)
		}
	}
	if ms := d.Millis(); ms != -1 || d.Err() != nil || d.Offset() != size || b.String() != "more" {
		t.Errorf("the decoder ends with %d at %d of %d, and leaves %q: %v", ms, d.Offset(), size, b.String(), d.Err())
	}
}

func TestBadStringsAreRefused(t *testing.T) {
	for input, want := range map[string]string{
		"\x05abc":                          "unexpected EOF, at byte 0",
		"\x82":                             "no length begins with 0x82",
		"\xc4":                             "no length begins with 0xc4",
		"\x80\x7f\xff\xff\xff":             "a string of 2147483647 bytes is over the limit of 1048576",
		"\xc3\x03\x80\x00\x01\x00\x00abc":  "3 bytes of LZF cannot hold 65536",
		"\xc3\x80\x7f\xff\xff\xff\x01":     "2147483647 bytes of LZF cannot hold 1",
		"\xc3\x02\x02\x01a":                "damaged", // plain bytes past the input
		"\xc3\x03\x01\x01ab":               "damaged", // and past the output
		"\xc3\x04\x04\x00a\x20\x01":        "damaged", // a distance before the start
		"\xc3\x04\x03\x00a\x20\x00":        "damaged", // a repeat past the output
		"\xc3\x04\x05\x00a\x20\x00":        "damaged", // too little output
		"\xc3\x04\x20\x00a\xe0\x01":        "damaged", // no distance
		"\x81\xff\xff\xff\xff\xff\xff\xff": "unexpected EOF",
	} {
		d := rdb.NewDecoder(strings.NewReader(input), rdb.Redis88, roomy)
		if text := d.Text(); text != "" || d.Err() == nil || !strings.Contains(d.Err().Error(), want) {
			t.Errorf("%q gives %q and %v, want %q", input, text, d.Err(), want)
		}
	}
}

func TestEncoderKeepsItsFirstError(t *testing.T) {
	r, w := io.Pipe()
	r.Close()
	e := rdb.NewEncoder(w, rdb.Redis88)
	e.Text(strings.Repeat("x", 200_000))
	if err := e.Finish(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("the error is %v", err)
	}
}

func TestFunctionsOfRedis(t *testing.T) {
	// Redis 8.8.0 wrote this, and compressed the source.
	payload, _ := hex.DecodeString("f5c34047406d1f23216c7561206e616d653d6c69620a72656469732e72656769737465725f66750b6e6374696f6e2827" +
		"66272c20e0000d0a292072657475726e202761e01e00052720656e64290e00123bfcd4835e7fb0")
	want := "#!lua name=lib\nredis.register_function('f', function() return '" + strings.Repeat("a", 40) + "' end)"
	if got, err := rdb.DecodeFunctions(string(payload), 1, len(want)); err != nil || !slices.Equal(got, []string{want}) {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestFunctionsReadBack(t *testing.T) {
	for _, sources := range [][]string{nil, {"one"}, {"one", "", strings.Repeat("three", 30_000)}} {
		if got, err := rdb.DecodeFunctions(rdb.EncodeFunctions(sources), 3, 1<<20); err != nil || !slices.Equal(got, sources) {
			t.Errorf("%.20q reads back as %.20q and %v", sources, got, err)
		}
	}
}

func TestBadFunctionsAreRefused(t *testing.T) {
	for payload, want := range map[string]error{
		"short": rdb.ErrFooter,
		strings.Replace(rdb.EncodeFunctions([]string{"one"}), "one", "two", 1): rdb.ErrFooter,
		unsummed("", rdb.Redis88+1):                       rdb.ErrFooter,
		unsummed("\x00\x01v", rdb.Redis70):                rdb.ErrNotFunction,
		unsummed("\xf6\x01v", rdb.Redis70):                rdb.ErrEarlyFunction,
		unsummed("\xf5\x05v", rdb.Redis70):                io.ErrUnexpectedEOF,
		rdb.EncodeFunctions([]string{"a", "b", "c"}):      rdb.ErrLimit,
		rdb.EncodeFunctions([]string{"sixsix", "sixsix"}): rdb.ErrLimit,
	} {
		if _, err := rdb.DecodeFunctions(payload, 2, 10); !errors.Is(err, want) {
			t.Errorf("%q gives %v, want %v", payload, err, want)
		}
	}
}
