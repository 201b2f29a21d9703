package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"
)

// A ChunkFeeder reads what a ChunkWriter wrote, from slices that it is given. Between two slices it
// can be copied, or saved. The zero ChunkFeeder is at the start of a stream.
type ChunkFeeder struct {
	// Ended is set once the proper end of the stream has come.
	Ended bool

	sum   uint32
	count int      // of whole chunks so far
	parts []string // of one that is not whole yet
	held  int      // their bytes
	need  int      // no chunk is whole before that many are held
}

// Feed takes the next slice of the stream. It calls record for each record that is complete and has
// passed its checksum. record must read the record to its end, or fail.
func (f *ChunkFeeder) Feed(slice string, record func(*Reader) error) error {
	if f.held+len(slice) < f.need {
		f.hold(slice)
		return nil
	}
	rest := strings.Join(append(f.parts, slice), "")
	f.parts, f.held = nil, 0
	for f.need = 4; len(rest) >= f.need && !f.Ended; f.need = 4 {
		length := int(binary.BigEndian.Uint32([]byte(rest[:4])))
		f.need = 4 + length + 4
		if len(rest) < f.need {
			break
		}
		chunk := []byte(rest[:f.need])
		f.count++
		f.sum = crc32.Update(f.sum, castagnoli, chunk[:4+length])
		if f.sum != binary.BigEndian.Uint32(chunk[4+length:]) {
			return fmt.Errorf("chunk %d fails its checksum", f.count)
		}
		for r := NewReader(rest[4 : 4+length]); r.More(); {
			if err := record(r); err != nil {
				return err
			}
		}
		rest, f.Ended = rest[f.need:], length == 0
	}
	if f.Ended {
		f.need = 0
		if rest != "" {
			return errors.New("it goes on after its end")
		}
	}
	f.hold(rest)
	return nil
}

func (f *ChunkFeeder) hold(part string) {
	if part != "" {
		f.parts, f.held = append(f.parts, strings.Clone(part)), f.held+len(part)
	}
}

// Held returns how many bytes wait for the rest of their chunk.
func (f *ChunkFeeder) Held() int { return f.held }

// Fork returns an independent copy.
func (f ChunkFeeder) Fork() ChunkFeeder {
	f.parts = slices.Clone(f.parts)
	return f
}

// Append saves the feeder.
func (f *ChunkFeeder) Append(b []byte) []byte {
	return AppendString(AppendSize(AppendUint(AppendBool(b, f.Ended), uint64(f.sum)), f.count), strings.Join(f.parts, ""))
}

// ReadChunkFeeder reads what Append wrote.
func ReadChunkFeeder(r *Reader) ChunkFeeder {
	f := ChunkFeeder{Ended: r.Bool(), sum: uint32(r.Size(math.MaxUint32)), count: r.Size(math.MaxInt)}
	f.hold(r.Text())
	return f
}
