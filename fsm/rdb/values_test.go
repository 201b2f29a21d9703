package rdb_test

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// pack makes the string of a short listpack, from items that each take at most 127 bytes.
func pack(items ...string) string {
	var body []byte
	for _, item := range items {
		body = append(append(body, item...), byte(len(item)))
	}
	size := byte(len(body) + 7)
	return string([]byte{size, size, 0, 0, 0, byte(len(items)), 0}) + string(body) + "\xff"
}

// node begins a stream with one node, whose base ID is 0-0 and whose one field name is f.
func node(live string, entries ...string) string {
	return "\x0f\x01\x10" + strings.Repeat("\x00", 16) + pack(append([]string{live, "\x00", "\x01", "\x81f", "\x00"}, entries...)...)
}

func entry(ms string) []string { return []string{"\x02", ms, "\x00", "\x81v", "\x04"} }

func TestBadValuesAreRefused(t *testing.T) {
	const never, zero = "\xff\xff\xff\xff\xff\xff\xff\xff", "\x00\x00\x00\x00\x00\x00\x00\x00"
	for _, c := range []struct{ body, want string }{
		{"\x00\x01vv", "more follows the value, at byte 3"},
		{"\x01\x00", "the collection is empty"},
		{"\x12\x01\x02" + pack(), "the collection is empty"},
		{"\x01\x81" + never + "\x01a", "unexpected EOF, at byte 12"},
		{"\x12\x01\x03", "a list has no node of kind 3"},
		{"\x03\x01\x01m\xfd", `the score of "m" is not a number`},
		{"\x03\x01\x01m\x02xy", "not a number"},
		{"\x05\x01\x01m" + never, "not a number"},
		{"\x11" + pack("\x81m", "\x83nan"), "not a number"},
		{"\x10" + pack("\x81f"), "a listpack has too few items, at byte 1"},
		{"\x14" + pack("\x85abc"), "a listpack is cut short"},
		{"\x14" + pack("\xf5"), "unknown form"},
		{"\x14" + strings.Replace(pack("\x81a"), "a\x02", "a\x03", 1), "an item that is not of the size"},
		{"\x14\x07\x08\x00\x00\x00\x00\x00\xff", "a listpack is not of the size"},
		{"\x14\x07\x07\x00\x00\x00\x00\x00\x00", "lacks its last byte"},
		{"\x14\x09\x09\x00\x00\x00\x02\x00\x01\x01\xff", "number of items"},
		{"\x19" + zero + pack("\x81f", "\x81v", "\x81x"), "a string in the place of a number"},
		{"\x19" + zero + pack("\x81f", "\x81v", "\xdf\xff"), `the deadline of "f" is out of range`},
		{"\x18" + zero + "\x01\x81" + never + "\x01f\x01v", "out of range"},
		{"\x18" + never + "\x01\x02\x01f\x01v", "out of range"},
		{"\x0b\x0a\x03\x00\x00\x00\x01\x00\x00\x00\x01\x00", "an intset has numbers of an unknown width"},
		{"\x0b\x0c\x02\x00\x00\x00\x02\x00\x00\x00\x01\x00\x01\x00", "an intset is out of order"},
		{"\x0b\x0a\x02\x00\x00\x00\xff\xff\xff\xff\x01\x00", "number of items"},
		{"\x0a\x0d\x0d\x00\x00\x00\x0a\x00\x00\x00\x01\x00\x01\xf1\xff", "a ziplist has an item that is not of the size"},
		{"\x0a\x0d\x0d\x00\x00\x00\x0a\x00\x00\x00\x01\x00\x00\xc1\xff", "a ziplist has an item of an unknown form"},
		{"\x09\x07\x01\x01f\x01\x09v\xff", "a zipmap is cut short"},
		{"\x0f\x01\x01x", "does not begin with an ID"},
		{node("\x01", entry("\x00")...), "entry 0-0 is out of order"},
		{node("\x02", slices.Concat(entry("\x02"), entry("\x01"))...), "entry 1-0 is out of order"},
		{node("\x02", entry("\x01")...), "number of entries"},
		{node("\x01", "\x02", "\x01", "\x00", "\x81v", "\x05"), "an entry without the number of items"},
		{node("\x01", "\x00", "\x01", "\x00", "\x00", "\x04"), "has no fields"},
		{node("\x01", "\x00", "\x01", "\x00", "\xf3\x00\x00\x00\x01"), "an entry of 16777216 fields is over the limit"},
		{node("\x01", entry("\x02")...) + "\x02\x02\x00\x00", "a stream of 1 entries states a length of 2"},
		{node("\x01", entry("\x02")...) + "\x01\x01\x00\x00", "after its last ID, 1-0"},
		{"\x13\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00", "after its last ID, 1-0"},
		{"\x0f\x00\x00\x00\x00\x01\x01g\x00\x00\x00\x01\x01c" + never + "\x00", "a time of -1"},
		{"\x07\x81\x45\xe2\x52\x38\xdf\x91\x2c\x03", "the module type ReJSON-RL is not supported"},
		{"\xf3\x01", "a module's metadata on a key is not supported"},
		{"\x08", "the type 8 of RDB version 14 is not supported, at byte 0"},
	} {
		if _, err := collect(unsummed(c.body, rdb.Redis88)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gives %v, want %q", c.body, err, c.want)
		}
	}
	if _, err := collect(unsummed("\x18", rdb.Valkey90)); !errors.Is(err, rdb.ErrUnsupported) {
		t.Errorf("Redis's type in Valkey's version gives %v", err)
	}
}

func TestCutPayloadsAreRefused(t *testing.T) {
	for name, payload := range recordings(t) {
		for size := range min(len(payload)-10, 200) {
			if _, err := collect(unsummed(payload[:size], versionOf(payload))); err == nil {
				t.Errorf("%s is taken when cut to %d bytes", name, size)
			}
		}
	}
}

func TestEachReaderGetsTheOldestVersion(t *testing.T) {
	const refused = 0
	readers := []rdb.Version{rdb.Redis26, rdb.Redis50, rdb.Redis72, rdb.Redis74, rdb.Redis86, rdb.Redis88, rdb.Valkey90}
	payloads := recordings(t)
	for name, want := range map[string][]rdb.Version{
		"zset-small":       {6, 6, 6, 6, 6, 6, 6},
		"hash-small-timed": {refused, refused, refused, 12, 12, 12, 80},
		"stream":           {refused, 9, 10, 10, 10, 10, 10},
		"stream-inactive":  {refused, 9, 11, 11, 11, 11, 11},
		"stream-receipts":  {refused, 9, 11, 11, 13, 13, 11},
		"stream-nacked":    {refused, refused, refused, refused, refused, 14, refused},
		"stream-wide":      {refused, 9, 9, 9, 9, 14, 80}, // it has an item whose size servers write in two ways
	} {
		c, _ := collect(payloads["redis-8.8/"+name])
		for i, reader := range readers {
			payload, err := payloadFor(c.value(), reader)
			if want[i] == refused && errors.Is(err, rdb.ErrUnsupported) {
				continue
			}
			if _, readErr := collect(payload); readErr != nil || versionOf(payload) != want[i] {
				t.Errorf("%s for version %d is %.40q, %v, %v; want version %d", name, reader, payload, err, readErr, want[i])
			}
		}
	}
}

func TestAWrongLengthFailsTheEncoder(t *testing.T) {
	list := rdb.Collection{Kind: rdb.KindList, Elements: rdb.Items[rdb.Element]{Len: 2, All: slices.Values(named("a"))}}
	if _, err := payloadFor(list, rdb.Redis88); err == nil {
		t.Error("the list was written")
	}
}

// A heapWatcher takes a stream's entries, and measures the live heap at one of them.
type heapWatcher struct {
	*collector
	left int
	heap uint64
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func (w *heapWatcher) Entry(rdb.Entry) error {
	w.left--
	if w.left == 1000 {
		w.heap = liveHeap()
	}
	return nil
}

func TestAHugeValuePassesInLittleMemory(t *testing.T) {
	const entries = 30_000
	fields := []string{"f", strings.Repeat("v", 1000)}
	huge := rdb.Stream{
		Header: rdb.StreamHeader{Length: entries, FirstID: rdb.ID{Ms: 1}, LastID: rdb.ID{Ms: entries}, Added: entries},
		Entries: func(yield func(rdb.Entry) bool) {
			for ms := uint64(1); ms <= entries && yield(rdb.Entry{ID: rdb.ID{Ms: ms}, Fields: fields}); {
				ms++
			}
		},
	}
	before := liveHeap()
	r, w := io.Pipe()
	go func() { w.CloseWithError(rdb.WritePayload(w, huge, rdb.Redis88)) }()
	d, watcher := rdb.NewDecoder(r, rdb.Redis88, roomy), &heapWatcher{collector: new(collector), left: entries}
	d.Value(rdb.TypeOf(d.Byte(), rdb.Redis88), watcher)
	if _, err := io.Copy(io.Discard, r); err != nil || d.Err() != nil || watcher.left != 0 || watcher.heap > before+1<<20 {
		t.Errorf("%d entries are left, and the heap went from %d to %d: %v, %v", watcher.left, before, watcher.heap, err, d.Err())
	}
}

// FuzzDecode checks that what the decoder takes can be written, and reads back the same.
func FuzzDecode(f *testing.F) {
	for _, payload := range recordings(f) {
		f.Add([]byte(payload[:len(payload)-10]), versionOf(payload) == rdb.Valkey90)
	}
	f.Add([]byte("\x09\x09\x01\x01f\x01\x02v..\xff"), false)
	f.Fuzz(func(t *testing.T, body []byte, valkey bool) {
		version := map[bool]rdb.Version{false: rdb.Redis88, true: rdb.Valkey90}[valkey]
		c, err := collect(unsummed(string(body), version))
		if err != nil {
			if at, ok := errors.AsType[*rdb.Error](err); !ok || at.Offset > int64(len(body)) {
				t.Fatalf("the error has no offset within the input: %v", err)
			}
			return
		}
		payload, err := payloadFor(c.value(), version)
		again, readErr := collect(payload)
		if err := errors.Join(err, readErr); err != nil || fmt.Sprint(again) != fmt.Sprint(c) {
			t.Fatalf("%s\nreads back as\n%s\n%v", c, again, err)
		}
	})
}
