package protocol

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
	"github.com/tenuredb/tenure/protocol/internal/replicas"
	"github.com/tenuredb/tenure/protocol/internal/topology"
)

// The pause after a failure to accept a connection doubles from the first of these to the second.
const (
	minAcceptPause = 5 * time.Millisecond
	maxAcceptPause = time.Second
)

var errMaxClients = errors.New("ERR max number of clients reached")

// A Node is the member of a cluster that a [Server] speaks for. Each of these interfaces is
// declared beside the code that uses it. All their methods are called concurrently, and an error
// from any of them, except Snapshot, begins with a reply code.
type Node interface {
	dataNode
	usersNode
	pubsubNode
	trackingNode
	replicationNode
	sentinelNode
	infoNode
	configNode
	memberNode
	operatedNode
	clusterNode
	movingNode
	backupNode
	masterNode
	snapshotNode
	adminNode
	scriptNode
	pausableNode
	auditedNode
	observedNode
}

// A Server answers Redis clients on behalf of one node. It accepts connections, and owns what
// they share.
type Server struct {
	cfg  Config
	node Node

	clients     *registry
	memory      *budget.Pool
	users       *users
	broker      *broker
	invalidator *invalidator
	monitors    *monitorFeed
	stats       *stats
	audit       *auditLog
	sampler     *sampler
	pauser      *pauser
	sentinel    *sentinel
	saver       *saver
	backups     backupSlots
	replicas    *replicas.Set
	catalog     *catalog.Catalog
	warnOfHTTP  sync.Once
	expired     credentials.ExpiryLog

	*lifecycle
}

// NewServer returns a Server that is ready to Serve. Unless it is a sentinel or an observer, it receives the
// messages that are published through node, so a node can have only one such server.
func NewServer(cfg Config, node Node) *Server {
	cfg = cfg.withDefaults()
	described, err := catalog.New()
	if err != nil {
		panic(err) // the command table is part of the program
	}
	var source eventSource = node
	if cfg.sharesNode() {
		source = newNoEvents(node)
	}
	life, memory := newLifecycle(), budget.NewPool(cfg.MaxClientMemory)
	s := &Server{
		cfg: cfg, node: node, lifecycle: life, memory: memory, catalog: described,
		clients:     newRegistry(life.stopping, cfg.clientLimits()),
		users:       &users{ctx: life.ctx, node: node, password: cfg.nodePassword()},
		broker:      newBroker(life.ctx, source, node),
		invalidator: newInvalidator(life.ctx, source, cfg.MaxClientMemory/trackingShare, memory.Common()),
		monitors:    new(monitorFeed),
		pauser:      &pauser{node: source},
		stats: &stats{
			started: time.Now(), runID: topology.HexID(rand.Text()), usage: newUsage(), onRoundTrip: cfg.OnRoundTrip,
			slowlog: newSlowlog(cfg.SlowlogThreshold, cfg.MaxClientMemory/slowlogShare, memory.Common()),
		},
		sentinel: &sentinel{ctx: life.ctx, node: node, masterName: cfg.MasterName, ownPort: cfg.Sentinel},
		saver:    &saver{node: node, tasks: &life.tasks, log: cfg.Logger},
		backups:  make(backupSlots, maxBackups),
	}
	s.replicas = newReplicaSet(s)
	s.audit = newAuditLog(s)
	s.sampler = newSampler(s.clients, &s.stats.peakMemory)
	return s
}

// Serve takes connections from the listeners until Shutdown, which closes them, and then returns nil.
// It fails only if something else closes one, and then closes the others. Call it once.
func (s *Server) Serve(listeners ...net.Listener) error {
	if !s.beginServing(listeners) {
		closeAll(listeners)
		return nil
	}
	defer s.tasks.Done()
	s.answerScripts()

	serving, cancel := context.WithCancel(s.ctx)
	defer cancel()
	s.tasks.Go(func() { s.broker.hub.Run(serving) })
	s.tasks.Go(func() { s.sentinel.announceLeaders(serving, s.broker.hub) })
	s.tasks.Go(func() { announceMoves(serving, s.node, s.broker.hub) })
	s.tasks.Go(func() { s.sampler.run(serving) })
	s.tasks.Go(func() { (&idleCloser{clients: s.clients, log: s.cfg.Logger}).run(serving) })
	s.tasks.Go(func() { s.invalidator.flushWhileCutOff(serving) })
	s.tasks.Go(func() { s.memory.Run(serving) })
	s.tasks.Go(func() { s.users.enforceChanges(serving, s.clients) })

	var accepting errgroup.Group
	for _, ln := range listeners {
		accepting.Go(func() error {
			defer closeAll(listeners)
			return s.accept(ln)
		})
	}
	return accepting.Wait()
}

// accept admits the connections of one listener, until that is closed.
func (s *Server) accept(ln net.Listener) error {
	for pause := minAcceptPause; ; {
		netConn, err := ln.Accept()
		switch {
		case err == nil:
			s.admit(netConn)
			pause = minAcceptPause
		case s.stopping.Err() != nil:
			return nil //nolint:nilerr // Shutdown has closed the listener
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accepting clients: %w", err)
		default: // such as running out of file descriptors, which passes
			s.cfg.Logger.Warn("cannot accept a client", "error", err, "retry_in", pause)
			notify.Sleep(s.stopping, pause)
			pause = min(2*pause, maxAcceptPause)
		}
	}
}

// admit starts the goroutine that serves a new connection, or that tells it of MaxClients.
func (s *Server) admit(netConn net.Conn) {
	var c *conn
	how := s.clients.admit(func(id int64) *client {
		c = newConn(s, netConn, id)
		return c.client
	})
	if how == ignored {
		netConn.Close()
		return
	}
	s.tasks.Go(func() {
		if how == refused {
			c.fail(errMaxClients)
		}
		c.start()
	})
}

// Shutdown stops accepting and reading. Each connection finishes the pipeline that it is running,
// sends the replies, and closes. A blocked client is answered as at its timeout.
//
// If ctx ends first, Shutdown cancels the requests, closes the connections and returns the error
// of ctx. It may be called again, to wait for what is left.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.cancel()
	if s.beginStopping() {
		s.clients.eachOpen(func(c *client) { c.socket.StopReading() })
	}
	select {
	case <-s.stopped:
		return nil
	case <-ctx.Done():
		s.clients.eachOpen(func(c *client) { c.socket.Abort() })
		return ctx.Err()
	}
}
