package raftnode

import (
	"cmp"
	"context"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/admin"
	"github.com/tenuredb/tenure/raftnode/internal/apply"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/consensus"
	"github.com/tenuredb/tenure/raftnode/internal/election"
	"github.com/tenuredb/tenure/raftnode/internal/leader"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/reader"
	"github.com/tenuredb/tenure/raftnode/internal/readindex"
	"github.com/tenuredb/tenure/raftnode/internal/readiness"
	"github.com/tenuredb/tenure/raftnode/internal/snapshot"
	"github.com/tenuredb/tenure/raftnode/internal/uses"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// parts are what a node is made of. None of them refers to the Node.
type parts struct {
	// What the node holds.
	store   persistence.Storage
	machine *fsm.Machine
	applied *notify.Value[fsm.Progress]
	disk    *snapshot.Disk
	stats   *statsCache

	// Its view of the cluster.
	raft       *consensus.Raft
	clock      *clock.Clock
	greeter    *membership.Greeter
	network    *peer.Network
	leadership *members.Leadership
	tracker    *members.Tracker

	// Elections.
	elections  *election.Recorder
	campaigner *election.Campaigner

	// Membership.
	bootstrapper *membership.Bootstrapper
	foreign      *membership.ForeignFinder

	// Writes.
	leader     *leader.Leader
	forwarder  batch.Forwarder
	batcher    *batch.Batcher
	compactor  *snapshot.Compactor
	applier    *apply.Applier
	supervisor *consensus.Supervisor

	// Reads.
	issuer      *readindex.Issuer
	readIndexes *readindex.Rounds
	reader      *reader.Reader
	copies      *copyCounter
	uses        *uses.Exchange

	// Operators.
	readiness *readiness.Checker
	admin     *admin.Client
}

// wire makes the parts. Each depends only on those before it. They work until ctx ends.
func (p *parts) wire(ctx context.Context, cfg Config, store persistence.Storage, service Service) {
	identity, log := store.Identity(), cfg.Logger
	self := peer.Endpoint{ID: peer.NewID(cfg.Name, identity.Incarnation), Addr: cfg.Peers.Addrs()[cfg.Name], Pinned: len(cfg.Join) > 0}

	p.store, p.machine, p.applied = store, fsm.New(), new(notify.Value[fsm.Progress])
	p.disk = &snapshot.Disk{Store: store, Dir: cfg.Dir, MinFree: cfg.MinFreeDisk, Applied: p.applied, Log: log}
	p.clock = clock.New(string(self.ID), clock.System())
	p.stats = &statsCache{machine: p.machine, clock: p.clock}

	p.raft = consensus.New(store, cfg.ElectionTimeout)
	p.greeter = &membership.Greeter{
		Flags: membership.Flags{Name: cfg.Name, Dir: cfg.Dir, Peers: cfg.Peers, Join: cfg.Join, JoinOnly: cfg.JoinOnly, FoundingDelay: cfg.FoundingDelay},
		Self:  self, MaxVersion: cfg.maxVersion(), Store: store, Raft: p.raft, Fatal: cfg.Fatal,
	}
	p.network = peer.New(cfg.Listener, peer.Config{
		Host: p.greeter, Guard: cfg.Guard, Boot: identity.Boot, Dial: cfg.Dial, Addrs: cfg.Peers.Addrs(), Timeout: cfg.peerTimeout(), Logger: log,
	})
	p.leadership = members.NewLeadership(ctx, self.ID, log)
	p.tracker = members.NewTracker(ctx, members.Env{
		Self: self.ID, Contact: cfg.Contact, Network: p.network, Clock: p.clock, Leadership: p.leadership, Applied: p.applied,
		Configuration: p.raft.Configuration, PeerTimeout: cfg.peerTimeout(), ElectionTimeout: cfg.ElectionTimeout, Log: log,
	})

	detector := election.NewDetector(election.DetectorEnv{
		Connections: p.network, Term: store.Term, AskLeads: wire.Leads.On(p.network), ElectionTimeout: cfg.ElectionTimeout,
	})
	p.elections = &election.Recorder{Log: log}
	p.campaigner = &election.Campaigner{Self: self.ID, Raft: p.raft, Detector: detector, Recorder: p.elections, Ask: wire.Suspects.On(p.network)}

	p.bootstrapper = &membership.Bootstrapper{Greeter: p.greeter, Network: p.network, RestartRaft: p.raft.Restart, Log: log}
	p.foreign = &membership.ForeignFinder{Greeter: p.greeter, Network: p.network, PeerTimeout: cfg.peerTimeout()}
	audit := cmp.Or(cfg.Audit, log).With("audit", "member")
	changer := &membership.Changer{Greeter: p.greeter, Configurer: p.raft, Network: p.network, Cluster: p.tracker.Cluster, Log: audit}

	p.leader = leader.New(leader.Env{
		Raft: p.raft, Disk: p.disk, Machine: p.machine, Applied: p.applied, Clock: p.clock, Cluster: p.tracker.Cluster,
		RepairMembers: changer.Repair, Rehearsal: service.Rehearsal,
		Limits: cfg.Limits, MaxMemory: cfg.MaxMemory, Policy: cfg.MaxMemoryPolicy,
		MaxVersion: cfg.maxVersion(), PeerTimeout: cfg.peerTimeout(), Log: log,
	})
	p.forwarder = batch.Forwarder{Local: p.leader, Network: p.network, Tracker: p.tracker}
	p.batcher = batch.New(ctx, batch.Env{
		Origin: fsm.BatchID{Node: string(self.ID), Boot: identity.Boot}, Leadership: p.leadership, Applied: p.applied, Sender: p.forwarder,
	})
	p.machine.SetSelf(p.batcher.Origin)
	p.compactor = snapshot.NewCompactor(ctx, snapshot.Env{
		Store: store, Disk: p.disk, Applied: p.applied, Cluster: p.tracker.Cluster,
		TakeSnapshot: p.raft.Snapshot, NextConfiguration: p.raft.NextConfiguration, SnapshotBytes: cfg.SnapshotBytes, Log: log,
	})
	p.applier = &apply.Applier{
		Store: store, RaftLog: p.raft.Log, Machine: p.machine, Applied: p.applied, Observer: service, Snapshots: p.compactor,
		Inflight: p.batcher.Inflight, LeaderTerm: p.leader.Term, RestartRaft: p.raft.Restart, Fatal: cfg.Fatal, Log: log,
	}
	p.supervisor = &consensus.Supervisor{
		Raft: p.raft, Self: self, Network: p.network, Tracker: p.tracker, Leadership: p.leadership, Applier: p.applier,
		Detector: detector, Recorder: p.elections, Lead: p.leader.Lead, Fatal: cfg.Fatal, Log: log,
	}

	p.issuer = &readindex.Issuer{
		Self: self.ID, Leader: p.leader, Clock: p.clock, Applied: p.applied, CommitIndex: p.raft.CommitIndex, StoredTerm: store.Term,
		Configuration: p.raft.Configuration, AskTerm: p.tracker.AskTerm, NewTermCaller: readindex.TermCallers(p.network), PeerTimeout: cfg.peerTimeout(),
	}
	p.readIndexes = readindex.NewRounds(ctx, readindex.Env{
		Self: self.ID, Leadership: p.leadership, StoredTerm: store.Term, AskLeader: readindex.Asker(p.network, p.issuer),
	})
	p.uses = uses.New(uses.Env{
		Machine: p.machine, Applied: p.applied, Clock: p.clock, Network: p.network, Cluster: p.tracker.Cluster, PeerTimeout: cfg.peerTimeout(),
	})
	p.reader = reader.New(reader.Env{
		Machine: p.machine, Applied: p.applied, Clock: p.clock, Leadership: p.leadership, Network: p.network, GatherUses: p.uses.Gather,
		AwaitReadIndex: p.readIndexes.AwaitUntil, SettleLocally: p.issuer.Settle, Limits: cfg.Limits, RequestTimeout: cfg.RequestTimeout,
	})
	p.copies = &copyCounter{ctx: ctx, tracker: p.tracker, log: p.raft.Log, awaitReadIndex: p.readIndexes.Await}

	p.readiness = &readiness.Checker{
		Ctx: ctx, Self: self, Store: store, Clock: p.clock, Leadership: p.leadership, Tracker: p.tracker, Batcher: p.batcher,
		IsServing: p.leader.IsServing, JoinObstacle: p.bootstrapper.Obstacle, ApplyDelay: p.applier.Timer.Delay,
	}
	server := &admin.Server{
		Ctx: ctx, Leader: p.leader, Changer: changer, Tracker: p.tracker, Applied: p.applied,
		CommitIndex: p.raft.CommitIndex, WorstWriteTime: p.disk.WorstWriteTime, KillScript: service.KillScript,
	}
	p.admin = &admin.Client{
		Server: server, Network: p.network, Leadership: p.leadership, AwaitReadIndex: p.readIndexes.Await, ClusterDown: p.readiness.ClusterDown,
	}
}
