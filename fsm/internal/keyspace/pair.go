package keyspace

import (
	"encoding/binary"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A pair is a name and a value in one allocation, after the name's length as a varint. The garbage
// collector's work grows with the number of allocations.
type pair string

// newPair copies both strings.
func newPair(name, value string) pair {
	var buf [binary.MaxVarintLen64]byte
	length := binary.AppendUvarint(buf[:0], uint64(len(name)))
	var b strings.Builder
	b.Grow(len(length) + len(name) + len(value))
	b.Write(length)
	b.WriteString(name)
	wire.Write(&b, value)
	return pair(b.String())
}

func (p pair) split() (name, value string) {
	length, start := 0, 0
	for more := true; more; start++ {
		length |= int(p[start]&0x7f) << (7 * start)
		more = p[start] >= 0x80
	}
	return string(p[start : start+length]), string(p[start+length:])
}

func (p pair) name() string {
	name, _ := p.split()
	return name
}
