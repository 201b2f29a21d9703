package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/web"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// A nodeSetup is what differs between the nodes of one process: the name, the directory, the ports and the secrets.
type nodeSetup struct {
	name, dir      string
	clients, peers net.Listener
	sentinel, web  net.Listener  // may be nil
	socket         *unixListener // may be nil
	contact        raftnode.Contact

	console      net.Listener // may be nil
	consoleHosts []string

	founders      raftnode.Peers
	join          []string
	joinOnly      bool
	foundingDelay time.Duration
	peerAddr      string // to give to the other nodes, unless founders does

	credentials *credentials.Watcher // keeps the next three up to date, any of which may be nil
	password    *protocol.NodePassword
	clientTLS   *tls.Config // of the clients' ports
	guard       *raftnode.Guard
	profiling   bool

	authClients       string // --tls-auth-clients, or "" if no certificate is asked for
	loginByCommonName bool
	alwaysAudits      bool // whatever the log level
}

// An instance is a running node and the servers in front of it.
type instance struct {
	node    *session.Node
	servers []*protocol.Server
	web     []*http.Server
	grace   time.Duration // for requests that are under way when it stops
}

func listen(addr, flag string) (net.Listener, error) {
	ln, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w. Choose another with %s", err, flag)
	}
	return ln, nil
}

// start opens a node and serves its ports. A client's SHUTDOWN calls stop.
func (f *nodeFlags) start(setup nodeSetup, level *slog.LevelVar, stop func()) (*instance, error) {
	log := loggerTo(queuedStderr, level, f.LogFormat).With("node", setup.name)
	f.warn(log)
	audit := log
	if setup.alwaysAudits {
		audit = loggerTo(queuedStderr, slog.LevelInfo, f.LogFormat).With("node", setup.name)
	}
	syncs := web.NewSyncDurations()
	node, err := session.Open(raftnode.Config{
		Name:            setup.name,
		Dir:             setup.dir,
		Listener:        setup.peers,
		Peers:           setup.founders,
		Join:            setup.join,
		JoinOnly:        setup.joinOnly,
		FoundingDelay:   setup.foundingDelay,
		SharedSettings:  f.sharedSettings(setup),
		Addr:            setup.peerAddr,
		Guard:           setup.guard,
		Credentials:     setup.credentials,
		MaxMemory:       int64(f.Maxmemory),
		MaxMemoryPolicy: f.MaxmemoryPolicy,
		HoldVersion:     versions.Version(f.HoldVersion),
		Contact:         setup.contact,
		Limits:          f.limits(),
		RequestTimeout:  f.RequestTimeout,
		ElectionTimeout: f.ElectionTimeout,
		SnapshotBytes:   int64(f.SnapshotBytes),
		MinFreeDisk:     int64(f.MinFreeDisk),
		Logger:          log,
		Audit:           audit,
		OnSync:          syncs.Observe,
		Fatal:           fatal,
	}, lua.Limits{Time: f.MaxScriptTime, Memory: int64(f.MaxScriptMemory)})
	if err != nil {
		return nil, err
	}
	auditRecoveries(setup.dir, audit)
	running := &instance{node: node, grace: f.RequestTimeout + time.Second}
	cfg := protocol.Config{
		Limits:           f.limits(),
		MaxInline:        int(f.MaxInlineSize),
		MaxClients:       f.MaxClients,
		ClientTimeout:    f.ClientTimeout,
		MaxClientMemory:  int64(f.MaxClientMemory),
		ReplicaVersion:   f.ReplicaVersion,
		ReplicaBuffer:    int64(f.ReplicaBuffer),
		ReplicaTimeout:   f.ReplicaTimeout,
		ChangingPassword: setup.password,
		Credentials:      setup.credentials,
		SlowlogThreshold: f.SlowlogThreshold,
		Stop:             stop,
		EnableDebug:      f.EnableDebugCommand,
		MasterName:       string(f.MasterName),
		Version:          version(),
		Dir:              setup.dir,
		Settings:         f.settings(),
		Logger:           log,
		LogLevel:         level,
		DroppedLogLines:  queuedStderr.Dropped,
		Audit:            audit,

		LoginByCommonName: setup.loginByCommonName,
	}
	cfg.Settings["tls-auth-clients"] = cmp.Or(setup.authClients, "no")
	durations := web.NewRequestDurations()
	if setup.web != nil {
		cfg.OnRoundTrip = durations.Observe
	}
	listeners := []net.Listener{setup.clients}
	if setup.socket != nil {
		listeners = append(listeners, setup.socket)
		cfg.UnixSocket, cfg.UnixSocketPerm = setup.socket.path, setup.socket.perm
	}
	running.serve(cfg, listeners...)
	if setup.web != nil {
		metrics := &web.Metrics{Node: node, Server: running.servers[0], Durations: durations, Syncs: syncs, Version: version(), DroppedLogLines: queuedStderr.Dropped}
		running.serveHTTP(web.LimitListener(setup.web), web.NewServer(metrics, setup.profiling, log))
	}
	if setup.console != nil {
		running.serveConsole(setup, cfg)
		log.Info("serving the console", "addr", setup.console.Addr())
	}
	if setup.sentinel != nil {
		cfg.Sentinel, cfg.ClientPort = true, running.servers[0]
		running.serve(cfg, setup.sentinel)
	}
	log.Info("started", "version", version(), "clients", setup.clients.Addr(), "peers", setup.peers.Addr(), "dir", setup.dir, "maxmemory_bytes", int64(f.Maxmemory))
	return running, nil
}

// sharedSettings are those that the members compare. For the password, they tell only whether there is one.
func (f *nodeFlags) sharedSettings(setup nodeSetup) map[string]string {
	settings := f.settings()
	settings["maxmemory"] = strconv.FormatInt(int64(f.Maxmemory), 10)
	settings["maxmemory-policy"] = f.MaxmemoryPolicy.String()
	settings["master-name"] = string(f.MasterName)
	settings["requirepass"] = "unset"
	if setup.password != nil {
		settings["requirepass"] = "set"
	}
	return settings
}

// serve answers the clients of the listeners until drain.
func (i *instance) serve(cfg protocol.Config, listeners ...net.Listener) {
	server := protocol.NewServer(cfg, i.node)
	i.servers = append(i.servers, server)
	go func() {
		if err := server.Serve(listeners...); err != nil {
			fatal(err)
		}
	}()
}

// serveHTTP answers HTTP until drain.
func (i *instance) serveHTTP(ln net.Listener, server *http.Server) {
	i.web = append(i.web, server)
	go func() {
		if err := server.Serve(ln); !errors.Is(err, http.ErrServerClosed) {
			fatal(err)
		}
	}()
}

// drain answers the requests that are under way, and hangs up on the clients.
// One that does not read its replies in time loses them.
func (i *instance) drain() error {
	ctx, cancel := context.WithTimeout(context.Background(), i.grace)
	defer cancel()
	var draining errgroup.Group
	for _, server := range i.web {
		draining.Go(server.Close)
	}
	for _, server := range i.servers {
		draining.Go(func() error { return server.Shutdown(ctx) })
	}
	if err := draining.Wait(); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}
