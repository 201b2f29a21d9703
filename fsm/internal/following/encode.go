package following

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// Append encodes the state for a snapshot.
func (s *State) Append(b []byte) []byte {
	b = wire.AppendSize(b, int(s.Mode))
	b = wire.AppendString(wire.AppendString(b, s.From), s.Run)
	b = wire.AppendInt(wire.AppendInt(b, s.Serial), s.AppliedAt)
	b = wire.AppendString(b, s.Failure)
	b = wire.AppendInt(wire.AppendString(b, s.Request.Token), s.Request.Until)
	b = wire.AppendString(wire.AppendBool(b, s.Request.Refused), s.Request.Refusal)
	b = wire.AppendSize(b, len(s.Sources))
	for _, source := range s.Sources {
		b = wire.AppendString(wire.AppendString(b, source.Name), source.ID)
		b = wire.AppendSize(wire.AppendInt(b, source.Offset), source.DB)
	}
	return b
}

// Read decodes what Append wrote. It reports errors through r.
func Read(r *wire.Reader) State {
	text := func() string { return strings.Clone(r.Text()) }
	s := State{Mode: Mode(r.Size(int(Aborted))), From: text(), Run: text(), Serial: r.Int(), AppliedAt: r.Int(), Failure: text()}
	s.Request = Request{Token: text(), Until: r.Int(), Refused: r.Bool(), Refusal: text()}
	for range r.Size(MaxSources) {
		s.Sources = append(s.Sources, Source{Name: text(), ID: text(), Offset: r.Int(), DB: r.Size(keyspace.Databases - 1)})
	}
	return s
}
