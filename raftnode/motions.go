package raftnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

var errAskAgain = errors.New("the next leader must do it")

// Remove takes a node out of the cluster. Its error begins with a reply code.
func (n *Node) Remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, n.motionTimeout())
	defer cancel()
	return n.move(ctx, wire.Motion{Remove: name})
}

// TransferLead makes the named voter lead or, for "", another than leads now. It returns
// the name of the new leader, once that serves. Its error begins with a reply code.
func (n *Node) TransferLead(ctx context.Context, name string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, n.motionTimeout())
	defer cancel()
	first, err := n.awaitLeader(ctx)
	for err == nil {
		if _, err = n.awaitTicket(ctx); err != nil {
			break
		}
		leader := n.view.load().leader.ID
		if leader != "" && (leader.Name() == name || name == "" && leader != first.leader.ID) {
			return leader.Name(), nil
		}
		// A hand-over ends the view, and may do so before its answer has come.
		if err := n.move(ctx, wire.Motion{Lead: cmp.Or(name, anyoneBut+first.leader.ID.Name())}); err != nil && strings.HasPrefix(err.Error(), "ERR ") {
			return "", err
		}
	}
	return "", errors.New("UNCERTAIN the cluster has not settled on that leader in time")
}

// motionTimeout is the request timeout, and what slow disks add to a change of leader.
func (n *Node) motionTimeout() time.Duration {
	return n.cfg.RequestTimeout + 2*(n.electionTime(n.roll())-n.cfg.ElectionTimeout)
}

// anyoneBut, before a name, stands for the fittest other voter.
const anyoneBut = "!"

// move has the leader carry out a motion. Its errors begin with a reply code.
func (n *Node) move(ctx context.Context, m wire.Motion) error {
	for {
		v, err := n.awaitLeader(ctx)
		if err != nil {
			return n.clusterDown()
		}
		// The call outlasts the view, which the motion itself may end.
		var failure string
		if v.leader.ID == n.self.ID {
			failure = n.consider(m)
		} else if failure, err = wire.Change.Call(ctx, n.network, v.leader, m); errors.Is(err, peer.ErrUnsent) {
			failure = wire.AskAgain
		} else if err != nil {
			return fmt.Errorf("UNCERTAIN the leader did not answer: %w", err)
		}
		switch {
		case failure == "":
			return nil
		case failure != wire.AskAgain && failure != notInOffice:
			return errors.New(failure)
		case !sleep(ctx, retryPause):
			return n.clusterDown()
		}
	}
}

// consider serves wire.Change. Whatever may have to wait for another node comes first, so
// that writes go on meanwhile.
func (n *Node) consider(m wire.Motion) (failure string) {
	o := n.office.Load()
	if o == nil {
		return notInOffice
	}
	if m.Admit.ID != "" {
		g, err := n.examine(m.Admit)
		if err != nil {
			return "ERR " + err.Error()
		}
		return n.tellProposer(func(p *proposer) (bool, error) { return true, p.admit(m.Admit, g.Empty) })
	}
	staying := slices.DeleteFunc(n.roll().voters(), func(v member) bool { return v.ID.Name() == m.Remove })
	holding := n.findHolders(staying, wire.Ticket{Term: o.term, Index: n.commitIndex()})
	inStep := func(m member) bool { return holding[string(m.ID)] }
	return n.tellProposer(func(p *proposer) (bool, error) {
		if m.Remove != "" {
			return p.remove(m.Remove, inStep)
		}
		return p.passLead(m.Lead, inStep)
	})
}

// findHolders tells, by ID, which members have the log up to a ticket, or get it in time. That a
// voter answers is not enough: with a hung disk, or far behind, it would commit nothing.
func (n *Node) findHolders(members roll, ticket wire.Ticket) map[string]bool {
	return askAll(n.ctx, n, members, true, func(ctx context.Context, m member) (bool, error) {
		for {
			if held, err := wire.Holds.Call(ctx, n.network, m.Endpoint, ticket); held || err != nil || !sleep(ctx, retryPause) {
				return held, err
			}
		}
	})
}

func (p *proposer) errNoMember(name string) error {
	return fmt.Errorf("there is no member called %.64q, only %s", name, p.roll().names())
}

func (p *proposer) remove(name string, inStep func(member) bool) (going bool, err error) {
	members := p.roll()
	leaving := members.named(name)
	rest := slices.DeleteFunc(members.voters(), func(m member) bool { return m.ID.Name() == name })
	switch absent := slices.DeleteFunc(slices.Clone(rest), inStep); {
	case len(leaving) == 0:
		return true, p.errNoMember(name)
	case len(rest) == 0:
		return true, fmt.Errorf("%s is the only voter", name)
	case len(rest)-len(absent) <= len(rest)/2:
		return true, fmt.Errorf("without %s there would be no majority, as %s cannot be reached or is far behind. Bring that back, or remove it first", name, absent.names())
	case name == p.cfg.Name:
		going, err = p.stepDown()
		if going {
			return true, err
		}
		return false, errAskAgain
	}
	for _, m := range leaving {
		if err := p.raft.RemoveServer(raft.ServerID(m.ID), 0, p.cfg.ElectionTimeout).Error(); err != nil {
			return false, err
		}
	}
	p.log.Info("an operator removed a member", "member", name)
	return true, nil
}

func (p *proposer) passLead(name string, inStep func(member) bool) (going bool, err error) {
	if other, ok := strings.CutPrefix(name, anyoneBut); ok && other == p.cfg.Name {
		return p.stepDown()
	} else if ok || name == p.cfg.Name {
		return true, nil
	}
	members := p.roll().named(name)
	switch voters := members.voters(); {
	case len(members) == 0:
		return true, p.errNoMember(name)
	case len(voters) == 0:
		return true, fmt.Errorf("%s has no vote until it has caught up", name)
	case !inStep(voters[0]):
		return true, fmt.Errorf("%s cannot be reached or is far behind", name)
	case p.members.health(voters[0].ID).report.Unfit:
		return true, fmt.Errorf("%s is short of disk, or is shutting down", name)
	case p.isFarSlower(p.members.health(voters[0].ID).report.WriteTime, p.writeTime()):
		return true, fmt.Errorf("%s has a slow disk, and would hand over again", name)
	default:
		return false, p.handOver(voters[0])
	}
}
