package inspect

// A SurveyQuery asks for one more step of a survey.
type SurveyQuery struct {
	// DB starts the survey again if it differs from that of the previous step.
	DB      int  `json:"db"`
	Restart bool `json:"restart,omitempty"`
}

// A SurveyResult has the totals so far. Its counts are of the keys that have been scanned. Those are a
// fair sample, so until the survey is complete, a count times Scale is an estimate for the database.
type SurveyResult struct {
	DB int `json:"db"`
	// Started and Now are the times of the first and the latest step.
	Started int64 `json:"started,string"`
	Now     int64 `json:"now,string"`

	// Scanned includes the keys that the user may not read. Total is the size of the database.
	Scanned  int64   `json:"scanned"`
	Total    int64   `json:"total"`
	Complete bool    `json:"complete"`
	Scale    float64 `json:"scale"` // 1 when complete

	// All sums up the scanned keys that the user may read.
	All Tally `json:"all"`
	// Timeline has every range, soonest first. It counts a key by the time that it had left when it
	// was scanned. The deadlines of fields and members do not count.
	Timeline []Range `json:"timeline,omitempty"`

	// Prefixes has up to 50, with the most memory first. NeverExpire has up to 50 that have keys without
	// a deadline, with the most such keys first. A key counts only toward its longest prefix.
	Prefixes    []Prefix `json:"prefixes,omitempty"`
	NeverExpire []Prefix `json:"never_expire,omitempty"`

	// Biggest and Hottest have up to 20 keys each. Hottest is absent unless LFU is set, which says that
	// maxmemory-policy is allkeys-lfu or volatile-lfu.
	Biggest []KeySummary `json:"biggest,omitempty"`
	Hottest []KeySummary `json:"hottest,omitempty"`
	LFU     bool         `json:"lfu"`

	Denied []Denial `json:"denied,omitempty"`
}

// A Tally counts keys and their memory, and how much of each has no deadline.
type Tally struct {
	Keys           int64 `json:"keys"`
	Bytes          int64 `json:"bytes"`
	PermanentKeys  int64 `json:"permanent_keys"`
	PermanentBytes int64 `json:"permanent_bytes"`
}

// A Range counts the keys that have more time left than those of the previous one.
type Range struct {
	UpToMS int64  `json:"up_to_ms,omitempty"` // absent from the last
	Label  string `json:"label"`              // "1 s", "5 min", and so on, and last "longer"
	Keys   int64  `json:"keys"`
	Bytes  int64  `json:"bytes"`
}

// A Prefix counts the keys whose names begin alike.
type Prefix struct {
	Prefix Text `json:"prefix"`
	// Pattern finds its keys in a [KeysQuery].
	Pattern string `json:"pattern,omitempty"`
	// Others marks a last row, without a prefix or pattern, for the keys that are in no other row.
	Others bool `json:"others,omitempty"`
	Tally
}
