package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/linger"
	"github.com/tenuredb/tenure/raftnode/internal/overlap"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/reader"
)

// A Node is a running member of a cluster. It is safe for concurrent use.
type Node struct {
	cfg     Config
	log     *slog.Logger
	self    peer.Endpoint
	moved   bool // it has started at another address than its log has
	store   persistence.Storage
	disk    *overlap.Log // the store as Raft sees it
	machine *fsm.Machine
	reader  *reader.Reader
	network *peer.Network
	clock   *clock.Clock

	raft     atomic.Pointer[raft.Raft]
	observed chan raft.Observation // wakes watch
	restarts chan func()           // asks supervise to restart Raft, and run this in between
	view     watched[view]
	applied  watched[fsm.Progress]
	users    atomic.Pointer[acl.Users]     // as of applied, or later
	office   atomic.Pointer[office]        // nil unless this node leads
	vacating atomic.Pointer[peer.Endpoint] // the old one, while a member gets a new address

	members   roster
	callers   refusedCallers
	probed    watched[[]ForeignNode] // at the addresses in its flags
	guide     guides
	batcher   batcher
	rounds    rounds
	snapshots snapshots
	waiters   waiters
	directory *directory.Directory
	applying  applyTimer
	stats     latestStats

	forwardedReads chan struct{} // has an item for each that is with the leader

	scripts    *lua.Engine                             // used by the proposer alone
	killScript atomic.Pointer[context.CancelCauseFunc] // nil unless one is running
	audience   atomic.Pointer[Audience]
	tracker    atomic.Pointer[Tracker] // nil unless a client caches
	sessions   atomic.Uint64

	listeningSince time.Time
	outside        watched[string] // why the node is not in a cluster yet
	joining        watched[string] // the cluster to which it has applied
	usersChanged   watched[struct{}]
	caughtUpIn     atomic.Uint64 // the latest term whose leader it has caught up with
	space          watched[persistence.Space]
	lowDisk        atomic.Bool
	holdDeletes    atomic.Bool
	leaving        atomic.Bool
	deleteEntries  atomic.Uint64

	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup
	asking  sync.WaitGroup // questions to other members, which may outlive whoever had them
}

// Open loads a node's data and starts it. It does not wait for a leader.
func Open(cfg Config) (*Node, error) {
	n, err := load(cfg)
	if err != nil {
		return nil, errors.Join(err, cfg.Listener.Close())
	}
	run, err := n.startRaft()
	if err != nil {
		return nil, errors.Join(err, cfg.Listener.Close(), n.store.Close())
	}
	if err := n.noteAddress(); err != nil {
		run.stop()
		return nil, errors.Join(err, cfg.Listener.Close(), n.store.Close())
	}
	n.handleCalls()
	n.measureDisk()
	n.listeningSince = time.Now()
	n.network.Serve()
	n.running.Go(func() { n.supervise(run) })
	n.running.Go(n.watch)
	n.running.Go(n.batch)
	n.running.Go(n.confirm)
	n.running.Go(n.compact)
	n.running.Go(n.probeFlags)
	n.running.Go(func() { n.directory.Run(n.ctx) })
	if len(cfg.Join) > 0 {
		n.running.Go(n.join)
	} else {
		n.running.Go(n.form)
	}
	return n, nil
}

func load(cfg Config) (*Node, error) {
	if len(cfg.Peers) == 0 {
		cfg.Peers = Peers{{cfg.Name, cmp.Or(cfg.Addr, cfg.Listener.Addr().String())}}
	}
	if names := cfg.Peers.Names(); !slices.Contains(names, cfg.Name) {
		return nil, fmt.Errorf("--peers names %s, but not this node, %s", strings.Join(names, ", "), cfg.Name)
	}
	store := cfg.Storage
	if store == nil {
		var err error
		if store, err = persistence.Open(cfg.Dir, cfg.Name, cfg.Fatal); err != nil {
			return nil, err
		}
	}
	n := &Node{
		cfg:      cfg,
		log:      cfg.Logger,
		self:     peer.Endpoint{ID: peer.NewID(cfg.Name, store.Identity().Incarnation), Addr: cfg.Peers.addrs()[cfg.Name], Pinned: len(cfg.Join) > 0},
		store:    store,
		machine:  fsm.New(),
		scripts:  lua.New(cfg.Scripts, cfg.Logger),
		observed: make(chan raft.Observation, 1),
		restarts: make(chan func(), 1),
		batcher:  batcher{wake: newBell(), door: linger.New()},
		rounds:   rounds{wake: newBell()},
	}
	reportSuspect(store, n.log)
	n.reader, n.forwardedReads = reader.New(n.machine), make(chan struct{}, maxForwardedReads)
	n.disk = n.newDisk()
	n.directory = n.newDirectory()
	n.snapshots.init()
	if err := n.loadSnapshot(); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	n.ctx, n.stop = context.WithCancel(context.Background())
	n.view.store(n.newView(peer.Endpoint{}, 0))
	n.clock = clock.New(string(n.self.ID), clock.System())
	n.network = peer.New(cfg.Listener, peer.Config{
		Greet:   n.greeting,
		Adopt:   store.SetCluster,
		Admit:   n.hearApplication,
		Refused: n.noteRefusal,
		List:    n.listing,
		Listed:  n.checkListing,
		Dial:    cfg.Dial,
		Guard:   cfg.Guard,
		Addrs:   cfg.Peers.addrs(),
		Timeout: n.peerTimeout(),
		Logger:  n.log,
	})
	return n, nil
}

// peerTimeout is the silence after which a link is taken for dead.
func (n *Node) peerTimeout() time.Duration { return max(time.Second, 5*n.cfg.ElectionTimeout) }

// Close stops the node. Commands that are still waiting get CLUSTERDOWN or UNCERTAIN.
// To spare clients an election, call Leave first.
func (n *Node) Close() error {
	n.stop()
	n.network.Close()
	n.running.Wait()
	n.asking.Wait()
	return n.store.Close()
}

// Digest identifies the data that this node holds; see [fsm.Machine.Digest].
func (n *Node) Digest() string { return n.machine.Digest() }

// SkewClock makes this node's wall clock read that far from true.
func (n *Node) SkewClock(by time.Duration) { n.clock.Skew(by) }

// SetActiveExpire lets this node issue delete entries when it leads, or stops it.
func (n *Node) SetActiveExpire(on bool) {
	n.holdDeletes.Store(!on)
	if o := n.office.Load(); o != nil {
		o.wake.ring()
	}
}
