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
	"github.com/tenuredb/tenure/raftnode"
)

const (
	devNodes       = 3
	devConsolePort = 6390
)

type devCmd struct {
	Port     int      `default:"6379" help:"The first node's port. The others take the next two."`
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
	err = errors.Join(c.Node.check(), checkRange("port", c.Port, 1, math.MaxUint16-devNodes+1))
	if err != nil {
		return err
	}
	setups, err := c.prepare()
	if err != nil {
		return err
	}
	if err := c.prepareConsole(&setups[0], log); err != nil {
		return err
	}
	if err := (securityFlags{Insecure: c.Insecure}).checkExposure(setups[0]); err != nil {
		return err
	}
	// SHUTDOWN on any node stops all three, as a client that sends it expects the process to end.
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
	for slices.ContainsFunc(running, func(i *instance) bool { return !i.node.Status().Ready }) {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return nil
		}
	}
	c.announce(setups, running[0].node.Status().Leader)
	<-ctx.Done()
	return nil
}

// prepare opens the ports of all the nodes. The peer ports are different at every run, which works
// because a cluster lets its members change their addresses.
func (c *devCmd) prepare() (setups []nodeSetup, err error) {
	files := new(credentials.Watcher)
	password, err := c.Node.Password.load(files)
	if err != nil {
		return nil, err
	}
	cluster := make(raftnode.Peers, devNodes) // shared by all the setups, and filled in by the loop
	for i := range devNodes {
		name := fmt.Sprintf("n%d", i+1)
		setup := nodeSetup{name: name, dir: filepath.Join(c.Dir, name), founders: cluster, password: password, credentials: files}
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
		cluster[i] = raftnode.Peer{Name: name, Addr: setup.peers.Addr().String()}
	}
	return setups, nil
}

// prepareConsole gives one node the console. All three stop together, so there is no need for more.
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

func (c *devCmd) announce(setups []nodeSetup, leader string) {
	fmt.Fprintf(queuedStdout, "Tenure is running. Every node takes every command.\n\n")
	for _, setup := range setups {
		role := "follower"
		if setup.name == leader {
			role = "leader"
		}
		fmt.Fprintf(queuedStdout, "  %s  %s  %s\n", setup.name, setup.contact.Clients, role)
	}
	if console := setups[0].console; console != nil {
		fmt.Fprintf(queuedStdout, "\nConsole: http://%s\n", localAddress(console))
	}
	client := "redis-cli"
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
