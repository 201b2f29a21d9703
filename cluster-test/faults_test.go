package clustertest

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A fault is one kind of failure. It lasts until the nemesis heals the cluster.
type fault struct {
	name string
	// needsHealthy marks a fault that Tenure promises to survive only in a healthy cluster.
	// It comes first in its round, and others may follow it.
	needsHealthy bool
	inject       func(c *harness.Cluster, p faultParams)
}

// faultParams are the random choices for one injection of a fault.
type faultParams struct {
	nemesis    *nemesis
	node, peer *harness.Node
	how        harness.LinkState
	size       float64 // from 0 to 1
}

// between maps size to a range, evenly over its orders of magnitude.
func (p faultParams) between(lo, hi time.Duration) time.Duration {
	return time.Duration(float64(lo) * math.Pow(float64(hi)/float64(lo), p.size))
}

var faults = []fault{
	{name: "kill", inject: func(_ *harness.Cluster, p faultParams) { p.node.Kill() }},
	{name: "kill-all", inject: func(c *harness.Cluster, _ faultParams) { c.KillAll() }},
	{name: "sigterm", inject: func(_ *harness.Cluster, p faultParams) { p.node.Terminate() }},
	{name: "pause", inject: func(_ *harness.Cluster, p faultParams) { p.node.Pause() }},
	{name: "erase", needsHealthy: true, inject: func(_ *harness.Cluster, p faultParams) { p.node.Kill(); p.node.Erase(); p.nemesis.start(p.node) }},
	{name: "skew-ahead", needsHealthy: true, inject: func(_ *harness.Cluster, p faultParams) { p.node.Skew(p.between(100*time.Millisecond, year)) }},
	{name: "skew-back", needsHealthy: true, inject: func(_ *harness.Cluster, p faultParams) { p.node.Skew(-p.between(100*time.Millisecond, year)) }},
	{name: "isolate", inject: func(c *harness.Cluster, p faultParams) { c.Isolate(p.how, p.node) }},
	{name: "bridge", inject: func(c *harness.Cluster, p faultParams) { c.Cut(p.how, p.node, p.peer) }},
	{name: "one-way-out", inject: func(c *harness.Cluster, p faultParams) { c.CutOneWay(p.how, p.node, c.Others(p.node)...) }},
	{name: "one-way-in", inject: func(c *harness.Cluster, p faultParams) { cutInbound(c, p.how, p.node) }},
	{name: "lose-replies", inject: func(c *harness.Cluster, p faultParams) { c.Cut(harness.NoReplies, p.node, p.peer) }},
	{name: "delay", inject: func(c *harness.Cluster, p faultParams) {
		c.Delay(p.node, p.between(5*time.Millisecond, 300*time.Millisecond))
	}},
	{name: "move", inject: func(_ *harness.Cluster, p faultParams) {
		p.node.Kill()
		p.node.Move(harness.FreeAddr(p.nemesis.t))
		p.nemesis.start(p.node)
	}},
	// During other faults these may be refused. What matters is that they do no harm.
	{name: "step-down", inject: func(_ *harness.Cluster, p faultParams) { p.node.Do("DEBUG STEP-DOWN") }},
	{name: "save", inject: func(_ *harness.Cluster, p faultParams) { p.node.Do("SAVE") }},
}

// memberFaults come in this order, and take the cluster from three members to four and back.
var memberFaults = []fault{
	{name: "join", needsHealthy: true, inject: joinAbsentNode},
	{name: "founders-without-data", needsHealthy: true, inject: startFoundersWithoutData},
	{name: "remove", inject: func(_ *harness.Cluster, p faultParams) {
		p.nemesis.leaving = p.peer
		if p.size < 0.5 {
			p.nemesis.leaving = p.node
		}
		p.node.Do("MEMBER REMOVE " + p.nemesis.leaving.Name)
	}},
}

// diskFaults need Linux.
var diskFaults = []fault{
	{name: "slow-disk", inject: func(_ *harness.Cluster, p faultParams) {
		p.node.Syncs.Delay(p.between(10*time.Millisecond, 300*time.Millisecond))
	}},
	{name: "low-disk", inject: func(_ *harness.Cluster, p faultParams) { p.node.Disk.Fill(32 << 20) }},
	{name: "full-disk", inject: fillDisk},
}

func cutInbound(c *harness.Cluster, how harness.LinkState, to *harness.Node) {
	for _, from := range c.Others(to) {
		c.CutOneWay(how, from, to)
	}
}

// joinAbsentNode adds the node that is not a member, under a name that the others' flags may have.
func joinAbsentNode(c *harness.Cluster, p faultParams) {
	node := p.nemesis.all[slices.IndexFunc(p.nemesis.all, func(n *harness.Node) bool { return !slices.Contains(c.Nodes, n) })]
	node.Erase()
	c.Nodes, p.nemesis.joined[node] = append(c.Nodes, node), true
	p.nemesis.start(node)
}

// startFoundersWithoutData gives the founders a chance to found a second cluster, while the fourth
// node remembers the first.
func startFoundersWithoutData(_ *harness.Cluster, p faultParams) {
	founders := p.nemesis.all[:3]
	for _, n := range founders {
		n.Kill()
	}
	founders[2].StartWithoutData()
	waitWaiting(founders[2], "n4 remembers it")
	founders[1].StartWithoutData()
	founders[0].StartWithoutData()
	p.nemesis.wait()
	for _, n := range founders {
		n.Kill()
	}
	p.nemesis.revive()
}

// fillDisk fills the node's disk for a while, and leaves the node down. If the node stops by
// itself meanwhile, it must say why.
func fillDisk(_ *harness.Cluster, p faultParams) {
	p.node.Disk.Fill(0)
	p.nemesis.wait()
	if status := p.node.KillIfAlive(); status >= 0 && !strings.Contains(p.node.Log(), "no space left on device") {
		p.nemesis.t.Fatalf("%s exited with status %d, and said:\n%s", p.node, status, p.node.Log())
	}
	p.node.Disk.Free()
}
