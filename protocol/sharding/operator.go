package sharding

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode"
)

// An Operator carries out the subcommands of SHARD, from any node of any shard. Each may be repeated. Its errors are replies.
type Operator struct {
	local   *local
	peers   *peers
	hold    *hold
	problem *notify.Value[string] // the mover's
}

// maxPeerAddrs bounds those that Add takes.
const maxPeerAddrs = 16

// Init makes this cluster the first shard. An empty name stands for s1.
func (o *Operator) Init(ctx context.Context, name string) error {
	if err := cmp.Or(checkName(name), o.local.Node.Sync(ctx)); err != nil {
		return err
	}
	self := o.local.describe()
	self.Name = cmp.Or(name, "s1")
	if _, err := o.local.step(ctx, &shard.Init{Cluster: rand.Text(), Self: self}); err != nil {
		return err
	}
	s, err := o.local.current(ctx)
	if err == nil && s.Retired {
		return errRemoved
	}
	if err == nil && name != "" && nameOf(s, s.Self) != name {
		return reply.Generic.Errorf("this cluster is a shard already, named %s", nameOf(s, s.Self))
	}
	return afterChange(err)
}

// Add makes the empty cluster with those peer ports a shard, and returns its name. For a cluster that is a shard already,
// it records where that is now.
func (o *Operator) Add(ctx context.Context, name string, peerAddrs []string) (string, error) {
	s, err := o.local.current(ctx)
	if err := cmp.Or(err, checkName(name)); err != nil {
		return "", err
	}
	view, err := o.probe(ctx, peerAddrs)
	if err != nil {
		return "", err
	}
	added, displaced := view.Self, findDisplaced(s, view.Self)
	switch {
	case view.State != nil && view.State.Cluster != s.Cluster:
		return "", reply.Generic.Errorf("that is a shard of another cluster. If you ran tenure shard init on it by mistake, start it with empty directories")
	case view.State != nil && (view.State.Retired || s.WasRemoved(view.State.Self)):
		return "", reply.Generic.Errorf("that shard has been removed, or is being removed: start it with empty directories")
	case view.State != nil:
		added.ID = view.State.Self
		own, _ := view.State.Find(added.ID)
		known, _ := s.Find(added.ID)
		added.Revision = max(own.Revision, known.Revision) + 1
	case displaced.ID != 0:
		return "", reply.Generic.Errorf("that cluster has an address of %s, which has slots. Start %[1]s with its own directories, or restore a backup onto new shards", displaced.Name)
	case view.Obstacle != "":
		return "", reply.Generic.Errorf("%s", view.Obstacle)
	default:
		added.Name = name
		id, err := o.peers.stepAt(ctx, shard.First, &shard.Enlist{Shard: added})
		if err != nil {
			return "", err
		}
		known, _ := s.Find(shard.ID(id))
		added.ID, added.Revision = shard.ID(id), known.Revision+1
	}
	moved := &shard.Learn{Shards: []shard.Shard{added}, Map: s.Map}
	for _, id := range slices.Compact([]shard.ID{s.Self, shard.First}) {
		if _, err := o.peers.stepAt(ctx, id, moved); err != nil {
			return "", afterChange(err)
		}
	}
	return o.awaitJoined(ctx, added.ID, peerAddrs)
}

// findDisplaced returns the shard with slots whose place another cluster has taken, or the zero Shard.
func findDisplaced(s *shard.State, other shard.Shard) shard.Shard {
	isOthers := func(m shard.Member) bool {
		return slices.ContainsFunc(other.Members, func(o shard.Member) bool { return o.PeerAddr == m.PeerAddr })
	}
	for _, listed := range s.Shards {
		if listed.Group != other.Group && slices.ContainsFunc(listed.Members, isOthers) && !s.Map.Slots(listed.ID).IsEmpty() {
			return listed
		}
	}
	return shard.Shard{}
}

// probe asks whichever cluster has those peer ports about itself.
func (o *Operator) probe(ctx context.Context, peerAddrs []string) (View, error) {
	if len(peerAddrs) > maxPeerAddrs {
		return View{}, reply.Generic.Errorf("give at most %d peer addresses", maxPeerAddrs)
	}
	stranger := shard.Shard{Name: "at " + strings.Join(peerAddrs, ", ")}
	for _, addr := range peerAddrs {
		if err := raftnode.CheckAddr(addr); err != nil {
			return View{}, reply.Generic.Errorf("%v", err)
		}
		stranger.Members = append(stranger.Members, shard.Member{PeerAddr: addr})
	}
	return viewCall.ask(ctx, o.peers, stranger, true)
}

// awaitJoined waits for the first shard's leader to bring a new shard and this one up to date.
func (o *Operator) awaitJoined(ctx context.Context, id shard.ID, peerAddrs []string) (name string, err error) {
	const pause = 10 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, o.local.RequestTimeout)
	defer cancel()
	for ok := true; ok; ok = notify.Sleep(ctx, pause) {
		view, _ := o.probe(ctx, peerAddrs)
		listed, known := o.local.state.Load().Find(id)
		switch {
		case view.State != nil && known:
			return listed.Name, nil
		case view.Obstacle != "":
			return "", reply.Generic.Errorf("the shard is listed, but cannot join: %s. Run tenure shard remove", view.Obstacle)
		}
	}
	return "", reply.Uncertain.Errorf("the shard is listed, but the first shard has yet to reach it or this one. It goes on trying: see tenure shard list")
}

// Remove takes a shard without slots off the list. With force, the shard need not answer, and its outboxes are lost if it does not.
func (o *Operator) Remove(ctx context.Context, name string, force bool) error {
	s, err := o.survey(ctx)
	if err != nil {
		return err
	}
	leaving, err := s.named(name)
	switch {
	case err != nil:
		return err
	case leaving.ID == shard.First:
		return shard.ErrFirstStays
	case s.find(shard.First).err != nil: // a shard cannot take back that it has retired
		return s.find(shard.First).err
	case leaving.State != nil:
		_, err = o.peers.step(ctx, leaving.Shard, &shard.Retire{})
	case leaving.err != nil && !force:
		return leaving.err
	default:
		err = s.checkUnneeded(leaving)
	}
	if err != nil {
		return err
	}
	for _, step := range []shard.Step{&shard.Learn{Map: s.owners}, &shard.Delist{ID: leaving.ID}} {
		if _, err := o.peers.stepAt(ctx, shard.First, step); err != nil {
			return afterChange(err)
		}
	}
	if leaving.ID != s.own.Self { // a node's next SHARD LIST should not show it
		ctx, cancel := context.WithTimeout(ctx, o.local.RequestTimeout)
		defer cancel()
		_, _ = o.local.state.Await(ctx, func(own *shard.State) bool { return own.WasRemoved(leaving.ID) })
	}
	return nil
}

// checkUnneeded makes sure that a shard which cannot speak for itself has no slots, and is getting none.
func (s *survey) checkUnneeded(silent surveyed) error {
	for _, other := range s.shards {
		switch state := other.State; {
		case other.ID == silent.ID:
		case other.err != nil && silent.err != nil:
			return reply.ClusterDown.Errorf("only the other shards can tell whether %s has slots, and %s", silent.Name, messageOf(other.err))
		case state != nil && (state.Outgoing != nil && state.Outgoing.To == silent.ID || state.Incoming != nil && state.Incoming.From == silent.ID):
			return reply.Generic.Errorf("slots are moving between %s and %s", silent.Name, other.Name)
		}
	}
	if owned := s.owners.Slots(silent.ID); !owned.IsEmpty() {
		return reply.Generic.Errorf("the shard still has slots (%d), and cannot give them up while it is down", owned.Len())
	}
	return nil
}
