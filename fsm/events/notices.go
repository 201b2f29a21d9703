// Package events describes what a log entry has to tell clients besides its replies: published
// messages, keyspace events, keys that blocked clients wait for, and keys that clients cache.
//
// Every node collects these [Notices] as it applies the entry, and passes them to its own clients.
package events

import (
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// Notices are what one entry has to tell.
type Notices struct {
	// Messages are for subscribers, in order.
	Messages []Message
	// Relayed are those of the messages that this node's clients have published, and that the other shards must get.
	Relayed []Message
	// Filled are the collections that came to exist and the streams that grew. Blocked clients
	// may be waiting for them.
	Filled []WaitKey
	// Dropped are the leases that are gone, and the streams that are gone or have lost a group. Emptied is
	// set if a whole database was emptied. Either may end the wait for a lease, or that of a group's reader.
	Dropped []WaitKey
	Emptied bool
	// Swapped is set if databases were given other contents, which may have filled any key.
	Swapped bool
	// Restore is set if a backup replaced all keys.
	Restore *Restore
	Flushes Flushes
	// Changes are for client-side caching. They are listed only on request.
	Changes Changes
	// Effects are for replicas: one stream for each reader for which they are recorded.
	Effects []effects.Stream
}

// A Message is published to a channel.
type Message struct {
	Channel, Payload string
	Shard            bool // sent by SPUBLISH
}

// SwitchChannel is where a node tells Sentinel clients of a new leader.
const SwitchChannel = "+switch-master"

// IsReserved reports whether only a node may publish the message. These are the events of
// Sentinel from which clients take an address to connect to.
func (m Message) IsReserved() bool {
	return !m.Shard && (m.Channel == SwitchChannel || m.Channel == "+sentinel" || m.Channel == "+reboot")
}

// A WaitKey is a key together with the type that a blocked client waits for it to hold.
type WaitKey struct {
	DB   int
	Key  string
	Type keyspace.Type
}

// A Restore describes a backup that has replaced all keys.
type Restore struct {
	Time   int64 // at which the backup was taken, in Unix milliseconds
	Keys   int   // overdue ones included
	Forced bool
}

// Changes say which of the values that clients may have read are out of date. As in
// Redis, a key is known by its name alone, whatever its database.
type Changes struct {
	// Keys were written to, expired or lost an element by expiry. One may be repeated.
	Keys []Change
	// All is set if a database was emptied or exchanged.
	All bool
}

// A Change is to one key.
type Change struct {
	Key string
	// By is the connection that wrote, if it is one of this node's. Otherwise it is 0.
	By uint64
}
