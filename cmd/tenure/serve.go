package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/tenuredb/tenure/raftnode"
)

const defaultPeerPort = "7379"

type serveCmd struct {
	ID            nodeName      `default:"n1" help:"This node's name, which no other member has."`
	Dir           string        `default:"./tenure-node" type:"path" help:"Data directory. It is created if need be."`
	Listen        string        `default:"127.0.0.1:6379" help:"Address for Redis clients."`
	PeerListen    string        `placeholder:"HOST:PORT" help:"Address for the other nodes. Default: 127.0.0.1, with this node's port in --peers or else 7379."`
	Peers         peerList      `placeholder:"NAME=HOST:PORT,..." help:"Every founding node's name and peer address, the same on all of them. Without it or --join, the node is a cluster of one."`
	Join          addrList      `placeholder:"HOST:PORT,..." help:"Peer ports of a running cluster, which this node joins if its directory is empty."`
	JoinOnly      bool          `help:"Never be part of a new cluster: with an empty directory, wait for a leader. Set it once the cluster has been founded."`
	FoundingDelay time.Duration `default:"2s" help:"How long empty nodes wait before they found a cluster, so that any node that remembers them can object."`
	PeerAdvertise hostPort      `placeholder:"HOST:PORT" help:"Where the other nodes reach a node that joins. Default: --peer-listen."`
	LogLevel      logLevel      `default:"info" help:"debug, info, warn or error."`

	Advertise         hostPort `group:"Discovery" placeholder:"HOST:PORT" help:"The address that SENTINEL gives out for this node. Default: --listen, or for 0.0.0.0 this node's host in --peers."`
	SentinelListen    string   `group:"Discovery" placeholder:"HOST:PORT" help:"A further port that calls itself a sentinel, for clients that insist. The client port answers SENTINEL too."`
	SentinelAdvertise hostPort `group:"Discovery" placeholder:"HOST:PORT" help:"The address given out for that port. Default: its number, at the host of --advertise."`

	HTTPListen      string `group:"Monitoring" name:"http-listen" placeholder:"HOST:PORT" help:"A port for /metrics, /healthz and /readyz."`
	EnableProfiling bool   `group:"Monitoring" help:"Also serve /debug/pprof/ there."`

	Security securityFlags `embed:""`
	Node     nodeFlags     `embed:""`
}

func (*serveCmd) Help() string {
	return `The same command line starts and restarts a node, also after its directory was erased.
On SIGTERM or Ctrl-C a leader hands over, and the node answers what is pending before it exits.

Example, for the first of three:

    tenure serve --id n1 --dir /var/lib/tenure --listen 127.0.0.1:7001 \
        --peers n1=127.0.0.1:7101,n2=127.0.0.1:7102,n3=127.0.0.1:7103

And for a fourth, later:

    tenure serve --id n4 --dir /var/lib/tenure4 --listen 127.0.0.1:7004 \
        --peer-listen 127.0.0.1:7104 --join 127.0.0.1:7101`
}

func (c *serveCmd) Run(ctx context.Context, strays strayVariables) (err error) {
	log := newLogger(c.LogLevel, c.Node.LogFormat)
	strays.warn(log)
	at, err := c.site()
	if err != nil {
		return err
	}
	running, err := c.Node.start(at, log)
	if err != nil {
		return err
	}

	<-ctx.Done()
	log.Info("stopping", "node", at.name)
	handOver, cancel := context.WithTimeout(context.Background(), c.Node.RequestTimeout)
	defer cancel()
	running.node.Leave(handOver)
	return errors.Join(running.drain(), running.node.Close())
}

func (c *serveCmd) check() error {
	switch founding := len(c.Peers.Peers) > 0; {
	case c.Listen == "":
		return errors.New("--listen is empty: give HOST:PORT")
	case founding && len(c.Join) > 0:
		return errors.New("give --peers to found a cluster, or --join to join one, not both")
	case founding && c.PeerAdvertise != "":
		return errors.New("--peer-advertise does not go with --peers, which gives this node's address")
	case c.EnableProfiling && c.HTTPListen == "":
		return errors.New("--enable-profiling needs --http-listen")
	}
	return cmp.Or(between("founding-delay", c.FoundingDelay, 0, time.Hour), c.Node.check())
}

// site reads the secrets and opens the ports.
func (c *serveCmd) site() (at site, err error) {
	at = site{
		name: string(c.ID), dir: c.Dir, founders: c.Peers.Peers, join: c.Join, joinOnly: c.JoinOnly, foundingDelay: c.FoundingDelay,
		peerAddr: string(c.PeerAdvertise), profiling: c.EnableProfiling,
	}
	if err := c.check(); err != nil {
		return at, err
	}
	if at.password, err = c.Node.Password.hash(); err != nil {
		return at, err
	}
	if at.guard, err = c.Security.peerGuard(); err != nil {
		return at, err
	}
	if err := c.listen(&at); err != nil {
		return at, err
	}
	if err := c.Security.checkExposure(at); err != nil {
		return at, err
	}
	if len(c.Join) > 0 && at.peerAddr == "" && at.peers.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		return at, errors.New("the others cannot dial --peer-listen: give this node's address in --peer-advertise")
	}
	if at.contact, err = c.contact(at); err != nil {
		return at, err
	}
	err = c.Security.secureClients(&at)
	return at, err
}

func (c *serveCmd) listen(at *site) (err error) {
	for _, port := range []struct {
		ln         *net.Listener
		addr, flag string
		optional   bool
	}{
		{&at.clients, c.Listen, "--listen", false},
		{&at.peers, c.peerListen(), "--peer-listen", false},
		{&at.sentinel, c.SentinelListen, "--sentinel-listen", true},
		{&at.web, c.HTTPListen, "--http-listen", true},
	} {
		if err == nil && (port.addr != "" || !port.optional) {
			*port.ln, err = listen(port.addr, port.flag)
		}
	}
	return err
}

// ownPeer splits this node's address in --peers or --peer-advertise. Both parts are empty if it has none.
func (c *serveCmd) ownPeer() (host, port string) {
	host, port, _ = net.SplitHostPort(string(c.PeerAdvertise))
	for _, p := range c.Peers.Peers {
		if p.Name == string(c.ID) {
			host, port, _ = net.SplitHostPort(p.Addr)
		}
	}
	return host, port
}

func (c *serveCmd) peerListen() string {
	_, port := c.ownPeer()
	return cmp.Or(c.PeerListen, net.JoinHostPort("127.0.0.1", cmp.Or(port, defaultPeerPort)))
}

// contact works out the addresses to give to clients.
func (c *serveCmd) contact(at site) (contact raftnode.Contact, err error) {
	host, port, _ := net.SplitHostPort(cmp.Or(string(c.Advertise), at.clients.Addr().String()))
	if net.ParseIP(host).IsUnspecified() {
		if host, _ = c.ownPeer(); host == "" {
			if host, err = os.Hostname(); err != nil {
				return contact, fmt.Errorf("finding this machine's name: %w. Set --advertise", err)
			}
		}
	}
	contact.Clients = net.JoinHostPort(host, port)
	if at.sentinel != nil {
		_, port, _ = net.SplitHostPort(at.sentinel.Addr().String())
		contact.Sentinel = cmp.Or(string(c.SentinelAdvertise), net.JoinHostPort(host, port))
	} else if c.SentinelAdvertise != "" {
		return contact, errors.New("--sentinel-advertise needs --sentinel-listen")
	}
	return contact, nil
}
