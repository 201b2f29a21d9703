package resptest

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm/reply"
)

func TestReadKeepsWireTypes(t *testing.T) {
	for wire, want := range map[string]reply.Value{
		"+OK\r\n":                 reply.OK(),
		"-ERR no\r\n":             reply.Errorf("ERR no"),
		":-7\r\n":                 reply.Int(-7),
		"$4\r\na\r\nb\r\n":        reply.Bulk("a\r\nb"),
		"$0\r\n\r\n":              reply.Bulk(""),
		"$-1\r\n":                 reply.Null(),
		"_\r\n":                   reply.Null(),
		"*-1\r\n":                 reply.NullArray(),
		"#t\r\n":                  reply.Bool(true),
		"#f\r\n":                  reply.Bool(false),
		"(-12\r\n":                reply.BigNumber("-12"),
		",1.5\r\n":                reply.Double("1.5"),
		"=6\r\ntxt:hi\r\n":        reply.Verbatim("hi"),
		"*0\r\n":                  reply.Array(),
		"~1\r\n:1\r\n":            reply.Set(reply.Int(1)),
		">1\r\n:1\r\n":            reply.Push(reply.Int(1)),
		"%1\r\n+k\r\n*1\r\n_\r\n": reply.Map(reply.Status("k"), reply.Array(reply.Null())),
	} {
		got, raw, err := Read(bufio.NewReader(strings.NewReader(wire + "+next\r\n")))
		if err != nil || string(raw) != wire || !cmp.Equal(got, want) {
			t.Errorf("Read(%q) = %+v, %q, %v; want %+v", wire, got, raw, err, want)
		}
	}
}

func TestReadRefusesBrokenReplies(t *testing.T) {
	for wire, want := range map[string]error{
		"":               io.EOF,
		"+OK":            io.ErrUnexpectedEOF,
		"$3\r\n":         io.ErrUnexpectedEOF,
		"*2\r\n:1\r\n":   io.ErrUnexpectedEOF,
		"\n":             ErrMalformed,
		"+OK\n":          ErrMalformed,
		":x\r\n":         ErrMalformed,
		"$-2\r\n":        ErrMalformed,
		"$1\r\nabc\r\n":  ErrMalformed,
		"=2\r\nhi\r\n":   ErrMalformed,
		"$999999999\r\n": ErrMalformed,
		"?1\r\n":         ErrMalformed,
	} {
		if _, _, err := Read(bufio.NewReader(strings.NewReader(wire))); !errors.Is(err, want) {
			t.Errorf("Read(%q) fails with %v; want %v", wire, err, want)
		}
	}
}
