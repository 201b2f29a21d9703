package clustertest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
)

// A nemesis, as in Jepsen, injects faults. It goes through all kinds in a shuffled order before it
// repeats one, so that a short run has every kind.
// The seed decides the faults, their order and their timing. Which node leads at that
// moment, and how the clients interleave, is up to the machine.
type nemesis struct {
	t       *testing.T
	cluster *harness.Cluster
	random  *rand.Rand
	faults  []fault
	pending []fault
	counts  map[string]int

	all     []*harness.Node // four nodes, of which three or all are members
	joined  map[*harness.Node]bool
	leaving *harness.Node // the node whose removal has been requested in this round
}

// newNemesis prepares a Proxied cluster of three that has yet to start.
func newNemesis(t *testing.T, c *harness.Cluster, random *rand.Rand) *nemesis {
	t.Helper()
	n := &nemesis{t: t, cluster: c, random: random, faults: slices.Concat(faults, memberFaults), counts: map[string]int{}, joined: map[*harness.Node]bool{}}
	spare := c.Add("n4", c.Nodes...)
	n.all = slices.Clone(c.Nodes)
	c.Forget(spare)
	var err error
	for _, node := range n.all {
		err = cmp.Or(err, node.MountDisk(1<<30), node.InterceptSyncs())
	}
	if harness.CanInject(t, err) {
		n.faults = append(n.faults, diskFaults...)
	}
	return n
}

// injectedAll reports whether every kind of fault has been injected.
func (n *nemesis) injectedAll() bool { return len(n.counts) == len(n.faults) }

// shuffle refills pending with every fault, in a random order in which the memberFaults keep their order.
func (n *nemesis) shuffle() {
	n.pending = slices.Clone(n.faults)
	n.random.Shuffle(len(n.pending), func(i, j int) { n.pending[i], n.pending[j] = n.pending[j], n.pending[i] })
	next := 0
	for i, f := range n.pending {
		if slices.ContainsFunc(memberFaults, func(m fault) bool { return m.name == f.name }) {
			n.pending[i] = memberFaults[next]
			next++
		}
	}
}

// injectAndHeal injects up to three faults that overlap, and heals them.
func (n *nemesis) injectAndHeal() (notes []history.Note) {
	for i := range 2 + n.random.IntN(2) {
		if len(n.pending) == 0 {
			n.shuffle()
		}
		f := n.pending[0]
		if f.needsHealthy && i > 0 {
			break
		}
		n.pending = n.pending[1:]
		p := n.drawParams()
		notes = append(notes, history.Note{Text: fmt.Sprint(f.name, " ", p.node), Start: time.Now()})
		f.inject(n.cluster, p)
		n.counts[f.name]++
		n.wait()
	}
	n.heal()
	for i := range notes {
		notes[i].End = time.Now()
	}
	return notes
}

// wait lets a fault take effect. Some waits are shorter than the election timeout, and some are
// longer than the request timeout.
func (n *nemesis) wait() {
	time.Sleep(time.Duration(pick(n.random, 30, 150, 400, 700, 1300)) * time.Millisecond)
}

// drawParams aims a fault at a live node, most often the leader.
func (n *nemesis) drawParams() faultParams {
	c := n.cluster
	if len(c.Live()) == 0 {
		n.revive()
	}
	draw, atLeader := n.random.IntN(6), n.random.IntN(3) > 0
	live := c.Live()
	p := faultParams{nemesis: n, node: live[draw%len(live)], how: pick(n.random, harness.Silent, harness.Reset), size: n.random.Float64()}
	if i := slices.IndexFunc(live, func(n *harness.Node) bool { return n.Info().Leads() }); atLeader && i >= 0 {
		p.node = live[i]
	}
	p.peer = pick(n.random, c.Others(p.node)...)
	return p
}

// start gives a node that has joined the present addresses of the members.
func (n *nemesis) start(node *harness.Node) {
	if n.joined[node] {
		node.JoinThrough(n.cluster.Others(node)...)
	}
	node.Start()
}

// revive resumes the paused nodes, and starts those that are down.
func (n *nemesis) revive() {
	for _, node := range n.cluster.Others(n.cluster.Live()...) {
		if node.Running() {
			node.Resume()
		} else {
			n.start(node)
		}
	}
}

func (n *nemesis) heal() {
	c := n.cluster
	c.Heal()
	for _, node := range c.Nodes {
		if node.Disk != nil && node.Syncs != nil {
			node.Disk.Free()
			node.Syncs.Delay(0)
		}
	}
	n.revive()
	n.finishRemoval()
	c.WaitHealthy()
	n.waitAddresses()
	for _, node := range c.Nodes {
		node.Skew(0)
	}
	waitField(c.Nodes, "raft_stray_clocks", "")
}

// finishRemoval repeats this round's removal until it succeeds, as the first attempt may have failed.
func (n *nemesis) finishRemoval() {
	c, node := n.cluster, n.leaving
	if node == nil {
		return
	}
	c.Forget(node)
	c.WaitFor(node.Name+" to be removed", func() error {
		if answer := c.Nodes[0].Do("MEMBER REMOVE " + node.Name); answer.IsError() && !strings.Contains(answer.Text, "no member called") {
			return errors.New(answer.Text)
		}
		return nil
	})
	node.Kill()
	n.leaving = nil
}

// waitAddresses waits until every member has each move in its log. The next fault may erase the node that moved.
func (n *nemesis) waitAddresses() {
	for _, node := range n.cluster.Nodes {
		waitAddresses(node, n.cluster.Nodes)
	}
}
