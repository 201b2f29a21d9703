package protocol

import (
	"errors"
	"hash/maphash"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// unwatchPause separates the attempts to end the watches of a client that has left.
const unwatchPause = 100 * time.Millisecond

var errOldWatches = errors.New("CLUSTERDOWN not applied: no leader confirmed the end of this connection's earlier watches")

// Watches are replicated state, so beginning and ending them can fail. A connection keeps
// track of how the cluster's view may differ from its client's.
type watches struct {
	unwanted   bool // the client has ended those that are registered, and they must not guard anything
	incomplete bool // a WATCH failed, so EXEC must not run

	keys   map[watchedKey]struct{} // that are registered, so that a repeated one counts once
	memory int                     // that they take on each node
}

// watchMemory is about what a watch takes on a node, beside the name of its key.
const watchMemory = 256

// A watchedKey has a hash in place of the name, which may be long.
type watchedKey struct {
	db   int
	name uint64
}

var watchSeed = maphash.MakeSeed()

// registered reports whether the cluster may hold some.
func (w *watches) registered() bool { return w.keys != nil }

// add notes keys that the cluster may have registered.
func (w *watches) add(db int, names []string) {
	if !w.registered() {
		w.keys = map[watchedKey]struct{}{}
	}
	for _, name := range names {
		key := watchedKey{db, maphash.String(watchSeed, name)}
		_, known := w.keys[key]
		if !known {
			w.keys[key] = struct{}{}
			w.memory += watchMemory + len(name)
		}
	}
}

// forget notes that the cluster holds none.
func (w *watches) forget() { *w = watches{incomplete: w.incomplete} }

func hasCode(value reply.Value, code string) bool {
	return value.IsError() && strings.HasPrefix(value.Text, code+" ")
}

func (c *conn) watch(call command.Call) reply.Value {
	if c.queue != nil {
		return reply.Errorf("ERR WATCH inside MULTI is not allowed")
	}
	value := reply.Err(errOldWatches)
	if c.dropUnwantedWatches() {
		value = c.ask(call)
		if !value.IsError() || hasCode(value, "UNCERTAIN") {
			c.watches.add(c.db, call.Args[1:])
		}
	}
	c.watches.incomplete = c.watches.incomplete || value.IsError()
	return value
}

func (c *conn) unwatch(command.Call) reply.Value {
	c.endWatches()
	return reply.OK()
}

// endWatches cannot fail: if the cluster does not hear of it now, it does before the
// next WATCH or EXEC.
func (c *conn) endWatches() {
	c.watches.unwanted, c.watches.incomplete = c.watches.registered(), false
	c.dropUnwantedWatches()
}

// dropUnwantedWatches reports whether none is left.
func (c *conn) dropUnwantedWatches() bool {
	if c.watches.unwanted && !c.ask(ownCall("UNWATCH")).IsError() {
		c.watches.forget()
	}
	return !c.watches.unwanted
}

// guarded runs a transaction under the connection's watches, which ends them.
func (c *conn) guarded(transaction command.Call) reply.Value {
	if !c.dropUnwantedWatches() {
		return reply.Err(errOldWatches)
	}
	value := c.ask(transaction)
	switch {
	case hasCode(value, "CLUSTERDOWN"):
		// The watches stay. Client libraries send MULTI and EXEC again, without the WATCH.
	case hasCode(value, "UNCERTAIN"), hasCode(value, "NOPERM"), hasCode(value, "NOAUTH"), hasCode(value, "ERR"):
		c.watches.unwanted = c.watches.registered()
	default:
		c.watches.forget()
	}
	return value
}

// abandonWatches ends those of a client that has left. If the server stops first, the
// node's next boot does it.
func (c *conn) abandonWatches() {
	c.watches.unwanted = c.watches.registered()
	for !c.server.isStopping() && !c.dropUnwantedWatches() {
		select {
		case <-time.After(unwatchPause):
		case <-c.server.stopping:
		}
	}
}
