package simdisk

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/persistence/journal"
)

const (
	// journalBlocks is the size of the journal. It is small, so that its blocks are soon used again.
	journalBlocks = 32
	// tornPiece is the unit in which a power cut keeps or loses a record. It is less than a disk's
	// sector, so that the short records of a simulation tear too.
	tornPiece = 16
)

// AllowJournal makes the journal, raises the directory's format, and starts to use the journal.
func (s *Store) AllowJournal() {
	if s.journal.Started() {
		return
	}
	blank := journal.Blank(s.Identity().Incarnation, journalBlocks)
	s.sync(&write{change: func(c *contents) { c.journal = bytes.Clone(blank) }})
	s.changeIdentity(func(id *persistence.Identity) { id.Format = journalFormat })
	s.startJournal(blank)
}

func (s *Store) startJournal(file []byte) {
	saved, err := s.journal.Load(file, s.Identity().Incarnation)
	if err != nil {
		s.must(s.Damaged(err))
		return
	}
	if saved != (journal.Vote{}) {
		s.locked(func() { s.visible.vote = saved })
	}
	s.must(s.journal.Start(journalFile{s}))
}

// A journalFile is the [journal.File] of a process.
type journalFile struct{ store *Store }

func (f journalFile) WriteAndSync(data []byte, offset int64) error {
	s, data := f.store, bytes.Clone(data)
	w := &write{change: func(c *contents) { copy(c.journal[offset:], data) }}
	if len(data) > journal.SectorSize {
		w.entries = read(s, func() []*raft.Log { return s.appending })
		w.tear = func(c *contents) Tear {
			return TearWrite(c.journal[offset:], data, rand.New(rand.NewPCG(c.identity.Boot, uint64(offset))))
		}
	}
	s.sync(w)
	return nil
}

// A Tear is what a power cut has left of a record.
type Tear int

// The kinds of Tear.
const (
	NotWritten Tear = iota
	// TornOverZeros is a part of the record, in blocks that had never been used.
	TornOverZeros
	// TornOverRecord is a mixture of the record and an earlier one.
	TornOverRecord
)

// TearWrite copies random pieces of a record over the start of file, as a disk that writes them in any
// order. It always leaves out one that matters, and sometimes all.
func TearWrite(file, record []byte, random *rand.Rand) Tear {
	isUsed := func(data []byte) bool { return slices.ContainsFunc(data, func(b byte) bool { return b != 0 }) }
	var changed []int
	for at := 0; at < len(record); at += tornPiece {
		if piece := record[at : at+tornPiece]; isUsed(piece) && !bytes.HasPrefix(file[at:], piece) {
			changed = append(changed, at)
		}
	}
	if len(changed) == 0 {
		return NotWritten
	}
	random.Shuffle(len(changed), func(i, j int) { changed[i], changed[j] = changed[j], changed[i] })
	// The extremes are as likely as all the rest.
	count := []int{0, random.IntN(len(changed)), len(changed) - 1}[random.IntN(3)]
	recycled := isUsed(file[:len(record)])
	for _, at := range changed[:count] {
		copy(file[at:], record[at:at+tornPiece])
	}
	switch {
	case count == 0:
		return NotWritten
	case recycled:
		return TornOverRecord
	}
	return TornOverZeros
}

// afterRestart returns the log and the vote that the next process would find. Only LastIndex and
// Unstored may be used of the log.
func (c *contents) afterRestart() (*journal.Log, journal.Vote) {
	_, last := c.extent()
	log := journal.New(logEnd{last: last}, nil)
	if c.identity.Format >= journalFormat {
		// If the journal is damaged, the next Open says so.
		if saved, _ := log.Load(c.journal, c.identity.Incarnation); saved != (journal.Vote{}) {
			return log, saved
		}
	}
	return log, c.vote
}

// A logEnd is a store of which only the last index is known.
type logEnd struct {
	raft.LogStore
	last uint64
}

func (l logEnd) LastIndex() (uint64, error) { return l.last, nil }
