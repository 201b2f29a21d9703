package steps

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

var errNotFirst = reply.Generic.Errorf("only the first shard changes the list of shards")

func initialize(tx *store.Tx, step *shard.Init) error {
	if tx.Shared.Shard != nil {
		return nil
	}
	if err := checkIdle(tx.Shared); err != nil {
		return err
	}
	for db := 1; db < keyspace.Databases; db++ {
		tx.Select(db)
		if keys := tx.DatabaseSize().Elements; keys > 0 {
			return reply.Generic.Errorf("a shard has only database 0, and database %d has keys (%d): move or flush them", db, keys)
		}
		if len(tx.Policies().List) > 0 {
			return reply.Generic.Errorf("a shard has only database 0, and database %d has policies: delete them", db)
		}
	}
	if store.UsesOtherDatabases(tx.Shared.Policies, &tx.Shared.Held) {
		return reply.Generic.Errorf("a shard has only database 0, and expiries are held for a feed in another: run FLUSHDB there")
	}
	self := step.Self
	self.ID = shard.First
	becomeShard(tx, &shard.State{
		Cluster: step.Cluster, Self: self.ID, Map: shard.NewMap(self.ID), Owned: slots.All(),
		Roster: shard.Roster{Revision: 1, LastID: self.ID, Shards: []shard.Shard{self}},
	})
	return nil
}

func becomeShard(tx *store.Tx, s *shard.State) {
	tx.Shared.Shard = s
	tx.NumberHeld()
	tx.Journal.Swapped() // which wakes the clients that are blocked on keys that can never be filled now
}

func checkIdle(shared *store.Shared) error {
	switch {
	case shared.Following.IsOn():
		return errFollowing
	case shared.Staging != nil:
		return reply.Generic.Errorf("a backup is being restored")
	}
	return nil
}

// CheckJoinable returns why a cluster without shards cannot be added to a sharded one, or nil.
func CheckJoinable(keys *keyspace.Keyspace, shared *store.Shared) error {
	switch {
	case keys.Len() > 0 || shared.Held.Len() > 0:
		return reply.Generic.Errorf("a new shard must be empty, and that cluster holds keys")
	case !shared.Policies.IsEmpty():
		return reply.Generic.Errorf("a new shard must be empty, and that cluster has policies")
	case shared.Users.EverHadOthers(): // their connections would pass for the first shard's users with the same IDs
		return reply.Generic.Errorf("a new shard gets its users from the first, and that cluster has had users of its own: start it with empty directories")
	}
	return checkIdle(shared)
}

func enlist(tx *store.Tx, step *shard.Enlist) (id uint64, err error) {
	s, added := tx.Shared.Shard, step.Shard
	if s.Self != shard.First {
		return 0, errNotFirst
	}
	if i := slices.IndexFunc(s.Shards, func(old shard.Shard) bool { return old.Group == added.Group }); i >= 0 {
		return uint64(s.Shards[i].ID), nil
	}
	if tx.Shared.Following.IsOn() { // the follower would know nothing of the new shard
		return 0, errFollowing
	}
	added.ID = s.LastID + 1
	added.Name = cmp.Or(added.Name, fmt.Sprint("s", added.ID))
	if _, taken := s.Named(added.Name); taken {
		return 0, reply.Generic.Errorf("another shard is named %s: choose another name", added.Name)
	}
	if len(s.Shards) >= shard.MaxShards {
		return 0, reply.Generic.Errorf("a cluster may have at most %d shards", shard.MaxShards)
	}
	tx.Shared.EditShard().Roster = shard.Roster{Revision: s.Revision + 1, LastID: added.ID, Shards: append(slices.Clip(s.Shards), added)}
	return uint64(added.ID), nil
}

func retire(tx *store.Tx) error {
	switch s := tx.Shared.Shard; {
	case s.IsBusy():
		return errMoving
	case tx.Shared.Following.IsOn(): // the follower would wait for the shard for ever
		return errFollowing
	case !s.Owned.IsEmpty():
		return reply.Generic.Errorf("the shard still has slots (%d): move them first", s.Owned.Len())
	case tx.Shared.Held.Len() > 0:
		return reply.Busy.Errorf("the shard still holds expiries (%d), such as for the feed %.64q. Either that is full, or its shard is down, or its key holds another type",
			tx.Shared.Held.Len(), tx.Shared.Held.Feeds()[0].Key)
	}
	tx.Shared.EditShard().Retired = true
	return nil
}

func delist(tx *store.Tx, step *shard.Delist) error {
	s := tx.Shared.Shard
	switch _, listed := s.Find(step.ID); {
	case s.Self != shard.First:
		return errNotFirst
	case step.ID == shard.First:
		return shard.ErrFirstStays
	case !listed:
		return nil
	case tx.Shared.Following.IsOn():
		return errFollowing
	case !s.Map.Slots(step.ID).IsEmpty() || s.Outgoing != nil && s.Outgoing.To == step.ID:
		return reply.Generic.Errorf("the shard still has slots, or is getting some: move them first")
	}
	others := slices.DeleteFunc(slices.Clone(s.Shards), func(old shard.Shard) bool { return old.ID == step.ID })
	setRoster(tx, shard.Roster{Revision: s.Revision + 1, LastID: s.LastID, Shards: others})
	return nil
}

// setRoster also drops the receipts of the shards that have been removed.
func setRoster(tx *store.Tx, roster shard.Roster) {
	tx.Shared.EditShard().Roster = roster
	tx.Shared.Ledger.Forget(func(r shard.Receipt) bool { return roster.WasRemoved(r.From) })
}

func adopt(tx *store.Tx, step *shard.Adopt, commands acl.Vocabulary) error {
	s := tx.Shared.Shard
	switch {
	case step.To <= shard.First:
		return reply.Generic.Errorf("the first shard takes its users and policies from no other")
	case s != nil && (s.Cluster != step.Cluster || s.Self != step.To):
		return reply.Generic.Errorf("that is a shard of another cluster")
	case s != nil && s.Revision >= step.Roster.Revision:
		return nil
	}
	common, err := store.DecodeCommon(step.Common, tx.ClusterVersion, commands)
	if err != nil {
		return reply.Generic.Errorf("the users, policies and settings cannot be read: %v", err)
	}
	if s == nil {
		if err := CheckJoinable(tx.Keyspace(), tx.Shared); err != nil {
			return err
		}
		if !step.Map.Slots(step.To).IsEmpty() {
			return reply.Generic.Errorf("that cluster is empty, but the shard has had slots: restore a backup")
		}
		s = &shard.State{Cluster: step.Cluster, Self: step.To, Map: step.Map}
		becomeShard(tx, s)
	}
	setRoster(tx, step.Roster.WithNewer(s.Shards))
	tx.Shared.EditShard().Hear(step.Map)
	tx.SetCommon(common)
	return nil
}

func learn(tx *store.Tx, step *shard.Learn) {
	s := tx.Shared.EditShard()
	s.Roster = s.WithNewer(step.Shards)
	s.Hear(step.Map)
	if s.Self == shard.First && step.Revision > s.Revision {
		s.Revision = step.Revision + 1
	}
}
