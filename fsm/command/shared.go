package command

import (
	"math"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Shared is the replicated state outside the keyspace.
type Shared struct {
	settings
	users   *acl.Users
	staging *staging // nil unless a backup is being restored
}

// settings are the part of it that goes with the data, into a backup.
type settings struct {
	events   eventClasses
	policies *policies
	held     heldExpiries
	scriptCache
}

// NewShared returns the state of a new cluster.
func NewShared() *Shared { return &Shared{settings: newSettings(), users: acl.NewUsers()} }

func newSettings() (s settings) {
	s.flushScripts()
	s.policies = noPolicies
	return s
}

// Users returns the users.
func (s *Shared) Users() *acl.Users { return s.users }

// Held counts the expiries that wait for room in their feeds, and the bytes that they count for.
func (s *Shared) Held() (expiries, bytes int) { return s.held.count, s.held.bytes }

// Fork returns an independent copy, at a cost that does not depend on the amount of data.
func (s *Shared) Fork() *Shared { return &Shared{s.settings.fork(), s.users, s.staging.fork()} }

func (s settings) fork() settings {
	s.scripts, s.scriptOrder = s.scripts.Copy(), s.scriptOrder.Copy()
	s.held = s.held.fork()
	return s
}

// Encode writes the state as the snapshot records of a cluster version.
func (s *Shared) Encode(w *wire.ChunkWriter, version versions.Version) error {
	if err := s.settings.encode(w, version); err != nil || !version.Has(versions.Users) {
		return err
	}
	if err := s.users.Encode(w); err != nil {
		return err
	}
	return s.staging.encode(w, version)
}

func (s *settings) encode(w *wire.ChunkWriter, version versions.Version) error {
	err := w.Record(wire.AppendSize(wire.AppendUint(nil, uint64(s.events)), s.scripts.Len()))
	for _, source := range s.sources() {
		if err == nil {
			err = w.Record(wire.AppendString(nil, source))
		}
	}
	if err != nil || !version.Has(versions.Policies) {
		return err
	}
	if err := w.Record(s.policies.append(nil)); err != nil || !version.Has(versions.HeldExpiries) {
		return err
	}
	if err := w.Record(wire.AppendSize(nil, s.held.records())); err != nil {
		return err
	}
	return s.held.encode(w)
}

// DecodeShared reads what Encode wrote.
func DecodeShared(stream *wire.ChunkReader, version versions.Version) (s *Shared, err error) {
	s = NewShared()
	if s.settings, err = decodeSettings(stream, version); err != nil || !version.Has(versions.Users) {
		return s, err
	}
	if err := s.held.checkLoaded(); err != nil {
		return nil, err
	}
	if s.users, err = acl.Decode(stream, Vocabulary(version)); err != nil {
		return nil, err
	}
	s.staging, err = decodeStaging(stream, version)
	return s, err
}

func decodeSettings(stream *wire.ChunkReader, version versions.Version) (settings, error) {
	s := newSettings()
	r, err := stream.Expect()
	if err != nil {
		return s, err
	}
	s.events = eventClasses(r.Uint())
	for range r.Size(math.MaxInt) {
		if r, err = stream.Expect(); err != nil {
			return s, err
		}
		s.addScript(r.Text())
	}
	if !version.Has(versions.Policies) {
		return s, nil
	}
	if r, err = stream.Expect(); err != nil {
		return s, err
	}
	s.policies = readPolicies(r)
	if r.Err() != nil || !version.Has(versions.HeldExpiries) {
		return s, r.Err()
	}
	if r, err = stream.Expect(); err != nil {
		return s, err
	}
	for range r.Size(math.MaxInt) {
		if r, err = stream.Expect(); err != nil {
			return s, err
		}
		s.held.load(r.Byte(), r)
	}
	return s, r.Err()
}
