package fsm

import (
	"io"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/versions"
)

// WriteBackupWithUsers writes the users, and then a backup. Call it on a Fork, so that both are of one moment.
func (m *Machine) WriteBackupWithUsers(w io.Writer) error {
	if err := backup.WriteUsers(w, m.Users()); err != nil {
		return err
	}
	return m.WriteBackup(w)
}

// WriteBackup writes the data, with the settings and scripts that go with it. It holds up
// writes to this machine, so call it on a Fork. [backup.Verify] reads it.
func (m *Machine) WriteBackup(w io.Writer) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	// A version that brought only commands is not needed for a restore.
	version := min(max(m.clusterVersion, versions.Backups.Since()), versions.LatestFormat)
	info := backup.Info{Version: version, Time: m.time, Keys: m.keys.Len() - m.keys.Leases()}
	contents := backup.Contents{Info: info, Settings: m.shared.Settings, Keys: m.keys}
	return contents.Write(w)
}
