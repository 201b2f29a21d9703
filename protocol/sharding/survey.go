package sharding

import (
	"context"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A View is what a shard says of itself.
type View struct {
	// State is nil if the cluster has yet to join. Obstacle then says why it cannot, if it cannot.
	State    *shard.State
	Obstacle string
	// Self has the members, as the one that answers sees them.
	Self shard.Shard
	shard.Ledger

	Keys, HeldExpiries, MovingKeys int
	Bytes, MovingBytes             int64
	Problem                        string
}

func (l *local) view(ctx context.Context, problem string) (View, error) {
	if err := l.Node.Sync(ctx); err != nil {
		return View{}, err
	}
	machine, stats := l.Node.LocalState(), l.Node.Stats()
	v := View{
		State: machine.Shard(), Self: l.describe(), Ledger: machine.Ledger(), Problem: problem,
		Keys: stats.Databases[0].Keys, Bytes: stats.Bytes, HeldExpiries: stats.HeldExpiries + stats.OutboxExpiries,
		MovingKeys: stats.MovingKeys, MovingBytes: int64(stats.MovingBytes),
	}
	if v.State != nil {
		return v, nil
	}
	if err := machine.CheckJoinable(); err != nil {
		v.Obstacle = messageOf(err)
	} else if !l.Node.Progress().ClusterVersion.Has(versions.Shards) {
		v.Obstacle = "that cluster is not at a cluster version with shards: upgrade every node, and remove any --hold-version"
	}
	return v, nil
}

// A survey is the views of all shards, at about one moment.
type survey struct {
	own    *shard.State
	shards []surveyed // in the order of the list
	// owners is the newest claims of all that answered.
	owners shard.Map
}

type surveyed struct {
	shard.Shard
	View
	err error // why there is no View
}

// survey does not wait long for a shard that is down, as most of its callers can do without it.
func (o *Operator) survey(ctx context.Context) (*survey, error) {
	own, err := o.local.current(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, o.local.RequestTimeout/2)
	defer cancel()
	s := &survey{own: own, shards: make([]surveyed, len(own.Shards)), owners: own.Map}
	onEach(own.Shards, func(i int, listed shard.Shard) error {
		view, err := viewCall.ask(ctx, o.peers, listed, true)
		s.shards[i] = surveyed{listed, view, err}
		return err
	})
	for _, one := range s.shards {
		if one.State != nil && one.State.Map.IsValid() {
			s.owners = s.owners.Merge(one.State.Map, 0)
		}
	}
	return s, nil
}

// find returns the zero value for a shard that is not listed.
func (s *survey) find(id shard.ID) surveyed {
	i := slices.IndexFunc(s.shards, func(one surveyed) bool { return one.ID == id })
	if i < 0 {
		return surveyed{}
	}
	return s.shards[i]
}

func (s *survey) named(name string) (surveyed, error) {
	listed, err := named(s.own, name)
	return s.find(listed.ID), err
}

// List asks every shard about itself.
func (o *Operator) List(ctx context.Context) (Report, error) {
	s, err := o.survey(ctx)
	if err != nil {
		return Report{}, err
	}
	report := Report{Cluster: s.own.Cluster, SeenBy: nameOf(s.own, s.own.Self)}
	first := s.find(shard.First).State // a shard that has been removed gets no later list than that with itself
	for _, one := range s.shards {
		if first == nil || !first.WasRemoved(one.ID) {
			report.Shards = append(report.Shards, s.describe(one))
		}
	}
	return report, nil
}

func (s *survey) describe(one surveyed) ShardReport {
	r := ShardReport{Name: one.Name, Slots: s.owners.Slots(one.ID)}
	members := one.Members
	if one.err == nil && one.Self.Leader().Addr != "" {
		members = one.Self.Members
	}
	for _, m := range members {
		name, _, _ := strings.Cut(m.ID, "/")
		r.Members = append(r.Members, NodeReport{Name: name, Addr: m.Addr, PeerAddr: m.PeerAddr, Leads: m.Leads, Healthy: m.Healthy})
	}
	switch {
	case one.err != nil:
		r.Unreachable = strings.TrimPrefix(messageOf(one.err), silenceOf(one.Shard))
		return r
	case one.State == nil:
		r.Unreachable = strings.TrimSuffix("it has yet to join: "+one.Obstacle, ": ")
		return r
	}
	r.Keys, r.Bytes, r.HeldExpiries = one.Keys, one.Bytes, one.HeldExpiries
	r.Disputed = one.State.Disputed(s.own.Map)
	r.Busy, r.Cancelled = one.State.IsBusy(), one.State.Cancelled
	for _, run := range one.State.Map {
		if run.Owner == one.State.Self {
			r.Epoch = max(r.Epoch, run.Epoch)
		}
	}
	first := s.find(shard.First).State
	r.Behind = first != nil && one.State.Revision < first.Revision
	if one.State.Outgoing != nil {
		r.Move = s.describeMove(one)
	}
	return r
}

func (s *survey) describeMove(source surveyed) *MoveReport {
	out := source.State.Outgoing
	move := &MoveReport{
		To: nameOf(source.State, out.To), Slots: out.Slots, Stage: source.State.Stage(),
		Keys: source.MovingKeys, Bytes: source.MovingBytes, Problem: source.Problem,
	}
	target := s.find(out.To)
	if target.State != nil && target.State.IsReceiving(shard.Attempt{From: source.ID, Number: out.Attempt}) {
		move.Copied = min(target.MovingBytes, move.Bytes)
	}
	return move
}
