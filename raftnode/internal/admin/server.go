package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/leader"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var errAskAgain = reply.Error{Code: wire.AskAgain}

// A Server carries out requests while this node leads.
type Server struct {
	Leader  *leader.Leader
	Changer *membership.Changer
	Tracker *members.Tracker
	Applied *notify.Value[fsm.Progress]
	// Ctx ends when the node stops.
	Ctx         context.Context
	CommitIndex func() uint64
	// WorstWriteTime is that of this node's disk.
	WorstWriteTime func() time.Duration
	// KillScript stops the script that this node is running.
	KillScript func() error
}

// Do answers [wire.Admin].
func (s *Server) Do(command wire.AdminCommand) wire.Failure {
	switch command {
	case wire.KillScript:
		return wire.FailureOf(s.KillScript()) // not between entries, as the script is holding up one
	case wire.StepDown:
		return failureOf(s.Leader.Do((*leader.Proposer).StepDown))
	case wire.TrustClock:
		return failureOf(s.Leader.Do((*leader.Proposer).TrustClock))
	case wire.RewindClock:
		return failureOf(s.Leader.Do((*leader.Proposer).RewindClock))
	}
	return failureOf(fmt.Errorf("the leader does not know the order %q", command))
}

// failureOf gives an error the code that says whether the request may have had an effect.
func failureOf(err error) wire.Failure {
	switch {
	case err == nil, reply.CodeOf(err) != "":
		return wire.FailureOf(err)
	case errors.Is(err, leader.ErrHandOverPending):
		return wire.FailureOf(reply.Uncertain.Errorf("%v", err))
	case errors.Is(err, raft.ErrLeadershipLost):
		return wire.FailureOf(reply.Uncertain.Errorf("the leader changed meanwhile: it may or may not have been applied"))
	}
	return wire.FailureOf(reply.Generic.Errorf("%v", err))
}

// Change answers [wire.Change]. Whatever may have to wait for another node is done before the proposer
// is involved, so that writes go on meanwhile.
func (s *Server) Change(req wire.ChangeRequest) wire.Failure {
	term := s.Leader.Term()
	if term == 0 {
		return failureOf(leader.ErrNotLeader)
	}
	if req.Admit.ID != "" {
		return failureOf(s.admit(req.Admit))
	}
	staying := s.Tracker.Configuration().Voters().Without(req.Remove)
	upToDate := s.findUpToDate(staying, wire.ReadIndex{Term: term, Index: s.CommitIndex()})
	return failureOf(s.Leader.Do(func(p *leader.Proposer) error {
		if req.Remove != "" {
			return s.remove(p, req.Remove, upToDate)
		}
		return s.transferLead(p, req.Lead, upToDate)
	}))
}

func (s *Server) admit(joiner peer.Endpoint) error {
	ctx, cancel := context.WithTimeout(s.Ctx, s.Tracker.PeerTimeout/2)
	defer cancel()
	empty, err := s.Changer.ProbeJoiner(ctx, joiner, s.Applied.Load().ClusterVersion)
	if err != nil {
		return err
	}
	return s.Leader.Do(func(*leader.Proposer) error { return s.Changer.Admit(joiner, empty) })
}

// findUpToDate tells, by ID, which voters have the log up to an index, or get it in time. It is not enough
// that a voter answers: with a hung disk, or far behind, it would commit nothing.
func (s *Server) findUpToDate(voters members.Configuration, index wire.ReadIndex) map[string]bool {
	return members.AskAll(s.Ctx, s.Tracker, voters, true, func(ctx context.Context, m members.Member) (bool, error) {
		for {
			held, err := wire.Holds.Call(ctx, s.Tracker.Network, m.Endpoint, index)
			if held || err != nil || !notify.Sleep(ctx, members.RetryPause) {
				return held, err
			}
		}
	})
}

func (s *Server) remove(p *leader.Proposer, name string, upToDate map[string]bool) error {
	if err := checkRemoval(s.Tracker.Configuration(), name, upToDate); err != nil {
		return err
	}
	if name != s.Tracker.Self.Name() {
		return p.ChangeMembers(func() error { return s.Changer.Remove(name) })
	}
	// A leader does not remove itself. It hands over, and leaves that to its successor.
	if err := p.StepDown(); errors.Is(err, leader.ErrNoSuccessor) {
		return err
	}
	return errAskAgain
}

// checkRemoval refuses one that would leave the cluster unable to commit.
func checkRemoval(config members.Configuration, name string, upToDate map[string]bool) error {
	staying := config.Voters().Without(name)
	behind := staying.Where(func(m members.Member) bool { return !upToDate[string(m.ID)] })
	switch {
	case len(config.Named(name)) == 0:
		return errNoMember(config, name)
	case len(staying) == 0:
		return fmt.Errorf("%s is the only voter", name)
	case len(staying)-len(behind) <= len(staying)/2:
		return fmt.Errorf("without %s there would be no majority, as %s cannot be reached or is far behind. Bring that back, or remove it first",
			name, behind.Names(", "))
	}
	return nil
}

func errNoMember(config members.Configuration, name string) error {
	return fmt.Errorf("there is no member called %.64q, only %s", name, config.Names(", "))
}

func (s *Server) transferLead(p *leader.Proposer, target string, upToDate map[string]bool) error {
	name, anyoneBut := strings.CutPrefix(target, wire.AnyoneBut)
	isSelf := name == s.Tracker.Self.Name()
	switch {
	case anyoneBut && isSelf:
		return p.StepDown()
	case anyoneBut, isSelf:
		return nil // the request is met already
	}
	cluster := s.Tracker.Cluster()
	incarnations := cluster.Members.Named(name)
	voters := incarnations.Voters()
	switch {
	case len(incarnations) == 0:
		return errNoMember(cluster.Members, name)
	case len(voters) == 0:
		return fmt.Errorf("%s has no vote until it has caught up", name)
	case !upToDate[string(voters[0].ID)]:
		return fmt.Errorf("%s cannot be reached or is far behind", name)
	case cluster.Health[voters[0].ID].Report.Unfit:
		return fmt.Errorf("%s is short of disk, or is shutting down", name)
	case cluster.IsFarSlower(cluster.Health[voters[0].ID].Report.WriteTime, s.WorstWriteTime()):
		return fmt.Errorf("%s has a slow disk, and would hand over again", name)
	}
	return p.HandOver(voters[0])
}
