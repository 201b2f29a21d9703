package export

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/backup"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// turnBytes is how much is copied from one shard's file before the next has its turn. The files are read side by
// side, because a node may drop an export that has long gone unread.
const turnBytes = 256 << 10

// noLimits suits the parts, which come from the cluster's own nodes.
var noLimits = rdb.Limits{String: math.MaxInt, Block: math.MaxInt, Width: math.MaxInt}

// A Joint is the RDB files of all shards, which are to become one.
type Joint struct {
	// Reader is the release for which each of the parts is written.
	Reader rdb.Release
	// Parts are written with [Options.AsPart]. They are read a few bytes at a time, so they should be buffered.
	Parts []backup.Part
	// Libraries take the place of those in the parts. An RDB file does not name a library's functions, so it cannot
	// show that two libraries clash, and a server would refuse a file that had both. A [backup.Merger] can tell.
	Libraries *backup.Merger
	// Keys is about how many the parts have. The reader sizes its table by that.
	Keys int

	courier courier
}

// A partFile is a part that is being read.
type partFile struct {
	shard string
	file  *rdb.File
	key   rdb.Record // is the next to be copied, unless the file has ended
	ended bool
	ctime int64 // in Unix seconds
}

// Write reads the parts, and writes the file. After an error, what it has written has no end and no checksum.
func (j *Joint) Write(w io.Writer) error {
	var files []*partFile
	var ctime int64
	j.courier = courier{waiting: map[string][][]string{}}
	for _, part := range j.Parts {
		f := &partFile{shard: part.Shard, file: rdb.OpenFile(part.From, noLimits)}
		if err := f.advance(); err != nil {
			return err
		}
		if err := j.courier.collect(f); err != nil {
			return err
		}
		files, ctime = append(files, f), max(ctime, f.ctime)
	}
	j.courier.time = ctime * 1000
	out := rdb.NewFileWriter(w, j.Reader)
	out.Aux("ctime", strconv.FormatInt(ctime, 10))
	for _, source := range j.sources() {
		out.Library(source)
	}
	out.Database(0, j.Keys, 0)
	for len(files) > 0 {
		for _, f := range files {
			if err := j.takeTurn(out, f); err != nil {
				return err
			}
		}
		files = slices.DeleteFunc(files, func(f *partFile) bool { return f.ended })
	}
	if err := j.courier.createFeeds(out); err != nil {
		return err
	}
	return out.Close()
}

// sources returns the code of the libraries that the file gets.
func (j *Joint) sources() (sources []string) {
	if !j.Reader.Version().Reads(rdb.Redis70) {
		return nil
	}
	byName := j.Libraries.Head().Libraries
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		sources = append(sources, byName[name])
	}
	return sources
}

func (j *Joint) takeTurn(out *rdb.FileWriter, f *partFile) error {
	for end := f.file.Offset() + turnBytes; !f.ended && f.file.Offset() < end; {
		err := j.courier.copyKey(out, f)
		if err != nil {
			return cmp.Or(f.err(), err)
		}
		if err := f.advance(); err != nil {
			return err
		}
	}
	return nil
}

// advance moves to the next key, or to the end.
func (f *partFile) advance() error {
	for {
		record, ok := f.file.Next()
		if !ok || record.Kind == rdb.KeyRecord {
			f.key, f.ended = record, !ok
			return f.err()
		}
		if record.Kind == rdb.AuxRecord && record.Name == "ctime" {
			f.ctime, _ = strconv.ParseInt(record.Text, 10, 64) // no server depends on it
		}
	}
}

func (f *partFile) err() error {
	err := f.file.Err()
	if err != nil {
		return fmt.Errorf("shard %s: %w", f.shard, err)
	}
	return nil
}

// Report describes the file that Write has written, given the reports on its parts.
func (j *Joint) Report(parts []Report) Report {
	whole := Report{Libraries: len(j.sources())}
	for _, part := range append(slices.Clip(parts), j.courier.report) {
		whole.Time, whole.Keys = max(whole.Time, part.Time), whole.Keys+part.Keys
		whole.SuitsOnlyReader = whole.SuitsOnlyReader || part.SuitsOnlyReader
		for _, loss := range part.Losses {
			whole.lossOf(loss.Kind).merge(loss)
		}
	}
	for _, library := range j.Libraries.LeftOut {
		name := displayName(noDB, library.Name) + " of shard " + library.Shard
		whole.lossOf(clashingLibraries).merge(Loss{Count: len(j.Libraries.LeftOut), Names: []string{name}})
	}
	return whole
}

// merge adds the loss of another shard. Shards have different keys. They may have the same policies, libraries and
// feeds, and those can be told apart only as far as they are named. So their count may be too low.
func (l *Loss) merge(other Loss) {
	count := max(l.Count, other.Count)
	if l.Unit == "keys" {
		count = l.Count + other.Count
	}
	for _, name := range other.Names {
		if !slices.Contains(l.Names, name) {
			l.Names = append(l.Names, name)
		}
	}
	l.Count, l.Names = max(count, len(l.Names)), l.Names[:min(len(l.Names), MaxNames)]
}
