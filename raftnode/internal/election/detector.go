package election

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// firstRedialPause follows a redial that settled nothing, and doubles each time. A dying process may
// close its connections before its listener, so that the first redial is accepted and then reset.
const firstRedialPause = time.Millisecond

// Connections are those that the other members' Raft has opened to this node.
type Connections interface {
	HasRaftConnFrom(peer.ID) bool
	// RaftConnClosed receives an item when one of them has closed.
	RaftConnClosed() <-chan struct{}
}

// DetectorEnv is what a Detector needs.
type DetectorEnv struct {
	Connections Connections
	// Term returns this node's current term.
	Term func() uint64
	// AskLeads asks a member whether it still leads a term, and dials it if need be.
	AskLeads        func(ctx context.Context, leader peer.Endpoint, term uint64) (bool, error)
	ElectionTimeout time.Duration
}

// A Detector decides when this node suspects that its leader has failed.
type Detector struct {
	DetectorEnv
	newLeader notify.Signal

	mu      sync.Mutex
	latest  contact
	retract context.CancelFunc // ends the current suspicion; nil if there is none
}

// A contact is the arrival of a message from a leader.
type contact struct {
	leader peer.Endpoint
	term   uint64
	at     time.Time
}

// A suspicion is this node's belief that the leader of a term has failed.
type suspicion struct {
	contact // the last one
	cause   Cause
	ctx     context.Context // ends if the leader is heard again
	end     context.CancelFunc
}

// NewDetector returns a Detector that has heard no leader.
func NewDetector(env DetectorEnv) *Detector {
	return &Detector{DetectorEnv: env, newLeader: notify.NewSignal()}
}

// Heard is called when a message arrives from the leader of this node's current term. It is safe for
// concurrent use. It must be called on arrival, and not when Raft gets to the message: a slow disk
// would look like silence, and a heartbeat that was queued would speak for a dead leader.
func (d *Detector) Heard(term uint64, leader []byte) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if term < d.latest.term {
		return
	}
	if term > d.latest.term {
		d.latest = contact{leader: peer.ParseRaftAddress(raft.ServerAddress(leader)), term: term}
		d.newLeader.Send()
	}
	d.latest.at = time.Now()
	if d.retract != nil {
		d.retract()
		d.retract = nil
	}
}

// await returns as soon as there is a reason to suspect the leader. Only one goroutine may call it.
func (d *Detector) await(ctx context.Context) (suspicion, error) {
	redialPause := firstRedialPause
	for ctx.Err() == nil {
		last := d.lastContact()
		untilSilent := d.ElectionTimeout - time.Since(last.at)
		var cause Cause
		var lookAgain <-chan time.Time
		switch {
		case last.term == 0 || last.term != d.Term():
			// This node has heard no leader in its term, so there is nobody to suspect.
		case untilSilent <= 0:
			cause = Silent
		case d.Connections.HasRaftConnFrom(last.leader.ID):
			// A live leader closes connections too. While one is open, its messages may yet arrive.
			lookAgain, redialPause = time.After(untilSilent), firstRedialPause
		default:
			lookAgain = time.After(min(redialPause, untilSilent))
			redialPause = min(2*redialPause, d.ElectionTimeout)
			cause = d.redial(ctx, last)
		}
		if cause == "" {
			d.sleep(ctx, lookAgain)
		} else if s, ok := d.suspect(ctx, last, cause); ok {
			return s, nil
		}
	}
	return suspicion{}, ctx.Err()
}

func (d *Detector) lastContact() contact {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.latest
}

// redial calls a leader whose connections have closed. It returns "" unless that shows the leader to be gone.
func (d *Detector) redial(ctx context.Context, last contact) Cause {
	ctx, cancel := context.WithDeadline(ctx, last.at.Add(d.ElectionTimeout))
	defer cancel()
	leads, err := d.AskLeads(ctx, last.leader, last.term)
	switch {
	case peer.IsRefused(err):
		return Refused
	case err == nil && !leads:
		return NotLeading
	}
	return ""
}

func (d *Detector) sleep(ctx context.Context, until <-chan time.Time) {
	select {
	case <-until:
	case <-d.newLeader:
	case <-d.Connections.RaftConnClosed():
	case <-ctx.Done():
	}
}

// suspect begins a suspicion, unless the leader has been heard since last.
func (d *Detector) suspect(ctx context.Context, last contact, cause Cause) (s suspicion, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest != last {
		return s, false
	}
	s = suspicion{contact: last, cause: cause}
	s.ctx, s.end = context.WithCancel(ctx)
	d.retract = s.end
	return s, true
}
