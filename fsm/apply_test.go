package fsm_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
)

var everything = fsm.Budget{Items: math.MaxInt32, Bytes: math.MaxInt32}

func TestSkippedEntryRecordsNothing(t *testing.T) {
	for name, c := range map[string]struct{ index, term, base uint64 }{
		"appended in a later term": {index: 4, term: 2},
		"based on an earlier one":  {index: 4, term: 1, base: 2},
		"based on a later one":     {index: 4, term: 1, base: 4},
		"already applied":          {index: 3, term: 1},
		"long since applied":       {index: 2, term: 1},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.write(start, "SET k 1")
			n.write(start, "SET due v PX 5")
			want, digest, id := n.Progress(), n.Digest(), n.LastBatch("n1")
			want.Index = max(want.Index, c.index)

			e := n.entry(start+100, "INCR k")
			e.Base, e.DeleteBudget = c.base, everything
			out := n.Apply(c.index, c.term, e, everyone)
			results, progress := out.Results, out.Progress
			expect(t, "results", describe(results), describe([]fsm.Result{{ID: e.Batches[0].ID, Status: fsm.Refused}}))
			expect(t, "progress", progress, want)
			expect(t, "digest", n.Digest(), digest)
			expect(t, "id", n.LastBatch("n1"), id)

			e.Base = progress.Index
			expect(t, "the same batch on the right base", text(repliesOf(n.apply(e)[0])), "2")
		})
	}
}

func TestEachMarkAppliesOnce(t *testing.T) {
	n := newNode(t)
	count := 0
	for _, c := range []struct {
		id   fsm.BatchID
		want fsm.BatchStatus
	}{
		{fsm.BatchID{Node: "n1", Boot: 2, Seq: 5}, fsm.Applied},
		{fsm.BatchID{Node: "n1", Boot: 2, Seq: 5}, fsm.Duplicate},
		{fsm.BatchID{Node: "n1", Boot: 2, Seq: 4}, fsm.Duplicate},
		{fsm.BatchID{Node: "n1", Boot: 1, Seq: 99}, fsm.Duplicate},
		{fsm.BatchID{Node: "n2", Boot: 1, Seq: 1}, fsm.Applied},
		{fsm.BatchID{Node: "n1", Boot: 2, Seq: 9}, fsm.Applied},
		{fsm.BatchID{Node: "n1", Boot: 3, Seq: 1}, fsm.Applied},
		{fsm.BatchID{Node: "n1", Boot: 2, Seq: 10}, fsm.Duplicate},
		{fsm.BatchID{Node: "stranger", Boot: 9, Seq: 9}, fsm.Refused},
	} {
		e := n.entry(start)
		e.Batches = []fsm.Batch{batch(c.id, "INCR k"), batch(c.id, "INCR k")}
		results := n.apply(e)
		again := min(c.want, fsm.Duplicate)
		if results[0].Status != c.want || results[1].Status != again || results[1].Answers != nil {
			t.Errorf("%+v, twice in one entry: got %+v, want the statuses %d and %d", c.id, results, c.want, again)
		}
		if c.want == fsm.Applied {
			count++
		}
		expect(t, "the counter", n.read(start, "GET k"), strconv.Itoa(count))
		n.Machine = restore(t, fsm.New(), snapshot(n.Machine))
	}
	expect(t, "the last id", n.LastBatch("n1"), fsm.BatchID{Node: "n1", Boot: 3, Seq: 1})
}

func TestMembershipKeepsTheMarksOfThoseWhoStay(t *testing.T) {
	n := newNode(t)
	status := func(node string) fsm.BatchStatus {
		e := n.entry(start)
		e.Batches = []fsm.Batch{batch(fsm.BatchID{Node: node, Boot: 1, Seq: 1}, "INCR k")}
		return n.apply(e)[0].Status
	}
	expect(t, "a member", status("n1"), fsm.Applied)
	expect(t, "before it joins", status("n3"), fsm.Refused)
	n.SetMembers(n.Progress().Index+1, []string{"n1", "n3"})
	n.SetMembers(n.Progress().Index, []string{"n2"}) // a replay, to be ignored
	expect(t, "a member that stays", status("n1"), fsm.Duplicate)
	expect(t, "one that has left", status("n2"), fsm.Refused)
	expect(t, "one that has joined", status("n3"), fsm.Applied)
}

func TestOnlyWantedBatchesGetReplies(t *testing.T) {
	n := newNode(t)
	e := n.entry(start, "INCR k", "GET k")
	other := batch(fsm.BatchID{Node: "n2", Boot: 1, Seq: 1}, "INCR k", "GET k")
	other.Pipelines = append(other.Pipelines, fsm.Pipeline{DB: 3, Calls: pipeline("GET k", "INCR k").Calls})
	e.Batches = append(e.Batches, other)
	results := n.Apply(2, 1, e, func(m fsm.BatchID) bool { return m.Node == "n2" }).Results
	expect(t, "unwanted", text(repliesOf(results[0])), "")
	expect(t, "wanted", text(repliesOf(results[1])), "2 2 nil 1")
}

func TestStateTimeNeverFalls(t *testing.T) {
	n := newNode(t)
	n.write(start+500, "SET a v")
	expect(t, "a TTL under an earlier stamp", n.write(start, "SET k v PX 10", "PEXPIRETIME k"), "OK 1510")
	expect(t, "state time", n.Progress().Time, start+500)
}

func TestLimitsComeFromTheEntry(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET long 12345678901234567890")
	for line, want := range map[string]string{
		"SET k 12345678":               "OK",
		"SET k 123456789":              "ERR string exceeds",
		"APPEND long x":                "ERR string exceeds",
		"SETRANGE new 8 x":             "ERR string exceeds",
		"MSET a 12345678 b 123456":     "OK",
		"MSET a 12345678 b 1234567":    "ERR the command is larger",
		"DEL v w x y":                  "0",
		"DEL v w x y z":                "ERR the command has more",
		"EXISTS long long long long x": "4",
	} {
		e, before := n.entry(start, line), n.Digest()
		e.Limits = command.Limits{String: 8, Command: 20, Args: 5}
		got := repliesOf(n.apply(e)[0])
		if !strings.HasPrefix(text(got), want) || got[0].IsError() && n.Digest() != before {
			t.Errorf("%s: got %s, want %s, and no change after an error", line, text(got), want)
		}
	}
}

func TestOverMemoryRefusesOnlyGrowth(t *testing.T) {
	n := newNode(t)
	n.write(start, "MSET a 1 b 2")
	e := n.entry(start, "SET c 3", "HSET h f v", "GET a", "PEXPIRE a 5", "DEL b")
	e.OverMemory = true
	const oom = "OOM command not allowed when used memory > 'maxmemory'."
	expect(t, "over", text(repliesOf(n.apply(e)[0])), oom+" "+oom+" 1 1 1")
	expect(t, "in the next entry", n.write(start, "EXISTS c h", "SET c 3"), "0 OK")
}

// staggered has one deadline at each of 1001 to 1006, spread over databases, keys and fields.
func staggered(t *testing.T) *node {
	t.Helper()
	n := newNode(t)
	n.write(start,
		"SET d 123456789 PX 4", "MOVE d 15", "SET a 123456789 PX 1", "MOVE a 7", "SET e 123456789 PX 5",
		"HSETEX h PX 6 FIELDS 1 f 123456789", "HSETEX h PX 2 FIELDS 1 b 123456789",
		"HSETEX i PX 3 FIELDS 1 c 123456789", "HSET i lasting v", "MOVE i 2")
	return n
}

func TestReapGoesInDeadlineOrder(t *testing.T) {
	n := staggered(t)
	for want := int64(start + 1); want <= start+6; want++ {
		expect(t, "the next deadline", n.Progress().NextDeadline, want)
		n.reap(start+100, fsm.Budget{Items: 1, Bytes: 1000})
	}
	stats := n.Stats(0)
	expect(t, "a deadline is left", n.Progress().HasDeadline, false)
	expect(t, "expired keys and fields", [2]uint64{stats.Expired.Keys, stats.Expired.Elements}, [2]uint64{3, 3})
	expect(t, "keys in databases 0 and 2", [2]int{stats.Databases[0].Keys, stats.Databases[2].Keys}, [2]int{0, 1})
}

func TestReapStopsAtItsBudgetOrTime(t *testing.T) {
	for _, c := range []struct {
		time    int64
		budget  fsm.Budget
		deleted int64
	}{
		{start + 100, fsm.Budget{}, 0},
		{start + 100, fsm.Budget{Items: 4, Bytes: 1000}, 4},
		{start + 100, fsm.Budget{Items: 100, Bytes: 1}, 1},  // an item larger than the budget still goes
		{start + 100, fsm.Budget{Items: 100, Bytes: 32}, 3}, // a field counts its key too,
		{start + 100, fsm.Budget{Items: 100, Bytes: 33}, 4},
		{start + 1, everything, 0},
		{start + 3, everything, 2},
	} {
		n := staggered(t)
		n.reap(c.time, c.budget)
		if got := n.Progress().NextDeadline - start - 1; got != c.deleted {
			t.Errorf("%+v at %d deletes %d items, want %d", c.budget, c.time, got, c.deleted)
		}
	}
}

func TestRenewalBeatsALaterReap(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET k v PX 5", "HSETEX h PX 5 FIELDS 2 f v g v")
	n.write(start+5, "PEXPIRE k 100", "HPERSIST h FIELDS 1 f")
	n.reap(start+6, everything)
	expect(t, "after the reap", n.read(start+6, "GET k", "HGETALL h"), "v [f v]")
}

func TestEachExpiryHappensOnce(t *testing.T) {
	n := newNode(t)
	n.write(start, "MSETEX 2 a v b v PX 5", "HSETEX h PX 5 FIELDS 2 f v g v", "HSET h lasting v")
	for _, c := range []struct {
		lines        []string
		keys, fields uint64
	}{
		{[]string{"GET a", "HGET h f"}, 0, 0}, // most nodes skip these
		{[]string{"PERSIST a", "HDEL h f"}, 1, 1},
		{[]string{"PERSIST a", "HDEL h f"}, 1, 1},
	} {
		n.write(start+6, c.lines...)
		got := n.Stats(0).Expired
		expect(t, "after "+c.lines[0], [2]uint64{got.Keys, got.Elements}, [2]uint64{c.keys, c.fields})
	}
	n.reap(start+6, everything)
	got := n.Stats(0).Expired
	expect(t, "after the reap", [2]uint64{got.Keys, got.Elements}, [2]uint64{2, 2})
}

func TestRewindWaitsUntilNothingIsOverdue(t *testing.T) {
	for _, due := range []string{"MSETEX 2 a v b v PX 5", "HSETEX h PX 5 FIELDS 2 f v g v"} {
		n := newNode(t)
		n.write(start, due, "SET later v PX 9000")
		n.apply(n.entry(5000))
		for _, want := range []struct {
			time int64
			era  uint64
		}{{5000, 0}, {start, 1}} {
			e := n.entry(start)
			e.Rewind, e.DeleteBudget = true, fsm.Budget{Items: 1, Bytes: 1000}
			n.apply(e)
			expect(t, "state time", n.Progress().Time, want.time)
			expect(t, "era", n.Progress().Era, want.era)
			expect(t, "what is visible", n.read(start, "KEYS *", "PEXPIRETIME later"), "[later] 10000")
		}
	}
}
