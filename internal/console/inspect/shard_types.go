package inspect

// A ShardsQuery asks for the state of all shards. It has no options.
type ShardsQuery struct{}

// A ShardsResult is the shards, as they describe themselves to this one. It needs +shard|list.
type ShardsResult struct {
	Shards []Shard `json:"shards,omitempty"`
	// Moves has those that are under way.
	Moves []Move `json:"moves,omitempty"`
	// Attention has the most severe first. It leaves the members of this shard to [Cluster].
	Attention []Concern `json:"attention,omitempty"`
	Denied    []Denial  `json:"denied,omitempty"`
}

// A Shard is one Raft cluster of a sharded cluster.
type Shard struct {
	Name  string `json:"name"`
	Self  bool   `json:"self"` // it is that of the node that reports
	Slots Slots  `json:"slots"`
	// Reachable is false if it did not answer. Members is then as last heard, and the rest is zero.
	Reachable    bool          `json:"reachable"`
	Members      []ShardMember `json:"members,omitempty"`
	Keys         int           `json:"keys"`
	Bytes        int64         `json:"bytes"`
	HeldExpiries int           `json:"held_expiries"`
}

// Slots describes a set of hash slots.
type Slots struct {
	Count int `json:"count"`
	// Ranges is such as "0-99,200", and leaves out some if there are many.
	Ranges string `json:"ranges"`
}

// A ShardMember is a node, as its own shard sees it.
type ShardMember struct {
	Name  string `json:"name"`
	Addr  string `json:"addr"` // for clients, as MOVED writes it
	Leads bool   `json:"leads"`
	// Healthy is set if it has a vote, and can be reached.
	Healthy bool `json:"healthy"`
}

// A Move is some slots on their way between two shards.
type Move struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Slots Slots  `json:"slots"`
	Stage string `json:"stage"` // gathering, copying, frozen or released
	Keys  int    `json:"keys"`
	Bytes int64  `json:"bytes"`
	// CopiedBytes is how many of the Bytes the target has.
	CopiedBytes int64 `json:"copied_bytes"`
	HeldUp      bool  `json:"held_up"`
}

// Elsewhere says that a key belongs to another shard.
type Elsewhere struct {
	Slot int    `json:"slot"`
	Addr string `json:"addr"` // of that shard's leader, as far as the node knows
}
