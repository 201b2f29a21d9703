package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"time"

	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/raftnode"
)

const (
	defaultPeerPort   = "7379"
	defaultSocketPerm = 0o700
)

type serveCmd struct {
	ID             nodeName      `default:"n1" help:"This node's name, which no other member has."`
	Dir            string        `default:"./tenure-node" type:"path" help:"Data directory. It is created if need be."`
	Listen         string        `default:"127.0.0.1:6379" help:"Address for Redis clients."`
	Unixsocket     string        `type:"path" placeholder:"PATH" help:"A Unix socket for Redis clients, beside --listen. It asks for the same passwords, and never uses TLS."`
	Unixsocketperm *permissions  `placeholder:"700" help:"Its file mode, in octal. By default only this user may connect."`
	PeerListen     string        `placeholder:"HOST:PORT" help:"Address for the other nodes. Default: 127.0.0.1, with this node's port in --peers or else 7379."`
	Peers          peerList      `placeholder:"NAME=HOST:PORT,..." help:"Every founding node's name and peer address, the same on all of them. Without it or --join, the node is a cluster of one."`
	Join           addrList      `placeholder:"HOST:PORT,..." help:"Peer ports of a running cluster, which this node joins if its directory is empty."`
	JoinOnly       bool          `help:"Never be part of a new cluster: with an empty directory, wait for a leader. Set it once the cluster has been founded."`
	FoundingDelay  time.Duration `default:"2s" help:"How long empty nodes wait before they found a cluster, so that any node that remembers them can object."`
	PeerAdvertise  hostPort      `placeholder:"HOST:PORT" help:"Where the other nodes reach a node that joins. Default: --peer-listen."`
	LogLevel       logLevel      `default:"info" help:"debug, info, warn or error. Audit lines appear at every level."`

	Advertise         hostPort `group:"Discovery" placeholder:"HOST:PORT" help:"The address that SENTINEL gives out for this node. Default: --listen, or for 0.0.0.0 this node's host in --peers."`
	SentinelListen    string   `group:"Discovery" placeholder:"HOST:PORT" help:"A further port that calls itself a sentinel, for clients that insist. The client port answers SENTINEL too."`
	SentinelAdvertise hostPort `group:"Discovery" placeholder:"HOST:PORT" help:"The address given out for that port. Default: its number, at the host of --advertise."`

	HTTPListen      string `group:"Monitoring" name:"http-listen" placeholder:"HOST:PORT" help:"A port for /metrics, /healthz and /readyz."`
	EnableProfiling bool   `group:"Monitoring" help:"Also serve /debug/pprof/ there."`

	ConsoleListen string        `group:"Monitoring" placeholder:"HOST:PORT" help:"A port for the web console. It asks for the clients' passwords, and uses TLS if they do."`
	ConsoleHost   []consoleHost `group:"Monitoring" placeholder:"NAME" help:"Further host names by which browsers reach it, as through a proxy."`

	Security securityFlags `embed:""`
	Node     nodeFlags     `embed:""`
}

func (*serveCmd) Help() string {
	return `The same command line starts and restarts a node, also after its directory was erased.
On SIGTERM, Ctrl-C or SHUTDOWN a leader hands over, and the node answers what is pending before it exits.
The files of passwords, secrets and certificates are reloaded when they change, and on SIGHUP.

Example, for the first of three:

    tenure serve --id n1 --dir /var/lib/tenure --listen 127.0.0.1:7001 \
        --peers n1=127.0.0.1:7101,n2=127.0.0.1:7102,n3=127.0.0.1:7103

And for a fourth, later:

    tenure serve --id n4 --dir /var/lib/tenure4 --listen 127.0.0.1:7004 \
        --peer-listen 127.0.0.1:7104 --join 127.0.0.1:7101`
}

func (c *serveCmd) Run(ctx context.Context, unknown unknownVariables) (err error) {
	level := c.LogLevel.variable()
	log := newLogger(level, c.Node.LogFormat)
	unknown.warn(log)
	setup, err := c.prepare()
	if err != nil {
		return err
	}
	// This comes last, as it leaves a file behind unless it is closed.
	setup.socket, err = c.listenUnix()
	if err != nil {
		return err
	}
	if setup.socket != nil {
		defer setup.socket.Close()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	defer keepReloading(ctx, setup.credentials, log.With("node", setup.name))()
	running, err := c.Node.start(setup, level, stop)
	if err != nil {
		return err
	}
	defer c.serveHealthSocket(ctx, running.node.Status, log)()

	<-ctx.Done()
	log.Info("stopping", "node", setup.name)
	handOver, cancel := context.WithTimeout(context.Background(), c.Node.RequestTimeout)
	defer cancel()
	running.node.Leave(handOver)
	return errors.Join(running.drain(), running.node.Close())
}

func (c *serveCmd) check() error {
	founding := len(c.Peers.Peers) > 0
	switch {
	case c.Listen == "":
		return errors.New("--listen is empty: give HOST:PORT")
	case founding && len(c.Join) > 0:
		return errors.New("give --peers to found a cluster, or --join to join one, not both")
	case founding && c.PeerAdvertise != "":
		return errors.New("--peer-advertise does not go with --peers, which gives this node's address")
	case c.Unixsocketperm != nil && c.Unixsocket == "":
		return errors.New("--unixsocketperm needs --unixsocket")
	case c.EnableProfiling && c.HTTPListen == "":
		return errors.New("--enable-profiling needs --http-listen")
	case len(c.ConsoleHost) > 0 && c.ConsoleListen == "":
		return errors.New("--console-host needs --console-listen")
	}
	return cmp.Or(checkRange("founding-delay", c.FoundingDelay, 0, time.Hour), c.Node.check())
}

// prepare checks the flags, reads the secrets and opens the ports.
func (c *serveCmd) prepare() (setup nodeSetup, err error) {
	setup = nodeSetup{
		name: string(c.ID), dir: c.Dir, founders: c.Peers.Peers, join: c.Join, joinOnly: c.JoinOnly, foundingDelay: c.FoundingDelay,
		peerAddr: string(c.PeerAdvertise), profiling: c.EnableProfiling, alwaysAudits: true, credentials: new(credentials.Watcher),
	}
	if err := c.check(); err != nil {
		return setup, err
	}
	setup.password, err = c.Node.Password.load(setup.credentials)
	if err != nil {
		return setup, err
	}
	host, _ := c.ownPeer()
	setup.guard, err = c.Security.peerGuard(setup.credentials, host)
	if err != nil {
		return setup, err
	}
	if err := c.listen(&setup); err != nil {
		return setup, err
	}
	if err := c.Security.checkExposure(setup); err != nil {
		return setup, err
	}
	if len(c.Join) > 0 && setup.peerAddr == "" && setup.peers.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		return setup, errors.New("the others cannot dial --peer-listen: give this node's address in --peer-advertise")
	}
	setup.contact, err = c.contact(setup)
	if err != nil {
		return setup, err
	}
	setup.consoleHosts = consoleHosts(c.ConsoleHost, c.ConsoleListen, setup.contact.Clients)
	err = c.Security.secureClients(&setup)
	return setup, err
}

func (c *serveCmd) listen(setup *nodeSetup) (err error) {
	for _, port := range []struct {
		ln         *net.Listener
		addr, flag string
	}{
		{&setup.clients, c.Listen, "--listen"},
		{&setup.peers, c.peerListen(), "--peer-listen"},
		{&setup.sentinel, c.SentinelListen, "--sentinel-listen"},
		{&setup.web, c.HTTPListen, "--http-listen"},
		{&setup.console, c.ConsoleListen, "--console-listen"},
	} {
		if port.addr == "" { // only the last three can be
			continue
		}
		*port.ln, err = listen(port.addr, port.flag)
		if err != nil {
			return err
		}
	}
	return nil
}

// listenUnix returns nil if there is to be no Unix socket.
func (c *serveCmd) listenUnix() (ln *unixListener, err error) {
	if c.Unixsocket == "" {
		return ln, nil
	}
	perm := fs.FileMode(defaultSocketPerm)
	if c.Unixsocketperm != nil {
		perm = fs.FileMode(*c.Unixsocketperm)
	}
	ln, err = listenUnix(c.Unixsocket, perm)
	if err != nil {
		return nil, fmt.Errorf("--unixsocket: %w", err)
	}
	return ln, nil
}

// ownPeer returns this node's peer address from --peers or --peer-advertise. Both results are empty if
// neither flag gives one.
func (c *serveCmd) ownPeer() (host, port string) {
	host, port, _ = net.SplitHostPort(string(c.PeerAdvertise))
	for _, p := range c.Peers.Peers {
		if p.Name == string(c.ID) {
			host, port, _ = net.SplitHostPort(p.Addr)
		}
	}
	return host, port
}

// ownHost returns the host by which others know this node: that of its peer address, or else the
// machine's name.
func (c *serveCmd) ownHost() (string, error) {
	if host, _ := c.ownPeer(); host != "" {
		return host, nil
	}
	host, err := os.Hostname()
	if err != nil {
		return "", fmt.Errorf("finding this machine's name: %w. Set --advertise", err)
	}
	return host, nil
}

func (c *serveCmd) peerListen() string {
	_, port := c.ownPeer()
	return cmp.Or(c.PeerListen, net.JoinHostPort("127.0.0.1", cmp.Or(port, defaultPeerPort)))
}

// contact returns the addresses that SENTINEL gives to clients for this node.
func (c *serveCmd) contact(setup nodeSetup) (contact raftnode.Contact, err error) {
	host, port, _ := net.SplitHostPort(cmp.Or(string(c.Advertise), setup.clients.Addr().String()))
	if net.ParseIP(host).IsUnspecified() {
		host, err = c.ownHost()
		if err != nil {
			return contact, err
		}
	}
	contact.Clients = net.JoinHostPort(host, port)
	if setup.sentinel != nil {
		_, port, _ = net.SplitHostPort(setup.sentinel.Addr().String())
		contact.Sentinel = cmp.Or(string(c.SentinelAdvertise), net.JoinHostPort(host, port))
	} else if c.SentinelAdvertise != "" {
		return contact, errors.New("--sentinel-advertise needs --sentinel-listen")
	}
	return contact, nil
}
