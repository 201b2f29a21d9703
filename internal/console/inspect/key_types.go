package inspect

// A KeysQuery asks for one page of a search.
type KeysQuery struct {
	DB int `json:"db"`
	// Pattern is a glob as for SCAN, which may also have the escapes of a [Text]. Empty means "*".
	Pattern string `json:"pattern,omitempty"`
	// Type is one of the types of a [KeySummary], or empty for all.
	Type string `json:"type,omitempty"`
	// Attr is "permanent" for the keys without a deadline, "volatile" for those with one, or empty for all.
	Attr   string `json:"attr,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// A KeysResult has about 100 keys at most, in no useful order. It may have none, and still a cursor.
type KeysResult struct {
	Now    int64        `json:"now,string"`
	Keys   []KeySummary `json:"keys,omitempty"`
	Cursor string       `json:"cursor,omitempty"`
	// Progress is the part of the database that has been searched, from 0 to 1.
	Progress float64 `json:"progress"`
	// Elsewhere is present if the pattern is the name of a key that another shard would have.
	Elsewhere *Elsewhere `json:"elsewhere,omitempty"`
	Denied    []Denial   `json:"denied,omitempty"`
}

// A KeySummary is a key in a list.
type KeySummary struct {
	Name Text `json:"name"`
	// Type is string, hash, list, set, zset, stream, lease or once.
	Type     string `json:"type,omitempty"`
	Bytes    int64  `json:"bytes,omitempty"` // of memory
	Deadline int64  `json:"deadline,string,omitempty"`
	// Frequency is that of OBJECT FREQ, from 0 to 255. Only the hottest keys have it.
	Frequency int64 `json:"frequency,omitempty"`
}

// A KeyQuery asks for a key, and one page of its value.
type KeyQuery struct {
	DB     int    `json:"db"`
	Name   Text   `json:"name"`
	Cursor string `json:"cursor,omitempty"`
}

// A KeyResult describes a key. Its type is "none" if there is no such key, or if that is Elsewhere.
type KeyResult struct {
	Now int64 `json:"now,string"`
	KeySummary
	Elsewhere *Elsewhere `json:"elsewhere,omitempty"`
	// Length counts the bytes of a string, or the elements of a collection.
	Length int64   `json:"length"`
	Expiry *Expiry `json:"expiry,omitempty"`

	// String is a page of a string: up to 16 KiB, from Offset on.
	String *Text `json:"string,omitempty"`
	Offset int64 `json:"offset,omitempty"`
	// Elements is a page of a hash, list, set, sorted set or stream: about 100 at most.
	Elements []Element `json:"elements,omitempty"`
	// Groups has a stream's first 100 consumer groups.
	Groups []Group `json:"groups,omitempty"`
	Lease  *Lease  `json:"lease,omitempty"`
	// Note is a sentence about what is not shown, such as the reply in a record of ONCE.
	Note string `json:"note,omitempty"`

	Cursor string `json:"cursor,omitempty"`
	// Restarted is set if the key has changed its type since the query's cursor. This is its first page.
	Restarted bool     `json:"restarted,omitempty"`
	Denied    []Denial `json:"denied,omitempty"`
}

// An Expiry says why a key ends when it does.
type Expiry struct {
	// Reason is stated, idle or lifetime, for the earliest of those deadlines, or else none or missing.
	Reason   string `json:"reason"`
	Stated   int64  `json:"stated,string,omitempty"`
	Idle     int64  `json:"idle,string,omitempty"`
	Lifetime int64  `json:"lifetime,string,omitempty"`
	// CutElements counts the fields or members whose deadlines are later than the key's.
	CutElements int64 `json:"cut_elements,omitempty"`
	// Why says it all in sentences.
	Why string `json:"why"`
	// Policy governs the key's name. Without +expiry|policy|list it has only its prefix.
	Policy *Policy `json:"policy,omitempty"`
}

// An Element is a part of a collection:
//
//	hash    Name, Value, Deadline
//	list    ID (its index), Value
//	set     Name, Deadline
//	zset    ID (its rank), Name, Score, Deadline
//	stream  ID, Fields, MoreFields
//
// The value of a field that is too long to fetch has only its length, and is marked as cut.
type Element struct {
	ID       string `json:"id,omitempty"`
	Name     *Text  `json:"name,omitempty"`
	Value    *Text  `json:"value,omitempty"`
	Score    string `json:"score,omitempty"` // such as "1.5", "1e+30" or "-inf"
	Deadline int64  `json:"deadline,string,omitempty"`

	Fields     []Field `json:"fields,omitempty"`
	MoreFields int     `json:"more_fields,omitempty"` // how many are left out
}

// A Field is a part of a stream's entry.
type Field struct {
	Name  Text `json:"name"`
	Value Text `json:"value"`
}
