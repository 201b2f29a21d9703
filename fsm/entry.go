package fsm

import (
	"fmt"
	"math"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// The first byte of an entry is its format. docs/storage.md describes the rest.
const (
	plainEntry    = 1
	limitedEntry  = 2 // it has a MaxMemory
	evictingEntry = 3 // and a Policy, a Headroom and Victims
)

// An Entry is one step of the log.
type Entry struct {
	// Term is the Raft term in which the entry was stamped. Raft may append it in a
	// later one, when the stamp means nothing; it is then skipped.
	Term uint64
	// Base, if not 0, is the index of the entry after which this one was rehearsed. This entry is
	// skipped unless that one was the last to be applied.
	Base uint64
	// Time is the leader's time in Unix milliseconds. State time rises to it.
	Time int64
	// Rewind lets Time lower state time, provided that nothing is overdue.
	Rewind bool
	// ClusterVersion raises the cluster version, if it is higher.
	ClusterVersion versions.Version
	Limits         command.Limits
	// MaxMemory and Policy are the leader's flags, which count unless CONFIG SET has stored a value.
	// Without [versions.MaxMemory] the leader compares the data with its limit itself, and sets OverMemory.
	MaxMemory  int64
	OverMemory bool
	// Policy and the next two fields need [versions.Eviction].
	Policy eviction.Policy
	// Headroom is how far the batches may take the data past maxmemory, because eviction will make up for it.
	Headroom int64
	// Victims are evicted after the batches, for as long as the data is past maxmemory.
	Victims []Victim
	// DeleteBudget is how much of what is overdue to delete, before the batches run.
	DeleteBudget Budget
	Batches      []Batch
}

// A Victim is a key that the leader has chosen to evict.
type Victim = store.Victim

// A Budget bounds the deletions of one entry. They stop when either part is spent.
type Budget struct {
	Items, Bytes int
}

// A Batch is the writes that one node submits at one time.
type Batch struct {
	ID        BatchID
	Pipelines []Pipeline
}

// A BatchID identifies a batch. A node's IDs rise, also across its restarts.
type BatchID struct {
	Node      string
	Boot, Seq uint64
}

// After reports whether id is later than o, which must be of the same node.
func (id BatchID) After(o BatchID) bool {
	return id.Boot > o.Boot || id.Boot == o.Boot && id.Seq > o.Seq
}

// A Pipeline is consecutive commands of one connection, all of which have a handler.
type Pipeline struct {
	// Conn numbers the connection, within this boot of its node. Watches belong to it.
	Conn uint64
	DB   int
	// User must be Anonymous unless the cluster has [versions.Users].
	User acl.ID
	// Touch must be TouchAll unless the cluster has [versions.KeyTimers].
	Touch command.Touch
	// Seed is the random seed of the first call. Each later one has the next number.
	Seed  uint64
	Calls []command.Call
}

// Size estimates the bytes that the pipeline adds to an entry.
func (p Pipeline) Size() int {
	size := 16
	for _, call := range p.Calls {
		size += 1 + len(call.Args) + call.Size()
	}
	return size
}

// Size estimates the bytes that the batch adds to an entry.
func (b Batch) Size() int {
	size := len(b.ID.Node) + 8
	for _, p := range b.Pipelines {
		size += p.Size()
	}
	return size
}

// Encode returns the entry as it is stored in the log.
func (e Entry) Encode() []byte {
	size := 64
	for _, batch := range e.Batches {
		size += batch.Size()
	}
	b := append(make([]byte, 0, size), plainEntry)
	if e.Policy != eviction.NoEviction || e.Headroom > 0 || len(e.Victims) > 0 {
		b = e.appendEviction(append(b[:0], evictingEntry))
	} else if e.MaxMemory > 0 {
		b = wire.AppendUint(append(b[:0], limitedEntry), uint64(e.MaxMemory))
	}
	b = wire.AppendUint(b, e.Term)
	b = wire.AppendUint(b, e.Base)
	b = wire.AppendInt(b, e.Time)
	b = wire.AppendBool(b, e.Rewind)
	b = wire.AppendUint(b, uint64(e.ClusterVersion))
	b = wire.AppendBool(b, e.OverMemory)
	for _, n := range [...]int{e.Limits.String, e.Limits.Command, e.Limits.Args, e.DeleteBudget.Items, e.DeleteBudget.Bytes, len(e.Batches)} {
		b = wire.AppendSize(b, n)
	}
	for _, batch := range e.Batches {
		b = batch.append(b)
	}
	return b
}

func (e *Entry) appendEviction(b []byte) []byte {
	for _, n := range [...]int{int(e.MaxMemory), int(e.Policy), int(e.Headroom), len(e.Victims)} {
		b = wire.AppendSize(b, n)
	}
	for _, v := range e.Victims {
		b = wire.AppendString(wire.AppendSize(b, v.DB), v.Key)
	}
	return b
}

func (e *Entry) readEviction(r *wire.Reader) {
	e.MaxMemory, e.Policy, e.Headroom = int64(r.Size(math.MaxInt)), eviction.Policy(r.Size(int(eviction.LastPolicy))), int64(r.Size(math.MaxInt/2))
	for n := r.Count(); n > 0 && r.Err() == nil; n-- {
		e.Victims = append(e.Victims, Victim{DB: r.Size(command.Databases - 1), Key: r.Text()})
	}
}

// One number holds the database of a pipeline, plus userFollows if it names its user, plus its Touch
// times touchUnit.
const (
	userFollows = command.Databases
	touchUnit   = 2 * userFollows
)

// Encode returns the batch as it travels to the leader.
func (b Batch) Encode() []byte { return b.append(make([]byte, 0, b.Size())) }

func (b Batch) append(out []byte) []byte {
	out = wire.AppendSize(b.ID.append(out), len(b.Pipelines))
	for _, p := range b.Pipelines {
		out = wire.AppendUint(out, p.Conn)
		settings := p.DB + touchUnit*int(p.Touch)
		if p.User == acl.Anonymous {
			out = wire.AppendSize(out, settings)
		} else {
			out = wire.AppendUint(wire.AppendSize(out, settings+userFollows), uint64(p.User))
		}
		out = appendCalls(wire.AppendUint(out, p.Seed), p.Calls)
	}
	return out
}

func (id BatchID) append(b []byte) []byte {
	return wire.AppendUint(wire.AppendUint(wire.AppendString(b, id.Node), id.Boot), id.Seq)
}

// DecodeEntry reads what Entry.Encode wrote. It accepts only what this release can apply in full. If
// data is a string, the entry shares its memory. Bytes are copied.
func DecodeEntry[T string | []byte](data T) (Entry, error) {
	r := wire.NewReader(string(data))
	var e Entry
	switch format := r.Byte(); {
	case format == evictingEntry:
		e.readEviction(r)
	case format == limitedEntry:
		e.MaxMemory = int64(r.Size(math.MaxInt))
	case format != plainEntry && r.Err() == nil:
		return Entry{}, fmt.Errorf("entry format %d: %w", format, ErrNewerRelease)
	}
	size := func() int { return r.Size(math.MaxInt32) }
	e.Term, e.Base, e.Time, e.Rewind = r.Uint(), r.Uint(), r.Int(), r.Bool()
	e.ClusterVersion, e.OverMemory = versions.Version(r.Uint()), r.Bool()
	e.Limits = command.Limits{String: size(), Command: size(), Args: size()}
	e.DeleteBudget = Budget{Items: size(), Bytes: size()}
	for n := r.Count(); n > 0 && r.Err() == nil; n-- {
		e.Batches = append(e.Batches, readBatch(r))
	}
	err := r.Finish()
	switch {
	case err != nil:
		return Entry{}, fmt.Errorf("decoding an entry: %w", err)
	case e.Time < 0:
		return Entry{}, fmt.Errorf("decoding an entry: its time, %d, is before 1970", e.Time)
	case e.ClusterVersion > command.LatestVersion():
		return Entry{}, fmt.Errorf("cluster version %d: %w", e.ClusterVersion, ErrNewerRelease)
	}
	return e, nil
}

// DecodeBatch reads what Batch.Encode wrote. A batch that it accepts is safe to
// put in an entry.
func DecodeBatch[T string | []byte](data T) (Batch, error) {
	r := wire.NewReader(string(data))
	batch := readBatch(r)
	if err := r.Finish(); err != nil {
		return Batch{}, fmt.Errorf("decoding a batch: %w", err)
	}
	return batch, nil
}

func readBatchID(r *wire.Reader) BatchID {
	return BatchID{Node: r.Text(), Boot: r.Uint(), Seq: r.Uint()}
}

func readBatch(r *wire.Reader) Batch {
	batch := Batch{ID: readBatchID(r)}
	calls := callReader{Reader: r}
	for n := r.Count(); n > 0 && r.Err() == nil; n-- {
		conn, settings := r.Uint(), r.Size(touchUnit*int(command.TouchNone+1)-1)
		p := Pipeline{Conn: conn, DB: settings % command.Databases, Touch: command.Touch(settings / touchUnit)}
		if settings&userFollows != 0 {
			p.User = acl.ID(r.Uint())
		}
		p.Seed, p.Calls = r.Uint(), calls.calls(inPipeline)
		batch.Pipelines = append(batch.Pipelines, p)
	}
	return batch
}
