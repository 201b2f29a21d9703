package journal

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

const (
	// SectorSize is how much a disk is trusted to write either whole or not at all, as bbolt trusts it
	// with its meta pages. The header has this size, so it can be overwritten in place.
	SectorSize = 512
	// BlockSize is the unit of the file. The header has the first block, and each record begins a new
	// one, so that writing it cannot harm what has been synced.
	BlockSize = 4096

	magic = "TENUREJL"
	// maxCandidateBytes is the room that the header has for [Vote.VotedFor].
	maxCandidateBytes = SectorSize - 48
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Vote is all that Raft keeps in its stable store.
type Vote struct {
	Term, VoteTerm uint64
	VotedFor       string
}

// A generation marks the records that count. It is random, so that no client can store a value that
// would pass for a record once the start of its own record has been overwritten.
type generation [8]byte

func newGeneration() (g generation) {
	_, _ = rand.Read(g[:]) // which never fails
	return g
}

// A header is the start of the file.
type header struct {
	owner      string
	size       int64 // of the whole file
	generation generation
	vote       Vote // zero until one is saved
}

// headerLayout is a header as the file has it. Its checksum follows.
type headerLayout struct {
	Magic          [len(magic)]byte
	Size           int64
	Generation     generation
	Term, VoteTerm uint64
	CandidateBytes uint32
	Candidate      [maxCandidateBytes]byte
}

// headerChecksum covers the owner too, so that the journal of another directory is refused.
func headerChecksum(owner string, layout []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(owner), castagnoli), castagnoli, layout)
}

func (h header) encode() ([]byte, error) {
	candidate := h.vote.VotedFor
	if len(candidate) > maxCandidateBytes {
		return nil, fmt.Errorf("the candidate %q has more than %d bytes", candidate, maxCandidateBytes)
	}
	layout := headerLayout{
		Size: h.size, Generation: h.generation, Term: h.vote.Term, VoteTerm: h.vote.VoteTerm, CandidateBytes: uint32(len(candidate)),
	}
	copy(layout.Magic[:], magic)
	copy(layout.Candidate[:], candidate)
	data, err := binary.Append(nil, binary.BigEndian, layout)
	return binary.BigEndian.AppendUint32(data, headerChecksum(h.owner, data)), err
}

// decodeHeader reads the header from the contents of the whole file.
func decodeHeader(file []byte, owner string) (header, error) {
	if len(file) < SectorSize || !bytes.HasPrefix(file, []byte(magic)) {
		return header{}, errors.New("it has no header")
	}
	var layout headerLayout
	n, err := binary.Decode(file, binary.BigEndian, &layout)
	switch {
	case err != nil:
		return header{}, err
	case binary.BigEndian.Uint32(file[n:]) != headerChecksum(owner, file[:n]) || layout.CandidateBytes > maxCandidateBytes:
		return header{}, errors.New("its header fails its checksum, or is that of another directory")
	case layout.Size != int64(len(file)):
		return header{}, fmt.Errorf("it has %d bytes, not %d", len(file), layout.Size)
	}
	vote := Vote{Term: layout.Term, VoteTerm: layout.VoteTerm, VotedFor: string(layout.Candidate[:layout.CandidateBytes])}
	return header{owner: owner, size: layout.Size, generation: layout.Generation, vote: vote}, nil
}

// Blank returns the contents of a new journal of so many blocks. All of it must be written and synced,
// because a sync of blocks that are merely reserved would have to write the file system's metadata too.
// The owner is any text that tells one data directory from another.
func Blank(owner string, blocks int) []byte {
	file := make([]byte, blocks*BlockSize)
	head, _ := header{owner: owner, size: int64(len(file)), generation: newGeneration()}.encode() // which has no candidate to be too long
	copy(file, head)
	return file
}
