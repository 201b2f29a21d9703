package rdbload

import (
	"fmt"
	"io"
	"strings"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// databases is how many databases a Tenure cluster has.
const databases = 16

var errDatabase = fmt.Errorf("Tenure has only databases 0 to %d", databases-1)

// Limits bound each command. They are the target's --max-string-size, --max-command-size and --max-args, less what the
// caller adds to a command's transaction.
type Limits struct{ String, Command, Args int }

// Options say how to read a file.
type Options struct {
	Limits Limits
	// ExpiredAt is a time in Unix milliseconds. Keys and fields whose deadline is no later are dropped. At 0, all are kept.
	ExpiredAt int64
	// MeasureOnly leaves out the calls of [Sink.Command], and needs no temporary file.
	MeasureOnly bool
	// WholeInput says that nothing may follow the file. Without it, no byte past the file's end is read.
	WholeInput bool
}

// A Sink receives what a file holds. An error from any method ends [Load], which returns it as it is.
type Sink interface {
	// Library is given each library of functions. They precede the keys.
	Library(Library) error
	// Begin and End enclose each key, also one that is refused or has expired. The Key is reused after End.
	Begin(*Key) error
	// Command is given each of the key's commands. The slice is reused, but the strings may be kept.
	Command(Command) error
	End(*Key) error
}

// A Key describes a key of the file.
type Key struct {
	DB       int
	Name     string
	Kind     rdb.Kind // zero for an unsupported type
	Deadline int64    // in Unix milliseconds, or 0 for none

	// The other fields grow as the key is read, and are complete at End.

	Elements int64 // items, members, fields, or a stream's entries, groups, consumers, pending entries and receipts; 1 for a string
	Timed    int64 // how many of them have a deadline
	// LastDeadline is the latest of those deadlines.
	LastDeadline int64
	Bytes        int64 // of the value's strings, without the name
	Commands     int64 // with [Options.MeasureOnly], without most of a stream's
	// Offset counts the bytes of the file that have been read.
	Offset int64

	// Expired says that the key was dropped, as it or all its fields had expired by [Options.ExpiredAt], or it was empty.
	Expired bool
	// Refusal says why the key cannot be copied. If it has had commands by then, the last one deletes it.
	Refusal error
	// Omitted says what the copy lacks, if anything.
	Omitted string
}

// A Library is a library of functions.
type Library struct {
	Name, Source string
	Refusal      error // why it cannot be copied
}

// Command returns the command that loads the library.
func (l Library) Command() Command { return Command{"FUNCTION", "LOAD", "REPLACE", l.Source} }

// Load reads a file from r, which should be buffered, and gives its contents to a sink. A file that is cut, damaged or
// foreign gives an [*rdb.Error]. The Info is valid as far as the file was read.
func Load(r io.Reader, o Options, to Sink) (Info, error) {
	// A block may hold as much as a command, and has its own overhead.
	file := rdb.OpenFile(r, rdb.Limits{String: o.Limits.String, Block: o.Limits.Command + pageBytes, Width: o.Limits.Args})
	l := &loader{file: file, out: &output{Options: o, sink: to}}
	l.value = newValueWriter(l.out)
	defer l.value.close()

	info := Info{Version: file.Version(), StreamDB: -1}
	for l.out.err == nil {
		record, ok := file.Next()
		if !ok {
			break
		}
		switch record.Kind {
		case rdb.KeyRecord:
			l.key(record)
		case rdb.LibraryRecord:
			l.library(record)
		default:
			info.note(record)
		}
	}
	info.Size = file.Offset()
	switch {
	case l.out.err != nil:
		return info, l.out.err
	case o.WholeInput:
		return info, file.CheckNothingFollows()
	}
	return info, file.Err()
}

// A loader passes the records of a file to a sink.
type loader struct {
	file  *rdb.File
	out   *output
	value *valueWriter
}

func (l *loader) library(r rdb.Record) {
	library := Library{Name: r.Name, Source: r.Text, Refusal: r.Declined}
	firstLine, _, _ := strings.Cut(r.Text, "\n")
	for word := range strings.FieldsSeq(firstLine) {
		if name, ok := strings.CutPrefix(word, "name="); ok {
			library.Name = name
		}
	}
	if library.Name == "" {
		library.Name = fmt.Sprintf("that ends at byte %d", l.file.Offset())
	}
	if library.Refusal == nil {
		library.Refusal = l.out.Limits.check(library.Command())
	}
	l.out.err = l.out.sink.Library(library)
}

func (l *loader) key(r rdb.Record) {
	out := l.out
	out.key = Key{DB: r.DB, Name: r.Name, Kind: r.Type.Kind(), Deadline: r.Deadline, Offset: l.file.Offset()}
	key := &out.key
	key.Expired = out.hasExpired(r.Deadline)
	if r.DB >= databases {
		out.refuse(errDatabase)
	}
	if r.HasMetadata {
		key.Omitted = "the metadata that a module had attached to it was not copied"
	}
	out.err = out.sink.Begin(key)
	if out.err != nil {
		return
	}
	l.value.write(l.file)
	if l.file.Err() != nil || out.err != nil {
		return
	}
	key.Offset = l.file.Offset()
	out.end()
}

// errLimit says that a command would pass one of the [Limits]. It is an [rdb.ErrLimit].
func errLimit(need int, unit string, limit int) error {
	return fmt.Errorf("writing it takes %d %s at once, which is %w of %d", need, unit, rdb.ErrLimit, limit)
}
