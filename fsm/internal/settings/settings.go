// Package settings holds the replicated state that goes into a backup along with the keys.
package settings

import (
	"math"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Settings are that state. Users are no part of it, as a restore leaves them alone.
type Settings struct {
	Events    events.Classes // notify-keyspace-events
	Policies  *policy.Table
	Held      feed.Held
	Scripts   ScriptCache
	Libraries Libraries
	// LastToken is at least the fencing token of every lease so far.
	LastToken int64
}

// New returns the settings of a new cluster.
func New() Settings {
	s := Settings{Policies: policy.Empty()}
	s.Scripts.Flush()
	s.Libraries.Flush()
	return s
}

// Fork returns an independent copy, at a cost that does not depend on the amount of data.
func (s *Settings) Fork() Settings {
	return Settings{s.Events, s.Policies, s.Held.Fork(), s.Scripts.fork(), s.Libraries.fork(), s.LastToken}
}

// HasFeeds reports whether any policy has a feed, or any expiry is held for one.
func (s *Settings) HasFeeds() bool { return s.Held.Len() > 0 || s.Policies.HasFeeds() }

// Encode writes the settings as the snapshot records of a cluster version.
func (s *Settings) Encode(w *wire.ChunkWriter, version versions.Version) {
	scripts := s.Scripts.All()
	w.Record(wire.AppendSize(wire.AppendUint(nil, uint64(s.Events)), len(scripts)))
	for _, source := range scripts {
		w.Record(wire.AppendString(nil, source))
	}
	if version.Has(versions.Policies) {
		w.Record(s.Policies.Append(nil, version))
	}
	if version.Has(versions.HeldExpiries) {
		w.Record(wire.AppendSize(nil, s.Held.Records()))
		s.Held.Encode(w)
	}
	if version.Has(versions.LeaseTypes) {
		w.Record(wire.AppendSize(nil, int(s.LastToken)))
	}
	if version.Has(versions.Functions) {
		s.Libraries.encode(w)
	}
}

// Decode reads what Encode wrote.
func Decode(stream *wire.ChunkReader, version versions.Version) (Settings, error) {
	s, header := New(), stream.Expect()
	s.Events = events.Classes(header.Uint())
	for r := range stream.Records(header.Size(math.MaxInt)) {
		s.Scripts.Add(r.Text())
	}
	if version.Has(versions.Policies) {
		s.Policies = policy.Read(stream.Expect(), version)
	}
	if version.Has(versions.HeldExpiries) {
		for r := range stream.Records(stream.Expect().Size(math.MaxInt)) {
			s.Held.Load(r.Byte(), r)
		}
	}
	if version.Has(versions.LeaseTypes) {
		s.LastToken = int64(stream.Expect().Size(math.MaxInt))
	}
	if version.Has(versions.Functions) {
		s.Libraries.decode(stream)
	}
	return s, stream.Err()
}
