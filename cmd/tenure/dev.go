package main

import (
	"context"
	"errors"
	"fmt"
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

	Node nodeFlags `embed:""`
}

func (c *devCmd) Run(ctx context.Context, strays strayVariables) (err error) {
	log := newLogger(c.LogLevel, c.Node.LogFormat)
	strays.warn(log)
	if err := errors.Join(c.Node.check(), between("port", c.Port, 1, math.MaxUint16-devNodes+1)); err != nil {
		return err
	}
	sites, err := c.sites()
	if err != nil {
		return err
	}
	var running []*instance
	defer func() { err = errors.Join(err, stopAll(running)) }()
	for _, at := range sites {
		started, err := c.Node.start(at, log)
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
	c.announce(sites, running[0].node.Status().Leader)
	<-ctx.Done()
	return nil
}

// sites opens the ports. Those of the peers are new at every run, which a cluster
// takes in its stride.
func (c *devCmd) sites() (sites []site, err error) {
	password, err := c.Node.Password.hash()
	if err != nil {
		return nil, err
	}
	cluster := make(raftnode.Peers, devNodes)
	for i := range devNodes {
		name := fmt.Sprintf("n%d", i+1)
		at := site{name: name, dir: filepath.Join(c.Dir, name), founders: cluster, password: password}
		if at.clients, err = listen(fmt.Sprintf("127.0.0.1:%d", c.Port+i), "--port"); err != nil {
			return nil, err
		}
		if at.peers, err = listen("127.0.0.1:0", "--port"); err != nil {
			return nil, err
		}
		at.contact.Clients = at.clients.Addr().String()
		sites = append(sites, at)
		cluster[i] = raftnode.Peer{Name: name, Addr: at.peers.Addr().String()}
	}
	return sites, nil
}

func (c *devCmd) announce(sites []site, leader string) {
	fmt.Fprintf(queuedStdout, "Tenure is running. Every node takes every command.\n\n")
	for _, at := range sites {
		role := "follower"
		if at.name == leader {
			role = "leader"
		}
		fmt.Fprintf(queuedStdout, "  %s  %s  %s\n", at.name, at.clients.Addr(), role)
	}
	fmt.Fprintf(queuedStdout, "\nTry:\n\n  redis-cli -p %d SET session:42 hello EX 300\n  redis-cli -p %d TTL session:42\n\n", c.Port, c.Port+1)
	fmt.Fprintf(queuedStdout, "The data is kept in %s. Ctrl-C stops the cluster.\n", c.Dir)
}

// stopAll drains every node before it closes any, so that pending writes find a majority.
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
