package resptest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// maxLength bounds the length that a header may claim. It is Redis's limit on a string.
const maxLength = 512 << 20

// ErrMalformed marks bytes that are not a reply, or one that reply.Value cannot hold.
var ErrMalformed = errors.New("malformed reply")

// Read parses one reply, and returns it with the bytes that it took.
//
// Each wire type has its own kind, except that "_" and "$-1" are both KindNull.
// A verbatim string loses its "txt:" prefix. KindPairs has no wire type and never occurs.
func Read(in *bufio.Reader) (reply.Value, []byte, error) {
	p := parser{in: in}
	v, err := p.value()
	if errors.Is(err, io.EOF) && len(p.raw) > 0 {
		err = io.ErrUnexpectedEOF
	}
	return v, p.raw, err
}

type parser struct {
	in  *bufio.Reader
	raw []byte
}

func (p *parser) value() (reply.Value, error) {
	line, err := p.in.ReadString('\n')
	p.raw = append(p.raw, line...)
	if err != nil {
		return reply.Value{}, err
	}
	text, ok := strings.CutSuffix(line[1:], "\r\n")
	if !ok {
		return malformed(line)
	}
	switch line[0] {
	case '+':
		return reply.Status(text), nil
	case '-':
		return reply.Value{Kind: reply.KindError, Text: text}, nil
	case ',':
		return reply.Double(text), nil
	case '(':
		return reply.BigNumber(text), nil
	}
	switch line {
	case "#t\r\n", "#f\r\n":
		return reply.Bool(text == "t"), nil
	case "_\r\n", "$-1\r\n":
		return reply.Null(), nil
	case "*-1\r\n":
		return reply.NullArray(), nil
	}

	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || line[0] != ':' && (n < 0 || n > maxLength) {
		return malformed(line)
	}
	switch line[0] {
	case ':':
		return reply.Int(n), nil
	case '$':
		return p.blob(reply.KindBulk, "", int(n))
	case '=':
		return p.blob(reply.KindVerbatim, "txt:", int(n))
	case '*':
		return p.aggregate(reply.KindArray, n)
	case '~':
		return p.aggregate(reply.KindSet, n)
	case '>':
		return p.aggregate(reply.KindPush, n)
	case '%':
		return p.aggregate(reply.KindMap, 2*n)
	}
	return malformed(line)
}

func (p *parser) blob(kind reply.Kind, prefix string, length int) (reply.Value, error) {
	start, size := len(p.raw), length+len("\r\n")
	p.raw = slices.Grow(p.raw, size)
	n, err := io.ReadFull(p.in, p.raw[start:start+size])
	p.raw = p.raw[:start+n]
	if err != nil {
		return reply.Value{}, err
	}
	body := string(p.raw[start:])
	if !strings.HasPrefix(body[:length], prefix) || body[length:] != "\r\n" {
		return malformed(body)
	}
	return reply.Value{Kind: kind, Text: body[len(prefix):length]}, nil
}

func (p *parser) aggregate(kind reply.Kind, count int64) (reply.Value, error) {
	v := reply.Value{Kind: kind}
	for range count {
		item, err := p.value()
		if err != nil {
			return reply.Value{}, err
		}
		v.Items = append(v.Items, item)
	}
	return v, nil
}

func malformed(text string) (reply.Value, error) {
	return reply.Value{}, fmt.Errorf("%w: %.80q", ErrMalformed, text)
}
