package keyspace

import (
	"cmp"
	"iter"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// The defaults and the limits of an [Idempotency], which are Redis's. Durations are in seconds.
const (
	DefaultIdempotencyDuration = 100
	MaxIdempotencyDuration     = 86400
	DefaultIdempotencySize     = 100
	MaxIdempotencySize         = 10000
)

// receiptOverhead is what a receipt counts for beyond any other element, as three ropes hold it.
const receiptOverhead = 48

// An Idempotency is the settings and the counters of a stream's idempotent appends.
type Idempotency struct {
	Duration   int64 // the seconds for which a receipt lasts
	MaxSize    int64 // the most receipts of one producer
	Added      int64 // receipts ever
	Duplicates int64 // appends that a receipt has stopped
}

var defaultIdempotency = Idempotency{Duration: DefaultIdempotencyDuration, MaxSize: DefaultIdempotencySize}

// IsValid reports whether the settings are within their limits, and no counter is negative.
func (i Idempotency) IsValid() bool {
	return 1 <= i.Duration && i.Duration <= MaxIdempotencyDuration && 1 <= i.MaxSize && i.MaxSize <= MaxIdempotencySize &&
		i.Added >= 0 && i.Duplicates >= 0
}

// A Receipt says which entry was appended for a producer's message. It lasts for the stream's Duration
// from the time in the entry's ID, even if the entry is deleted. After that nothing sees it, and
// [Stream.DropExpiredReceipts] frees its memory.
type Receipt struct {
	Producer string // Redis's pid
	Message  string // Redis's iid
	ID       StreamID
}

// IsValid reports whether both names have from 1 to MaxStreamName bytes, and an entry can have the ID.
func (r Receipt) IsValid() bool {
	return r.Producer != "" && r.Message != "" && max(len(r.Producer), len(r.Message)) <= MaxStreamName && !r.ID.IsZero()
}

func (r Receipt) size() int { return len(r.Producer) + len(r.Message) + receiptOverhead }

func (s Stream) receipts() *receipts { return cmp.Or(s.open().receipts, noReceipts) }

func (s Stream) editReceipts(change func(*receipts)) {
	s.editMetadata(func(l *streamLog) {
		if l.receipts == nil {
			l.receipts = newReceipts(defaultIdempotency)
		}
		change(l.receipts)
	})
}

// Idempotency returns the settings and counters.
func (s Stream) Idempotency() Idempotency { return s.receipts().Idempotency }

// SetIdempotency replaces those of a stream that exists by valid ones. As in Redis, a change of either
// setting drops all the receipts.
func (s Stream) SetIdempotency(to Idempotency) {
	if to == s.Idempotency() {
		return
	}
	s.editReceipts(func(rs *receipts) {
		if to.Duration != rs.Duration || to.MaxSize != rs.MaxSize {
			*rs = *newReceipts(to)
			s.tx.effects.SetReceiptLimits(s.at(), rdb.ReceiptLimits{Duration: to.Duration, MaxSize: to.MaxSize})
		}
		rs.Idempotency = to
	})
}

// Receipt returns the ID of the entry that was appended for a message, if its receipt has not expired.
func (s Stream) Receipt(producer, message string) (StreamID, bool) {
	s.tx.Spend(SeekWork)
	rs := s.receipts()
	if r := rs.find(producer, message); r != nil && rs.isLive(r, s.tx.now) {
		return r.ID, true
	}
	return StreamID{}, false
}

// AddReceipt gives a stream that exists a valid receipt, in the place of any for the same message. If the producer then
// has more than MaxSize, its first is dropped. It leaves the counters as they are.
func (s Stream) AddReceipt(r Receipt) {
	s.editReceipts(func(rs *receipts) {
		if old := rs.find(r.Producer, r.Message); old != nil {
			rs.drop(old)
		}
		var serial uint64
		from, to := rs.span(r.Producer)
		if from < to {
			serial = rs.bySerial.at(to-1).serial + 1
		}
		if int64(to-from) >= rs.MaxSize {
			rs.drop(rs.bySerial.at(from))
		}
		rs.add(r, serial)
	})
	s.tx.effects.AddReceipt(s.at(), rdb.Receipt{Producer: r.Producer, Message: r.Message, ID: rdb.ID(r.ID)})
}

// DropExpiredReceipts frees up to that many, earliest first.
func (s Stream) DropExpiredReceipts(most int) {
	for range min(most, s.receipts().countExpired(s.tx.now)) {
		s.editReceipts(func(rs *receipts) { rs.drop(rs.byID.at(0)) })
	}
}

// Receipts yields those that have not expired: by producer, and each producer's in the order in which they were added.
func (s Stream) Receipts() iter.Seq[Receipt] {
	rs := s.receipts()
	return func(yield func(Receipt) bool) {
		for r := range metered(s.tx, StepWork, rs.bySerial.walk(0, Tail)) {
			if rs.isLive(r, s.tx.now) && !yield(r.Receipt) {
				return
			}
		}
	}
}

// CountReceipts counts those that have not expired.
func (s Stream) CountReceipts() int {
	rs := s.receipts()
	return rs.byID.len() - rs.countExpired(s.tx.now)
}

// CountProducers counts those with a receipt that has not expired. It takes a step for each of them, and
// at most one for each expired receipt.
func (s Stream) CountProducers() (count int) {
	rs := s.receipts()
	for i := rs.bySerial.len() - 1; i >= 0; i-- {
		s.tx.Spend(SeekWork)
		if r := rs.bySerial.at(i); rs.isLive(r, s.tx.now) {
			i, _ = rs.span(r.Producer)
			count++
		}
	}
	return count
}
