package effects

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// redis70 brought functions, shard channels, and the counters of streams and groups.
var redis70 = rdb.Redis.Release(7, 0)

// Publish records a client's message. A reader without shard channels can have no subscriber to one, so it is
// not sent their messages.
func (r Recorder) Publish(channel, payload string, shard bool) {
	if shard {
		r.commandSince(redis70, anyDB, "SPUBLISH", channel, payload)
	} else {
		r.command(anyDB, "PUBLISH", channel, payload)
	}
}

// LoadLibrary records a library whose name, and whose functions' names, were free.
func (r Recorder) LoadLibrary(name, source string) {
	for _, w := range r {
		if !w.reader.Has(redis70) {
			w.fail(&UnsupportedError{w.reader, "functions", fmt.Sprintf("library %.128q", name)})
		}
		w.command(anyDB, "FUNCTION", "LOAD", source)
	}
}

// DeleteLibrary records that a library is gone.
func (r Recorder) DeleteLibrary(name string) {
	r.commandSince(redis70, anyDB, "FUNCTION", "DELETE", name)
}

// FlushLibraries records that all libraries are gone.
func (r Recorder) FlushLibraries() { r.commandSince(redis70, anyDB, "FUNCTION", "FLUSH") }

// commandSince records one that older readers do not know, and do not need.
func (r Recorder) commandSince(first rdb.Release, db int, args ...string) {
	for _, w := range r {
		if w.reader.Has(first) {
			w.command(db, args...)
		}
	}
}
