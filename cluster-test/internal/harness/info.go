package harness

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Info holds the fields of INFO raft, under their full names.
type Info map[string]string

// Int returns a numeric field. It panics on any other, so that a misspelt or missing
// field cannot pass for zero.
func (i Info) Int(field string) int64 {
	n, err := strconv.ParseInt(i[field], 10, 64)
	if err != nil {
		panic(fmt.Sprintf("INFO raft has no number %s: %v", field, i))
	}
	return n
}

// Time is the node's estimate of cluster time.
func (i Info) Time() time.Time { return time.UnixMilli(i.Int("raft_time_ms")) }

// Ready reports whether the node knows a leader and has caught up with it.
func (i Info) Ready() bool { return i["raft_ready"] == "1" }

// Leads reports whether the node believes that it is the leader.
func (i Info) Leads() bool { return i["raft_role"] == "leader" }

// Info asks the node for INFO raft.
func (n *Node) Info() Info {
	n.cluster.tb.Helper()
	var p poller
	defer p.close()
	info, err := p.info(n)
	if err != nil {
		n.cluster.tb.Fatal(err)
	}
	return info
}

// ParseInfo reads the fields of any sections of INFO.
func ParseInfo(text string) Info {
	info := Info{}
	for line := range strings.SplitSeq(text, "\r\n") {
		if field, value, ok := strings.Cut(line, ":"); ok {
			info[field] = value
		}
	}
	return info
}
