package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// Shards are the shards of one cluster. The one at index 0 is s1, with the nodes s1n1, s1n2 and so on.
//
//	shards := harness.StartShards(t, 3, harness.Options{Nodes: 1}) // joined, and with the slots spread evenly
//	shards.Owner("k").Leader().Expect("SET k v", "OK")
//	shards.Tool("move", "0-99", "--to", "s3") // runs tenure shard
//	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: shards.Addrs()})
//
// Each is a [Cluster], with all its faults. Shards of one node start fastest, and do for a test without failovers.
type Shards []*Cluster

// StartShards starts so many clusters, joins them as shards, and spreads the slots evenly.
func StartShards(tb testing.TB, count int, options Options) Shards {
	tb.Helper()
	s := StartUnjoined(tb, count, options)
	s.Join()
	s.Tool("rebalance")
	s.WaitSettled()
	return s
}

// StartUnjoined starts so many clusters, which know nothing of each other.
func StartUnjoined(tb testing.TB, count int, options Options) (s Shards) {
	tb.Helper()
	for i := range count {
		options.NamePrefix = fmt.Sprint("s", i+1)
		s = append(s, New(tb, options))
	}
	for _, n := range s.Nodes() {
		n.Launch()
	}
	for _, c := range s {
		c.WaitHealthy()
	}
	return s
}

// Join makes shards of the clusters. The first owns every slot.
func (s Shards) Join() {
	s[0].tb.Helper()
	s.Tool("init")
	for _, c := range s[1:] {
		s.Tool("add", c.Nodes[0].Addr)
	}
}

// Tool runs tenure shard against a live node of the first shard, and returns its output. It must succeed.
func (s Shards) Tool(args ...string) string {
	first := s[0]
	first.tb.Helper()
	args = slices.Concat([]string{"shard"}, args, []string{"--addr", first.Live()[0].Addr})
	if first.options.Password != "" {
		args = append(args, "--password", first.options.Password)
	}
	out, err := exec.CommandContext(first.tb.Context(), first.options.Binary, args...).CombinedOutput()
	if err != nil {
		first.tb.Fatalf("tenure %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// Nodes returns those of all the shards.
func (s Shards) Nodes() (nodes []*Node) {
	for _, c := range s {
		nodes = append(nodes, c.Nodes...)
	}
	return nodes
}

// Addrs returns the client addresses of all the nodes.
func (s Shards) Addrs() (addrs []string) {
	for _, n := range s.Nodes() {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}

// CutOff breaks the connections between a node and the other shards, in both directions. [Cluster.Isolate] cuts
// it off from its own.
func (s Shards) CutOff(how LinkState, n *Node) {
	n.cluster.tb.Helper()
	for _, other := range s.Nodes() {
		if other.cluster != n.cluster {
			other.cluster.CutOneWay(how, n, other)
			n.cluster.CutOneWay(how, other, n)
		}
	}
}

// Owner returns the shard that owns the slot of a key.
func (s Shards) Owner(key string) *Cluster {
	s[0].tb.Helper()
	var owner *Cluster
	s[0].WaitFor("an owner of "+key, func() error {
		report, err := s[0].Live()[0].TryShards()
		for _, listed := range report.Shards {
			if listed.Slots.HasKey(key) {
				owner = s[slices.IndexFunc(s, func(c *Cluster) bool { return c.options.NamePrefix == listed.Name })]
				return nil
			}
		}
		return errors.Join(err, fmt.Errorf("no shard has slot %d", slots.Of(key)))
	})
	return owner
}

// WaitSettled waits until every shard reaches all the others, and none is busy with a move or behind. It
// returns the first shard's report.
func (s Shards) WaitSettled() (report sharding.Report) {
	s[0].tb.Helper()
	for _, c := range slices.Backward(s) {
		c.WaitFor("the shards to settle", func() (err error) {
			report, err = c.Live()[0].TryShards()
			for _, listed := range report.Shards {
				if listed.Unreachable != "" || listed.Busy || listed.Behind {
					return fmt.Errorf("%s reports %+v", report.SeenBy, listed)
				}
			}
			return err
		})
	}
	return report
}

// TryShards asks the node for SHARD LIST. Any goroutine may call it.
func (n *Node) TryShards() (report sharding.Report, _ error) {
	v, err := n.Try("SHARD", "LIST")
	if err != nil {
		return report, err
	}
	if v.IsError() {
		return report, errors.New(v.Text)
	}
	err = json.Unmarshal([]byte(v.Text), &report)
	return report, err
}
