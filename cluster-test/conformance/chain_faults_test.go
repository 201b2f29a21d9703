package conformance

import "github.com/tenuredb/tenure/cluster-test/internal/harness"

// A chainFault breaks a part of a chain while its source takes writes. inject returns what repairs it.
type chainFault struct {
	name   string
	inject func(*chain) (repair func())
}

var chainFaults = []chainFault{
	{"nothing fails", func(*chain) func() { return noRepair }},
	{"the leader is killed", func(c *chain) func() { return c.kill(c.cluster.Leader()) }},
	{"the tool is killed", func(c *chain) func() {
		c.tool.Kill()
		return c.startTool
	}},
	{"the tool's node is killed", func(c *chain) func() { return c.kill(c.entry) }},
	{"the source drops its link", func(c *chain) func() {
		mustOK(c.t, c.source, "CLIENT", "KILL", "TYPE", "replica")
		return noRepair
	}},
	{"the replica's node is killed", func(c *chain) func() { return c.kill(c.exit) }},
	{"the leader is cut off", func(c *chain) func() {
		leader := c.cluster.Leader()
		c.cluster.Isolate(harness.Silent, leader)
		return func() {
			c.cluster.Leader(c.cluster.Others(leader)...)
			c.cluster.Heal()
		}
	}},
	{"the replica drops its link", func(c *chain) func() {
		mustOK(c.t, c.replica, "CLIENT", "KILL", "TYPE", "master")
		return noRepair
	}},
	{"the tool is killed, and the source cannot resume", func(c *chain) func() {
		c.tool.Kill()
		mustOK(c.t, c.source, "DEBUG", "CHANGE-REPL-ID")
		c.needsCopy = true
		return c.startTool
	}},
	{"all nodes are killed", func(c *chain) func() {
		c.cluster.KillAll()
		return c.cluster.StartAll
	}},
}

func noRepair() {}

func (c *chain) kill(n *harness.Node) (repair func()) {
	n.Kill()
	return c.cluster.StartAll
}
