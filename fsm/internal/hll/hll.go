// Package hll is the HyperLogLog of Redis, byte for byte: a string that estimates how many different
// elements were added to it, with a standard error of 0.81%.
//
// An element's hash picks one of 16,384 registers, and gives a rank, of which the register keeps the highest.
//
// # Layout
//
// A sketch begins with 16 bytes: "HYLL", the encoding, three unused bytes, and a cached count of 64 bits,
// little-endian. The count is stale if its highest bit is set.
//
// The dense encoding, 0, packs the registers in 6 bits each, from the lowest bit of each byte.
// The sparse encoding, 1, lists runs of equal registers:
//
//	00llllll            l+1 zeros
//	01llllll llllllll   l+1 zeros
//	1vvvvvll            l+1 registers that hold v+1
//
// A sketch starts sparse. It becomes dense for good when a register would pass 32, or the string
// would grow past 3,000 bytes, which is the default of Redis's hll-sparse-max-bytes.
//
// A sketch is a string that any client may have written, so nothing here trusts it.
package hll

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/chunked"
)

const (
	indexBits = 14
	// RegisterCount is the number of registers in a sketch.
	RegisterCount = 1 << indexBits

	magic      = "HYLL"
	encodingAt = 4
	cacheAt    = 8
	staleFlag  = 0x80 // in the header's last byte

	encodingDense  = 0
	encodingSparse = 1

	// HeaderSize is the length of what precedes the registers. It ends with the cached count.
	HeaderSize = 16
	// DenseSize is the length of a dense sketch. No sketch grows past it.
	DenseSize = HeaderSize + RegisterCount*registerBits/8
	// MaxSize is the length of the longest sound sketch, which spends two bytes on each register.
	MaxSize = HeaderSize + 2*RegisterCount
)

// The errors are replies, in Redis's words.
var (
	ErrNotSketch = errors.New("WRONGTYPE Key is not a valid HyperLogLog string value.")
	ErrCorrupt   = errors.New("INVALIDOBJ Corrupted HLL object detected")
	ErrNotSparse = errors.New("ERR HLL encoding is not sparse")
)

// A Sketch is a HyperLogLog with a sound header. It never changes. Its runs, if it is sparse, are
// checked only as they are read, and a method that meets a fault in them fails with [ErrCorrupt].
type Sketch struct{ text string }

// Empty returns a sketch without elements.
func Empty() Sketch {
	const stale, allZeros = "\x00\x00\x00\x00\x00\x00\x00\x80", "\x7f\xff"
	return Sketch{magic + "\x01\x00\x00\x00" + stale + allZeros}
}

// Parse checks the header and the length of a string. It fails with [ErrNotSketch] or [ErrCorrupt].
func Parse(text chunked.String) (Sketch, error) {
	if text.Len() < HeaderSize {
		return Sketch{}, ErrNotSketch
	}
	header := text.Slice(0, HeaderSize).Joined()
	encoding := header[encodingAt]
	switch {
	case !strings.HasPrefix(header, magic), encoding > encodingSparse, encoding == encodingDense && text.Len() != DenseSize:
		return Sketch{}, ErrNotSketch
	case text.Len() > MaxSize:
		return Sketch{}, ErrCorrupt
	}
	return Sketch{text.String()}, nil
}

// String returns the sketch's bytes.
func (s Sketch) String() string { return s.text }

// IsDense reports whether the sketch has the dense encoding.
func (s Sketch) IsDense() bool { return s.text[encodingAt] == encodingDense }

// CachedCount returns the count in the header, unless it is stale. Only Redis ever stores one.
func (s Sketch) CachedCount() (count int64, ok bool) {
	count = int64(binary.LittleEndian.Uint64([]byte(s.text[cacheAt:HeaderSize])))
	return count, count >= 0
}

// Add returns s with the elements added, and reports whether that changed a register.
func (s Sketch) Add(elements []string) (result Sketch, changed bool, err error) {
	// Most elements change nothing in a dense sketch, and then it need not be copied.
	for s.IsDense() && len(elements) > 0 {
		index, rank := place(elements[0])
		if rank > denseRegister(s.text[HeaderSize:], index) {
			break
		}
		elements = elements[1:]
	}
	if len(elements) == 0 {
		return s, false, nil
	}
	e := s.edit()
	for _, element := range elements {
		if err := e.raise(place(element)); err != nil {
			return s, false, err
		}
	}
	if !e.changed {
		return s, false, nil
	}
	return e.finish(), true, nil
}

// Merge returns s with each register raised to its value in from, and with a stale count.
func (s Sketch) Merge(from *Registers) (Sketch, error) {
	e := s.edit()
	for index, rank := range from {
		if rank == 0 {
			continue
		}
		if err := e.raise(index, rank); err != nil {
			return s, err
		}
	}
	return e.finish(), nil
}

// Dense returns s in the dense encoding. The rest of its header stays as it is.
func (s Sketch) Dense() (Sketch, error) {
	if s.IsDense() {
		return s, nil
	}
	var registers Registers
	if err := registers.Include(s); err != nil {
		return s, err
	}
	dense := make([]byte, DenseSize)
	copy(dense, s.text[:HeaderSize])
	dense[encodingAt] = encodingDense
	registers.pack(dense[HeaderSize:])
	return Sketch{string(dense)}, nil
}

// An editor raises the registers of a copy of a sketch.
type editor struct {
	header  [HeaderSize]byte
	dense   []byte // the registers, or nil while they are sparse
	sparse  runList
	changed bool
}

func (s Sketch) edit() (e editor) {
	copy(e.header[:], s.text)
	if s.IsDense() {
		e.dense = []byte(s.text[HeaderSize:])
	} else {
		e.sparse.bytes = []byte(s.text[HeaderSize:])
	}
	return e
}

// raise sets a register to rank, unless it is that high already.
func (e *editor) raise(index int, rank uint8) error {
	if e.dense != nil {
		if rank > denseRegister(e.dense, index) {
			setDenseRegister(e.dense, index, rank)
			e.changed = true
		}
		return nil
	}
	raised, err := e.sparse.raise(index, rank)
	if !errors.Is(err, errNeedsDense) {
		e.changed = e.changed || raised
		return err
	}
	dense, err := e.finish().Dense()
	if err != nil {
		return err
	}
	*e = dense.edit()
	return e.raise(index, rank)
}

// finish returns the edited sketch, whose count is stale.
func (e *editor) finish() Sketch {
	e.header[HeaderSize-1] |= staleFlag
	return Sketch{string(e.header[:]) + string(e.dense) + string(e.sparse.bytes)}
}
