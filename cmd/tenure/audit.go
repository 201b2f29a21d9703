package main

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// tenure recover runs in a terminal, whose output nobody collects. So it leaves a note in the data directory,
// which the node moves to its audit log when it next starts.
const (
	recoveriesFile     = "recoveries.json"
	maxRecoveriesBytes = 64 << 10
)

// A recoveryNote describes one run of tenure recover.
type recoveryNote struct {
	At        time.Time `json:"at"`
	OSUser    string    `json:"os_user"`
	LastEntry uint64    `json:"last_entry"`
	Skipped   uint64    `json:"skipped_entry"` // 0 for none
}

// noteRecovery follows a recovery of dir.
func noteRecovery(dir string, lastEntry, skipped uint64) error {
	note := recoveryNote{At: time.Now().UTC().Truncate(time.Second), OSUser: strconv.Itoa(os.Getuid()), LastEntry: lastEntry, Skipped: skipped}
	if account, err := user.Current(); err == nil {
		note.OSUser = account.Username
	}
	file, err := os.OpenFile(filepath.Join(dir, recoveriesFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(note), giveToOwnerOf(dir, file), file.Sync(), file.Close())
}

// giveToOwnerOf lets the node read a file that root has made in its directory.
func giveToOwnerOf(dir string, file *os.File) error {
	info, err := os.Stat(dir)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	return file.Chown(int(info.Sys().(*syscall.Stat_t).Uid), -1)
}

// auditRecoveries logs the notes in dir, and removes them. The node must hold the directory.
func auditRecoveries(dir string, audit *slog.Logger) {
	audit, path := audit.With("audit", "recovery"), filepath.Join(dir, recoveriesFile)
	err := readRecoveries(path, func(note recoveryNote) {
		audit.Info("tenure recover made this node the only voter of a new cluster",
			"at", note.At, "os_user", note.OSUser, "last_entry", note.LastEntry, "skipped_entry", note.Skipped)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err := errors.Join(err, os.Remove(path)); err != nil {
		audit.Warn("tenure recover has left a note that cannot be read or removed", "file", path, "error", err)
	}
}

func readRecoveries(path string, found func(recoveryNote)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for notes := json.NewDecoder(io.LimitReader(file, maxRecoveriesBytes)); notes.More(); {
		var note recoveryNote
		if err := notes.Decode(&note); err != nil {
			return err
		}
		found(note)
	}
	return nil
}
