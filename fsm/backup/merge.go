package backup

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/slots"
)

// A Part is the backup of one shard.
type Part struct {
	Shard string
	Slots slots.Set
	From  io.Reader
}

// A Merger makes one backup from those of all shards. It holds one chunk of each part at a time, and the
// names of the keys whose expiries are held for one feed.
//
// The backup has the policies and settings of the first part, the highest time and token counter of any, and the
// scripts and libraries of them all.
type Merger struct {
	// LeftOut names the libraries that the backup lacks, because they clash with those of an earlier part.
	LeftOut []ShardLibrary

	head   Contents
	inputs []*input
}

// A ShardLibrary is a library of functions, as one shard has it.
type ShardLibrary struct{ Shard, Name string }

// An input is a part that is being read.
type input struct {
	Part
	*cursor
}

func (in *input) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("shard %s: %w", in.Shard, err)
}

func (in *input) next() error { return in.blame(in.advance()) }

// NewMerger reads the head of each part.
func NewMerger(parts []Part) (*Merger, error) {
	m := &Merger{head: newLoader().Contents}
	for _, part := range parts {
		in := &input{Part: part}
		var err error
		in.cursor, err = openCursor(part.From)
		for err == nil && in.section == inHead {
			err = in.advance()
		}
		if err != nil {
			return nil, in.blame(err)
		}
		m.addHead(part.Shard, &in.head.Contents)
		in.head = newLoader() // its scripts and libraries may be large
		m.inputs = append(m.inputs, in)
	}
	return m, nil
}

func (m *Merger) addHead(shard string, part *Contents) {
	head := &m.head
	if len(m.inputs) == 0 {
		head.Events, head.Policies = part.Events, part.Policies
	}
	head.Info = Info{max(head.Info.Version, part.Info.Version), max(head.Info.Time, part.Info.Time), head.Info.Keys + part.Info.Keys}
	head.LastToken = max(head.LastToken, part.LastToken)
	for _, source := range part.Scripts.All() {
		head.Scripts.Add(source)
	}
	for library := range part.Libraries.All() {
		if !m.addLibrary(library) {
			m.LeftOut = append(m.LeftOut, ShardLibrary{shard, library.Name})
		}
	}
}

// addLibrary reports false if the library has other code than one of its name, if one of its functions is in
// another library, or if it would pass a limit.
func (m *Merger) addLibrary(library *settings.Library) bool {
	earlier, exists := m.head.Libraries.Get(library.Name)
	if exists {
		return earlier.SHA == library.SHA
	}
	united, err := m.head.Libraries.With(&settings.LibraryChange{Added: []*settings.Library{library}})
	if err == nil {
		m.head.Libraries = united
	}
	return err == nil
}

// Head describes the merged backup.
func (m *Merger) Head() Head { return headOf(&m.head) }

// Write reads the rest of the parts, and writes the backup. If it fails, what it has written is not a whole backup.
func (m *Merger) Write(w io.Writer) error {
	stream, err := beginStream(w)
	if err != nil {
		return err
	}
	m.head.writeHead(stream)
	for inputs := m.atNextFeed(); len(inputs) > 0; inputs = m.atNextFeed() {
		if err := mergeFeed(stream, inputs); err != nil {
			return err
		}
	}
	if err := m.mergeKeys(stream); err != nil {
		return err
	}
	return stream.Close()
}

// atNextFeed returns the inputs that stand at the lowest feed of any.
func (m *Merger) atNextFeed() (lowest []*input) {
	for _, in := range m.inputs {
		switch {
		case !in.held.IsFeed():
		case len(lowest) == 0 || in.held.Feed.Compare(lowest[0].held.Feed) < 0:
			lowest = []*input{in}
		case in.held.Feed == lowest[0].held.Feed:
			lowest = append(lowest, in)
		}
	}
	return lowest
}

// mergeFeed makes one queue of the expiries that some shards hold for a feed. It puts those of one shard after
// those of another. An expiry names its key by rank, so each needs the rank among the keys of all.
func mergeFeed(stream *wire.ChunkWriter, inputs []*input) error {
	record := feed.RecordOfFeed(inputs[0].held.Feed).Append(nil)
	stream.Record(record)
	keysOf := make([][]string, len(inputs))
	for i, in := range inputs {
		err := in.next()
		for ; err == nil && in.held.IsKey(); err = in.next() {
			keysOf[i] = append(keysOf[i], strings.Clone(in.held.Key))
		}
		if err != nil {
			return err
		}
	}
	keys := slices.Concat(keysOf...)
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, key := range keys {
		record = feed.RecordOfKey(key).Append(record[:0])
		stream.Record(record)
	}
	for i, in := range inputs {
		for in.held.IsExpiry() {
			expiry := in.held
			if expiry.Rank >= len(keysOf[i]) {
				return in.blame(fmt.Errorf("a held expiry has no key number %d", expiry.Rank))
			}
			expiry.Rank, _ = slices.BinarySearch(keys, keysOf[i][expiry.Rank])
			record = expiry.Append(record[:0])
			if !stream.Record(record) {
				return stream.Close()
			}
			if err := in.next(); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeKeys writes the pieces of all parts in the order of the keyspace, on which [Verify] relies.
func (m *Merger) mergeKeys(stream *wire.ChunkWriter) error {
	byKey := func(a, b *input) int { return a.key.Compare(b.key) }
	waiting := slices.SortedFunc(slices.Values(m.inputs), byKey)
	var record []byte
	for len(waiting) > 0 {
		in := waiting[0]
		switch {
		case in.section == atEnd:
			waiting = waiting[1:]
			continue
		case in.section != inKeys:
			return in.blame(errors.New("its backup has a record that is out of place"))
		case !in.Slots.HasKey(in.key.Name):
			return in.blame(fmt.Errorf("its backup has the key %.64q, whose slot is another shard's", in.key.Name))
		}
		record = append(record[:0], in.raw...)
		if !stream.Record(record) {
			return stream.Close()
		}
		if err := in.next(); err != nil {
			return err
		}
		place, _ := slices.BinarySearchFunc(waiting[1:], in, byKey)
		copy(waiting[:place], waiting[1:])
		waiting[place] = in
	}
	return nil
}
