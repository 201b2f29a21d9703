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
	Events   events.Classes // notify-keyspace-events
	Policies *policy.Table
	Held     feed.Held
	Scripts  ScriptCache
}

// New returns the settings of a new cluster.
func New() Settings {
	s := Settings{Policies: policy.Empty()}
	s.Scripts.Flush()
	return s
}

// Fork returns an independent copy, at a cost that does not depend on the amount of data.
func (s *Settings) Fork() Settings {
	return Settings{s.Events, s.Policies, s.Held.Fork(), s.Scripts.fork()}
}

// HasFeeds reports whether any policy has a feed, or any expiry is held for one.
func (s *Settings) HasFeeds() bool { return s.Held.Len() > 0 || s.Policies.HasFeeds() }

// Encode writes the settings as the snapshot records of a cluster version.
func (s *Settings) Encode(w *wire.ChunkWriter, version versions.Version) error {
	scripts := s.Scripts.All()
	err := w.Record(wire.AppendSize(wire.AppendUint(nil, uint64(s.Events)), len(scripts)))
	for _, source := range scripts {
		if err == nil {
			err = w.Record(wire.AppendString(nil, source))
		}
	}
	if err != nil || !version.Has(versions.Policies) {
		return err
	}
	err = w.Record(s.Policies.Append(nil))
	if err != nil || !version.Has(versions.HeldExpiries) {
		return err
	}
	if err := w.Record(wire.AppendSize(nil, s.Held.Records())); err != nil {
		return err
	}
	return s.Held.Encode(w)
}

// Decode reads what Encode wrote.
func Decode(stream *wire.ChunkReader, version versions.Version) (Settings, error) {
	s := New()
	r, err := stream.Expect()
	if err != nil {
		return s, err
	}
	s.Events = events.Classes(r.Uint())
	for range r.Size(math.MaxInt) {
		r, err = stream.Expect()
		if err != nil {
			return s, err
		}
		s.Scripts.Add(r.Text())
	}
	if !version.Has(versions.Policies) {
		return s, nil
	}
	r, err = stream.Expect()
	if err != nil {
		return s, err
	}
	s.Policies = policy.Read(r)
	if r.Err() != nil || !version.Has(versions.HeldExpiries) {
		return s, r.Err()
	}
	r, err = stream.Expect()
	if err != nil {
		return s, err
	}
	for range r.Size(math.MaxInt) {
		r, err = stream.Expect()
		if err != nil {
			return s, err
		}
		s.Held.Load(r.Byte(), r)
	}
	return s, r.Err()
}
