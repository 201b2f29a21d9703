package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/web"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/protocol/session"
)

// An instance is a running node and the servers in front of it.
type instance struct {
	node    *session.Node
	servers []*protocol.Server
	web     []*http.Server
	grace   time.Duration // for requests that are under way when it stops
}

func listen(addr, flag string) (net.Listener, error) {
	if _, _, err := net.SplitHostPort(addr); err != nil {
		return nil, fmt.Errorf("%s: %w. Write HOST:PORT, such as 127.0.0.1:7001", flag, err)
	}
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
	raftConfig := f.raftConfig(setup)
	raftConfig.Logger, raftConfig.Audit, raftConfig.OnSync = log, audit, syncs.Observe
	node, err := session.Open(raftConfig, lua.Limits{Time: f.MaxScriptTime, Memory: int64(f.MaxScriptMemory)})
	if err != nil {
		return nil, err
	}
	auditRecoveries(setup.dir, audit)
	running := &instance{node: node, grace: f.RequestTimeout + time.Second}
	cfg := f.serverConfig(setup)
	cfg.Logger, cfg.LogLevel, cfg.Audit, cfg.Stop = log, level, audit, stop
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
