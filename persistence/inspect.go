package persistence

import (
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence/journal"
)

// An Inspector receives the contents of a directory from [Inspect], which calls its functions in
// the order of the fields. An error from one of them is reported as damage.
type Inspector struct {
	Record   func(ApplyRecord)
	Snapshot func(*raft.SnapshotMeta, io.Reader) error // called if there is a snapshot
	Entry    func(*raft.Log) error                     // called for every entry of the log
}

// Inspect verifies the directory of a stopped node as Open does, and passes its contents to
// inspector. It writes nothing.
func Inspect(path string, inspector Inspector) (Identity, error) {
	dir := dataDir{root: path}
	highWater, err := inspectHighWaterMark(dir)
	if err != nil {
		return Identity{}, err
	}
	db, err := openReadOnly(dir)
	if err != nil {
		return Identity{}, err
	}
	defer db.Close()
	found, err := verifier{dir: dir, initialized: true}.verify(db)
	if err != nil {
		return Identity{}, err
	}
	log := journal.New(newCachedLog(dir, db, found.stubs, nil), nil)
	_, err = loadJournal(dir, log, found)
	if err != nil {
		return Identity{}, err
	}
	snapshots, err := openSnapshotStore(dir, nil)
	if err != nil {
		return Identity{}, err
	}
	applied, err := readApplyState(dir, found.identity.Boot)
	if err != nil {
		return Identity{}, err
	}

	inspector.Record(applied.ApplyRecord)
	if err := inspector.visit(log, snapshots, highWater); err != nil {
		return Identity{}, dir.damaged(err)
	}
	return found.identity, nil
}

// inspectHighWaterMark reads the mark without creating its file. It returns 0 if the file cannot be
// opened, and fails if raft.db is missing too.
func inspectHighWaterMark(dir dataDir) (uint64, error) {
	file, err := os.Open(dir.path(highWaterFile))
	if err == nil {
		defer file.Close()
		return readHighWaterMark(file)
	}
	if _, err := os.Stat(dir.path(logFile)); err != nil {
		return 0, fmt.Errorf("%s is not a node's data directory: %w", dir.root, err)
	}
	return 0, nil
}

// visit checks that nothing is missing, and then passes on the snapshot and each entry.
func (in Inspector) visit(log raft.LogStore, snapshots *snapshotStore, highWater uint64) error {
	snapshot := snapshots.latestInfo()
	first, last, err := checkComplete(log, snapshot, highWater)
	if err != nil {
		return err
	}
	if snapshot.ID != "" {
		meta, contents, err := openSnapshot(snapshots.dir, snapshot.ID)
		if err != nil {
			return err
		}
		defer contents.Close()
		if err := in.Snapshot(meta, contents); err != nil {
			return err
		}
	}
	for index := max(first, 1); index <= last; index++ {
		var entry raft.Log
		if err := log.GetLog(index, &entry); err != nil {
			return err
		}
		if err := in.Entry(&entry); err != nil {
			return err
		}
	}
	return nil
}
