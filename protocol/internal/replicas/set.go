package replicas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/replid"
	"github.com/tenuredb/tenure/raftnode"
)

// Max bounds the replicas of one node.
const Max = 8

var (
	errTooMany        = fmt.Errorf("a node serves at most %d replicas", Max)
	errSnapshotLoaded = errors.New("the node fell behind, and caught up by a snapshot from the leader")
)

// A Node is the member of a cluster whose data the replicas get.
type Node interface {
	Status() raftnode.Status
	// Sync returns once the node has applied all that was committed before the call.
	Sync(context.Context) error
	// CheckReplica returns why a server whose data has that replication ID must not replace it with the node's, or nil.
	CheckReplica(replicationID string) error
	// RecordEffects names the readers for which the node is to call [Set.Replicate]; see [fsm.Machine.RecordEffects].
	RecordEffects(effects.Options) *fsm.Machine
}

// Config is the settings of a [Set], and its part in the life of a server.
type Config struct {
	// Buffer bounds the memory of the stream that one replica has yet to be sent.
	Buffer int64
	// Timeout is how long a replica may be silent, or read nothing.
	Timeout time.Duration
	// Stopping ends when the server begins to shut down.
	Stopping context.Context
	// Clients counts the server's open connections, those of replicas included.
	Clients func() int
	Log     *slog.Logger
}

// A Set is the replicas of one node. It is safe for concurrent use.
type Set struct {
	cfg      Config
	node     Node
	release  atomic.Pointer[rdb.Release]
	holdoffs holdoffs
	history  history

	changing sync.Mutex
	links    atomic.Pointer[[]*Link] // never changed in place, so that applying the log takes no lock here
}

// NewSet returns a Set without replicas, which writes for a release.
func NewSet(cfg Config, node Node, release rdb.Release) *Set {
	s := &Set{cfg: cfg, node: node}
	s.release.Store(&release)
	s.links.Store(new([]*Link))
	return s
}

// Release returns what a replica is taken for unless it announces its version. It is the zero Release until one is named.
func (s *Set) Release() rdb.Release { return *s.release.Load() }

// SetRelease changes that for the replicas that attach from now on. Those that are held off may try again at once.
func (s *Set) SetRelease(release rdb.Release) {
	s.release.Store(&release)
	s.holdoffs.clear()
}

// Attach returns a link that holds a fork of the node, and collects all that the node applies after it. The caller
// must have let the node catch up, and must call [Link.Serve]. The link calls endSnapshot once it has let go of the
// fork. It ends when ctx does.
func (s *Set) Attach(ctx context.Context, conn Conn, r Request, endSnapshot func()) (*Link, error) {
	reader, err := r.reader(s.Release())
	if err != nil {
		return nil, err
	}
	l := newLink(s, conn, r, reader)
	if !r.snapshotOnly {
		if err := cmp.Or(s.node.CheckReplica(r.ID), s.holdoffs.check(l.addr, time.Now())); err != nil {
			return nil, err
		}
	}
	l.ctx, l.end = context.WithCancelCause(ctx)
	fork, err := s.add(l)
	if err != nil {
		l.end(err)
		return nil, err
	}
	l.queue.beginAfter(fork.Progress().Index)
	l.snapshot = &snapshot{
		fork: fork, reader: l.reader, request: r, replicationID: replid.New(s.node.Status().ClusterID), done: endSnapshot,
	}
	return l, nil
}

func (s *Set) all() []*Link { return *s.links.Load() }

// add returns the fork for a link, and lists the link unless that fork is all that it needs.
func (s *Set) add(l *Link) (*fsm.Machine, error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	switch {
	case l.request.snapshotOnly:
		return s.setLinks(s.all()), nil
	case len(s.all()) >= Max:
		return nil, errTooMany
	}
	return s.setLinks(append(slices.Clone(s.all()), l)), nil
}

func (s *Set) remove(l *Link) {
	s.changing.Lock()
	defer s.changing.Unlock()
	s.setLinks(slices.DeleteFunc(slices.Clone(s.all()), func(other *Link) bool { return other == l }))
}

// setLinks makes the node record for these links, and no others. It returns a fork of the moment from which
// that holds. The caller holds s.changing.
func (s *Set) setLinks(links []*Link) *fsm.Machine {
	options := effects.Options{MaxBytes: int(s.cfg.Buffer)}
	for _, l := range links {
		if !slices.Contains(options.Readers, l.reader) {
			options.Readers = append(options.Readers, l.reader)
		}
	}
	s.links.Store(&links)
	return s.node.RecordEffects(options)
}

// Replicate queues the effects of the entry at index. It never waits.
func (s *Set) Replicate(index uint64, streams []effects.Stream) {
	for _, stream := range streams {
		if len(stream.Bytes) == 0 && stream.Err == nil {
			continue
		}
		p := piece{index, stream.Bytes, stream.Err}
		if stream.Err != nil && !errors.Is(stream.Err, effects.ErrRestored) {
			p.err = recurringError{stream.Err}
		}
		for _, l := range s.all() {
			if l.reader == stream.Reader {
				l.enqueue(p)
			}
		}
	}
}

// SnapshotLoaded ends each stream at the entries that a snapshot has taken the place of. It never waits.
func (s *Set) SnapshotLoaded(index uint64) {
	for _, l := range s.all() {
		l.enqueue(piece{index: index, err: errSnapshotLoaded})
	}
}
