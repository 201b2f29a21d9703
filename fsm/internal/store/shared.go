package store

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/following"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/internal/waitlist"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Shared is the replicated state outside the keyspace.
type Shared struct {
	settings.Settings
	Users   *acl.Users
	Staging *backup.Staging // nil unless a backup is being restored
	// Waiting has the nodes whose clients wait for each lease.
	Waiting waitlist.Lists
	// Memory is the settings about memory. They suit the cluster's machines, so no backup holds them.
	Memory  eviction.Config
	Evicted uint64 // counts the keys
	// Following is about this cluster, and not about its data, so no backup holds it either.
	Following following.State
	// Shard is nil unless the cluster is a shard. Ledger numbers the held expiries of one.
	Shard  *shard.State
	Ledger shard.Ledger
}

// NewShared returns the state of a new cluster.
func NewShared() *Shared {
	return &Shared{Settings: settings.New(), Users: acl.NewUsers(), Waiting: waitlist.New(), Memory: eviction.NewConfig()}
}

// Fork returns an independent copy, at a cost that does not depend on the amount of data.
func (s *Shared) Fork() *Shared {
	return &Shared{s.Settings.Fork(), s.Users, s.Staging.Fork(), s.Waiting.Fork(), s.Memory, s.Evicted, s.Following, s.Shard, s.Ledger}
}

// Evicts reports whether keys are evicted for maxmemory. While the cluster follows a source, only that deletes keys.
func (s *Shared) Evicts() bool { return s.Memory.Evicts() && !s.Following.IsOn() }

// ActivePolicies returns the policies that change keys. While the cluster follows a source, none does.
func (s *Shared) ActivePolicies() *policy.Table {
	if s.Following.IsOn() {
		return policy.Empty()
	}
	return s.Policies
}

// Staged returns the backup that is being restored, if it has that ID.
func (s *Shared) Staged(id string) (*backup.Staging, bool) {
	return s.Staging, s.Staging != nil && s.Staging.ID == id
}

// stagingTimeout is how many milliseconds a staged backup waits for its next slice.
const stagingTimeout = 5 * 60_000

// DropAbandoned frees a staged backup whose client has gone quiet, and waiting lists whose clients have.
func (s *Shared) DropAbandoned(now int64) {
	s.Waiting.DropEnded(now)
	if s.Staging != nil && now-s.Staging.LastLoad > stagingTimeout {
		s.Staging = nil
	}
}

// Encode writes the state as the snapshot records of a cluster version.
func (s *Shared) Encode(w *wire.ChunkWriter, version versions.Version) {
	s.Settings.Encode(w, version)
	if version.Has(versions.Users) {
		s.Users.Encode(w)
	}
	if version.Has(versions.Backups) {
		s.Staging.Encode(w, version)
	}
	if version.Has(versions.LeaseTypes) {
		s.Waiting.Encode(w)
	}
	if version.Has(versions.Eviction) {
		w.Record(wire.AppendUint(s.Memory.Append(nil), s.Evicted))
	}
	if version.Has(versions.Following) {
		w.Record(s.Following.Append(nil))
	}
	if version.Has(versions.Shards) {
		w.Record(shard.AppendState(nil, s.Shard, s.Ledger))
	}
}

// DecodeShared reads what Encode wrote. The users' rules may name the commands of the vocabulary.
func DecodeShared(stream *wire.ChunkReader, version versions.Version, commands acl.Vocabulary) (s *Shared, err error) {
	s = NewShared()
	s.Settings, err = settings.Decode(stream, version)
	if err == nil {
		err = s.Held.CheckLoaded()
	}
	if err == nil && version.Has(versions.Users) {
		s.Users, err = acl.Decode(stream, commands)
	}
	if err == nil && version.Has(versions.Backups) {
		s.Staging, err = backup.DecodeStaging(stream, version)
	}
	if err == nil && version.Has(versions.LeaseTypes) {
		s.Waiting, err = waitlist.Decode(stream)
	}
	if err == nil && version.Has(versions.Eviction) {
		r := stream.Expect()
		s.Memory, s.Evicted = eviction.ReadConfig(r), r.Uint()
		err = stream.Err()
	}
	if err == nil && version.Has(versions.Following) {
		s.Following = following.Read(stream.Expect())
		err = stream.Err()
	}
	if err == nil && version.Has(versions.Shards) {
		s.Shard, s.Ledger = shard.ReadState(stream.Expect())
		err = stream.Err()
	}
	return s, err
}
