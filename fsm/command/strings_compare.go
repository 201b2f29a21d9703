package command

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errDigestLength replyError = "ERR must be exactly 16 hexadecimal characters"

// valueDigest is what DIGEST answers, and what IFDEQ and IFDNE compare with.
func (tx *Tx) valueDigest(value reply.Value) string {
	tx.Spend(keyspace.ReadWork(value.TextLen()))
	if value.Kind == reply.KindBulk {
		return fmt.Sprintf("%016x", xxh3.HashString(value.Text))
	}
	var hash xxh3.Hasher
	for chunk := range value.Chunks() {
		_, _ = hash.WriteString(chunk) // it cannot fail
	}
	return fmt.Sprintf("%016x", hash.Sum64())
}

// A valueTest is one of IFEQ, IFNE, IFDEQ and IFDNE. The zero valueTest is none.
type valueTest uint8

const (
	ifEqual valueTest = iota + 1
	ifNotEqual
	ifDigestEqual
	ifDigestNotEqual
)

// valueTestOption returns the test that a keyword names, or 0.
func valueTestOption(keyword string) valueTest {
	switch keyword {
	case "IFEQ":
		return ifEqual
	case "IFNE":
		return ifNotEqual
	case "IFDEQ":
		return ifDigestEqual
	case "IFDNE":
		return ifDigestNotEqual
	}
	return 0
}

// wantsEqual reports whether the test asks for a match. A missing key fails such a test.
func (t valueTest) wantsEqual() bool { return t == ifEqual || t == ifDigestEqual }

// passes applies the test to the value of a key that exists.
func (t valueTest) passes(tx *Tx, value chunked.String, operand string) (bool, error) {
	if t == ifEqual || t == ifNotEqual {
		return value.Equal(operand) == t.wantsEqual(), nil
	}
	actual := tx.valueDigest(value.Reply())
	if len(operand) != len(actual) {
		return false, errDigestLength
	}
	return (Keyword(actual) == Keyword(operand)) == t.wantsEqual(), nil
}
