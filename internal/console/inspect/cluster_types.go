package inspect

// A ClusterQuery asks for the state of the cluster.
type ClusterQuery struct {
	// History is that of the previous result, or empty.
	History string `json:"history,omitempty"`
	// Shard is the name of the node's shard, or empty. It comes from the console, and not from the page.
	Shard string `json:"-"`
}

// A ClusterResult is the cluster as one node sees it.
type ClusterResult struct {
	// Now is the node's estimate of cluster time. It is absent without +info, or if the node has none.
	Now int64 `json:"now,string,omitempty"`
	// Shard is that of the query. If it is present, the rest of the result covers only that shard.
	Shard string `json:"shard,omitempty"`
	// Members needs +member|list. Cluster needs that or +info.
	Cluster *Overview `json:"cluster,omitempty"`
	Members []Member  `json:"members,omitempty"`

	// Node, Counters and Rates need +info. Rates also needs the History of the same process.
	Node     *Node     `json:"node,omitempty"`
	Counters *Counters `json:"counters,omitempty"`
	Rates    *Rates    `json:"rates,omitempty"`
	// Databases has database 0, and each other that has keys.
	Databases []Database `json:"databases,omitempty"`

	// Attention has the most severe first.
	Attention []Concern `json:"attention,omitempty"`
	// History is opaque, and takes about 1 KiB. Send it with the next query.
	History string   `json:"history,omitempty"`
	Denied  []Denial `json:"denied,omitempty"`
}

// An Overview has the facts that hold for the whole cluster.
type Overview struct {
	ID      string `json:"id"`
	Version int    `json:"version"`
	Leader  string `json:"leader"` // empty if there is none
	Term    uint64 `json:"term"`
	Clock   string `json:"clock"` // agreed, unsteered, waiting or ahead
}

// A Member is one node of the cluster.
type Member struct {
	Name string `json:"name"`
	Addr string `json:"addr"` // for clients; empty if it has never been heard from
	Role string `json:"role"` // leader, follower or non-voter
	Self bool   `json:"self"` // it is the node that reports
	// Reachable is false if it did not answer. The rest is then zero, or as last heard.
	Reachable     bool   `json:"reachable"`
	Applied       uint64 `json:"applied"`
	Lag           uint64 `json:"lag"` // log entries behind the most advanced member
	ClockOffsetMS int64  `json:"clock_offset_ms"`
	Keys          int    `json:"keys"`
	Overdue       int    `json:"overdue"`
	Bytes         int64  `json:"bytes"`
	LowDisk       bool   `json:"low_disk"`
	// Disk is absent if the member did not answer, or runs an older release.
	Disk *Disk `json:"disk,omitempty"`
}

// A Disk holds a member's data directory.
type Disk struct {
	FreeBytes int64 `json:"free_bytes"`
	SizeBytes int64 `json:"size_bytes"`
	WriteUsec int64 `json:"write_usec"` // how long a small write has lately taken
}

// A Node describes the node that reports, and its memory now.
type Node struct {
	Name          string `json:"name"`
	Version       string `json:"version"` // of Tenure
	Ready         bool   `json:"ready"`
	UptimeSeconds int64  `json:"uptime_seconds"`
	Clients       int64  `json:"clients"`

	DataBytes      int64  `json:"data_bytes"` // what MaxMemory limits
	HeapBytes      int64  `json:"heap_bytes"`
	ResidentBytes  int64  `json:"resident_bytes"`
	MaxMemory      int64  `json:"maxmemory"` // 0 for no limit
	EvictionPolicy string `json:"maxmemory_policy"`
}

// Counters rise until the node restarts, which changes RunID, or until CONFIG RESETSTAT. Commands and
// latency are those of this node's clients. Expiries and evictions are the whole cluster's.
type Counters struct {
	RunID string `json:"run_id"`
	// TimeMS is the node's wall clock, in Unix milliseconds.
	TimeMS int64 `json:"time_ms"`

	Commands int64 `json:"commands"`
	Errors   int64 `json:"errors"`
	// Calls took CallUsec in all. Pipelined calls share their wait.
	Calls    int64 `json:"calls"`
	CallUsec int64 `json:"call_usec"`
	// Waits needs +latency|histogram. Item i counts the calls that waited for over 2ⁱ⁻¹ and up to 2ⁱ
	// times 1,024 ns. Each pipelined call counts the whole wait.
	Waits []int64 `json:"waits,omitempty"`

	ExpiredKeys     int64 `json:"expired_keys"`
	ExpiredElements int64 `json:"expired_elements"`
	EvictedKeys     int64 `json:"evicted_keys"`
}

// Rates describe the interval since the previous result: one point of each chart.
type Rates struct {
	Seconds float64 `json:"seconds"` // the length of the interval

	// These are per second.
	Commands        float64 `json:"commands"`
	Errors          float64 `json:"errors"`
	ExpiredKeys     float64 `json:"expired_keys"`
	ExpiredElements float64 `json:"expired_elements"`
	EvictedKeys     float64 `json:"evicted_keys"`

	// These are absent if there were no calls. The percentiles are interpolated within a power of 2.
	MeanUsec float64 `json:"mean_usec,omitempty"`
	P50Usec  float64 `json:"p50_usec,omitempty"`
	P99Usec  float64 `json:"p99_usec,omitempty"`
}

// A Database is one of those that SELECT chooses.
type Database struct {
	DB   int   `json:"db"`
	Keys int64 `json:"keys"`
	// Expiring counts the keys with a deadline. It is absent without +info.
	Expiring *int64 `json:"expiring,omitempty"`
}

// A Concern is something that needs an operator's attention.
type Concern struct {
	// ID names the condition, such as "no-leader" or "unreachable:n2". It is the same in each result.
	ID       string   `json:"id"`
	Severity Severity `json:"severity"`
	// Problem says what is wrong, and Advice what to do. Both are whole sentences of plain text.
	Problem string `json:"problem"`
	Advice  string `json:"advice"`
}

// A Severity says how soon to act.
type Severity string

// The severities.
const (
	Critical Severity = "critical" // clients are failing, or data is at risk
	Warning  Severity = "warning"  // that may follow
	Notice   Severity = "notice"   // worth knowing
)
