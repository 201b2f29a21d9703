package export

import (
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// Options say what to write. The zero Options give an export for the newest Redis.
type Options struct {
	Reader rdb.Release
	// ForReplica is for a file that a stream of effects follows. It includes overdue keys and elements, as their
	// deletes will come, and gives no key the deadline of its elements.
	ForReplica bool
	// Strict ends the write with a [*ReaderError] at the first data that only a newer reader could hold.
	// What no reader can hold, and what is not data, is still only reported.
	Strict bool
	// AsPart is for the file of a shard that a [Joint] will read. It includes the shard's outboxes.
	AsPart bool

	OmitKeys, OmitFunctions bool
	// Aux has auxiliary fields, such as repl-stream-db.
	Aux map[string]string
}

// Contents are the state that is written. They must not change meanwhile.
type Contents struct {
	Time     int64 // state time
	Keys     *keyspace.Keyspace
	Settings *settings.Settings
}

// Write writes the file, in pieces of about 32 KiB. After an error, what it has written has no end and no checksum.
func (c Contents) Write(w io.Writer, options Options) (Report, error) {
	file := rdb.NewFileWriter(w, options.Reader)
	file.Aux("ctime", strconv.FormatInt(c.Time/1000, 10))
	for _, name := range slices.Sorted(maps.Keys(options.Aux)) {
		file.Aux(name, options.Aux[name])
	}
	report, err := c.visit(file, options)
	if err != nil {
		return report, err
	}
	report.SuitsOnlyReader = file.SuitsOnlyReader()
	return report, file.Close()
}

// Check returns the [*ReaderError] with which Write would fail, or nil. It looks at each key but not at its elements,
// and at nothing if the reader is the newest Redis.
func (c Contents) Check(options Options) error {
	if !options.Strict || options.Reader.Version() == rdb.Redis88 {
		return nil
	}
	_, err := c.visit(noFile{}, options)
	return err
}

// A file takes what an exporter has made fit for the reader.
type file interface {
	Library(source string)
	Database(number, keys, expiring int)
	Key(name string, deadline int64, v rdb.Value) error
}

// noFile is the file of a Check.
type noFile struct{}

func (noFile) Library(string)                     {}
func (noFile) Database(int, int, int)             {}
func (noFile) Key(string, int64, rdb.Value) error { return nil }

// An exporter goes through the contents once.
type exporter struct {
	Contents
	options Options
	version rdb.Version // of the reader
	tx      *keyspace.Tx
	file    file
	report  Report
}

func (c Contents) visit(to file, options Options) (Report, error) {
	x := exporter{Contents: c, options: options, version: options.Reader.Version(), tx: c.Keys.Read(c.Time, c.Time), file: to}
	x.report.Time = c.Time
	x.tx.KeepOverdue(options.ForReplica)
	var err error
	if !options.OmitFunctions {
		err = x.libraries()
	}
	if err == nil && options.AsPart {
		err = x.outboxes()
	}
	for db := 0; db < keyspace.Databases && err == nil && !options.OmitKeys; db++ {
		x.tx.Select(db)
		x.policies(db)
		err = x.database(db)
	}
	return x.report, err
}

// lose reports what a newer reader could hold.
func (x *exporter) lose(kind Kind, db int, name string) error {
	if x.options.Strict {
		return &ReaderError{Reader: x.options.Reader, Kind: kind, Name: displayName(db, name)}
	}
	x.report.add(kind, db, name)
	return nil
}

func (x *exporter) libraries() error {
	for library := range x.Settings.Libraries.All() {
		if x.version.Reads(rdb.Redis70) {
			x.file.Library(library.Source)
			x.report.Libraries++
		} else if err := x.lose(libraries, noDB, library.Name); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) policies(db int) {
	for _, p := range x.Settings.Policies[db].List {
		x.report.add(policies, db, p.Prefix)
	}
	for _, feed := range x.Settings.Held.Feeds() {
		if feed.DB == db && !x.options.AsPart {
			x.report.add(heldExpiries, db, feed.Key)
		}
	}
}

func (x *exporter) database(db int) error {
	if x.tx.Len() == 0 {
		return nil
	}
	x.file.Database(db, x.tx.Len(), min(x.tx.Len(), x.Keys.DatabaseStats(db, x.Time).Expiring))
	for key := range x.tx.Listings() {
		if err := x.key(db, key); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) key(db int, key keyspace.Listing) error {
	if key.Type == keyspace.TypeLease {
		x.report.add(leases, db, key.Key)
		return nil
	}
	if key.Type == keyspace.TypeOnce {
		x.report.add(onceRecords, db, key.Key)
		return nil
	}
	if key.HasTimers {
		x.report.add(timers, db, key.Key)
	}
	value, err := command.DumpValue(x.tx, key.Key, key.Item)
	switch whole := value.(type) {
	case rdb.Collection:
		value, err = x.fitCollection(db, &key, whole)
	case rdb.Stream:
		value, err = x.fitStream(db, key.Key, whole)
	}
	if err != nil {
		return err
	}
	x.report.Keys++
	if key.Deadline == keyspace.Never {
		return x.file.Key(key.Key, 0, value)
	}
	return x.file.Key(key.Key, max(key.Deadline.Millis(), 1), value)
}
