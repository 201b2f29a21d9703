package harness

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Timeout is how long a test waits for what should happen before it reports a hang.
const Timeout = 45 * time.Second

const pollInterval = 20 * time.Millisecond

// WaitFor polls until check returns nil. It fails the test, with the last error,
// if Timeout runs out or a node ends by itself.
func (c *Cluster) WaitFor(what string, check func() error) {
	c.tb.Helper()
	deadline := time.Now().Add(Timeout)
	for {
		err := check()
		if err == nil {
			return
		}
		if dead := c.filter(func(n *Node) bool { return n.Exited() && !n.MayCrash }); len(dead) > 0 {
			c.tb.Fatalf("waiting for %s: %v ended", what, dead)
		}
		if time.Now().After(deadline) {
			c.tb.Fatalf("waited %v for %s: %v", Timeout, what, err)
		}
		time.Sleep(pollInterval)
	}
}

// WaitInfo waits until the node's INFO raft meets a condition, and returns it.
func (n *Node) WaitInfo(what string, ok func(Info) bool) Info {
	n.cluster.tb.Helper()
	var p poller
	defer p.close()
	var info Info
	n.cluster.WaitFor(n.Name+" "+what, func() (err error) {
		info, err = p.info(n)
		if err == nil && !ok(info) {
			return fmt.Errorf("it reports %v", info)
		}
		return err
	})
	return info
}

// WaitLog waits until the node's latest process has logged a line with all the phrases.
func (n *Node) WaitLog(phrases ...string) {
	n.cluster.tb.Helper()
	n.cluster.WaitFor(fmt.Sprintf("%s to log %q", n, phrases), func() error {
		for line := range strings.Lines(n.Log()) {
			if !slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(line, p) }) {
				return nil
			}
		}
		return errors.New("no line has them")
	})
}

// Leader waits until the given nodes, or by default all live ones, are ready and
// follow one of themselves. It returns that one.
func (c *Cluster) Leader(among ...*Node) *Node {
	c.tb.Helper()
	if len(among) == 0 {
		among = c.Live()
	}
	var p poller
	defer p.close()
	var leader *Node
	c.WaitFor(fmt.Sprint("a leader among ", among), func() (err error) {
		leader, err = agreedLeader(&p, among)
		return err
	})
	return leader
}

// agreedLeader returns the leader that all the nodes follow, or else what is in the way.
func agreedLeader(p *poller, nodes []*Node) (*Node, error) {
	var leader *Node
	views := map[string][]*Node{}
	for _, n := range nodes {
		info, err := p.info(n)
		if err != nil {
			return nil, err
		}
		if !info.Ready() {
			return nil, fmt.Errorf("%s is not ready: %s", n, info["raft_waiting"])
		}
		if info.Leads() {
			leader = n
		}
		view := info["raft_leader_id"] + " in term " + info["raft_term"]
		views[view] = append(views[view], n)
	}
	if leader == nil || len(views) != 1 {
		return nil, fmt.Errorf("they follow %v", views)
	}
	return leader, nil
}

// WaitHealthy waits until every node is a voter, ready, and follows the same leader.
func (c *Cluster) WaitHealthy() {
	c.tb.Helper()
	for _, n := range c.Nodes {
		n.WaitInfo("to be one of a full set of voters", func(info Info) bool {
			return info.Ready() && info["raft_voter"] == "1" && info["raft_voters"] == strconv.Itoa(len(c.Nodes))
		})
	}
	c.Leader(c.Nodes...)
}

// WaitEqualDigests waits until the live nodes hold the same data, and
// returns its digest.
func (c *Cluster) WaitEqualDigests() string {
	c.tb.Helper()
	var p poller
	defer p.close()
	var digest string
	c.WaitFor("equal digests", func() (err error) {
		holders := map[string][]*Node{}
		for _, n := range c.Live() {
			digest, err = p.ask(n, "DEBUG", "DIGEST")
			if err != nil {
				return err
			}
			holders[digest] = append(holders[digest], n)
		}
		if len(holders) != 1 {
			return fmt.Errorf("they hold %v", holders)
		}
		return nil
	})
	return digest
}
