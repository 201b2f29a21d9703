package harness

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
)

// Options describe a cluster. The zero value is three nodes with default settings.
type Options struct {
	Nodes int
	// Flags are added to every node's command line.
	Flags []string
	// Binary is the executable that the nodes run. By default it is built from the working tree.
	Binary string
	// Proxied passes all peer connections through Links, which network faults need. The proxies
	// read the peers' handshakes, so the nodes must have neither a cluster secret nor peer TLS.
	Proxied bool
	// InterceptSyncs gives every node its Syncs. The test is skipped if the machine does not allow that.
	InterceptSyncs bool
	// Password is required of clients. The methods of a Node log in with it.
	Password string
	// NamePrefix comes before the nodes' names. Each shard has its own, as the proxies tell callers by name.
	NamePrefix string
}

// A Cluster is the nodes of one test, and the network between them.
type Cluster struct {
	Nodes []*Node
	// Dir holds the logs and data directories. It is kept if the test fails.
	Dir string

	tb       testing.TB
	group    processGroup
	options  Options
	founders []*Node

	linksMu sync.Mutex
	links   map[route]*Link
}

// Start starts a cluster, and waits until every node is a ready voter.
func Start(tb testing.TB, options Options) *Cluster {
	tb.Helper()
	c := New(tb, options)
	c.StartAll()
	return c
}

// New prepares a cluster, with nodes n1, n2 and so on, and starts none of them.
func New(tb testing.TB, options Options) *Cluster {
	tb.Helper()
	c := &Cluster{tb: tb, Dir: dirKeptOnFailure(tb), group: newProcessGroup(tb), options: options, links: map[route]*Link{}}
	tb.Cleanup(c.closeLinks)
	if options.Binary == "" {
		c.options.Binary = Binary(tb)
	}
	if options.Password != "" {
		c.options.Flags = append(slices.Clone(options.Flags), "--requirepass", options.Password)
	}
	for i := range cmp.Or(options.Nodes, 3) {
		c.Add(fmt.Sprint(options.NamePrefix, "n", i+1))
	}
	c.founders = slices.Clone(c.Nodes)
	return c
}

// Add prepares a node that will join through the given members, and does not start it.
func (c *Cluster) Add(name string, joinThrough ...*Node) *Node {
	c.tb.Helper()
	n := newNode(c, name, slices.Clone(c.options.Flags))
	n.joinThrough = joinThrough
	if c.options.Proxied {
		n.openProxy(FreeAddr(c.tb))
		c.tb.Cleanup(func() { n.proxy.close() })
	}
	c.tb.Cleanup(n.close)
	if c.options.InterceptSyncs {
		SkipUnlessInjectable(c.tb, n.InterceptSyncs())
	}
	c.Nodes = append(c.Nodes, n)
	return n
}

// Run runs a scenario on the cluster as a subtest of t, so that scenarios can share a cluster. While
// it runs, the cluster's methods fail the subtest, whose end also closes the connections it dialled.
func (c *Cluster) Run(t *testing.T, name string, scenario func(*testing.T, *Cluster)) {
	t.Helper()
	owner := c.tb
	defer func() { c.tb = owner }()
	t.Run(name, func(t *testing.T) {
		c.tb = t
		scenario(t, c)
	})
}

// UsePassword makes the methods of a Node log in with that password. It changes no node's flags.
func (c *Cluster) UsePassword(password string) { c.options.Password = password }

// Forget takes a node out of Nodes, so that the cluster's methods ignore it. It does not stop the node.
func (c *Cluster) Forget(n *Node) { c.Nodes = c.Others(n) }

// dirKeptOnFailure makes a directory that is removed when the test ends, unless the test fails.
func dirKeptOnFailure(tb testing.TB) string {
	tb.Helper()
	name := regexp.MustCompile(`\W+`).ReplaceAllString(tb.Name(), "-")
	dir, err := os.MkdirTemp("", "tenure-"+name+"-") //nolint:usetesting // TempDir is always removed
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if tb.Failed() {
			tb.Logf("the nodes' logs and data are in %s", dir)
		} else if err := os.RemoveAll(dir); err != nil {
			tb.Error(err)
		}
	})
	return dir
}

// StartAll starts the nodes that are down, and waits until every node is a ready voter.
func (c *Cluster) StartAll() {
	c.tb.Helper()
	for _, n := range c.Nodes {
		if !n.Running() {
			n.Launch()
		}
	}
	c.WaitHealthy()
}

// KillAll kills all running nodes at the same moment.
func (c *Cluster) KillAll() {
	c.tb.Helper()
	running := c.filter((*Node).Running)
	for _, n := range running {
		n.Signal(syscall.SIGKILL)
	}
	for _, n := range running {
		n.Wait()
	}
}

// Others returns every node but the given ones.
func (c *Cluster) Others(nodes ...*Node) []*Node {
	return c.filter(func(n *Node) bool { return !slices.Contains(nodes, n) })
}

// Followers waits for a leader, and returns the other nodes.
func (c *Cluster) Followers() []*Node {
	c.tb.Helper()
	return c.Others(c.Leader())
}

// Live returns the nodes that are running and not paused.
func (c *Cluster) Live() []*Node {
	return c.filter(func(n *Node) bool { return n.Running() && !n.paused })
}

func (c *Cluster) filter(keep func(*Node) bool) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !keep(n) })
}
