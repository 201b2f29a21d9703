package journal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/hashicorp/raft"
)

// A record holds the entries of one append. These are the offsets of its fields.
const (
	checksumAt = len(generation{}) // covers the rest of the record, without its padding
	lengthAt   = checksumAt + crc32.Size
	indexAt    = lengthAt + 4 // of the first entry
	entriesAt  = indexAt + 8
)

// These are the offsets of an entry's fields, of which the first is its term.
const (
	typeAt     = 8
	dataSizeAt = typeAt + 1
	dataAt     = dataSizeAt + 4
)

func roundUpToBlock(size int) int { return (size + BlockSize - 1) / BlockSize * BlockSize }

// recordSize returns how much of the file a record of the entries takes.
func recordSize(entries []*raft.Log) int {
	size := entriesAt
	for _, entry := range entries {
		size += dataAt + len(entry.Data)
	}
	return roundUpToBlock(size)
}

// encodeRecord reuses the memory of buffer. It pads the record to whole blocks, because the kernel may
// have to read a block before it can write a part of it.
func encodeRecord(buffer []byte, g generation, entries []*raft.Log) []byte {
	size := recordSize(entries)
	record := slices.Grow(buffer[:0], size)[:entriesAt]
	for _, entry := range entries {
		record = binary.BigEndian.AppendUint64(record, entry.Term)
		record = append(record, byte(entry.Type))
		record = binary.BigEndian.AppendUint32(record, uint32(len(entry.Data)))
		record = append(record, entry.Data...)
	}
	copy(record, g[:])
	binary.BigEndian.PutUint32(record[lengthAt:], uint32(len(record)))
	binary.BigEndian.PutUint64(record[indexAt:], entries[0].Index)
	binary.BigEndian.PutUint32(record[checksumAt:], crc32.Checksum(record[lengthAt:], castagnoli))
	clear(record[len(record):size])
	return record[:size]
}

// decodeRecord returns the entries of the record with which blocks begin. It returns nil unless that is
// whole, and of the generation.
func decodeRecord(blocks []byte, g generation) (entries []*raft.Log) {
	if !bytes.HasPrefix(blocks, g[:]) {
		return nil
	}
	length := int(binary.BigEndian.Uint32(blocks[lengthAt:]))
	if length < entriesAt || length > len(blocks) {
		return nil
	}
	if binary.BigEndian.Uint32(blocks[checksumAt:]) != crc32.Checksum(blocks[lengthAt:length], castagnoli) {
		return nil
	}
	index := binary.BigEndian.Uint64(blocks[indexAt:])
	for rest := blocks[entriesAt:length]; len(rest) >= dataAt; index++ {
		end := dataAt + int(binary.BigEndian.Uint32(rest[dataSizeAt:]))
		if end > len(rest) {
			return nil
		}
		entries = append(entries, &raft.Log{
			Index: index, Term: binary.BigEndian.Uint64(rest), Type: raft.LogType(rest[typeAt]), Data: bytes.Clone(rest[dataAt:end]),
		})
		rest = rest[end:]
	}
	return entries
}

// entriesAfter searches all the blocks for the entries that follow the store's last, and returns them in order.
func entriesAfter(stored uint64, blocks []byte, g generation) ([]*raft.Log, error) {
	var entries []*raft.Log
	for len(blocks) >= BlockSize {
		found := decodeRecord(blocks, g)
		entries = append(entries, found...)
		blocks = blocks[recordSize(found):] // which is one block if nothing was found
	}
	entries = slices.DeleteFunc(entries, func(entry *raft.Log) bool { return entry.Index <= stored })
	slices.SortFunc(entries, func(a, b *raft.Log) int { return cmp.Compare(a.Index, b.Index) })
	for i, entry := range entries {
		switch want := stored + 1 + uint64(i); {
		case entry.Index < want:
			return nil, fmt.Errorf("it holds entry %d twice", entry.Index)
		case entry.Index > want:
			return nil, fmt.Errorf("log entry %d is missing or fails its checksum, though entry %d follows it", want, entry.Index)
		}
	}
	return entries, nil
}
