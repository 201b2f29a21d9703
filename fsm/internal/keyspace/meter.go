package keyspace

import (
	"errors"
	"iter"
	"math"
)

// Work measures what a transaction does, by counting its steps. A unit is about a nanosecond
// on a server. It decides only where and when a command runs, never what the command does, so
// it is no part of any format.
type Work int64

// What the steps count for.
const (
	SkipWork Work = 10   // to pass an element by
	StepWork Work = 100  // to take the next element, and put it in a reply
	SeekWork Work = 400  // to find a key or an element
	EditWork Work = 1000 // to add, change or remove one

	FeedWork     Work = 2500 // to tell a feed of an expiry
	ExpireWork   Work = 2500 // to find the next expiry, and delete it
	FeedByteWork Work = 2    // for each byte of a feed's entry, which may be JSON
)

// Times is the work of n such steps.
func (w Work) Times(n int) Work { return w * Work(n) }

// ReadWork is the work of hashing or comparing text.
func ReadWork(bytes int) Work { return Work(bytes / 16) }

// CopyWork is the work of copying text into new memory.
func CopyWork(bytes int) Work { return Work(bytes / 4) }

// A Meter counts the work of a transaction.
type Meter struct {
	// Spent is all the work except Feeding.
	Spent Work
	// Feeding is the work of passing overdue items to a feed before a command could go on. Delete
	// entries would have done this work, had the transaction come later.
	Feeding Work
	// Copied is the bytes of the strings that were stored, and of the text that was copied for a caller.
	Copied int
}

// A Supervisor looks at a transaction's [Meter] every so often, before the step that has just
// been counted. To stop the transaction it panics. The keyspace is then sound, but the running
// command may be half done.
type Supervisor interface {
	CheckMeter()
}

// Why a supervisor stops a transaction.
var (
	ErrLong      = errors.New("the call takes more work than it may")
	ErrUnsettled = errors.New("the call depends on a deadline that state time has not reached")
)

// checkInterval is the work between two calls of the supervisor.
const checkInterval Work = 50_000

// Supervise names the transaction's supervisor. With nil, as at first, it has none.
func (tx *Tx) Supervise(s Supervisor) {
	tx.supervisor, tx.untilCheck = s, checkInterval
	if s == nil {
		tx.untilCheck = math.MaxInt64
	}
}

// Spend counts work that is about to be done.
func (tx *Tx) Spend(w Work) {
	tx.Meter.Spent += w
	tx.tick(w)
}

func (tx *Tx) spendOnFeed(w Work) {
	tx.Meter.Feeding += w
	tx.tick(w)
}

func (tx *Tx) spendOnCopy(bytes int) {
	tx.Meter.Copied += bytes
	tx.Spend(CopyWork(bytes))
}

// countIfPacked counts bytes that were read from an entry of a table, if the entry is packed: they are
// then a copy. The work of finding the entry allows for so short a copy.
func (tx *Tx) countIfPacked(ent *entry, bytes int) {
	if ent.fitsInPage() {
		tx.Meter.Copied += bytes
	}
}

// spendOnSeek is for a search by name.
func (tx *Tx) spendOnSeek(name string) { tx.Spend(SeekWork + ReadWork(len(name))) }

// spendOnStep is for an element whose name the caller may hash or compare.
func (tx *Tx) spendOnStep(name string) { tx.Spend(StepWork + ReadWork(len(name))) }

func (tx *Tx) tick(w Work) {
	tx.untilCheck -= w
	if tx.untilCheck < 0 {
		tx.check()
	}
}

func (tx *Tx) check() {
	tx.Supervise(tx.supervisor)
	if tx.supervisor != nil {
		tx.supervisor.CheckMeter()
	}
}

// metered counts some work for each item.
func metered[T any](tx *Tx, each Work, items iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		items(func(item T) bool {
			tx.Spend(each)
			return yield(item)
		})
	}
}
