package replicas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// pingInterval is how often a link checks on its replica and its node.
	pingInterval = time.Second
	// At a shutdown, a link looks at every clientsInterval for clients that may still write. It then
	// gives its node lastSyncTimeout to catch up.
	clientsInterval = 10 * time.Millisecond
	lastSyncTimeout = time.Second
)

// The commands that a link adds to its stream.
const (
	ping   = "*1\r\n$4\r\nPING\r\n"
	getAck = "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n"
)

var errFinished = errors.New("the node is shutting down")

// watch keeps the link alive, and returns why it must end.
func (l *Link) watch() error {
	cfg := &l.set.cfg
	running, cancel := notify.Either(l.ctx, cfg.Stopping)
	defer cancel()
	for notify.Sleep(running, min(pingInterval, cfg.Timeout/2)) {
		if l.isSilent() {
			return fmt.Errorf("the replica was silent for %v", cfg.Timeout)
		}
		err := l.set.node.Sync(running)
		if err != nil && running.Err() == nil {
			return fmt.Errorf("the node may be missing writes: %w", err)
		}
		if err == nil && l.state.Load() == Online {
			l.enqueue(piece{index: noEntry, bytes: []byte(ping)})
		}
	}
	return l.finish()
}

// isSilent reports whether the replica should have sent something by now. One that came by SYNC
// acknowledges only its snapshot.
func (l *Link) isSilent() bool {
	state := l.state.Load()
	speaks := state == Loading || state == Online && l.request.PSync
	return speaks && time.Since(*l.heard.Load()) > l.set.cfg.Timeout
}

// finish lets the replica have all that the node's clients write before they are gone.
func (l *Link) finish() error {
	for l.set.cfg.Clients() > len(l.set.all()) {
		if !notify.Sleep(l.ctx, clientsInterval) {
			return l.ctx.Err()
		}
	}
	brief, cancel := context.WithTimeout(l.ctx, lastSyncTimeout)
	defer cancel()
	_ = l.set.node.Sync(brief) // the other nodes may be stopping too

	progress, end := &l.sent, l.queue.offset.Load()
	if l.request.PSync {
		progress, end = &l.acked, l.enqueue(piece{index: noEntry, bytes: []byte(getAck)})
	}
	_, err := l.state.Await(l.ctx, func(s State) bool { return s == Online })
	if err == nil {
		_, err = progress.Await(l.ctx, func(offset int64) bool { return offset >= end })
	}
	return cmp.Or(err, errFinished)
}
