package journal_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/persistence/journal"
)

const (
	owner  = "owner"
	blocks = 10
	// inStore is the offset of a write that is not to the file.
	inStore = -1
)

// A state is a log and a vote.
type state struct {
	log  map[uint64]*raft.Log
	vote journal.Vote
}

func (s state) extent() (first, last uint64) {
	if len(s.log) == 0 {
		return 0, 0
	}
	indexes := slices.Sorted(maps.Keys(s.log))
	return indexes[0], indexes[len(indexes)-1]
}

func sameEntry(a, b *raft.Log) bool {
	return a.Index == b.Index && a.Term == b.Term && a.Type == b.Type && bytes.Equal(a.Data, b.Data)
}

func (s state) equals(other state) bool {
	return s.vote == other.vote && maps.EqualFunc(s.log, other.log, sameEntry)
}

// A disk is the journal's file and its store. It calls sync before each write takes effect.
type disk struct {
	mu     sync.Mutex
	file   []byte
	stored map[uint64]*raft.Log
	// sync gets the record and its offset, or nil if the write is one that cannot tear.
	sync func(record []byte, offset int64)
}

func (d *disk) clone() *disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &disk{file: bytes.Clone(d.file), stored: maps.Clone(d.stored)}
}

func (d *disk) write(record []byte, offset int64, change func()) error {
	d.sync(record, offset)
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
	return nil
}

func (d *disk) WriteAndSync(data []byte, offset int64) error {
	var record []byte
	if len(data) > journal.SectorSize {
		record = data
	}
	return d.write(record, offset, func() { copy(d.file[offset:offset+int64(len(data))], data) })
}

func (d *disk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *disk) StoreLogs(entries []*raft.Log) error {
	return d.write(nil, inStore, func() { put(d.stored, entries) })
}

func (d *disk) DeleteRange(from, to uint64) error {
	return d.write(nil, inStore, func() { deleteRange(d.stored, from, to) })
}

func (d *disk) extent() (first, last uint64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return state{log: d.stored}.extent()
}

func (d *disk) FirstIndex() (uint64, error) {
	first, _ := d.extent()
	return first, nil
}

func (d *disk) LastIndex() (uint64, error) {
	_, last := d.extent()
	return last, nil
}

func (d *disk) GetLog(index uint64, entry *raft.Log) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stored[index] == nil {
		return raft.ErrLogNotFound
	}
	*entry = *d.stored[index]
	return nil
}

func put(log map[uint64]*raft.Log, entries []*raft.Log) {
	for _, entry := range entries {
		log[entry.Index] = entry
	}
}

func deleteRange(log map[uint64]*raft.Log, from, to uint64) {
	maps.DeleteFunc(log, func(index uint64, _ *raft.Log) bool { return from <= index && index <= to })
}

// readAll leaves out the entries that cannot be read.
func readAll(log *journal.Log, vote journal.Vote) state {
	s := state{log: map[uint64]*raft.Log{}, vote: vote}
	first, _ := log.FirstIndex()
	last, _ := log.LastIndex()
	for index := first; index <= last; index++ {
		if entry := new(raft.Log); log.GetLog(index, entry) == nil {
			s.log[index] = entry
		}
	}
	return s
}

// A trial does random things to a Log. At every write it checks what a power cut would leave.
type trial struct {
	t      *testing.T
	random *rand.Rand // of the test's own goroutine
	log    *journal.Log
	disk   *disk
	term   uint64

	mu            sync.Mutex // guards the rest, which bulk writes use too
	diskRandom    *rand.Rand
	before, after state // the operation under way; both are the same if there is none
	latestCut     *disk
	seen          map[string]int
}

// sync takes a while, and the power may fail at its end. The store is often much slower than the file.
func (tr *trial) sync(record []byte, offset int64) {
	tr.mu.Lock()
	takes := time.Duration(1+tr.diskRandom.IntN(1000)) * time.Microsecond
	if offset == inStore && tr.diskRandom.IntN(2) == 0 {
		takes *= 50
	}
	tr.mu.Unlock()
	time.Sleep(takes)

	tr.mu.Lock()
	defer tr.mu.Unlock()
	cut := tr.disk.clone()
	if record != nil && simdisk.TearWrite(cut.file[offset:], record, tr.diskRandom) == simdisk.TornOverRecord {
		tr.seen["a record torn over another"]++
	}
	log := journal.New(cut, nil)
	vote, err := log.Load(cut.file, owner)
	found := readAll(log, vote)
	if err != nil || !found.equals(tr.before) && !found.equals(tr.after) {
		tr.t.Errorf("a power cut leaves the entries %v and %+v (%v), but there were %v and %+v",
			slices.Sorted(maps.Keys(found.log)), vote, err, slices.Sorted(maps.Keys(tr.before.log)), tr.before.vote)
	}
	if len(found.log) > len(cut.stored) {
		tr.seen["a power cut between journal and store"]++
	}
	tr.latestCut = cut
}

// do runs an operation, which must have the same effect as change.
func (tr *trial) do(change func(*state), operation func() error) {
	next := state{maps.Clone(tr.after.log), tr.after.vote}
	change(&next)
	tr.expect(tr.after, next)
	err := operation()
	tr.expect(next, next)
	if err != nil || !readAll(tr.log, next.vote).equals(next) {
		tr.t.Errorf("the log is not what it should be (%v)", err)
	}
}

func (tr *trial) expect(before, after state) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.before, tr.after = before, after
}

func (tr *trial) count(event string) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.seen[event]++
}

func (tr *trial) start(d *disk) {
	d.sync, tr.disk = tr.sync, d
	tr.log = journal.New(d, func(err error) { tr.t.Error(err) })
	vote, err := tr.log.Load(d.file, owner)
	if err != nil {
		tr.t.Fatal(err)
	}
	found := readAll(tr.log, vote)
	tr.expect(found, found)
	tr.do(func(*state) {}, func() error { return tr.log.Start(d) })
}

// restart goes on from the latest power cut.
func (tr *trial) restart() {
	tr.mu.Lock()
	cut := tr.latestCut
	tr.mu.Unlock()
	tr.flush() // so that the previous Log writes no more
	tr.start(cut)
}

func (tr *trial) flush() { tr.do(func(*state) {}, tr.log.Flush) }

func (tr *trial) append() {
	_, last := tr.after.extent()
	if last == 0 {
		last = tr.random.Uint64N(100) // as after a snapshot from the leader
	}
	var entries []*raft.Log
	for i := range 1 + tr.random.Uint64N(3) {
		size := tr.random.IntN([]int{1, 100, 100, 100, 6000, 20_000}[tr.random.IntN(6)])
		data := bytes.Repeat([]byte{byte(tr.random.Uint32())}, size)
		entries = append(entries, &raft.Log{Index: last + 1 + i, Term: tr.term, Type: raft.LogType(tr.random.IntN(3)), Data: data})
	}
	began := time.Now()
	tr.do(func(s *state) { put(s.log, entries) }, func() error { return tr.log.StoreLogs(entries) })
	switch {
	case tr.log.UnstoredBytes() > (blocks-1)*journal.BlockSize:
		tr.t.Errorf("%d bytes wait for the store", tr.log.UnstoredBytes())
	case tr.log.Unstored(last+1) == nil:
		tr.count("an append straight to the store")
	case time.Since(began) > time.Millisecond:
		tr.count("an append that waits for room")
	}
}

func (tr *trial) delete(from, to uint64) {
	tr.do(func(s *state) { deleteRange(s.log, from, to) }, func() error { return tr.log.DeleteRange(from, to) })
}

func (tr *trial) truncate() {
	_, last := tr.after.extent()
	if tr.log.Unstored(last) != nil {
		tr.count("a conflict in the journal")
	}
	tr.term++
	tr.delete(last-min(last, tr.random.Uint64N(5)), last)
}

func (tr *trial) compact() {
	first, last := tr.after.extent()
	to := max(first, last-min(last, tr.random.Uint64N(10)))
	if tr.log.Unstored(to) != nil {
		tr.count("a compaction into the journal")
	}
	tr.delete(first, to)
}

func (tr *trial) vote() {
	vote := journal.Vote{Term: tr.random.Uint64(), VoteTerm: tr.random.Uint64(), VotedFor: fmt.Sprint(tr.random.IntN(1000))}
	began := time.Now()
	tr.do(func(s *state) { s.vote = vote }, func() error { return tr.log.SaveVote(vote) })
	if took := time.Since(began); took > time.Millisecond {
		tr.t.Errorf("a vote took %v, which is more than one sync", took)
	}
}

func (tr *trial) idle() {
	time.Sleep(2 * journal.MaxDelay)
	if waiting := tr.log.UnstoredBytes(); waiting > 0 {
		tr.t.Errorf("%d bytes still wait for the store", waiting)
	}
}

func TestAPowerCutAtAnyWriteLeavesTheLogAsBeforeOrAsAfter(t *testing.T) {
	const seeds, steps = 10, 400
	operations := append(slices.Repeat([]func(*trial){(*trial).append}, 20),
		(*trial).truncate, (*trial).compact, (*trial).compact, (*trial).vote, (*trial).idle, (*trial).restart)
	seen := map[string]int{}
	for seed := range uint64(seeds) {
		synctest.Test(t, func(t *testing.T) {
			tr := &trial{t: t, random: rand.New(rand.NewPCG(seed, 0)), diskRandom: rand.New(rand.NewPCG(seed, 1)), seen: seen}
			tr.start(&disk{file: journal.Blank(owner, blocks), stored: map[uint64]*raft.Log{}})
			defer tr.flush()
			for step := range steps {
				if operations[tr.random.IntN(len(operations))](tr); t.Failed() {
					t.Fatalf("seed %d, step %d", seed, step)
				}
			}
		})
	}
	const kinds = 6 // of event that a trial counts
	if t.Log(seen); len(seen) != kinds {
		t.Errorf("only %d of %d kinds of event occurred", len(seen), kinds)
	}
}

// A value may hold what looks like a record, at the start of a block.
func TestARecordInsideAValueIsNotTakenForOne(t *testing.T) {
	start := func() (*disk, *journal.Log) {
		d := &disk{file: journal.Blank(owner, blocks), stored: map[uint64]*raft.Log{1: {Index: 1}}, sync: func([]byte, int64) {}}
		log := journal.New(d, nil)
		_, err := log.Load(d.file, owner)
		if err != nil || log.Start(d) != nil {
			t.Fatal(err)
		}
		return d, log
	}
	synctest.Test(t, func(t *testing.T) {
		other, otherLog := start()
		_ = otherLog.StoreLog(&raft.Log{Index: 2, Data: []byte("forged")})
		forged := other.file[journal.BlockSize : 2*journal.BlockSize]

		d, log := start()
		const beforeData = 37 // bytes of a record
		_ = log.StoreLog(&raft.Log{Index: 2, Data: append(make([]byte, journal.BlockSize-beforeData), forged...)})
		d = d.clone()
		clear(d.file[journal.BlockSize : 2*journal.BlockSize]) // as if a power cut had lost the first block
		if !bytes.HasPrefix(d.file[2*journal.BlockSize:], forged) {
			t.Fatal("the value's record does not begin a block")
		}
		next := journal.New(d, nil)
		if _, err := next.Load(d.file, owner); err != nil || next.Unstored(2) != nil {
			t.Errorf("it is loaded as %+v (%v)", next.Unstored(2), err)
		}
	})
}
