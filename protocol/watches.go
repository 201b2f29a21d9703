package protocol

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// unwatchPause separates the attempts to end the watches of a client that has left.
	unwatchPause = 100 * time.Millisecond
	// watchMemory is about what a watch takes on a node, beside the name of its key.
	watchMemory = 256
)

var errOldWatches = reply.ClusterDown.Errorf("not applied: no leader confirmed the end of this connection's earlier watches")

// watches is what a connection knows of its watched keys. Watches are replicated state, so
// beginning and ending them can fail. The cluster's view may then differ from the client's.
type watches struct {
	session *nodeSession

	keys       map[watchedKey]struct{} // those that may be registered; a repeated one counts once
	memory     int                     // the bytes that they take on each node
	unwanted   bool                    // the client has ended them, so they must not guard an EXEC
	incomplete bool                    // a WATCH has failed, so EXEC must not run
}

// A watchedKey has a hash in place of the key's name, which may be long.
type watchedKey struct {
	db   int
	name uint64
}

var watchSeed = maphash.MakeSeed()

// registered reports whether the cluster may hold watches of the connection.
func (w *watches) registered() bool { return w.keys != nil }

// count returns the number of keys that the client watches.
func (w *watches) count() int {
	if w.unwanted {
		return 0
	}
	return len(w.keys)
}

// watch runs a WATCH.
func (w *watches) watch(call command.Call) reply.Value {
	if !w.dropUnwanted() {
		w.incomplete = true
		return reply.Err(errOldWatches)
	}
	value := w.session.doOne(call)
	if !value.IsError() || value.Code() == reply.Uncertain {
		w.remember(call.Args[1:])
	}
	// A client that is redirected goes on at another node, and may use this connection for other transactions.
	redirected := value.Code() == reply.Moved || value.Code() == reply.CrossSlot
	w.incomplete = w.incomplete || value.IsError() && !redirected
	return value
}

// remember notes keys that the cluster may have registered.
func (w *watches) remember(names []string) {
	if w.keys == nil {
		w.keys = map[watchedKey]struct{}{}
	}
	for _, name := range names {
		key := watchedKey{w.session.db, maphash.String(watchSeed, name)}
		if _, known := w.keys[key]; !known {
			w.keys[key] = struct{}{}
			w.memory += watchMemory + len(name)
		}
	}
}

// forget notes that the cluster holds no watch of the connection.
func (w *watches) forget() { w.keys, w.memory, w.unwanted = nil, 0, false }

// end ends the watches, and cannot fail. If the cluster does not hear of it now, it does before
// the next WATCH or EXEC.
func (w *watches) end() {
	w.unwanted, w.incomplete = w.registered(), false
	w.dropUnwanted()
}

// dropUnwanted tries to end the unwanted watches in the cluster, and reports whether none is left.
func (w *watches) dropUnwanted() bool {
	if w.unwanted && !w.session.doOne(command.Unwatch()).IsError() {
		w.forget()
	}
	return !w.unwanted
}

// exec runs a transaction under the watches, which ends them.
func (w *watches) exec(transaction command.Call) reply.Value {
	if !w.dropUnwanted() {
		return reply.Err(errOldWatches)
	}
	value := w.session.doOne(transaction)
	switch value.Code() {
	case reply.ClusterDown:
		// The watches stay, because client libraries send MULTI and EXEC again without the WATCH.
	case reply.Uncertain, reply.NoPerm, reply.NoAuth, reply.Generic, reply.Moved, reply.CrossSlot:
		w.unwanted = w.registered() // EXEC may not have got as far as ending them
	default:
		w.forget()
	}
	return value
}

// abandon ends the watches of a client that has left, and keeps trying until ctx ends. Any that
// are left then end at the node's next start.
func (w *watches) abandon(ctx context.Context) {
	w.unwanted = w.registered()
	for ctx.Err() == nil && !w.dropUnwanted() {
		notify.Sleep(ctx, unwatchPause)
	}
}
