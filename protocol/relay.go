package protocol

import (
	"time"

	"github.com/tenuredb/tenure/protocol/internal/budget"
)

// A relay is a goroutine that sends what arrives in a mailbox, while the connection's own
// waits for input.
type relay struct{ stop, stopped chan struct{} }

func (c *conn) startRelay(arrived <-chan struct{}, send func()) relay {
	r := relay{make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(r.stopped)
		for {
			select {
			case <-arrived:
			case <-r.stop:
				return
			}
			c.writing.Lock()
			if !c.closing {
				send()
				_ = c.out.Flush() // if the client is gone, reading fails too
			}
			c.writing.Unlock()
		}
	}()
	return r
}

func (r relay) end() {
	close(r.stop)
	<-r.stopped
}

// link is a connection as its mailboxes see it.
type link struct{ c *conn }

func (l link) Unsent() int { return l.c.outbox.Queued() }

func (l link) Account() *budget.Account { return l.c.memory.Account }

// Sever fails all reads and writes. Unlike closing, that is no system call. It also breaks the
// redirects to the connection, which may be waiting for the cluster, and slow to close.
func (l link) Sever() {
	if in := l.c.inbox.Load(); in != nil {
		in.Close()
	}
	_ = l.c.socket.SetDeadline(time.Unix(1, 0))
}

// severed says why a mailbox dropped the connection, if one did.
func (c *conn) severed() error {
	if c.listening != nil && c.listening.Err() != nil {
		return c.listening.Err()
	}
	if c.monitor != nil && c.monitor.Err() != nil {
		return c.monitor.Err()
	}
	if in := c.inbox.Load(); in != nil {
		return in.Err()
	}
	return nil
}

// closeMailboxes is for a connection that is closing, and that no other can find any more.
func (c *conn) closeMailboxes() {
	if l := c.listening; l != nil {
		l.UnsubscribeAll()
		l.end()
	}
	c.stopTracking()
	if in := c.inbox.Load(); in != nil {
		in.Close()
		in.end()
	}
	if why := c.severed(); why != nil {
		c.server.cfg.Logger.Warn("dropped a subscriber", "client", c.socket.RemoteAddr(), "reason", why)
		c.abortSocket()
	}
	if c.stopMonitoring(); c.monitor != nil {
		c.monitor.end()
	}
}
