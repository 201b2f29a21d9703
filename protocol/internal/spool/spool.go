// Package spool queues bytes in small chunks. Unlike a bytes.Buffer, it never copies what it
// holds in order to grow, and it frees memory as it is read. So its length is about the memory
// that it takes.
package spool

// ChunkSize is the most bytes that one chunk holds.
const ChunkSize = 64 << 10

// A Spool is a queue of bytes. The zero Spool is empty.
type Spool struct {
	chunks [][]byte
	length int
}

// Len returns the number of bytes in the queue.
func (s *Spool) Len() int { return s.length }

// Put adds a copy of p.
func (s *Spool) Put(p []byte) { put(s, p) }

// PutString adds a copy of p.
func (s *Spool) PutString(p string) { put(s, p) }

func put[T []byte | string](s *Spool, p T) {
	s.length += len(p)
	for len(p) > 0 {
		if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1]) == ChunkSize {
			s.chunks = append(s.chunks, nil)
		}
		last := &s.chunks[len(s.chunks)-1]
		n := min(len(p), ChunkSize-len(*last))
		*last, p = append(*last, p[:n]...), p[n:]
	}
}

// Take removes and returns the first bytes: at most limit, and none only if the queue is empty.
func (s *Spool) Take(limit int) []byte {
	if s.length == 0 {
		return nil
	}
	first := s.chunks[0]
	n := min(len(first), limit)
	s.length -= n
	switch {
	case s.length == 0:
		s.chunks = nil
	case n == len(first):
		s.chunks[0], s.chunks = nil, s.chunks[1:]
	default:
		s.chunks[0] = first[n:]
	}
	return first[:n]
}
