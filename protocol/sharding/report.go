package sharding

import "github.com/tenuredb/tenure/fsm/slots"

// A Report is the reply to SHARD LIST, and what `tenure shard list --json` prints.
type Report struct {
	Cluster string `json:"cluster"`
	// SeenBy names the shard that reports.
	SeenBy string        `json:"seen_by"`
	Shards []ShardReport `json:"shards"` // the first keeps the users, policies and settings
}

// A ShardReport describes one shard.
type ShardReport struct {
	Name string `json:"name"`
	// Slots are by the shard's own word, or by that of the others if it does not answer. The slots of a
	// move that has been released, but not yet taken, count as the target's.
	Slots   slots.Set    `json:"slots"`
	Members []NodeReport `json:"members"`

	// Unreachable says why the shard gave no answer that a majority of its nodes vouches for. The fields below are then zero.
	Unreachable string `json:"unreachable,omitempty"`

	Keys  int   `json:"keys"`
	Bytes int64 `json:"bytes"`
	// HeldExpiries counts those that wait for their feeds, in this shard or in another.
	HeldExpiries int `json:"held_expiries"`
	// Epoch is the highest among its slots. It shows if a slot has left and come back.
	Epoch uint64 `json:"epoch"`
	// Behind is set if the shard has yet to get the latest users, policies, settings or list of shards.
	Behind bool `json:"behind,omitempty"`
	// Disputed is the slots on which the shard and the others disagree, after it has been recovered from an old copy.
	Disputed slots.Set `json:"disputed_slots,omitzero"`
	// Busy is set while the shard is the source or the target of a move, or still tidies up after one.
	Busy bool `json:"busy,omitempty"`
	// Move is that from this shard, or nil.
	Move *MoveReport `json:"move,omitempty"`
	// Cancelled says why and when the latest move from this shard was cancelled. The next move clears it.
	Cancelled string `json:"cancelled,omitempty"`
}

// A NodeReport describes one member of a shard.
type NodeReport struct {
	Name     string `json:"name"`
	Addr     string `json:"addr"`
	PeerAddr string `json:"peer_addr"`
	Leads    bool   `json:"leads"`
	Healthy  bool   `json:"healthy"`
}

// A MoveReport describes a move.
type MoveReport struct {
	To    string    `json:"to"`
	Slots slots.Set `json:"slots"`
	// Stage is gathering, copying, frozen or released.
	Stage string `json:"stage"`
	// Keys and Bytes count what is in the slots, or has been gathered so far. Copied is how many of those bytes the target has.
	Keys   int   `json:"keys"`
	Bytes  int64 `json:"bytes"`
	Copied int64 `json:"copied_bytes"`
	// Problem says why the latest attempt failed, if one has. The source keeps trying.
	Problem string `json:"problem,omitempty"`
}
