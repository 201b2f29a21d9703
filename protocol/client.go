package protocol

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/internal/tracking"
)

// A client is a connection as other goroutines see it: CLIENT LIST, CLIENT KILL, a change of users
// and the memory pool all work on clients. It is safe for concurrent use.
type client struct {
	id        int64
	opened    time.Time
	socket    *clientio.Socket
	evictions *atomic.Int64 // the server's count

	inbox         inbox          // another client may redirect its invalidations here
	subscriptions *subscriptions // other goroutines call only reviewIfIdle

	unauthenticated atomic.Bool // it must authenticate, and has not done so
	changingUsers   atomic.Bool // its own command may take its user away; it then closes itself
	idle            atomic.Bool // it has been silent for a moment, and none of its commands is under way
	paused          atomic.Bool // CLIENT PAUSE holds one of its commands
	isReplica       atomic.Bool // SYNC or PSYNC has made it the link of a replica

	mu      sync.Mutex
	profile profile      // but for setShardChannels, only the connection's own goroutine writes it, or that of a replica's link while the former waits
	blocked *blockedWait // nil unless the client is blocked
}

// A profile is a copy of a connection's state, made after each chunk of commands and before a wait.
type profile struct {
	settings
	last   *command.Spec // the latest command; nil if there was none, or it was unknown
	active time.Duration // when that command ran, counted from the opening of the connection

	user       acl.ID
	userName   string
	unverified *credential // as in login

	db                         int
	resp3, monitoring          bool
	stale, noTouch             bool
	channels, patterns, shards int
	queued, queuedBytes        int // queued is -1 outside MULTI
	watched                    int
	tracker                    *tracking.Client
	broadcast                  bool
	redirect                   int64
}

// A profileSource is the connection that a profile describes.
type profileSource interface {
	// publish renews the profile. last is the connection's latest command.
	publish(last *command.Spec)
}

func (p *profile) isSubscribed() bool { return p.channels+p.patterns+p.shards > 0 }

func (c *client) setProfile(p profile) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.profile = p
}

// setShardChannels corrects the profile of a connection whose subscriptions have ended without a command.
func (c *client) setShardChannels(count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.profile.shards = count
}

// inspect returns the client's profile, and whether it is blocked.
func (c *client) inspect() (p profile, blocked bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.profile, c.blocked != nil
}

// lastCommand takes no lock, so only the connection's own goroutine may call it.
func (c *client) lastCommand() *command.Spec { return c.profile.last }

func (c *client) ageInSeconds() int64 { return int64(time.Since(c.opened) / time.Second) }

// Rank implements [budget.Holder].
func (c *client) Rank() budget.Rank {
	p, _ := c.inspect()
	switch {
	case c.unauthenticated.Load():
		return budget.Unauthenticated
	case p.noEvict:
		return budget.Protected
	default:
		return budget.Ordinary
	}
}

// Stalled implements [budget.Holder].
func (c *client) Stalled() time.Duration { return c.socket.Stalled() }

// Evict implements [budget.Holder].
func (c *client) Evict() {
	c.evictions.Add(1) // first, so that a client that sees its connection close finds it counted
	c.socket.Evict()
}
