package clustertest

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// A fault is one kind of harm. It lasts until the nemesis heals the cluster.
type fault struct {
	name string
	// first marks a fault that Tenure promises to survive only in a healthy cluster.
	// Others may follow it.
	first  bool
	inject func(c *harness.Cluster, b blow)
}

// A blow is the particulars of one fault.
type blow struct {
	by         *nemesis
	node, peer *harness.Node
	how        harness.LinkState
	size       float64 // from 0 to 1
}

// between maps the blow's size to a range, evenly over its orders of magnitude.
func (b blow) between(lo, hi time.Duration) time.Duration {
	return time.Duration(float64(lo) * math.Pow(float64(hi)/float64(lo), b.size))
}

var faults = []fault{
	{name: "kill", inject: func(_ *harness.Cluster, b blow) { b.node.Kill() }},
	{name: "kill-all", inject: func(c *harness.Cluster, _ blow) { c.KillAll() }},
	{name: "sigterm", inject: func(_ *harness.Cluster, b blow) { b.node.Terminate() }},
	{name: "pause", inject: func(_ *harness.Cluster, b blow) { b.node.Pause() }},
	{name: "erase", first: true, inject: func(_ *harness.Cluster, b blow) { b.node.Kill(); b.node.Erase(); b.by.start(b.node) }},
	{name: "skew-ahead", first: true, inject: func(_ *harness.Cluster, b blow) { b.node.Skew(b.between(100*time.Millisecond, year)) }},
	{name: "skew-back", first: true, inject: func(_ *harness.Cluster, b blow) { b.node.Skew(-b.between(100*time.Millisecond, year)) }},
	{name: "isolate", inject: func(c *harness.Cluster, b blow) { c.Isolate(b.how, b.node) }},
	{name: "bridge", inject: func(c *harness.Cluster, b blow) { c.Cut(b.how, b.node, b.peer) }},
	{name: "one-way-out", inject: func(c *harness.Cluster, b blow) { c.CutOneWay(b.how, b.node, c.Others(b.node)...) }},
	{name: "one-way-in", inject: func(c *harness.Cluster, b blow) { cutInbound(c, b.how, b.node) }},
	{name: "lose-replies", inject: func(c *harness.Cluster, b blow) { c.Cut(harness.NoReplies, b.node, b.peer) }},
	{name: "delay", inject: func(c *harness.Cluster, b blow) { c.Delay(b.node, b.between(5*time.Millisecond, 300*time.Millisecond)) }},
	{name: "move", inject: func(_ *harness.Cluster, b blow) {
		b.node.Kill()
		b.node.Move(harness.FreeAddr(b.by.t))
		b.by.start(b.node)
	}},
	// Amid other faults these may be refused. What matters is that they do no harm.
	{name: "step-down", inject: func(_ *harness.Cluster, b blow) { b.node.Do("DEBUG STEP-DOWN") }},
	{name: "save", inject: func(_ *harness.Cluster, b blow) { b.node.Do("SAVE") }},
}

// memberFaults come in this order, and take the cluster from three members to four and back.
var memberFaults = []fault{
	{name: "join", first: true, inject: joinAbsentNode},
	{name: "founders-without-data", first: true, inject: startFoundersWithoutData},
	{name: "remove", inject: func(_ *harness.Cluster, b blow) {
		b.by.leaving = b.peer
		if b.size < 0.5 {
			b.by.leaving = b.node
		}
		b.node.Do("MEMBER REMOVE " + b.by.leaving.Name)
	}},
}

// diskFaults need Linux.
var diskFaults = []fault{
	{name: "slow-disk", inject: func(_ *harness.Cluster, b blow) {
		b.node.Syncs.Delay(b.between(10*time.Millisecond, 300*time.Millisecond))
	}},
	{name: "low-disk", inject: func(_ *harness.Cluster, b blow) { b.node.Disk.Fill(32 << 20) }},
	{name: "full-disk", inject: fillDisk},
}

func cutInbound(c *harness.Cluster, how harness.LinkState, to *harness.Node) {
	for _, from := range c.Others(to) {
		c.CutOneWay(how, from, to)
	}
}

// joinAbsentNode adds the node that is no member, under a name that the others' flags may have.
func joinAbsentNode(c *harness.Cluster, b blow) {
	node := b.by.all[slices.IndexFunc(b.by.all, func(n *harness.Node) bool { return !slices.Contains(c.Nodes, n) })]
	node.Erase()
	c.Nodes, b.by.joined[node] = append(c.Nodes, node), true
	b.by.start(node)
}

// startFoundersWithoutData invites them to found a second cluster, while the fourth node remembers the first.
func startFoundersWithoutData(_ *harness.Cluster, b blow) {
	founders := b.by.all[:3]
	for _, n := range founders {
		n.Kill()
	}
	founders[2].StartWithoutData()
	waitWaiting(founders[2], "n4 remembers it")
	founders[1].StartWithoutData()
	founders[0].StartWithoutData()
	b.by.wait()
	for _, n := range founders {
		n.Kill()
	}
	b.by.revive()
}

// fillDisk leaves the node no space for a while, and then down. It may stop by itself, and must say why.
func fillDisk(_ *harness.Cluster, b blow) {
	b.node.Disk.Fill(0)
	b.by.wait()
	if status := b.node.KillIfAlive(); status >= 0 && !strings.Contains(b.node.Log(), "no space left on device") {
		b.by.t.Fatalf("%s exited with status %d, and said:\n%s", b.node, status, b.node.Log())
	}
	b.node.Disk.Free()
}
