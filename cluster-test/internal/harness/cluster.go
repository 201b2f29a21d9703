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
	// Proxied puts a Link between each ordered pair of nodes. Network faults need it.
	Proxied bool
	// Routed is Proxied for a cluster whose members or addresses change. Its nodes must have no
	// cluster secret.
	Routed bool
	// Password is required of clients. The methods of a Node give it.
	Password string
}

// A Cluster is the nodes of one test, and the network between them.
type Cluster struct {
	Nodes []*Node
	// Dir holds the logs and data directories. It is kept if the test fails.
	Dir string

	tb       testing.TB
	binary   string
	group    group
	options  Options
	founders []*Node

	linking sync.Mutex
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
	c := &Cluster{tb: tb, binary: Binary(tb), Dir: keptOnFailure(tb), group: newGroup(tb), options: options, links: map[route]*Link{}}
	tb.Cleanup(c.closeLinks)
	if options.Password != "" {
		c.options.Flags = append(slices.Clone(options.Flags), "--requirepass", options.Password)
	}
	for i := range cmp.Or(options.Nodes, 3) {
		c.Add(fmt.Sprint("n", i+1))
	}
	c.founders = slices.Clone(c.Nodes)
	if options.Proxied {
		c.addLinks()
	}
	return c
}

// Add prepares a node that will join by way of others, and does not start it. Its
// connections pass through Links only if the cluster is Routed.
func (c *Cluster) Add(name string, via ...*Node) *Node {
	c.tb.Helper()
	n := newNode(c, name, slices.Clone(c.options.Flags))
	n.via = via
	if c.options.Routed {
		n.openRouter(FreeAddr(c.tb))
		c.tb.Cleanup(func() { n.router.close() })
	}
	c.tb.Cleanup(n.close)
	c.Nodes = append(c.Nodes, n)
	return n
}

// UsePassword makes the methods of a Node give that password. It changes no node's flags.
func (c *Cluster) UsePassword(password string) { c.options.Password = password }

// Forget makes the cluster's methods pass over a node that is no member.
func (c *Cluster) Forget(n *Node) { c.Nodes = c.Others(n) }

func keptOnFailure(tb testing.TB) string {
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

// KillAll kills the running nodes at once, as a power cut would.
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

// Awake returns the nodes that are running and not paused.
func (c *Cluster) Awake() []*Node {
	return c.filter(func(n *Node) bool { return n.Running() && !n.paused })
}

func (c *Cluster) filter(keep func(*Node) bool) []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !keep(n) })
}
