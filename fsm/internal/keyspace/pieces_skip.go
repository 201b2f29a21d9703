package keyspace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A record does not state its length. This file finds the end of a piece without loading it, so that
// backups can be merged and split in little memory.

// A PieceKey is the key to which a piece belongs.
type PieceKey struct {
	DB   int
	Name string
	pos  uint64
}

// Compare gives the order in which [Keyspace.EncodePieces] writes the keys.
func (k PieceKey) Compare(other PieceKey) int {
	return cmp.Or(cmp.Compare(k.DB, other.DB), cmp.Compare(k.pos, other.pos), strings.Compare(k.Name, other.Name))
}

// SkipPiece reads past a piece, whose tag has been read. It checks only the layout, and reports errors through r.
func SkipPiece(r *wire.Reader) PieceKey {
	key := readKey(r)
	if key.kind == TypeString {
		r.Text()
	} else {
		skipElements(r, key.kind)
	}
	return PieceKey{DB: key.db, Name: key.name, pos: position(key.name)}
}

func skipElements(r *wire.Reader, kind Type) {
	f, empty := readForm(kind, r)
	if empty == nil {
		r.Fail(fmt.Errorf("unknown type %d", kind))
		return
	}
	for left := r.Count(); left > 0 && r.Err() == nil; left-- {
		switch {
		case types[kind].skip != nil:
			types[kind].skip(r)
		case kind == TypeStream:
			skipStreamRecord(r)
		default: // an element of any other type can be loaded by itself
			newCollection(kind, false).load(r)
		}
		if f&formTimed != 0 {
			readDeadline(r)
		}
	}
}

// streamLayouts has what follows the tag of each record of a stream: n is a number, and t is a text.
// An ID is two numbers.
var streamLayouts = map[byte]string{
	headerRecord:      "nnnnn",
	entryRecord:       "nnt",
	groupRecord:       "tnnn",
	consumerRecord:    "ntnn",
	pendingRecord:     "nnnnnn",
	orderedRecord:     "nnnnnnn",
	nackedRecord:      "nnnnn",
	idempotencyRecord: "nnnn",
	receiptRecord:     "ttnnn",
}

func skipStreamRecord(r *wire.Reader) {
	tag := r.Byte()
	layout, known := streamLayouts[tag]
	if !known {
		r.Fail(fmt.Errorf("a stream has no record of kind %d", tag))
	}
	for _, part := range layout {
		if part == 't' {
			r.Text()
		} else {
			r.Uint()
		}
	}
}
