package consensus

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/apply"
	"github.com/tenuredb/tenure/raftnode/internal/election"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/transport"
)

// commitTimeout bounds how long an idle leader waits before it tells its followers of a commit.
const commitTimeout = 10 * time.Millisecond

// A Supervisor starts, restarts and stops the library, and runs the leader while this node leads.
type Supervisor struct {
	Raft       *Raft
	Self       peer.Endpoint
	Network    *peer.Network
	Tracker    *members.Tracker
	Leadership *members.Leadership
	Applier    *apply.Applier
	Detector   *election.Detector
	Recorder   *election.Recorder
	// Lead serves as the leader of a view. It returns when the view ends, or it has given up.
	Lead  func(members.View)
	Fatal func(error)
	Log   *slog.Logger
}

// Start begins a run of the library. Run or Stop must follow.
func (s *Supervisor) Start() error {
	if err := s.Applier.LoadSnapshot(); err != nil {
		return err
	}
	cfg := s.libraryConfig()
	node := transportNode{s.Raft.store, s.Raft, s.Network, s.Tracker, s.Detector, s.Recorder}
	carrier := transport.New(s.Network.Stream(s.Self), node, cfg.Logger)
	library, err := raft.NewRaft(cfg, s.Applier, s.Raft.Log, s.Raft.Log, s.Raft.store.Snapshots(), carrier)
	if err != nil {
		_ = carrier.Close()
		return fmt.Errorf("starting Raft: %w", err)
	}
	transport.LargeAppend.Handle(s.Network, carrier.ServeLargeAppend)
	library.RegisterObserver(raft.NewObserver(s.Raft.events, false, nil))
	s.Raft.transport.Store(carrier)
	s.Raft.current.Store(library)
	return nil
}

func (s *Supervisor) libraryConfig() *raft.Config {
	cfg := raft.DefaultConfig()
	cfg.LocalID = raft.ServerID(s.Self.ID)
	cfg.Logger = libraryLogger(s.Log)
	cfg.HeartbeatTimeout = s.Raft.electionTimeout
	cfg.ElectionTimeout = s.Raft.electionTimeout
	cfg.LeaderLeaseTimeout = s.Raft.electionTimeout
	cfg.CommitTimeout = commitTimeout
	cfg.MaxAppendEntries = transport.MaxAppendEntries
	cfg.ShutdownOnRemove = false
	cfg.NoLegacyTelemetry = true
	// The state machine has loaded the snapshot already, and outlives a restart of the library.
	cfg.NoSnapshotRestoreOnStart = true
	// The library would compact by the number of entries. Package snapshot does it by bytes.
	cfg.SnapshotThreshold, cfg.TrailingLogs = math.MaxUint64, math.MaxUint64
	return cfg
}

// libraryLogger shows the library's log at debug level. Its warnings and errors are routine while a
// peer is away, and the node logs what an operator needs in its own words.
func libraryLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	out := slog.NewLogLogger(log.Handler(), slog.LevelDebug).Writer()
	return hclog.New(&hclog.LoggerOptions{Name: "raft", Output: out, Level: hclog.Debug, DisableTime: true})
}

// Stop ends the current run.
func (s *Supervisor) Stop() {
	done := s.Raft.Library().Shutdown()
	_ = s.Raft.transport.Load().Close() // the library would close it only after its calls to peers have returned
	_ = done.Error()
	_ = s.Raft.Log.Flush() // the store itself treats a failure as fatal
}

// Run leads whenever this node is elected, and restarts the library when asked. It stops the library
// when ctx ends.
func (s *Supervisor) Run(ctx context.Context) {
	for {
		view := s.Leadership.View()
		if view.Local && view.Ctx.Err() == nil && s.Raft.isLeader() {
			s.Lead(view)
		}
		select {
		case <-ctx.Done():
			s.Stop() // not deferred, or it would hold up a panic
			return
		case between := <-s.Raft.restarts:
			s.Stop()
			between()
			if err := s.Start(); err != nil {
				s.Fatal(err)
			}
		case <-view.Ctx.Done():
		case <-time.After(s.Raft.electionTimeout / 4): // after a failed transfer, this node still leads
		}
	}
}
