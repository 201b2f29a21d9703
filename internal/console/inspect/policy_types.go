package inspect

// A PoliciesQuery asks for a database's policies.
type PoliciesQuery struct {
	DB int `json:"db"`
}

// A PoliciesResult has a database's policies, feeds and next expiries.
type PoliciesResult struct {
	Now      int64    `json:"now,string"`
	Policies []Policy `json:"policies,omitempty"`
	// Feeds has each stream that a policy names, if the user may read it.
	Feeds []Feed `json:"feeds,omitempty"`
	// Held counts the expiries that wait for room in a full feed, in all feeds and databases together.
	// On a shard, it also counts those on their way to another.
	Held int64 `json:"held"`
	// Next has up to 20 expiries, soonest first. It includes fields and members.
	Next   []Upcoming `json:"next,omitempty"`
	Denied []Denial   `json:"denied,omitempty"`
}

// A Policy governs the keys with a prefix. An option that it lacks is absent.
type Policy struct {
	Prefix Text `json:"prefix"`
	// Pattern finds the keys with the prefix in a [KeysQuery].
	Pattern    string `json:"pattern"`
	DefaultMS  int64  `json:"default_ms,string,omitempty"`
	MaxMS      int64  `json:"max_ms,string,omitempty"`
	IdleMS     int64  `json:"idle_ms,string,omitempty"`
	LifetimeMS int64  `json:"lifetime_ms,string,omitempty"`
	NoEvict    bool   `json:"noevict,omitempty"`
	Feed       *Text  `json:"feed,omitempty"`
	WithValues bool   `json:"withvalues,omitempty"`
	MaxLen     int64  `json:"maxlen,string,omitempty"`
}

// A Feed is a stream that records expiries.
type Feed struct {
	Name Text `json:"name"`
	// Elsewhere is present if another shard has the stream. The rest is then zero.
	Elsewhere *Elsewhere `json:"elsewhere,omitempty"`
	Length    int64      `json:"length"`
	Bytes     int64      `json:"bytes"`
	// Groups has the first 100 consumer groups. MoreGroups counts the rest.
	Groups     []Group `json:"groups,omitempty"`
	MoreGroups int     `json:"more_groups,omitempty"`
}

// A Group is a consumer group of a stream.
type Group struct {
	Name      Text  `json:"name"`
	Consumers int64 `json:"consumers"`
	// Pending counts the entries that it has read but not acknowledged.
	Pending int64 `json:"pending"`
	// Lag counts those that it has yet to read. It is absent if deletions have made that unknown.
	Lag           *int64 `json:"lag,string,omitempty"`
	LastDelivered string `json:"last_delivered"` // an entry's ID
}

// An Upcoming is a key, field or member that is about to expire.
type Upcoming struct {
	Key      Text   `json:"key"`
	Type     string `json:"type"`
	Element  *Text  `json:"element,omitempty"` // absent if the whole key expires
	Deadline int64  `json:"deadline,string"`
}
