// Package reply is the typed answer to a command, independent of any protocol.
package reply

import "fmt"

// Kind is the type of a Value. The numbers travel between nodes: add to the end.
type Kind uint8

// The kinds, each with its form in RESP2 where that differs from RESP3.
const (
	KindNull      Kind = iota // a null bulk string
	KindNullArray             // a null array; plain null in RESP3
	KindStatus
	KindError
	KindInt
	KindBulk
	KindDouble   // a bulk string
	KindVerbatim // a bulk string
	KindArray
	KindSet       // an array
	KindMap       // an array of keys and values in turn
	KindPairs     // a flat array; an array of two-element arrays in RESP3
	KindPush      // an array
	KindBool      // the integer 1 or 0
	KindBigNumber // a bulk string
	KindKeyed     // an array of two-element arrays; a map in RESP3
	KindNotYet    // a null array to every client
	kindCount

	// KindPacked is an array of bulk strings, in one Value. It travels as a KindArray.
	KindPacked = kindCount
	// KindChunked is a bulk string whose Items are its parts. It travels as a KindBulk.
	KindChunked = kindCount + 1
)

// A Value is one reply. The zero Value is null.
type Value struct {
	Kind  Kind
	Int   int64   // of an integer or a boolean
	Text  string  // of a status, error, bulk, double, big number or verbatim; the note of NotYet
	Items []Value // of the aggregates; maps and pairs hold theirs flat
}

// OK is the status that most writes answer with.
func OK() Value { return Status("OK") }

// Null is the absence of a value.
func Null() Value { return Value{} }

// NullArray is the absence of an array.
func NullArray() Value { return Value{Kind: KindNullArray} }

// Status is a short line of the server's own words.
func Status(s string) Value { return Value{Kind: KindStatus, Text: s} }

// Err is an error reply. The text of err begins with its code, such as ERR.
func Err(err error) Value { return Value{Kind: KindError, Text: err.Error()} }

// Errorf is an error reply. The format begins with its code, such as ERR.
func Errorf(format string, args ...any) Value {
	return Value{Kind: KindError, Text: fmt.Sprintf(format, args...)}
}

// Int is an integer.
func Int[T ~int | ~int64](n T) Value { return Value{Kind: KindInt, Int: int64(n)} }

// Bit is the integer 1 for true and 0 for false.
func Bit(b bool) Value {
	if b {
		return Int(1)
	}
	return Int(0)
}

// Bool is true or false. Only scripts answer so.
func Bool(b bool) Value { return Value{Kind: KindBool, Int: Bit(b).Int} }

// BigNumber is an integer of any length, already formatted. Only scripts answer so.
func BigNumber(s string) Value { return Value{Kind: KindBigNumber, Text: s} }

// Bulk is a string of any bytes.
func Bulk(s string) Value { return Value{Kind: KindBulk, Text: s} }

// BulkOrNull is s if ok, and null otherwise.
func BulkOrNull(s string, ok bool) Value {
	if !ok {
		return Null()
	}
	return Bulk(s)
}

// Double is a floating-point number, already formatted.
func Double(s string) Value { return Value{Kind: KindDouble, Text: s} }

// Verbatim is plain text meant to be shown as it is.
func Verbatim(s string) Value { return Value{Kind: KindVerbatim, Text: s} }

// Array is an ordered list.
func Array(items ...Value) Value { return Value{Kind: KindArray, Items: items} }

// Bulks is an array of bulk strings.
func Bulks(strings ...string) Value {
	items := make([]Value, len(strings))
	for i, s := range strings {
		items[i] = Bulk(s)
	}
	return Array(items...)
}

// Set is an unordered list.
func Set(items ...Value) Value { return Value{Kind: KindSet, Items: items} }

// Map takes keys and values in turn.
func Map(items ...Value) Value { return Value{Kind: KindMap, Items: items} }

// Pairs takes the two halves of each pair in turn. Unlike a map's, they may repeat.
func Pairs(items ...Value) Value { return Value{Kind: KindPairs, Items: items} }

// Keyed takes keys and values in turn. It is a map that keeps its pairs apart in RESP2.
func Keyed(items ...Value) Value { return Value{Kind: KindKeyed, Items: items} }

// NotYet is the reply of an XREAD or a LEASE ACQUIRE that has to wait. Clients see a [NullArray]. The note tells
// the node that waits on the client's behalf where to read from, or when to try again.
func NotYet(note string) Value { return Value{Kind: KindNotYet, Text: note} }

// Push is a message that answers no request.
func Push(items ...Value) Value { return Value{Kind: KindPush, Items: items} }

// IsError reports whether v is an error reply.
func (v Value) IsError() bool { return v.Kind == KindError }

// Framing is about the bytes of a value on the wire, without its text.
const Framing = 16

// Size estimates the bytes that v takes on the wire. It is the same for a packed or a chunked value as for the
// plain one. ONCE stores a reply or not by its Size, so that is part of the format.
func (v Value) Size() int {
	if v.Kind == KindPacked {
		return int(v.Int)
	}
	if v.Kind == KindChunked {
		return Framing + v.TextLen()
	}
	size := Framing + len(v.Text)
	for _, item := range v.Items {
		size += item.Size()
	}
	return size
}

// ItemMemory is the bytes that a Value takes on a 64-bit processor, without its text.
const ItemMemory = 56

// A Footprint is the memory that replies keep in use.
type Footprint struct {
	// Items is the bytes of the values themselves.
	Items int
	// Text is the bytes of their strings. Most of those are shared with the keyspace, and cost
	// nothing until their keys are changed or deleted.
	Text int
}

// Add counts a reply, with all its items.
func (f *Footprint) Add(v Value) {
	f.Items, f.Text = f.Items+ItemMemory, f.Text+v.TextLen()
	if v.Kind == KindChunked { // its parts are shared, as its text is
		return
	}
	for _, item := range v.Items {
		f.Add(item)
	}
}
