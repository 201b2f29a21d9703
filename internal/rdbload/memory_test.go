package rdbload_test

import (
	"bufio"
	"errors"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/internal/rdbload"
)

// numbered returns items that are made from first, first+step and so on, up to last.
func numbered[T any](first, last, step int, item func(int) T) rdb.Items[T] {
	return rdb.Items[T]{Len: (last-first)/step + 1, All: func(yield func(T) bool) {
		for i := first; i <= last; i += step {
			if !yield(item(i)) {
				return
			}
		}
	}}
}

func idOf(i int) rdb.ID { return rdb.ID{Ms: uint64(i)} }

// busyStream has entries that are all pending, each delivered at the time in its ID, and owned by consumers in turn.
func busyStream(entries, consumers int, value string) rdb.Stream {
	group := rdb.StreamGroup{
		Group:   rdb.Group{Name: "g", Delivered: idOf(entries)},
		Pending: numbered(1, entries, 1, func(i int) rdb.Pending { return rdb.Pending{ID: idOf(i), DeliveredAt: int64(i)} }),
		Consumers: numbered(1, consumers, 1, func(i int) rdb.StreamConsumer {
			return rdb.StreamConsumer{Consumer: rdb.Consumer{Name: strconv.Itoa(i)}, Owned: numbered(i, entries, consumers, idOf)}
		}),
	}
	return rdb.Stream{
		Header:  rdb.StreamHeader{Length: int64(entries), FirstID: idOf(1), LastID: idOf(entries), Added: int64(entries)},
		Entries: numbered(1, entries, 1, func(i int) rdb.Entry { return rdb.Entry{ID: idOf(i), Fields: []string{"f", value}} }).All,
		Groups:  numbered(1, 1, 1, func(int) rdb.StreamGroup { return group }),
	}
}

// loadValue loads a file that has one value, without ever holding the file. It returns the most that the heap grew by.
func loadValue(v rdb.Value, limits rdbload.Limits, to callback) (growth int64, _ error) {
	in, out := io.Pipe()
	var writer errgroup.Group
	writer.Go(func() error {
		layout, err := rdb.TypeFor(v, rdb.Redis88)
		e := rdb.NewEncoder(out, rdb.Redis88)
		e.Raw("REDIS0014" + string([]byte{layout.Code()}) + "\x01k")
		e.Value(layout, v)
		e.Byte(0xff)
		return out.CloseWithError(errors.Join(err, e.Finish()))
	})
	meter := &heapMeter{from: in, before: liveHeap()}
	_, err := rdbload.Load(bufio.NewReader(meter), rdbload.Options{Limits: limits}, callback(func(c rdbload.Command) error {
		meter.count(c.Size())
		return to(c)
	}))
	in.Close()
	return meter.growth, errors.Join(err, writer.Wait())
}

// A heapMeter looks at the heap after each few megabytes that pass.
type heapMeter struct {
	from           io.Reader
	passed         int
	before, growth int64
}

func (m *heapMeter) Read(b []byte) (int, error) {
	n, err := m.from.Read(b)
	m.count(n)
	return n, err
}

func (m *heapMeter) count(bytes int) {
	m.passed += bytes
	if m.passed > 4<<20 {
		m.passed, m.growth = 0, max(m.growth, liveHeap()-m.before)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryDoesNotGrowWithAKey(t *testing.T) {
	const count, allowed = 80_000, 6 << 20
	value := strings.Repeat("v", 250) // which makes 20 MB

	fields := 0
	hash := numbered(1, count, 1, func(i int) rdb.Element { return rdb.Element{Name: strconv.Itoa(i), Value: value} })
	growth, err := loadValue(rdb.Collection{Kind: rdb.KindHash, Elements: hash}, roomy, func(c rdbload.Command) error {
		fields += len(c[2:]) / 2
		return nil
	})
	if err != nil || fields != count || growth > allowed {
		t.Errorf("a hash gave %d fields, and took %d bytes: %v", fields, growth, err)
	}

	entries, claims := 0, 0
	growth, err = loadValue(busyStream(count, 7, value), roomy, func(c rdbload.Command) error {
		switch {
		case c[0] == "XCLAIM" && c[5] == c[7]+"-0":
			claims++
		case c[0] == "XADD" && c[2] == idOf(entries+1).String() && c[4] == value:
			entries++
		}
		return nil
	})
	if err != nil || entries != count || claims != count || growth > allowed {
		t.Errorf("a stream gave %d entries and %d claims, and took %d bytes: %v", entries, claims, growth, err)
	}

	text := rdb.String{Len: count * len(value), Chunks: numbered(1, count, 1, func(int) string { return value }).All}
	growth, err = loadValue(text, rdbload.Limits{String: 10 << 20, Command: 64 << 20, Args: 10}, nil)
	if !errors.Is(err, rdb.ErrLimit) || growth > allowed {
		t.Errorf("a string over the limit took %d bytes: %v", growth, err)
	}
}

func TestALargeStreamNeedsATemporaryFile(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	_, err := loadValue(busyStream(300, 1, strings.Repeat("v", 4000)), roomy, nil)
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkSmallStrings(b *testing.B) {
	const record = "\xfc\x05\x40\x94\x52\xa3\x03\x00\x00" + "\x00\x0esession:123456\x200123456789abcdef0123456789abcdef"
	file := "REDIS0004" + strings.Repeat(record, b.N) + "\xff"
	b.ReportAllocs()
	b.ResetTimer()
	_, err := rdbload.Load(bufio.NewReader(strings.NewReader(file)), rdbload.Options{Limits: roomy}, callback(func(rdbload.Command) error { return nil }))
	if err != nil {
		b.Fatal(err)
	}
}
