package fsm

import (
	"io"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/versions"
)

// WriteBackup writes the data, with the settings and scripts that go with it. It holds up
// writes to this machine, so call it on a Fork. [command.VerifyBackup] reads it.
func (m *Machine) WriteBackup(w io.Writer) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	info := command.BackupInfo{Version: max(m.clusterVersion, versions.Backups.Since()), Time: m.time, Keys: m.keys.Len()}
	return m.shared.WriteBackup(w, m.keys, info)
}
