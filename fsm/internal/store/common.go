package store

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Common is the part of the state that the first shard keeps for all. A copy of it is independent of the original.
type Common struct {
	users     *acl.Users
	policies  *policy.Table
	events    events.Classes
	memory    eviction.Config
	lastToken int64 // so that LEASE RAISE reaches every shard
}

// Common returns that part.
func (s *Shared) Common() Common { return Common{s.Users, s.Policies, s.Events, s.Memory, s.LastToken} }

// Encode writes it in the formats of a cluster version.
func (c Common) Encode(version versions.Version) string {
	var text strings.Builder
	w := wire.NewChunkWriter(&text)
	b := c.policies.Append(wire.AppendUint(nil, uint64(version)), version)
	w.Record(wire.AppendSize(c.memory.Append(wire.AppendUint(b, uint64(c.events))), int(c.lastToken)))
	c.users.Encode(w)
	_ = w.Close() // a Builder never fails
	return text.String()
}

// DecodeCommon reads what Encode wrote, for a cluster of that version.
func DecodeCommon(encoded string, version versions.Version, commands acl.Vocabulary) (c Common, err error) {
	stream := wire.NewChunkReader(strings.NewReader(encoded))
	r := stream.Expect()
	written := versions.Version(r.Uint())
	if written > version {
		return c, fmt.Errorf("it needs cluster version %d: upgrade every node of this shard", written)
	}
	c.policies, c.events, c.memory, c.lastToken = policy.Read(r, written), events.Classes(r.Uint()), eviction.ReadConfig(r), int64(r.Size(math.MaxInt))
	c.users, err = acl.Decode(stream, commands)
	return c, err
}

// SetCommon takes over what the first shard keeps. The leader's flags remain this shard's.
func (tx *Tx) SetCommon(c Common) {
	tx.Shared.Users = c.users
	tx.SetEventClasses(c.events)
	c.memory.SetFlags(tx.Shared.Memory.Flags())
	tx.SetMemory(c.memory)
	tx.RaiseLastToken(c.lastToken)
	if list := c.policies[0].List; !slices.Equal(list, tx.Policies().List) {
		tx.SetPolicies(list)
		tx.PersistFeeds()
	}
}

// PersistFeeds removes the deadline that a key had before a policy on another shard made it a feed.
func (tx *Tx) PersistFeeds() {
	for _, key := range tx.Policies().Feeds {
		if item, exists := tx.Lookup(key); exists && item.Type == keyspace.TypeStream {
			tx.SetKeyDeadline(key, keyspace.Never)
		}
	}
}

// KeepsCommon reports whether this cluster may change its users, policies and settings by itself.
func (s *Shared) KeepsCommon() bool { return s.Shard == nil || s.Shard.Self == shard.First }

// CommonChanged must follow each such change, so that the other shards get it.
func (s *Shared) CommonChanged() {
	if s.Shard != nil {
		s.EditShard().Revision++
	}
}

// EditShard replaces the state of the shard with a copy, and returns that to be changed.
func (s *Shared) EditShard() *shard.State {
	s.Shard = new(*s.Shard)
	return s.Shard
}
