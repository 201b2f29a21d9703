package effects

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// Options say for whom to record. The zero Options record nothing.
type Options struct {
	// Readers are the releases of the replicas. Each gets a [Stream] of its own.
	Readers []rdb.Release
	// MaxBytes bounds each Stream. It must be above 0.
	MaxBytes int
}

// A Stream is the effects of one entry, for one reader.
type Stream struct {
	Reader rdb.Release
	// Bytes are commands in RESP, of which the first is SELECT. They are empty if the entry had no effects, or if
	// Err is set. Nothing else refers to them.
	Bytes []byte
	// Err says why the reader's replicas cannot go on from here without a new copy. It is ErrTooLarge, ErrRestored or
	// an [*UnsupportedError]. Later entries are recorded as if nothing had happened.
	Err error
}

var (
	// ErrTooLarge reports an entry whose effects are past [Options.MaxBytes].
	ErrTooLarge = errors.New("the effects of one log entry are larger than the buffer for replicas")
	// ErrRestored reports that a backup has replaced all keys, or that slots have come or gone.
	ErrRestored = errors.New("a backup was restored or slots have moved, so the replica needs a new copy")
)

// An UnsupportedError reports a write that the reader could not take.
type UnsupportedError struct {
	Reader rdb.Release
	What   string // such as "deadlines on fields"
	Where  string // such as `key "cart:7" of database 0`
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("%v cannot take %s: %s", e.Reader, e.What, e.Where)
}

// A Key is a key of any database.
type Key struct {
	DB   int
	Name string
}

// A Recorder collects the effects of one entry. It is told of each change after the change has been made, because
// finding the key may have deleted something that was overdue. Deadlines are Unix milliseconds, or 0 for none.
//
// The nil Recorder does nothing, and allocates nothing.
type Recorder []*writer

// NewRecorder returns nil if there are no readers.
func NewRecorder(o Options) (r Recorder) {
	for _, reader := range o.Readers {
		r = append(r, &writer{reader: reader, maxBytes: o.MaxBytes})
	}
	return r
}

// IsOn reports whether anything is recorded. It spares a caller the work of describing a change.
func (r Recorder) IsOn() bool { return len(r) > 0 }

// EndGroup says that the changes since its last call were atomic.
func (r Recorder) EndGroup() {
	for _, w := range r {
		w.endGroup()
	}
}

// Streams ends the last group, and returns a Stream for each reader, in their order.
func (r Recorder) Streams() (streams []Stream) {
	for _, w := range r {
		w.endGroup()
		streams = append(streams, Stream{w.reader, w.out, w.err})
	}
	return streams
}

// Refuse records a change that no reader could take. what is a plural, such as "rings".
func (r Recorder) Refuse(k Key, what string) {
	for _, w := range r {
		w.require(k, what)
	}
}

// Restored records that many keys have been replaced at once; see [ErrRestored].
func (r Recorder) Restored() {
	for _, w := range r {
		w.fail(ErrRestored)
	}
}

// command records one that is the same for every reader.
func (r Recorder) command(db int, args ...string) {
	for _, w := range r {
		w.command(db, args...)
	}
}

// join is [writer.join] for every reader.
func (r Recorder) join(h head, args ...string) {
	for _, w := range r {
		w.join(h, args...)
	}
}
