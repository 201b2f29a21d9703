package rdb

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
)

// A Value is a [String], a [Collection] or a [Stream] that is to be written. Its iterators may be
// run more than once, and must yield the same each time.
type Value interface {
	typeFor(reader Version) (Type, error)
	encode(e *Encoder, t Type)
}

// TypeFor returns the oldest type that holds all of a value. If a reader of that version does not know it, the
// result is the newest that it does know, as long as that leaves out only a stream's counters, its consumers'
// active times and its receipts. Otherwise the error wraps ErrUnsupported, and names what the reader cannot take.
func TypeFor(v Value, reader Version) (Type, error) { return v.typeFor(reader) }

func errCannotHold(what string, reader Version) error {
	return fmt.Errorf("%s are %w in RDB version %d", what, ErrUnsupported, reader)
}

// Value writes the body of a value, in the type that [TypeFor] has chosen.
func (e *Encoder) Value(t Type, v Value) { v.encode(e, t) }

// Items is a sequence of a known length. The zero Items is empty.
type Items[T any] struct {
	Len int
	All iter.Seq[T]
}

// Each is All, which the zero Items lacks.
func (items Items[T]) Each() iter.Seq[T] {
	if items.All == nil {
		return func(func(T) bool) {}
	}
	return items.All
}

// checked yields the items, until the encoder fails. It fails if they are not as many as stated.
func (items Items[T]) checked(e *Encoder) iter.Seq[T] {
	return func(yield func(T) bool) {
		count := 0
		for item := range items.Each() {
			count++
			if e.err != nil || !yield(item) {
				return
			}
		}
		if count != items.Len && e.err == nil {
			e.err = fmt.Errorf("a sequence of %d items states a length of %d", count, items.Len)
		}
	}
}

// counted writes the length, and is then like checked.
func (items Items[T]) counted(e *Encoder) iter.Seq[T] {
	e.Length(uint64(items.Len))
	return items.checked(e)
}

// A String is a string of Len bytes, which may be given in parts.
type String struct {
	Len    int
	Chunks iter.Seq[string]
}

func (String) typeFor(Version) (Type, error) { return typeString, nil }

func (s String) encode(e *Encoder, _ Type) {
	if s.Len <= longestInteger {
		var whole strings.Builder
		for chunk := range s.Chunks {
			whole.WriteString(chunk)
		}
		e.Text(whole.String())
		return
	}
	e.Length(uint64(s.Len))
	for chunk := range s.Chunks {
		e.Raw(chunk)
	}
}

// A Collection is a list, a set, a sorted set or a hash. It must not be empty.
type Collection struct {
	Kind     Kind
	Elements Items[Element]
	// FirstDeadline is the earliest among the elements, or 0 if none has one. The format holds only those of fields.
	FirstDeadline int64
}

func (c Collection) typeFor(reader Version) (Type, error) {
	switch {
	case c.FirstDeadline == 0:
		return [...]Type{KindList: typeList, KindSet: typeSet, KindSortedSet: typeSortedSet, KindHash: typeHash}[c.Kind], nil
	case c.Kind != KindHash:
		return 0, errCannotHold("deadlines on members", reader)
	case reader.Reads(typeTimedHash.since()):
		return typeTimedHash, nil
	case reader.Reads(typeValkeyTimedHash.since()):
		return typeValkeyTimedHash, nil
	}
	return 0, errCannotHold("deadlines on fields", reader)
}

func (c Collection) encode(e *Encoder, t Type) {
	if t == typeTimedHash {
		e.Millis(c.FirstDeadline)
	}
	for element := range c.Elements.counted(e) {
		if t == typeTimedHash {
			e.Length(c.relative(element.Deadline))
		}
		e.Text(element.Name)
		if t == typeSortedSet {
			e.textScore(element.Score)
		}
		if t == typeSortedSetBinary {
			e.keep(binary.LittleEndian.AppendUint64(e.buffer, math.Float64bits(element.Score)))
		}
		if c.Kind == KindHash {
			e.Text(element.Value)
		}
		if t == typeValkeyTimedHash {
			e.Millis(cmp.Or(element.Deadline, valkeyNever))
		}
	}
}

// relative returns 0 for no deadline, and otherwise counts from 1 for the earliest.
func (c Collection) relative(deadline int64) uint64 {
	if deadline == 0 {
		return 0
	}
	return uint64(deadline - c.FirstDeadline + 1)
}

func (e *Encoder) textScore(score float64) {
	switch {
	case math.IsInf(score, 1):
		e.Byte(scoreInfinity)
	case math.IsInf(score, -1):
		e.Byte(scoreMinusInfinity)
	default:
		start := len(e.buffer)
		buffer := strconv.AppendFloat(append(e.buffer, 0), score, 'g', -1, 64)
		buffer[start] = byte(len(buffer) - start - 1)
		e.keep(buffer)
	}
}
