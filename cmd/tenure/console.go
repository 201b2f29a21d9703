package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9/logging"

	"github.com/tenuredb/tenure/internal/console"
	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/internal/web"
	"github.com/tenuredb/tenure/protocol"
)

// A consoleHost is one value of --console-host.
type consoleHost string

func (h *consoleHost) UnmarshalText(text []byte) error {
	*h = consoleHost(strings.TrimSpace(string(text)))
	if strings.ContainsAny(string(*h), ":/* ") {
		return fmt.Errorf("%q is not a plain host name, such as tenure.example.com. Leave out the scheme and the port", text)
	}
	return nil
}

// consoleHosts returns the names by which a browser may reach a console: those given, that of the machine,
// and those in the node's addresses.
func consoleHosts(given []consoleHost, addrs ...string) []string {
	machine, _ := os.Hostname() // a machine without a name has its addresses
	hosts := []string{machine}
	for _, host := range given {
		hosts = append(hosts, string(host))
	}
	for _, addr := range addrs {
		host, _, _ := net.SplitHostPort(addr)
		hosts = append(hosts, host)
	}
	return hosts
}

// listenForDevConsole opens addr, or else a free port on its host. The nodes are of use without their console,
// so a busy port must not stop them.
func listenForDevConsole(addr string, log *slog.Logger) (net.Listener, error) {
	ln, err := listen(addr, "--console-listen")
	if !errors.Is(err, syscall.EADDRINUSE) {
		return ln, err
	}
	log.Warn("the console's port is busy, so it takes a free one", "addr", addr)
	host, _, _ := net.SplitHostPort(addr)
	return listen(net.JoinHostPort(host, "0"), "--console-listen")
}

// addShardConsoles gives each further shard of tenure dev a console on a free port, beside that of the first node.
func addShardConsoles(setups []nodeSetup) (err error) {
	first := setups[0]
	if first.console == nil || len(setups) == devNodes {
		return nil
	}
	host, _, _ := net.SplitHostPort(first.console.Addr().String())
	ports := map[string]int{}
	for i := 0; i < len(setups); i += devNodes {
		setup := &setups[i]
		if i > 0 {
			setup.console, err = listen(net.JoinHostPort(host, "0"), "--console-listen")
		}
		if err != nil {
			return err
		}
		setup.consoleHosts, setup.shardPorts = first.consoleHosts, ports
		ports[devShardName(i/devNodes)] = localAddress(setup.console).Port
	}
	return nil
}

// serveConsole answers browsers until drain. clients is the configuration of the node's server for clients.
func (i *instance) serveConsole(setup nodeSetup, clients protocol.Config) {
	logging.Disable() // go-redis would write to standard error, outside the log's format, when a browser leaves
	link, observer := console.NewLink(), clients
	observer.Observer, observer.ClientPort, observer.OnRoundTrip = true, i.servers[0], nil
	i.serve(observer, link)

	ln := web.LimitListener(setup.console)
	if setup.clientTLS != nil {
		ln = tls.NewListener(ln, setup.clientTLS)
	}
	server := console.NewServer(console.Config{
		Link: link, Node: setup.name, Version: clients.Version, Hosts: setup.consoleHosts, Logger: clients.Logger,
		Shard: func() string { return i.node.Shard().Name() }, ShardPorts: setup.shardPorts,
	})
	server.ConnState = credentials.LogExpiredClients(clients.Logger)
	i.serveHTTP(ln, server)
}
