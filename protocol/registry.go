package protocol

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// maxRefusing bounds the connections beyond MaxClients that are being told of the limit. Any
// further ones are closed without a reply.
const maxRefusing = 256

// A registry knows a server's open connections, and keeps them within MaxClients. It is safe for
// concurrent use.
type registry struct {
	limits   *clientLimits
	stopping context.Context // ends when the server begins to shut down

	mu     sync.Mutex
	open   map[*client]admission
	listed map[int64]*client // by ID, those that are neither refused nor closing
	counts connectionCounts
	closed clientio.Traffic // of the connections that have been removed
}

// clientLimits are the limits on connections that CONFIG SET can change.
type clientLimits struct {
	count       atomic.Int64 // lowering it closes no connection
	idleSeconds atomic.Int64 // 0 for no limit
}

// An admission is what becomes of a new connection.
type admission uint8

const (
	admitted admission = iota
	refused            // it gets an error and is closed; it has no ID of its own and is not counted
	ignored            // it must be closed at once, and is not registered
)

type connectionCounts struct {
	clients            int // open, and not refused
	accepted, rejected int64
}

func newRegistry(stopping context.Context, limits *clientLimits) *registry {
	return &registry{limits: limits, stopping: stopping, open: map[*client]admission{}, listed: map[int64]*client{}}
}

// admit decides about a new connection. Unless that is ignored, admit registers the client that
// create returns, and the caller must remove it when it has closed.
func (r *registry) admit(create func(id int64) *client) admission {
	r.mu.Lock()
	defer r.mu.Unlock()
	full := !r.makeRoom()
	if full {
		r.counts.rejected++
	}
	switch {
	case r.stopping.Err() != nil, full && len(r.open)-r.counts.clients >= maxRefusing:
		return ignored
	case full:
		r.open[create(r.counts.accepted)] = refused
		return refused
	}
	r.counts.clients++
	r.counts.accepted++
	c := create(r.counts.accepted)
	r.open[c], r.listed[c.id] = admitted, c
	return admitted
}

// makeRoom reports whether there is room for one more client. The caller holds r.mu.
func (r *registry) makeRoom() bool {
	return int64(r.counts.clients) < r.limits.count.Load() || r.dropUnauthenticated()
}

// dropUnauthenticated kills the oldest connection that has not authenticated, and reports whether
// there was one. Thus clients without a password cannot keep the others out. A connection that is
// already hanging up qualifies too, as it counts toward the limit until it has closed.
// The caller holds r.mu.
func (r *registry) dropUnauthenticated() bool {
	var oldest *client
	for c, how := range r.open {
		if how == admitted && c.unauthenticated.Load() && !c.socket.Killed() && (oldest == nil || c.id < oldest.id) {
			oldest = c
		}
	}
	if oldest == nil {
		return false
	}
	delete(r.listed, oldest.id)
	oldest.socket.Kill()
	return true
}

// delist hides a client that is closing from find and all. It reports whether this call was the
// one to do so.
func (r *registry) delist(c *client) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	wasListed := r.listed[c.id] == c
	if wasListed {
		delete(r.listed, c.id)
	}
	return wasListed
}

// remove forgets a client that has closed.
func (r *registry) remove(c *client) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.open[c] == admitted {
		r.counts.clients--
	}
	r.closed = r.closed.Plus(c.socket.Traffic())
	delete(r.open, c)
}

// find returns the listed client with an ID, or nil.
func (r *registry) find(id int64) *client {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.listed[id]
}

// all returns the listed clients, oldest first.
func (r *registry) all() []*client {
	r.mu.Lock()
	all := slices.Collect(maps.Values(r.listed))
	r.mu.Unlock()
	slices.SortFunc(all, func(a, b *client) int { return cmp.Compare(a.id, b.id) })
	return all
}

// eachOpen calls f for every open connection, listed or not, with the registry locked.
func (r *registry) eachOpen(f func(*client)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for c := range r.open {
		f(c)
	}
}

// traffic adds up that of all the connections that there have been.
func (r *registry) traffic() clientio.Traffic {
	r.mu.Lock()
	defer r.mu.Unlock()
	total := r.closed
	for c := range r.open {
		total = total.Plus(c.socket.Traffic())
	}
	return total
}

func (r *registry) count() connectionCounts {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts
}
