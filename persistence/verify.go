package persistence

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

// A verifiedLog is what was learnt by reading and checking the whole of raft.db. The zero value
// stands for a new directory, or one whose first start was cut short.
type verifiedLog struct {
	identity Identity
	vote     vote
	stubs    stubTable
}

func (v verifiedLog) isNew() bool { return v.identity.Format == 0 }

// verifyDirectory checks that the named node may use the directory, before the node writes there.
// It removes a log file that a crash during the very first start has left incomplete.
func verifyDirectory(dir dataDir, name string) (verifiedLog, error) {
	files, err := os.ReadDir(dir.root)
	if err != nil {
		return verifiedLog{}, fmt.Errorf("reading the data directory: %w", err)
	}
	var hasLog, initialized bool
	var otherFile string
	for _, file := range files {
		switch {
		case file.Name() == logFile:
			info, err := file.Info()
			hasLog = err != nil || info.Size() > 0
		case file.Name() == highWaterFile: // which is created after the identity has been stored
			initialized = true
		case file.Name() != "lost+found" && !strings.HasPrefix(file.Name(), "."):
			otherFile = file.Name()
		}
	}
	switch {
	case hasLog:
		return verifier{dir: dir, name: name, initialized: initialized}.openAndVerify()
	case initialized:
		return verifiedLog{}, dir.damaged(fmt.Errorf("%s is missing or empty", logFile))
	case otherFile != "":
		return verifiedLog{}, dir.foreign(fmt.Sprintf("it holds %q but no %s, and a new node needs an empty directory", otherFile, logFile))
	}
	return verifiedLog{}, nil
}

// A verifier checks raft.db: its pages, its records and each of its entries.
type verifier struct {
	dir  dataDir
	name string // of the node that the file must belong to, or "" for any node
	// initialized says that the directory has its last-index file, which a start creates once the log's
	// file is whole. Before that, a crash may have left the file incomplete, and that is not damage.
	initialized bool
}

func (v verifier) openAndVerify() (verifiedLog, error) {
	db, err := openReadOnly(v.dir)
	if errors.Is(err, ErrDamaged) && !v.initialized && v.hasOnlyFirstWrite() {
		return verifiedLog{}, os.Remove(v.dir.path(logFile)) // that write was torn
	}
	if err != nil {
		return verifiedLog{}, err
	}
	defer db.Close()
	return v.verify(db)
}

// hasOnlyFirstWrite reports whether the file is no larger than what bbolt writes to create it.
func (v verifier) hasOnlyFirstWrite() bool {
	const newFilePages = 4
	info, err := os.Stat(v.dir.path(logFile))
	return err == nil && info.Size() <= newFilePages*int64(os.Getpagesize())
}

func openReadOnly(dir dataDir) (db *raftboltdb.BoltStore, err error) {
	err = catchFaults(func() (err error) {
		options := &bbolt.Options{ReadOnly: true, Timeout: lockTimeout}
		db, err = raftboltdb.New(raftboltdb.Options{Path: dir.path(logFile), BoltOptions: options})
		return err
	})
	if err != nil {
		return nil, dir.unopenable(fmt.Errorf("%s: %w", logFile, err), dir.damaged)
	}
	return db, nil
}

func (v verifier) verify(db *raftboltdb.BoltStore) (found verifiedLog, err error) {
	var largestPage int
	err = catchFaults(func() (err error) {
		largestPage, err = checkPages(v.dir.path(logFile))
		return err
	})
	if err != nil {
		return found, v.dir.damaged(fmt.Errorf("%s: %w", logFile, err))
	}
	found.identity, err = v.verifyIdentity(db)
	if err != nil || found.isNew() {
		return found, err
	}
	err = catchFaults(func() (err error) {
		found.vote, err = readRecord[vote](db.Get)
		if err == nil {
			found.stubs, err = v.verifyEntries(db, largestPage)
		}
		return err
	})
	if err != nil {
		return found, v.dir.damaged(err)
	}
	return found, nil
}

// verifyIdentity returns the zero Identity if the first start was cut short before storing one.
func (v verifier) verifyIdentity(db *raftboltdb.BoltStore) (Identity, error) {
	var id Identity
	var last uint64
	err := catchFaults(func() (err error) {
		last, err = db.LastIndex()
		if err == nil {
			id, err = readRecord[Identity](db.Get)
		}
		return err
	})
	switch {
	case err != nil && !v.initialized && last == 0:
		return Identity{}, nil
	case !v.initialized && errors.Is(err, raftboltdb.ErrKeyNotFound):
		return id, v.dir.foreign(logFile + " belongs to another program")
	case err != nil:
		return id, v.dir.damaged(err)
	case id.Format < formatPlain || id.Format > formatJournal:
		return id, fmt.Errorf("data directory %s has format %d, and this release reads up to format %d: run a newer release",
			v.dir.root, id.Format, formatJournal)
	case id.Name != v.name && v.name != "":
		return id, v.dir.foreign(fmt.Sprintf("it belongs to node %q, not %q", id.Name, v.name))
	}
	return id, nil
}

// verifyEntries reads every entry, and returns the table of the large ones. All the reads share one
// buffer, which starts out large enough for any entry whose data is in raft.db.
func (v verifier) verifyEntries(db *raftboltdb.BoltStore, largestPage int) (stubTable, error) {
	stubs := stubTable{}
	log := newCachedLog(v.dir, db, stubs, nil)
	first, last, err := indexRange(log)
	if err != nil || last == 0 && first == 0 {
		return stubs, err
	}
	if first > last {
		return nil, fmt.Errorf("the log runs from entry %d to entry %d", first, last)
	}
	buffer := make([]byte, largestPage)
	for index := first; index <= last; index++ {
		var entry raft.Log
		err := log.read(index, &entry, buffer)
		if errors.Is(err, raft.ErrLogNotFound) {
			return nil, fmt.Errorf("log entry %d is missing", index)
		}
		if err != nil {
			return nil, err
		}
		stubs.update(&entry)
		if len(entry.Data) > len(buffer) {
			buffer = entry.Data // it came from a file of its own
		}
	}
	return stubs, nil
}

// catchFaults calls read, and returns a panic or a memory fault as an error. Those are how bbolt
// reacts to a damaged page.
func catchFaults(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a page is broken (%v)", cause)
		}
	}()
	return read()
}
