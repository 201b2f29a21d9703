package protocol

import (
	"context"

	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/session"
)

// onSentinelPort lists the commands that a server with [Config.Sentinel] knows.
var onSentinelPort = []string{
	"SENTINEL", "SUBSCRIBE", "PSUBSCRIBE", "UNSUBSCRIBE", "PUNSUBSCRIBE",
	"PING", "AUTH", "HELLO", "QUIT", "CLIENT", "COMMAND", "INFO", "ROLE",
}

// An eventSource passes on what the log brings for clients: messages, changed keys, and
// what blocked clients wait for.
type eventSource interface {
	pubsubNode
	trackingNode
	pausableNode
}

// noEvents is the eventSource of a sentinel or an observer, which shares its node with the server
// of the clients. It takes no events from the log and never has to wait for any, and the other
// nodes do not count its subscribers.
type noEvents struct {
	trackingNode // for Identify
	directory    *directory.Directory
}

func newNoEvents(node trackingNode) noEvents {
	return noEvents{node, directory.New(directory.Config{})}
}

func (noEvents) Sync(context.Context) error         { return nil }
func (noEvents) SetSubscribers(session.Subscribers) {}
func (noEvents) SetTracker(session.Tracker)         {}
func (noEvents) HoldBlocked(bool)                   {}
func (n noEvents) Directory() *directory.Directory  { return n.directory }
