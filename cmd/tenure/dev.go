package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/raftnode"
)

const devNodes = 3

type devCmd struct {
	Port     int      `default:"6379" help:"The first node's port. The others take the next two."`
	Dir      string   `default:"./tenure-data" type:"path" help:"Where the nodes keep their data between runs."`
	LogLevel logLevel `default:"warn" help:"debug, info, warn or error."`

	ConsoleListen string `default:"127.0.0.1:6390" placeholder:"HOST:PORT" help:"The web console's address, or \"\" for none. If the port is busy, it takes a free one."`

	Node nodeFlags `embed:""`
}

func (c *devCmd) Run(ctx context.Context, unknown unknownVariables) (err error) {
	log := newLogger(c.LogLevel.Level, c.Node.LogFormat)
	unknown.warn(log)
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
	// SHUTDOWN on any node stops all three, as a client that sends it expects the process to end.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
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
	password, err := c.Node.Password.hash()
	if err != nil {
		return nil, err
	}
	cluster := make(raftnode.Peers, devNodes) // shared by all the setups, and filled in by the loop
	for i := range devNodes {
		name := fmt.Sprintf("n%d", i+1)
		setup := nodeSetup{name: name, dir: filepath.Join(c.Dir, name), founders: cluster, password: password}
		setup.clients, err = listen(fmt.Sprintf("127.0.0.1:%d", c.Port+i), "--port")
		if err != nil {
			return nil, err
		}
		setup.peers, err = listen("127.0.0.1:0", "--port")
		if err != nil {
			return nil, err
		}
		setup.contact.Clients = setup.clients.Addr().String()
		setups = append(setups, setup)
		cluster[i] = raftnode.Peer{Name: name, Addr: setup.peers.Addr().String()}
	}
	return setups, nil
}

// prepareConsole gives one node the console. All three stop together, so there is no need for more.
func (c *devCmd) prepareConsole(setup *nodeSetup, log *slog.Logger) (err error) {
	if c.ConsoleListen == "" {
		return nil
	}
	setup.consoleHosts = consoleHosts(nil, c.ConsoleListen)
	setup.console, err = listenForDevConsole(c.ConsoleListen, log)
	if err != nil {
		return err
	}
	return securityFlags{}.checkExposure(*setup)
}

func (c *devCmd) announce(setups []nodeSetup, leader string) {
	fmt.Fprintf(queuedStdout, "Tenure is running. Every node takes every command.\n\n")
	for _, setup := range setups {
		role := "follower"
		if setup.name == leader {
			role = "leader"
		}
		fmt.Fprintf(queuedStdout, "  %s  %s  %s\n", setup.name, setup.clients.Addr(), role)
	}
	if console := setups[0].console; console != nil {
		fmt.Fprintf(queuedStdout, "\nConsole: http://%s\n", console.Addr())
	}
	fmt.Fprintf(queuedStdout, "\nTry:\n\n  redis-cli -p %d SET session:42 hello EX 300\n  redis-cli -p %d TTL session:42\n\n", c.Port, c.Port+1)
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
