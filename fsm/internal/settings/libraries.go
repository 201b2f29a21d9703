package settings

import (
	"fmt"
	"iter"
	"strings"

	"github.com/tidwall/btree"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/reply"
)

// The bounds of all libraries together. A change that would pass one is refused.
const (
	MaxLibraries    = 1000
	MaxFunctions    = 10_000
	MaxLibraryBytes = 8 << 20 // of their code, and of their functions' names and descriptions
)

// The replies to a change that would pass MaxFunctions or MaxLibraryBytes.
var (
	ErrTooManyFunctions = errLibraryLimit("%d functions", MaxFunctions)
	ErrTooManyBytes     = errLibraryLimit("%d bytes of libraries", MaxLibraryBytes)
)

func errLibraryLimit(format string, limit int) error {
	return reply.Generic.Errorf("the cluster may hold at most "+format, limit)
}

// Libraries are the libraries that FUNCTION LOAD has added. No two of their functions have the same name,
// in any letter case.
type Libraries struct {
	byName    *btree.Map[string, *Library]
	functions *btree.Map[string, member] // by name in lower case
	bytes     int
}

// A member is a function with its library.
type member struct {
	library  *Library
	function *Function
}

// Flush removes every library.
func (ls *Libraries) Flush() {
	*ls = Libraries{byName: new(btree.Map[string, *Library]), functions: new(btree.Map[string, member])}
}

func (ls *Libraries) fork() Libraries {
	return Libraries{ls.byName.Copy(), ls.functions.Copy(), ls.bytes}
}

// Len counts the libraries.
func (ls *Libraries) Len() int { return ls.byName.Len() }

// Functions counts their functions.
func (ls *Libraries) Functions() int { return ls.functions.Len() }

// Get finds a library by its exact name.
func (ls *Libraries) Get(name string) (*Library, bool) { return ls.byName.Get(name) }

// Function finds a function by its name in any letter case.
func (ls *Libraries) Function(name string) (_ *Library, _ *Function, found bool) {
	if !IsValidName(name) {
		return nil, nil, false
	}
	m, found := ls.functions.Get(strings.ToLower(name))
	return m.library, m.function, found
}

// All yields the libraries in the order of their names.
func (ls *Libraries) All() iter.Seq[*Library] {
	return func(yield func(*Library) bool) {
		ls.byName.Scan(func(_ string, l *Library) bool { return yield(l) })
	}
}

// FirstMissingFrom returns a library whose code other does not have, or nil if there is none.
func (ls *Libraries) FirstMissingFrom(other *Libraries) *Library {
	for l := range ls.All() {
		if counterpart, found := other.Get(l.Name); !found || counterpart.SHA != l.SHA {
			return l
		}
	}
	return nil
}

// Delete removes a library, and reports whether there was one.
func (ls *Libraries) Delete(name string) bool {
	l, found := ls.byName.Delete(name)
	if !found {
		return false
	}
	for _, f := range l.Functions {
		ls.functions.Delete(strings.ToLower(f.Name))
	}
	ls.bytes -= l.Size()
	return true
}

// add adds a library. If it fails, ls is of no further use.
func (ls *Libraries) add(l *Library) error {
	if _, exists := ls.byName.Set(l.Name, l); exists {
		return ErrLibraryExists(l.Name)
	}
	for i, f := range l.Functions {
		if _, exists := ls.functions.Set(strings.ToLower(f.Name), member{l, &l.Functions[i]}); exists {
			return reply.Generic.Errorf("Function %.128s already exists", f.Name)
		}
	}
	ls.bytes += l.Size()
	switch {
	case ls.Len() > MaxLibraries:
		return errLibraryLimit("%d libraries", MaxLibraries)
	case ls.Functions() > MaxFunctions:
		return ErrTooManyFunctions
	case ls.bytes > MaxLibraryBytes:
		return ErrTooManyBytes
	}
	return nil
}

// ErrLibraryExists is the reply to a library whose name is taken.
func ErrLibraryExists(name string) error {
	return reply.Generic.Errorf("Library '%.128s' already exists", name)
}

// Load adds a library that [Library.Append] wrote to a snapshot or a backup. A failure is left in r.
func (ls *Libraries) Load(r *wire.Reader) {
	if err := ls.add(readLibrary(r)); err != nil {
		r.Fail(fmt.Errorf("its libraries are invalid: %w", err))
	}
}

func (ls *Libraries) encode(w *wire.ChunkWriter) {
	w.Record(wire.AppendSize(nil, ls.Len()))
	for l := range ls.All() {
		w.Record(l.Append(nil))
	}
}

func (ls *Libraries) decode(stream *wire.ChunkReader) {
	for r := range stream.Records(stream.Expect().Size(MaxLibraries)) {
		ls.Load(r)
	}
}

// A LibraryChange is the outcome of FUNCTION LOAD or FUNCTION RESTORE.
type LibraryChange struct {
	// Flush says that all libraries are removed first.
	Flush bool
	// Added take the place of any libraries that have their names.
	Added []*Library
}

// With returns the libraries as a change would leave them, or the reply that refuses the change.
func (ls *Libraries) With(change *LibraryChange) (Libraries, error) {
	changed := ls.fork()
	if change.Flush {
		changed.Flush()
	}
	for _, l := range change.Added {
		changed.Delete(l.Name)
	}
	for _, l := range change.Added {
		if err := changed.add(l); err != nil {
			return Libraries{}, err
		}
	}
	return changed, nil
}

// Size adds up the sizes of the added libraries. c may be nil.
func (c *LibraryChange) Size() (size int) {
	if c == nil {
		return 0
	}
	for _, l := range c.Added {
		size += l.Size()
	}
	return size
}

// Append encodes the change as a log entry holds it.
func (c *LibraryChange) Append(b []byte) []byte {
	b = wire.AppendSize(wire.AppendBool(b, c.Flush), len(c.Added))
	for _, l := range c.Added {
		b = l.Append(b)
	}
	return b
}

// ReadLibraryChange reads what Append wrote.
func ReadLibraryChange(r *wire.Reader) *LibraryChange {
	c := &LibraryChange{Flush: r.Bool()}
	for range r.Size(MaxLibraries) {
		c.Added = append(c.Added, readLibrary(r))
	}
	return c
}
