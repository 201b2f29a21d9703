package protocol

import (
	"context"
	"log/slog"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// idleCheckInterval is how often idle clients are looked for, and so how late one may be closed.
const idleCheckInterval = time.Second

// An idleCloser closes the clients that have neither sent nor read anything for as long as the
// parameter timeout. It compares their traffic from one check to the next, so that connections
// need not note the time of each read and write.
type idleCloser struct {
	clients *registry
	log     *slog.Logger
	quiet   map[*client]quietSpell // as of the latest check; nil while there is no timeout
}

// A quietSpell is a time during which a client's traffic has not changed.
type quietSpell struct {
	traffic clientio.Traffic
	began   time.Time
}

// run checks the clients until ctx ends.
func (ic *idleCloser) run(ctx context.Context) {
	for notify.Sleep(ctx, idleCheckInterval) {
		ic.check(time.Now())
	}
}

func (ic *idleCloser) check(now time.Time) {
	timeout := time.Duration(ic.clients.limits.idleSeconds.Load()) * time.Second
	before := ic.quiet
	ic.quiet = nil
	if timeout == 0 {
		return
	}
	ic.quiet = map[*client]quietSpell{}
	for _, c := range ic.clients.all() {
		spell, known := before[c]
		traffic := c.socket.Traffic()
		switch {
		case !known || traffic != spell.traffic:
			ic.quiet[c] = quietSpell{traffic, now}
		case now.Sub(spell.began) < timeout || !c.mayTimeOut():
			ic.quiet[c] = spell
		case ic.clients.delist(c):
			ic.log.Debug("closing an idle client", "client", c.socket.RemoteAddr(), "timeout", timeout)
			c.socket.Kill()
		}
	}
}

// mayTimeOut reports whether the node is waiting for the client, and not the client for the node.
func (c *client) mayTimeOut() bool {
	p, blocked := c.inspect()
	if blocked || c.paused.Load() || p.isSubscribed() || p.monitoring || c.isReplica.Load() {
		return false
	}
	return c.idle.Load() || c.socket.Stalled() > 0
}
