package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// reportInterval is the least time between two reports of a Founder. An error may differ at every attempt, by a port number.
const reportInterval = 5 * time.Second

// ErrUnconfirmed means that a cluster could be founded, but that [Founder.Confirmed] is not set.
var ErrUnconfirmed = errors.New("all those nodes are empty, and could found a cluster")

// A FoundingNetwork is the nodes' peer ports, as an operator's tool sees them.
type FoundingNetwork interface {
	Probe(ctx context.Context, addr string) (peer.Greeting, error)
	RequestFounding(ctx context.Context, addr string, founding peer.Founding) error
}

// A Founder founds a cluster from nodes that all have --join, and so would wait for ever. It runs in an operator's
// tool. The permission to found is then in no node's flags, where it would outlive an erased disk.
type Founder struct {
	Network FoundingNetwork
	// Addrs are the peer ports of all the nodes.
	Addrs []string
	// Confirmed allows the founding. Without it, Run changes nothing.
	Confirmed bool
	// Waiting is told what Run waits for, and again if that changes.
	Waiting func(obstacle string)
}

// An Outcome says which cluster the nodes are in.
type Outcome struct {
	Cluster string
	// Founded is set if the request of this run was granted.
	Founded bool
	// Holder is one of the nodes that have the cluster's data.
	Holder string
}

// Run founds a cluster once every node answers, is empty and has no objection, and then waits until each has its
// log. If any node has data already, it founds nothing. It keeps trying until ctx ends.
func (f *Founder) Run(ctx context.Context) (outcome Outcome, _ error) {
	if len(f.Addrs) == 0 || len(f.Addrs) > MaxMembers {
		return outcome, fmt.Errorf("a cluster has from 1 to %d members, not %d", MaxMembers, len(f.Addrs))
	}
	var latest, reported string
	var reportedAt time.Time
	for {
		obstacle, err := f.step(ctx, &outcome)
		if err != nil || obstacle == "" {
			return outcome, err
		}
		// The end of ctx fails a probe, which says nothing about the node.
		if ctx.Err() == nil || latest == "" {
			latest = obstacle
		}
		if latest != reported && time.Since(reportedAt) >= reportInterval {
			reported, reportedAt = latest, time.Now()
			f.Waiting(latest)
		}
		if !notify.Sleep(ctx, 2*members.PollInterval) {
			return outcome, errors.New(latest)
		}
	}
}

// step looks at the nodes, and asks for the founding if it is due. It returns what is still missing, or "".
func (f *Founder) step(ctx context.Context, outcome *Outcome) (obstacle string, _ error) {
	var empty []peer.Greeting
	addrs := map[peer.ID]string{}
	for _, addr := range f.Addrs {
		g, err := f.Network.Probe(ctx, addr)
		switch {
		case err != nil:
			obstacle = cmp.Or(obstacle, fmt.Sprintf("every node must be up, and %s is not there: %v", addr, err))
		case g.Empty:
			empty, addrs[g.ID] = append(empty, g), addr
		case outcome.Cluster != "" && outcome.Cluster != g.Cluster:
			return "", fmt.Errorf("%s is in cluster %s, but %s is in %s. See \"Two clusters\" in docs/operations.md",
				outcome.Holder, outcome.Cluster, g.ID.Name(), g.Cluster)
		default:
			outcome.Cluster, outcome.Holder = g.Cluster, g.ID.Name()
		}
	}
	switch {
	case outcome.Founded && len(empty) > 0:
		return empty[0].ID.Name() + " has yet to hear from the new cluster's leader", nil
	case outcome.Cluster != "" && !outcome.Founded:
		return "", nil
	case outcome.Founded, obstacle != "":
		return obstacle, nil
	}

	// Two tools that run at once ask the same node, in whichever order they were given the addresses.
	slices.SortFunc(empty, func(a, b peer.Greeting) int { return cmp.Compare(a.ID.Name(), b.ID.Name()) })
	founding, objection, err := planFounding(empty)
	switch {
	case err != nil, objection != "":
		return objection, err
	case !f.Confirmed:
		return "", ErrUnconfirmed
	}
	if err := f.Network.RequestFounding(ctx, addrs[empty[0].ID], founding); err != nil {
		return fmt.Sprintf("asking %s to found the cluster: %v", empty[0].ID.Name(), err), nil
	}
	outcome.Founded = true
	return f.step(ctx, outcome)
}

// planFounding returns the cluster that empty nodes would make, given in the order of their names.
func planFounding(nodes []peer.Greeting) (founding peer.Founding, objection string, _ error) {
	founding.Version = command.LatestVersion()
	for i, g := range nodes {
		switch {
		case i > 0 && g.ID.Name() == nodes[i-1].ID.Name():
			return founding, "", fmt.Errorf("a node called %s answers at two of the addresses", g.ID.Name())
		case len(g.Names) > 1:
			return founding, "", fmt.Errorf("%s has --peers, and founds a cluster with those. Start every node with --join instead", g.ID.Name())
		}
		founding.Members = append(founding.Members, peer.Endpoint{ID: g.ID, Addr: g.Addr, Pinned: true})
		founding.Version, objection = min(founding.Version, g.Version), cmp.Or(objection, g.Objection)
	}
	return founding, objection, nil
}

// FoundOnRequest is a node's side of [Founder.Run]. The request names incarnations, so it cannot be granted again
// after a disk was erased.
func (b *Bootstrapper) FoundOnRequest(ctx context.Context, founding peer.Founding) error {
	objection := b.objectionToFounding()
	switch {
	case !b.Store.Empty():
		return fmt.Errorf("%s is in a cluster already", b.Name)
	case len(b.Join) == 0:
		return fmt.Errorf("%s was started without --join", b.Name)
	case !slices.Contains(founding.Members, b.Self):
		return fmt.Errorf("the request does not name %s as it runs now", b.Name)
	case len(founding.Members) > MaxMembers || founding.Version == 0 || founding.Version > b.MaxVersion:
		return fmt.Errorf("%s cannot found a cluster of %d members at version %d", b.Name, len(founding.Members), founding.Version)
	case len(founding.Members) < len(b.Join): // the nodes that are left out could found a second cluster
		return fmt.Errorf("%s has %d addresses in --join, but the request names only %d. Name every node", b.Name, len(b.Join), len(founding.Members))
	case objection != "":
		return errors.New(objection)
	}
	var founders members.Configuration
	for _, m := range founding.Members {
		if err := errors.Join(CheckName(m.ID.Name()), CheckAddr(m.Addr)); err != nil {
			return err
		}
		founders = append(founders, members.Member{Endpoint: m, Voter: true})
	}
	if !b.found(ctx, founders, founding.Version) {
		return fmt.Errorf("%s is busy with another request, or is stopping", b.Name)
	}
	return nil
}
