package backup

import (
	"math"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Staging is a backup that is being restored. It is replicated like the data, so a restore
// outlives a failover, and no client sees any of it before all of it has come.
//
// A nil Staging stands for none. It can be forked and encoded.
type Staging struct {
	ID       string // chosen by the client
	LastLoad int64  // state time at the latest slice
	Loader
}

// NewStaging begins a restore.
func NewStaging(id string) *Staging { return &Staging{ID: strings.Clone(id), Loader: newLoader()} }

// Fork returns an independent copy, at a cost that does not depend on the amount of data.
func (s *Staging) Fork() *Staging {
	if s == nil {
		return nil
	}
	fork := *s
	fork.chunks, fork.Settings, fork.Keys = s.chunks.Fork(), s.Settings.Fork(), s.Keys.Fork()
	return &fork
}

// Encode writes the staging as the snapshot records of a cluster version.
func (s *Staging) Encode(w *wire.ChunkWriter, version versions.Version) {
	b := wire.AppendBool(nil, s != nil)
	if s == nil {
		w.Record(b)
		return
	}
	b = wire.AppendInt(wire.AppendInt(wire.AppendString(b, s.ID), s.LastLoad), s.Offset)
	w.Record(wire.AppendSize(s.chunks.Append(s.Info.append(b)), s.Keys.Len()))
	s.Settings.Encode(w, version)
	s.Keys.EncodeKeys(w)
}

// DecodeStaging reads what Encode wrote.
func DecodeStaging(stream *wire.ChunkReader, version versions.Version) (s *Staging, err error) {
	r := stream.Expect()
	if !r.Bool() {
		return nil, r.Err()
	}
	s = &Staging{ID: strings.Clone(r.Text()), LastLoad: r.Int()}
	s.Offset, s.Info, s.chunks = max(r.Int(), 0), readInfo(r), wire.ReadChunkFeeder(r)
	count := r.Size(math.MaxInt)
	s.Settings, err = settings.Decode(stream, version)
	if err != nil {
		return nil, err
	}
	s.Keys, err = keyspace.DecodeKeys(stream, count)
	return s, err
}
