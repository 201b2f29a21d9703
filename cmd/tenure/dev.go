package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/protocol/sharding"
	"github.com/tenuredb/tenure/raftnode"
)

const (
	devNodes       = 3
	devConsolePort = 6390
)

type devCmd struct {
	Port     int      `default:"6379" help:"The first node's port. The others take those that follow."`
	Shards   int      `placeholder:"N" help:"Run so many shards of three nodes each, with the slots spread evenly. Clients must then be in cluster mode."`
	Dir      string   `default:"./tenure-data" type:"path" help:"Where the nodes keep their data between runs."`
	LogLevel logLevel `default:"warn" help:"debug, info, warn or error."`

	Bind          netip.Addr    `default:"127.0.0.1" help:"The IP address for clients and the console. A container needs 0.0.0.0, and with it a password or --insecure."`
	ConsoleListen *string       `placeholder:"HOST:PORT" help:"The web console's address, or \"\" for none. Default: port 6390 of --bind. If the port is busy, it takes a free one."`
	ConsoleHost   []consoleHost `placeholder:"NAME" help:"Further host names by which browsers reach the console, such as a container's."`
	Insecure      bool          `group:"Security" help:"Listen beyond loopback even without a password."`

	Node nodeFlags `embed:""`
}

func (c *devCmd) Run(ctx context.Context, unknown unknownVariables) (err error) {
	log := newLogger(c.LogLevel.Level, c.Node.LogFormat)
	unknown.warn(log)
	if !c.Bind.IsValid() {
		return errors.New("--bind is empty: give an IP address")
	}
	if err := c.check(); err != nil {
		return err
	}
	setups, err := c.prepare()
	if err != nil {
		return err
	}
	if err := c.prepareConsole(&setups[0], log); err != nil {
		return err
	}
	if err := addShardConsoles(setups); err != nil {
		return err
	}
	if err := (securityFlags{Insecure: c.Insecure}).checkExposure(setups[0]); err != nil {
		return err
	}
	// SHUTDOWN on any node stops them all, as a client that sends it expects the process to end.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer keepReloading(ctx, setups[0].credentials, log)()
	var running []*instance
	defer func() { err = errors.Join(err, stopAll(running)) }()
	for _, setup := range setups {
		started, err := c.Node.start(setup, c.LogLevel.variable(), stop)
		if err != nil {
			return err
		}
		running = append(running, started)
	}
	// A shard that the user has removed is never ready again.
	for slices.ContainsFunc(running, func(i *instance) bool { return !i.node.Status().Ready && !i.node.Shard().IsRemoved() }) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return nil
		}
	}
	var shards []sharding.ShardReport
	if c.Shards > 0 {
		shards, err = c.joinShards(ctx, setups, running)
	}
	if ctx.Err() != nil {
		return nil // a stop is no failure, whatever it has interrupted
	}
	if err != nil {
		return err
	}
	c.announce(setups, running, shards)
	<-ctx.Done()
	return nil
}

func (c *devCmd) check() error {
	if err := checkRange("shards", c.Shards, 0, maxDevShards); err != nil {
		return err
	}
	return errors.Join(c.Node.check(), checkRange("port", c.Port, 1, math.MaxUint16-c.nodeCount()+1), c.checkLayout())
}

func (c *devCmd) nodeCount() int { return devNodes * max(c.Shards, 1) }

// prepare opens the ports of all the nodes. The peer ports are different at every run, which works
// because a cluster lets its members change their addresses.
func (c *devCmd) prepare() (setups []nodeSetup, err error) {
	files := new(credentials.Watcher)
	password, err := c.Node.Password.load(files)
	if err != nil {
		return nil, err
	}
	var cluster raftnode.Peers // shared by three setups, and filled in by the loop
	for i := range c.nodeCount() {
		if i%devNodes == 0 {
			cluster = make(raftnode.Peers, devNodes)
		}
		name := fmt.Sprintf("n%d", i+1)
		dir := filepath.Join(c.Dir, name)
		if c.Shards > 0 {
			dir = filepath.Join(c.Dir, devShardName(i/devNodes), name)
		}
		setup := nodeSetup{name: name, dir: dir, founders: cluster, password: password, credentials: files}
		setup.clients, err = listen(c.address(c.Port+i), "--port or --bind")
		if err != nil {
			return nil, err
		}
		setup.peers, err = listen("127.0.0.1:0", "--port")
		if err != nil {
			return nil, err
		}
		setup.contact.Clients = localAddress(setup.clients).String()
		setups = append(setups, setup)
		cluster[i%devNodes] = raftnode.Peer{Name: name, Addr: setup.peers.Addr().String()}
	}
	return setups, nil
}

// prepareConsole gives one node the console. They all stop together, so there is no need for more.
func (c *devCmd) prepareConsole(setup *nodeSetup, log *slog.Logger) (err error) {
	addr := c.address(devConsolePort)
	if c.ConsoleListen != nil {
		addr = *c.ConsoleListen
	}
	if addr == "" {
		return nil
	}
	setup.consoleHosts = consoleHosts(c.ConsoleHost, addr)
	setup.console, err = listenForDevConsole(addr, log)
	return err
}

func (c *devCmd) address(port int) string { return netip.AddrPortFrom(c.Bind, uint16(port)).String() }

// localAddress returns where this machine reaches a listener. For a container that publishes the port
// under the same number, it is also where the host does.
func localAddress(ln net.Listener) *net.TCPAddr {
	addr := *ln.Addr().(*net.TCPAddr)
	if addr.IP.IsUnspecified() {
		addr.IP = net.IPv4(127, 0, 0, 1)
	}
	return &addr
}

func (c *devCmd) announce(setups []nodeSetup, running []*instance, shards []sharding.ShardReport) {
	if c.Shards == 0 {
		fmt.Fprintf(queuedStdout, "Tenure is running. Every node takes every command.\n")
	} else {
		fmt.Fprintf(queuedStdout, "Tenure is running. Every node takes every command for its shard's slots, and redirects the others.\n")
	}
	for i, setup := range setups {
		if i%devNodes == 0 {
			fmt.Fprintf(queuedStdout, "\n%s", shardHeading(shards, devShardName(i/devNodes)))
		}
		role := "follower"
		if setup.name == running[i].node.Status().Leader {
			role = "leader"
		}
		fmt.Fprintf(queuedStdout, "  %s  %s  %s\n", setup.name, setup.contact.Clients, role)
	}
	if console := setups[0].console; console != nil {
		fmt.Fprintf(queuedStdout, "\nConsole: http://%s\n", localAddress(console))
	}
	client := "redis-cli"
	if c.Shards > 0 {
		client += " -c"
	}
	if host := localAddress(setups[0].clients).IP.String(); host != "127.0.0.1" {
		client += " -h " + host
	}
	if setups[0].password != nil {
		client += " --askpass"
	}
	fmt.Fprintf(queuedStdout, "\nTry:\n\n  %s -p %d SET session:42 hello EX 300\n  %[1]s -p %[3]d TTL session:42\n\n", client, c.Port, c.Port+1)
	fmt.Fprintf(queuedStdout, "The data is kept in %s. Ctrl-C stops the cluster.\n", c.Dir)
}

// stopAll drains every node before it closes any, so that the writes in progress still have a majority.
func stopAll(running []*instance) error {
	var draining, closing errgroup.Group
	for _, i := range running {
		draining.Go(i.drain)
	}
	err := draining.Wait()
	for _, i := range running {
		closing.Go(i.node.Close)
	}
	return errors.Join(err, closing.Wait())
}
