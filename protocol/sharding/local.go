package sharding

import (
	"context"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode"
)

// local is this node's own shard.
type local struct {
	Config
	ctx   context.Context // ends when the node stops
	state notify.Value[*shard.State]
}

// step takes a step in this shard's log. The node may not have applied it yet, unless it leads.
func (l *local) step(ctx context.Context, step shard.Step) (uint64, error) {
	return l.stepEncoded(ctx, shard.Encode(step))
}

func (l *local) stepEncoded(ctx context.Context, step string) (uint64, error) {
	value := l.Run(ctx, acl.Anonymous, command.ShardStep(step))
	if value.IsError() {
		return 0, reply.ParseError(value.Text)
	}
	return uint64(value.Int), nil
}

// current returns the state with every step that was committed before the call.
func (l *local) current(ctx context.Context) (*shard.State, error) {
	if err := l.Node.Sync(ctx); err != nil {
		return nil, err
	}
	s := l.Node.LocalState().Shard()
	if s == nil {
		return nil, shard.ErrNoShards
	}
	// The rest of this package goes by l.state, which follows the state machine by a moment.
	if _, err := l.state.Await(ctx, isShard); err != nil {
		return nil, l.Node.ClusterDown()
	}
	return s, nil
}

func isShard(s *shard.State) bool { return s != nil }

// members describes the shard's members as this node sees them. One that it has yet to hear from keeps its known address.
func (l *local) members(known []shard.Member) (members []shard.Member) {
	status := l.Node.Status()
	for _, m := range status.Members {
		member := shard.Member{ID: m.ID, Addr: m.Contact.Clients, PeerAddr: m.Addr, Leads: m.Leads, Healthy: m.Voter && m.Reachable}
		if i := slices.IndexFunc(known, func(k shard.Member) bool { return k.ID == m.ID }); i >= 0 && member.Addr == "" {
			member.Addr = known[i].Addr
		}
		members = append(members, member)
	}
	return members
}

// describe returns this cluster as a shard that has yet to get its ID and its name.
func (l *local) describe() shard.Shard {
	return shard.Shard{Group: l.Node.Status().ClusterID, Revision: 1, Members: l.members(nil)}
}

// saveBecomingShard takes a snapshot. Otherwise, after a restart, the node
// would tell clients that it has no shards until a leader had it replay its log.
func (l *local) saveBecomingShard() {
	if err := l.Node.Snapshot(); err != nil && l.ctx.Err() == nil {
		l.Log.Warn("cannot take a snapshot after becoming a shard", "err", err)
	}
}

// nameOf returns that of a shard, for a message.
func nameOf(s *shard.State, id shard.ID) string {
	if listed, found := s.Find(id); found {
		return listed.Name
	}
	return "a shard that is not listed"
}

func named(s *shard.State, name string) (shard.Shard, error) {
	listed, found := s.Named(name)
	if found {
		return listed, nil
	}
	var names []string
	for _, one := range s.Shards {
		names = append(names, one.Name)
	}
	return listed, reply.Generic.Errorf("there is no shard named %q: the shards are %s", name, strings.Join(names, ", "))
}

// checkName refuses what cannot be a shard's name. The empty name stands for the default.
func checkName(name string) error {
	if name == "" {
		return nil
	}
	if err := raftnode.CheckName(name); err != nil {
		return reply.Generic.Errorf("a shard is named as a node is: %v", err)
	}
	return nil
}
