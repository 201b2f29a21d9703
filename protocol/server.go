package protocol

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
	"github.com/tenuredb/tenure/protocol/internal/tracking"
)

// Config is the settings of a [Server]. A limit that is zero takes its default.
type Config struct {
	Limits command.Limits
	// MaxInline bounds the line of an inline command, in bytes. MaxClients bounds
	// the open connections.
	MaxInline, MaxClients int
	// MaxClientMemory bounds the bytes that all connections together make the node hold, beside
	// the largest command or reply that is under way.
	MaxClientMemory int64
	// MaxMemory is the node's limit on the data, for INFO.
	MaxMemory int64
	// Password, if not nil, is one that the default user has on this node, and so needs one.
	Password *acl.Hash
	// SlowlogThreshold is the wait from which a command counts as slow.
	SlowlogThreshold time.Duration
	// OnTrip, if not nil, hears how long each trip through the cluster took. It must not wait.
	OnTrip func(wrote bool, took time.Duration)
	// EnableDebug allows the DEBUG command.
	EnableDebug bool
	// MasterName is the name under which SENTINEL knows the cluster.
	MasterName string
	// Sentinel makes the server call itself a sentinel, and serve no data.
	Sentinel bool
	// Version is Tenure's, for INFO.
	Version string
	// Dir is the data directory, for CONFIG GET.
	Dir string
	// Settings are further parameters for CONFIG GET: the node's flags.
	Settings map[string]string
	Logger   *slog.Logger
}

const (
	defaultMasterName       = "tenure"
	defaultMaxInline        = 64 << 10
	defaultMaxClients       = 10_000
	defaultMaxClientMemory  = 1 << 30
	defaultSlowlogThreshold = 100 * time.Millisecond

	// maxRefusing bounds the connections beyond MaxClients that are being told so.
	// Any more are closed without a word.
	maxRefusing = 256

	minAcceptPause = 5 * time.Millisecond
	maxAcceptPause = time.Second
)

// A Server answers Redis clients on behalf of one node.
type Server struct {
	cfg      Config
	node     Node
	catalog  *catalog.Catalog
	hub      *pubsub.Hub
	tracking *tracking.Table
	memory   *budget.Pool
	started  time.Time

	// ctx is that of every request. It ends when Shutdown does.
	ctx    context.Context
	cancel context.CancelFunc

	stopping chan struct{} // closed when Shutdown begins
	stopped  chan struct{} // closed once it has, and no task is left

	saving      atomic.Bool // whether a SAVE or BGSAVE is under way
	commands    atomic.Uint64
	gauges      gauges
	usage       usage
	slowlog     *slowlog
	denials     denials
	monitors    monitors
	evicted     atomic.Int64
	unavailable atomic.Int64
	backups     atomic.Int32 // that are open
	runID       string
	warnOfHTTP  sync.Once

	mu       sync.Mutex
	listener net.Listener
	conns    map[*conn]struct{}
	clients  map[int64]*conn // by ID, those that are neither refused nor closing
	census   census
	tasks    int // goroutines to wait for, and one more until Shutdown begins
}

// census counts connections.
type census struct {
	clients            int // open, and not refused
	accepted, rejected int64
}

// NewServer returns a Server that is ready to Serve. Unless it is a sentinel, it is the
// audience of node.
func NewServer(cfg Config, node Node) *Server {
	defaults := command.DefaultLimits()
	cfg.Limits.String = cmp.Or(cfg.Limits.String, defaults.String)
	cfg.Limits.Command = cmp.Or(cfg.Limits.Command, defaults.Command)
	cfg.Limits.Args = cmp.Or(cfg.Limits.Args, defaults.Args)
	cfg.MaxInline = cmp.Or(cfg.MaxInline, defaultMaxInline)
	cfg.MaxClients = cmp.Or(cfg.MaxClients, defaultMaxClients)
	cfg.MaxClientMemory = cmp.Or(cfg.MaxClientMemory, defaultMaxClientMemory)
	cfg.SlowlogThreshold = cmp.Or(cfg.SlowlogThreshold, defaultSlowlogThreshold)
	cfg.MasterName = cmp.Or(cfg.MasterName, defaultMasterName)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))

	described, err := catalog.New()
	if err != nil {
		panic(err) // the table is part of the program
	}
	hub := newHub(cfg, node)
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{
		cfg: cfg, node: node, catalog: described, hub: hub, started: time.Now(), runID: hexID(rand.Text()), ctx: ctx, cancel: cancel,
		stopping: make(chan struct{}), stopped: make(chan struct{}), conns: map[*conn]struct{}{}, clients: map[int64]*conn{}, tasks: 1,
	}
	s.usage, s.memory = newUsage(), budget.NewPool(cfg.MaxClientMemory)
	s.slowlog = newSlowlog(cfg.SlowlogThreshold, cfg.MaxClientMemory/slowlogShare, s.memory.Common())
	s.tracking = tracking.NewTable(tracking.DefaultLimits(cfg.MaxClientMemory/trackingShare), s.memory.Common(), s.useTracking)
	return s
}

// Serve takes connections from ln until Shutdown, which closes ln, and then
// returns nil. It fails only if something else closes ln. Call it once.
func (s *Server) Serve(ln net.Listener) error {
	if !s.listen(ln) {
		ln.Close()
		return nil
	}
	defer s.taskDone()
	serving, cancel := context.WithCancel(s.ctx)
	defer cancel()
	s.spawn(func() { s.hub.Run(serving) })
	s.spawn(func() { s.announceSwitches(serving) })
	s.spawn(func() { s.sample(serving) })
	s.spawn(func() { s.guardCaches(serving) })
	s.spawn(func() { s.reviewMemory(serving) })
	s.spawn(func() { s.reviewLogins(serving) })
	for pause := minAcceptPause; ; {
		socket, err := ln.Accept()
		switch {
		case err == nil:
			s.admit(socket)
			pause = minAcceptPause
		case s.isStopping():
			return nil
		case errors.Is(err, net.ErrClosed):
			return fmt.Errorf("accepting clients: %w", err)
		default: // such as running out of file descriptors, which passes
			s.cfg.Logger.Warn("cannot accept a client", "error", err, "retry_in", pause)
			select {
			case <-time.After(pause):
			case <-s.stopping:
			}
			pause = min(2*pause, maxAcceptPause)
		}
	}
}

func (s *Server) listen(ln net.Listener) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isStopping() {
		return false
	}
	s.listener = ln
	s.tasks++
	return true
}

// admit starts the goroutine that serves a new connection, or refuses it.
func (s *Server) admit(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	full := s.census.clients >= s.cfg.MaxClients && !s.dropStranger()
	if full {
		s.census.rejected++
	}
	if s.isStopping() || full && len(s.conns)-s.census.clients >= maxRefusing {
		socket.Close()
		return
	}
	if !full {
		s.census.clients++
		s.census.accepted++
	}
	c := newConn(s, socket, s.census.accepted)
	if s.conns[c], c.refused = struct{}{}, full; !full {
		s.clients[c.id] = c
	}
	s.spawnLocked(func() {
		if full {
			c.fail(errMaxClients)
		}
		c.serve()

		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
		if !full {
			s.census.clients--
		}
	})
}

// dropStranger makes room by closing the oldest connection that has not authenticated, so
// that those without a password cannot keep the others out. One that is closing
// still has its place, for as long as it lingers. The caller holds s.mu.
func (s *Server) dropStranger() bool {
	var oldest *conn
	for c := range s.conns {
		if c.stranger.Load() && !c.refused && !c.killed.Load() && (oldest == nil || c.id < oldest.id) {
			oldest = c
		}
	}
	if oldest != nil {
		delete(s.clients, oldest.id)
		oldest.kill()
	}
	return oldest != nil
}

// spawn runs task in a goroutine that Shutdown waits for. Only a task may call it.
func (s *Server) spawn(task func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spawnLocked(task)
}

func (s *Server) spawnLocked(task func()) {
	s.tasks++
	go func() {
		task()
		s.taskDone()
	}()
}

func (s *Server) taskDone() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tasks--; s.tasks == 0 {
		close(s.stopped)
	}
}

func (s *Server) countConnections() census {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.census
}

func (s *Server) isStopping() bool {
	select {
	case <-s.stopping:
		return true
	default:
		return false
	}
}

// Shutdown stops accepting and reading. Each connection finishes the pipeline that
// it is running, sends the replies, and closes. A blocked client is answered as at its timeout.
//
// If ctx ends first, Shutdown cancels the requests, closes the connections and
// returns the error of ctx. It may be called again, to wait for what is left.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.cancel()
	if s.beginShutdown() {
		s.taskDone()
	}
	select {
	case <-s.stopped:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.abortSocket()
	}
	return ctx.Err()
}

// beginShutdown reports whether this call was the one to begin it.
func (s *Server) beginShutdown() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isStopping() {
		return false
	}
	close(s.stopping)
	if s.listener != nil {
		s.listener.Close()
	}
	for c := range s.conns {
		c.stopReading()
	}
	return true
}
