package importer

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// Redis 6 reads its clock anew for each of TIME, PTTL, TIME, PTTL.
func TestDerivedDeadlineIsNeverLateAndExactWithoutAStall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const want = 1_800_000_060_000
		stall := rapid.SampledFrom([]int64{333, 5000}).Draw(t, "longest step in µs")
		now := time.UnixMilli(want - 60_000)
		clock := func() time.Time {
			now = now.Add(time.Duration(rapid.Int64Range(0, stall).Draw(t, "step")) * time.Microsecond)
			return now
		}
		sample := func() ttlSample { return ttlSample{clock(), want - clock().UnixMilli()} }
		if got := bestDeadline(sample(), sample()); got > want || got < want-5 || got != want && stall == 333 {
			t.Fatalf("got %d, want %d", got, deadline(want))
		}
	})
}

func TestDerivedDeadlineOfAKeyWithNoTimeLeftOrNoLimit(t *testing.T) {
	for ttls, want := range map[[2]int64]deadline{{-1, -1}: never, {-2, -2}: gone, {1, 0}: gone, {1, -2}: gone} {
		if got := bestDeadline(ttlSample{time.Now(), ttls[0]}, ttlSample{time.Now(), ttls[1]}); got != want {
			t.Errorf("PTTL answers %v: got %d, want %d", ttls, got, want)
		}
	}
}

func TestClockWarningAllowsForSlowAnswers(t *testing.T) {
	for source, want := range map[clockReading]string{
		{offset: 200 * time.Millisecond}:               "",
		{offset: 2 * time.Second, margin: time.Minute}: "",
		{offset: 2 * time.Second}:                      "2s ahead of",
		{offset: -time.Hour, margin: time.Second}:      "1h0m0s behind",
	} {
		if got, differ := compareClocks(source, clockReading{}); differ != (want != "") || !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", source, got, want)
		}
	}
}

func TestMergedTransactionsKeepTheirOrderAndTheLimits(t *testing.T) {
	l := limits{stringSize: 10, commandSize: 90, args: 12}
	rapid.Check(t, func(t *rapid.T) {
		commands := rapid.Map(rapid.SliceOfN(rapid.StringN(0, 10, 10), 1, 3), func(args []string) command { return args })
		part := rapid.Map(rapid.SliceOfN(commands, 1, 3), func(c []command) transaction { return c })
		parts := rapid.SliceOf(part).Draw(t, "parts")
		for tx, n := range l.merge(slices.Clone(parts)) {
			if err := l.check(tx); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(slices.Concat(parts[:n]...), tx); diff != "" {
				t.Fatal(diff)
			}
			parts = parts[n:]
		}
		if len(parts) > 0 {
			t.Fatalf("left out: %q", parts)
		}
	})
}

func TestBatchesAreBoundedInBytes(t *testing.T) {
	var keys []*keyCopy
	for _, weight := range []int{1, 1, pageBytes - 2, 1, 8 * pageBytes, pageBytes / 2, pageBytes / 2, 1} {
		keys = append(keys, &keyCopy{firstPageBytes: weight})
	}
	var got []int
	for batch := range batches(keys) {
		got = append(got, len(batch))
	}
	if want := []int{3, 1, 1, 2, 1}; !slices.Equal(got, want) {
		t.Errorf("got batches of %v, want %v", got, want)
	}
}

func TestFirstPageIsBoundedInCountAndBytes(t *testing.T) {
	for _, c := range []struct{ length, bytes, count int }{
		{length: 10, bytes: 200, count: 36},
		{length: 5_000_000, bytes: 100_000_000, count: pageElements},
		{length: 100, bytes: 100 * 100_000, count: 10},
		{length: 3, bytes: 3 * 8 * pageBytes, count: 1},
		{length: 1000, bytes: 0, count: 252},
	} {
		if count, weight := firstPage(c.length, c.bytes); count != c.count || weight > pageBytes {
			t.Errorf("%+v: got %d elements, %d bytes", c, count, weight)
		}
	}
}

func TestFieldsKeepTheirOrderAndDeadlines(t *testing.T) {
	got := addFields("h", []element{
		{name: "a", value: "1", deadline: never}, {name: "b", value: "2", deadline: 70},
		{name: "c", value: "3", deadline: 70}, {name: "d", value: "4", deadline: never},
	})
	want := []command{{"HSET", "h", "a", "1"}, {"HSETEX", "h", "PXAT", "70", "FIELDS", "2", "b", "2", "c", "3"}, {"HSET", "h", "d", "4"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestASourceThatCannotBeListedIsRefused(t *testing.T) {
	for want, info := range map[string]map[string]map[string]string{
		"still loading": {"Keyspace": {}, "Persistence": {"loading": "1"}},
		"does not list": {"Server": {}},
		`for "db"`:      {"Keyspace": {"db": "keys=1"}},
	} {
		if _, err := parseSourceInfo(info); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", info, err, want)
		}
	}
}

// Redis 6 reads its clock anew for each of TIME, XPENDING, TIME, XPENDING.
func TestDeliveryTimeIsNeverLateAndExactWithoutAStall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const want = 1_800_000_000_000
		stall := rapid.SampledFrom([]int64{333, 5000}).Draw(t, "longest step in µs")
		now := time.UnixMilli(want + 60_000)
		clock := func() time.Time {
			now = now.Add(time.Duration(rapid.Int64Range(0, stall).Draw(t, "step")) * time.Microsecond)
			return now
		}
		sample := func() idleSample { return idleSample{clock(), clock().UnixMilli() - want} }
		a, b := sample(), sample()
		if got := idleOrigin(a, b) - b.idle; got > want || got < want-5 || got != want && stall == 333 {
			t.Fatalf("got %d, want %d", got, int64(want))
		}
	})
}

func TestARangeGoesOnAfterAnID(t *testing.T) {
	const most = math.MaxUint64
	r := idRange{to: streamID{most, most}}
	for id, want := range map[streamID]streamID{{5, 1}: {5, 2}, {5, most}: {6, 0}, {most, most - 1}: {most, most}} {
		if !r.advancePast(id) || r.from != want {
			t.Errorf("after %s: got %s, want %s", id, r.from, want)
		}
	}
	if r.advancePast(r.to) {
		t.Error("the range goes on after the last possible ID")
	}
}

func TestADecoderNoticesAnotherShape(t *testing.T) {
	for name, read := range map[string]func(*decoder){
		"a missing number":       func(d *decoder) { d.number(d.record([]any{"a", int64(1)})["b"]) },
		"a name without a value": func(d *decoder) { d.record([]any{"a"}) },
		"a short row":            func(d *decoder) { d.text(d.row([]any{"1-1"}, 2)[1]) },
		"half an ID":             func(d *decoder) { d.id("1") },
	} {
		var d decoder
		if read(&d); !d.failed {
			t.Errorf("%s went unnoticed", name)
		}
	}
}

func TestOnlyPoliciesThatHarmAStagingKeyAreRefused(t *testing.T) {
	for _, c := range []struct {
		list    policies
		refused bool
	}{
		{policies{{prefix: "", hasDefault: true}, {prefix: "session:", hasMax: true}, {prefix: "tenure:", fed: true}}, false},
		{policies{{prefix: "", hasMax: true}, {prefix: stagingPrefix}}, false},
		{policies{{prefix: "", fed: true}, {prefix: "ten"}}, false},
		{policies{{prefix: "sess:", hasIdle: true, hasLifetime: true}}, false},
		{policies{{prefix: "", hasMax: true}, {prefix: "user:"}}, true},
		{policies{{prefix: "", hasIdle: true}}, true},
		{policies{{prefix: "tenure-", hasLifetime: true}}, true},
		{policies{{prefix: ""}, {prefix: "t", fed: true}}, true},
		{policies{{prefix: "", hasMax: true}, {prefix: stagingPrefix + "A"}}, true},
		{policies{{prefix: stagingPrefix}, {prefix: stagingPrefix + "A", hasMax: true}}, true},
	} {
		if err := c.list.checkStaging(); (err != nil) != c.refused {
			t.Errorf("%+v: got %v", c.list, err)
		}
	}
}
