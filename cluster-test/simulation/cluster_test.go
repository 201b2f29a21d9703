package simulation

import (
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/simdisk"
	"github.com/tenuredb/tenure/internal/simnet"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// The settings of every node. The times are shorter than the defaults, as idle virtual time costs CPU time too.
const (
	firstPort       = 7100
	clientPort      = 6379 // only for MOVED to name
	electionTimeout = 100 * time.Millisecond
	foundingDelay   = 500 * time.Millisecond
	snapshotBytes   = 16 << 10
	minFreeDisk     = 1 << 20
)

// A cluster is the machines of one run, and their network. Only the run's own goroutine changes it.
type cluster struct {
	*report
	name     string // with which those of its machines begin
	network  *simnet.Network
	auditor  *auditor
	machines []*machine // the founders, and one spare
	founders []*machine

	// These are zero unless the cluster is a shard.
	neighbours []*machine    // those of the other shards
	skew       time.Duration // of all its wall clocks
	overseer   *overseer

	requestTimeout time.Duration
	syncTime       time.Duration

	processes sync.WaitGroup
	operators sync.WaitGroup // commands such as a hand-over, which go on beside the faults
}

// A role is how a machine stands to the cluster.
type role int

const (
	outside role = iota
	member
	leaving // its removal has been asked for, and will be done by the end of the round
)

// A machine is the place of one node.
type machine struct {
	name  string
	port  int // of its peers
	role  role
	joins bool // its flags have --join, not --peers
	disk  *simdisk.Disk
	skew  time.Duration // of its wall clock, beyond that of its cluster

	mu      sync.Mutex // clients read process too
	process *process
}

func (m *machine) String() string { return m.name }
func (m *machine) addr() string   { return net.JoinHostPort(m.name, strconv.Itoa(m.port)) }

func (m *machine) clientAddr() string { return net.JoinHostPort(m.name, strconv.Itoa(clientPort)) }

// running returns the machine's process, or nil if that has ended.
func (m *machine) running() *process {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.process == nil || !m.process.alive() {
		return nil
	}
	return m.process
}

// status returns what the machine's node says of itself, or the zero value if it is not serving.
func (m *machine) status() raftnode.Status {
	if node := m.running().serving(); node != nil {
		return node.Status()
	}
	return raftnode.Status{}
}

// settings are what differs between clusters.
type settings struct {
	requestTimeout, syncTime time.Duration
	founders                 int
}

func newCluster(rep *report, random *rand.Rand) *cluster {
	return newClusterOf(rep, simnet.New(random.Uint64()), "n", randomSettings(random))
}

func randomSettings(random *rand.Rand) settings {
	return settings{
		requestTimeout: pick(random, 250*time.Millisecond, time.Second),
		syncTime:       between(random, 200*time.Microsecond, 5*time.Millisecond),
		founders:       pick(random, 3, 3, 3, 5),
	}
}

func newClusterOf(rep *report, network *simnet.Network, name string, s settings) *cluster {
	c := &cluster{report: rep, name: name, network: network, auditor: newAuditor(rep), requestTimeout: s.requestTimeout, syncTime: s.syncTime}
	size := s.founders
	for i := range size + 1 {
		m := &machine{name: fmt.Sprint(name, i+1), port: firstPort}
		m.disk = c.newDisk(m)
		c.machines = append(c.machines, m)
	}
	c.founders = c.machines[:size]
	for _, m := range c.founders {
		m.role = member
	}
	c.note("%d founders, a request timeout of %v, syncs of %v", size, c.requestTimeout, c.syncTime)
	return c
}

func (c *cluster) newDisk(m *machine) *simdisk.Disk {
	disk := simdisk.New(m.name)
	disk.SetSyncTime(c.syncTime)
	return disk
}

// found starts the founders, and waits until they serve. It cuts the power of one at about the
// moment when the first writes the cluster's first entries.
func (c *cluster) found(random *rand.Rand) {
	hold := c.founders[0].disk.HoldNextAppend()
	c.start(c.founders...)
	c.awaitHold(hold, patience)
	hold.Release()
	time.Sleep(between(random, c.syncTime/4, 3*electionTimeout))
	cutPower(pick(random, c.founders[0], pick(random, c.founders...)))
	c.heal()
}

// members returns the machines that should be running.
func (c *cluster) members() []*machine {
	return slices.DeleteFunc(slices.Clone(c.machines), func(m *machine) bool { return m.role == outside })
}

// others returns the members except the given ones.
func (c *cluster) others(except ...*machine) []*machine {
	return slices.DeleteFunc(c.members(), func(m *machine) bool { return slices.Contains(except, m) })
}

// leader returns the machine that leads the latest term, or nil.
func (c *cluster) leader() (leader *machine) {
	var term uint64
	for _, m := range c.members() {
		if s := m.status(); s.Role == "leader" && s.Term > term {
			leader, term = m, s.Term
		}
	}
	return leader
}

// config returns the machine's flags.
func (c *cluster) config(m *machine) raftnode.Config {
	cfg := raftnode.Config{
		Name: m.name, Dir: m.name, Limits: command.DefaultLimits(), Logger: c.logger(m.name),
		ElectionTimeout: electionTimeout, RequestTimeout: c.requestTimeout, FoundingDelay: foundingDelay,
		SnapshotBytes: snapshotBytes, MinFreeDisk: minFreeDisk, Contact: raftnode.Contact{Clients: m.clientAddr()},
	}
	if !m.joins {
		cfg.Peers = c.peers()
		return cfg
	}
	for _, other := range c.others(m) {
		cfg.Join = append(cfg.Join, other.addr())
	}
	return cfg
}

func (c *cluster) peers() (peers raftnode.Peers) {
	for _, m := range c.founders {
		peers = append(peers, raftnode.Peer{Name: m.name, Addr: m.addr()})
	}
	return peers
}

// start gives each machine a process, unless it has one.
func (c *cluster) start(machines ...*machine) {
	for _, m := range machines {
		if m.running() == nil {
			c.startWith(m, m.disk, c.config(m))
		}
	}
}

func (c *cluster) startWith(m *machine, disk *simdisk.Disk, cfg raftnode.Config) {
	p := newProcess(c.report, c.network, m.name, disk)
	cfg.Storage = c.auditor.watch(p, disk.Open(p.exitOnDiskError))
	m.mu.Lock()
	m.process = p
	m.mu.Unlock()
	p.setSkew(c.skew + m.skew)
	if c.overseer != nil {
		p.follow = func(node *session.Node) { c.overseer.follow(p.ctx, c.name, node) }
	}
	port := m.port
	c.processes.Go(func() { p.run(cfg, port) })
}

// setSkew makes the wall clock of a machine read that far from its cluster's, through restarts too.
func (c *cluster) setSkew(m *machine, skew time.Duration) {
	m.skew = skew
	if p := m.running(); p != nil {
		p.setSkew(c.skew + skew)
	}
}

// The ways to end the processes of some machines.
func kill(machines ...*machine)     { endEach(machines, (*process).kill) }
func cutPower(machines ...*machine) { endEach(machines, (*process).cutPower) }
func stop(machines ...*machine)     { endEach(machines, (*process).stop) }

func endEach(machines []*machine, end func(*process)) {
	for _, m := range machines {
		if p := m.running(); p != nil {
			end(p)
		}
	}
}

// shutDown ends every process, and waits for the nodes' goroutines.
func (c *cluster) shutDown() {
	kill(c.machines...)
	c.awaitGroup("the nodes to close", &c.processes)
}
