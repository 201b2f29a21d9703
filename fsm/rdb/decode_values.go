package rdb

import (
	"errors"
	"fmt"
	"math"
	"strconv"
)

// The lengths that stand for scores without digits.
const scoreNaN, scoreInfinity, scoreMinusInfinity = 253, 254, 255

// The kinds of node in a list of typeListNodes.
const plainNode, packedNode = 1, 2

// Value reads the body of a value, and passes its parts to a visitor. Some may have been passed
// on before an error is found.
func (d *Decoder) Value(t Type, to Visitor) {
	switch t.Kind() {
	case 0:
		d.refuse(t)
	case KindString:
		pass(d, to.Text, d.Text())
	case KindStream:
		(&streamReader{Decoder: d, layout: t, to: to}).stream()
	default:
		r := collectionReader{Decoder: d, layout: t, to: to}
		r.collection()
		if r.count == 0 && !d.skips { // some releases saved empty keys, which Redis passes over
			d.fail(errors.New("the collection is empty"))
		}
	}
}

// pass gives a visitor a part, unless reading it has failed.
func pass[T any](d *Decoder, visit func(T) error, part T) {
	if d.wanted() {
		d.fail(visit(part))
	}
}

// repeat reads a count, and calls read that often or until an error. Each call must take some input.
func (d *Decoder) repeat(read func()) {
	for left := d.Length(); left > 0 && d.err == nil; left-- {
		read()
	}
}

// A collectionReader reads a list, a set, a sorted set or a hash.
type collectionReader struct {
	*Decoder
	layout Type
	to     Visitor
	count  int
}

func (r *collectionReader) collection() {
	switch r.layout {
	case typeSetIntset:
		r.packed(intset)
	case typeHashZipmap:
		r.packed(zipmap)
	case typeListZiplist, typeSortedSetZiplist, typeHashZiplist:
		r.packed(ziplist)
	case typeSetListpack, typeSortedSetPack, typeHashListpack, typeEarlyTimedPack:
		r.packed(listpack)
	case typeTimedPack:
		r.Millis() // the earliest deadline
		r.packed(listpack)
	case typeListZiplists:
		r.repeat(func() { r.packed(ziplist) })
	case typeListNodes:
		r.repeat(r.node)
	case typeTimedHash:
		earliest := r.Millis()
		r.repeat(func() { r.add(r.timedField(earliest)) })
	default:
		r.repeat(func() { r.add(r.plainElement()) })
	}
}

func (r *collectionReader) add(e Element) {
	switch {
	case math.IsNaN(e.Score):
		r.fail(fmt.Errorf("the score of %.64q is not a number", e.Name))
	case e.Deadline < 0 || e.Deadline > MaxDeadline:
		r.decline(fmt.Errorf("the deadline of %.64q is out of range", e.Name))
	}
	r.count++
	pass(r.Decoder, r.to.Element, e)
}

func (r *collectionReader) node() {
	switch kind := r.Length(); kind {
	case plainNode:
		r.add(Element{Name: r.Text()})
	case packedNode:
		r.packed(listpack)
	default:
		r.stop(fmt.Errorf("a list has no node of kind %d", kind))
	}
}

func (r *collectionReader) packed(format *blockFormat) {
	kind := r.layout.Kind()
	for b := r.block(format); b.more(); {
		e := Element{Name: b.text()}
		if kind == KindSortedSet {
			e.Score = parseScore(b.text())
		}
		if kind == KindHash {
			e.Value = b.text()
		}
		if r.layout == typeTimedPack || r.layout == typeEarlyTimedPack {
			e.Deadline = b.integer()
		}
		r.add(e)
	}
}

func (r *collectionReader) plainElement() Element {
	switch r.layout {
	case typeSortedSet:
		return Element{Name: r.Text(), Score: r.textScore()}
	case typeSortedSetBinary:
		return Element{Name: r.Text(), Score: math.Float64frombits(uint64(littleEndian(r.begin(8))))}
	case typeHash:
		return Element{Name: r.Text(), Value: r.Text()}
	case typeEarlyTimedHash:
		return Element{Deadline: int64(r.Length()), Name: r.Text(), Value: r.Text()}
	case typeValkeyTimedHash:
		return Element{Name: r.Text(), Value: r.Text(), Deadline: r.valkeyDeadline()}
	default:
		return Element{Name: r.Text()}
	}
}

// timedField reads a field whose deadline is 0 for none, or counts from 1 for the hash's earliest.
func (r *collectionReader) timedField(earliest int64) Element {
	later := r.Length()
	e := Element{Name: r.Text(), Value: r.Text()}
	if later != 0 { // a deadline that is out of range stays so, and one of 0 stays a deadline
		e.Deadline = max(1, int64(min(uint64(earliest), MaxDeadline+1)+min(later-1, MaxDeadline+1)))
	}
	return e
}

// valkeyNever is Valkey's deadline for a field that has none.
const valkeyNever = -1

func (r *collectionReader) valkeyDeadline() int64 {
	switch ms := r.Millis(); ms {
	case valkeyNever:
		return 0
	case 0:
		return 1 // which is as long past
	default:
		return ms
	}
}

func (r *collectionReader) textScore() float64 {
	switch length := r.Byte(); length {
	case scoreNaN:
		return math.NaN()
	case scoreInfinity:
		return math.Inf(1)
	case scoreMinusInfinity:
		return math.Inf(-1)
	default:
		return parseScore(string(r.read(int(length))))
	}
}

// parseScore returns NaN for text that is no score.
func parseScore(text string) float64 {
	score, err := strconv.ParseFloat(text[:min(len(text), scoreNaN)], 64)
	if err != nil || len(text) >= scoreNaN {
		return math.NaN()
	}
	return score
}
