package raftnode

import (
	"context"
	"errors"
	"sync"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A roster is what a node has lately heard from the other members.
type roster struct {
	mu    sync.Mutex
	polls map[peer.ID]*poll
}

// A poll is the goroutine that keeps asking one member.
type poll struct {
	addr   string
	stop   context.CancelFunc
	health health        // guarded by roster.mu
	asking chan struct{} // held while a read's quorum check waits for this member
}

type health struct {
	reachable bool
	report    wire.Report // the latest, even if it is no longer reachable
	// stranger is who answers at the member's address in its place, if anyone.
	stranger   peer.Greeting
	strangerAt string
}

func (r *roster) poll(id peer.ID) *poll {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.polls[id]
}

func (r *roster) health(id peer.ID) health {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.polls[id]; p != nil {
		return p.health
	}
	return health{}
}

// leaderReport returns that of the member that leads the latest term, among those that answer.
func (r *roster) leaderReport() (latest wire.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.polls {
		if p.health.reachable && p.health.report.Leads > latest.Leads {
			latest = p.health.report
		}
	}
	return latest
}

// healthOf is that of any member. For this node it has only what Status shows.
func (n *Node) healthOf(id peer.ID) health {
	if id == n.self.ID {
		own := wire.Report{Version: versions.Latest, Applied: n.applied.load().Index, LowDisk: n.lowDisk.Load(), Contact: n.cfg.Contact, Settings: n.cfg.SharedSettings}
		return health{reachable: true, report: own}
	}
	return n.members.health(id)
}

// pollMembers keeps one poll running for each other member, and for the leader,
// which a node that is joining hears from before it knows the members.
func (n *Node) pollMembers(members roll, leader peer.Endpoint) {
	if _, listed := members.find(leader.ID); !listed && leader.ID != "" {
		members = append(members[:len(members):len(members)], member{Endpoint: leader})
	}
	r := &n.members
	r.mu.Lock()
	defer r.mu.Unlock()
	for id, p := range r.polls {
		if m, listed := members.find(id); !listed || n.network.Resolve(m.Endpoint) != p.addr {
			p.stop()
			delete(r.polls, id)
			n.network.HangUp(id, false)
		}
	}
	for _, m := range members {
		if m.ID == n.self.ID || r.polls[m.ID] != nil {
			continue
		}
		ctx, stop := context.WithCancel(n.ctx)
		p := &poll{addr: n.network.Resolve(m.Endpoint), stop: stop, asking: make(chan struct{}, 1)}
		if r.polls == nil {
			r.polls = map[peer.ID]*poll{}
		}
		r.polls[m.ID] = p
		n.running.Go(func() {
			for n.pollOnce(ctx, m.Endpoint, p); sleep(ctx, pollInterval); {
				n.pollOnce(ctx, m.Endpoint, p)
			}
		})
	}
}

func (n *Node) pollOnce(ctx context.Context, m peer.Endpoint, p *poll) {
	before := n.members.health(m.ID)
	limited, cancel := context.WithTimeout(ctx, n.peerTimeout())
	defer cancel()
	observe := n.clock.Ask(string(m.ID))
	report, err := wire.Poll.Call(limited, n.network, m, wire.Nothing{})
	if ctx.Err() != nil {
		return
	}
	now := health{reachable: true, report: report}
	if err == nil {
		observe(report.Clock)
		n.noteProgress(before.report, report)
	} else {
		now = health{report: before.report}
		if refused, ok := errors.AsType[*peer.RefusedError](err); ok {
			now.stranger, now.strangerAt = refused.By, refused.Addr
		}
		n.network.HangUp(m.ID, before.reachable)
	}
	n.members.mu.Lock()
	p.health = now
	n.members.mu.Unlock()
	n.refreshGuide()

	switch log := n.log.With("member", m.ID.Name(), "addr", n.network.Resolve(m)); {
	case before.reachable && !now.reachable, now.stranger.ID != before.stranger.ID && now.stranger.ID != "":
		log.Warn("cannot reach a member", "err", err)
	case now.reachable && !before.reachable && before.report.Version != 0:
		log.Info("a member is back")
	}
}

// noteProgress marks this node as caught up once it holds what the leader held a
// moment ago. Under load it never holds quite as much as the leader does now.
func (n *Node) noteProgress(previous, latest wire.Report) {
	if latest.Leads != n.view.load().term {
		return
	}
	goal := latest.Applied
	if previous.Leads == latest.Leads {
		goal = previous.Applied
	}
	if n.applied.load().Index >= goal {
		n.caughtUpIn.Store(latest.Leads)
	}
}

// report answers another member's poll.
func (n *Node) report(wire.Nothing) wire.Report {
	report := wire.Report{
		Version: versions.Latest,
		Clock:   n.clock.Read(),
		Applied: n.applied.load().Index,
		Ready:   n.ready(n.view.load()),
		Unfit:   n.lowDisk.Load() || n.leaving.Load(),
		Contact: n.cfg.Contact,
		Self:    n.endpoint(),

		LowDisk:    n.lowDisk.Load(),
		OutOfSpace: n.leadsWithoutSpace(),
		WriteTime:  n.writeTime(),
		Settings:   n.cfg.SharedSettings,
	}
	if o := n.serving(); o != nil {
		report.Leads = o.term
		for _, m := range n.roll() {
			report.Members = append(report.Members, m.ID)
		}
	}
	return report
}

// supportedVersion returns the highest cluster version that every member is known
// to support, or 0.
func (n *Node) supportedVersion() versions.Version {
	version := versions.Latest
	for _, m := range n.roll() {
		if h := n.members.health(m.ID); m.ID != n.self.ID && h.reachable {
			version = min(version, h.report.Version)
		} else if m.ID != n.self.ID {
			return 0
		}
	}
	return version
}
