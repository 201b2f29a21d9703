package fsm

import (
	"io"

	"github.com/tenuredb/tenure/fsm/export"
)

// WriteRDB writes the data as an RDB file, and reports what that could not hold. It holds up writes to
// this machine, so call it on a Fork. Each call on one Fork gives the same bytes for the same options.
func (m *Machine) WriteRDB(w io.Writer, options export.Options) (export.Report, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.exported().Write(w, options)
}

// CheckRDB returns the [*export.ReaderError] with which WriteRDB would fail, or nil, in a part of the time. Call
// it on a Fork too.
func (m *Machine) CheckRDB(options export.Options) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.exported().Check(options)
}

func (s *state) exported() export.Contents {
	return export.Contents{Time: s.time, Keys: s.keys, Settings: &s.shared.Settings}
}
