package protocol

import (
	"fmt"
	"strings"
	"time"
)

// describe returns the client's line in CLIENT LIST. It has Redis's fields in Redis's order, less
// those about its reply buffer and its threads.
//
// A connection borrows its buffers for one read or one write, so qbuf-free and obl are always 0.
func (c *client) describe() string {
	p, blocked := c.inspect()
	last, events := "NULL", "r"
	if p.last != nil {
		last = p.last.Name
	}
	buffers, traffic := c.socket.Buffers(), c.socket.Traffic()
	if buffers.Unsent > 0 {
		events = "rw"
	}
	var line strings.Builder
	fmt.Fprintf(&line, "id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d ",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), c.socket.Descriptor(), p.name,
		c.ageInSeconds(), (time.Since(c.opened)-p.active)/time.Second, c.flags(p, blocked), p.db)
	fmt.Fprintf(&line, "sub=%d psub=%d ssub=%d multi=%d watch=%d ", p.channels, p.patterns, p.shards, p.queued, p.watched)
	fmt.Fprintf(&line, "qbuf=%d qbuf-free=0 argv-mem=%d multi-mem=%d ", buffers.Waiting, buffers.Commands, p.queuedBytes)
	fmt.Fprintf(&line, "obl=0 oll=%d omem=%d omem-shared=%d omem-unshared=%d tot-mem=%d ",
		buffers.UnsentChunks(), buffers.Output(), buffers.Messages, buffers.Unsent, buffers.Total)
	fmt.Fprintf(&line, "events=%s cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s ",
		events, last, p.userName, p.redirect, 2+bit(p.resp3), p.libName, p.libVersion)
	fmt.Fprintf(&line, "tot-net-in=%d tot-net-out=%d tot-cmds=%d read-events=%d\n", traffic.BytesIn, traffic.BytesOut, traffic.Commands, traffic.Reads)
	return line.String()
}

func (c *client) flags(p profile, blocked bool) string {
	var shown []byte
	for _, flag := range []struct {
		symbol byte
		set    bool
	}{
		{'O', p.monitoring},
		{'S', c.isReplica.Load()},
		{'P', p.isSubscribed()},
		{'x', p.queued >= 0},
		{'b', blocked || c.paused.Load()},
		{'t', p.tracker != nil},
		{'R', p.tracker != nil && p.tracker.Broken()},
		{'B', p.broadcast},
		{'U', c.socket.UnixPath() != ""},
		{'r', p.stale},
		{'e', p.noEvict},
		{'T', p.noTouch},
	} {
		if flag.set {
			shown = append(shown, flag.symbol)
		}
	}
	if shown == nil {
		return "N"
	}
	return string(shown)
}
