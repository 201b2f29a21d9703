package fsm_test

import (
	"bytes"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// repeated returns lines, that many times over, with the number of the round in place of #.
func repeated(times int, lines ...string) (all []string) {
	for i := range times {
		for _, line := range lines {
			all = append(all, strings.ReplaceAll(line, "#", strconv.Itoa(i)))
		}
	}
	return all
}

func transaction(lines []string) string { return "EXEC " + strings.Join(lines, " | ") }

// proposed returns the entry that a leader makes of some pipelines.
func proposed(d *fsmtest.Driver, pipelines ...[]string) fsm.Entry {
	e := entryOf(d)
	e.Batches[0].Pipelines = nil
	for _, lines := range pipelines {
		e.Batches[0].Pipelines = append(e.Batches[0].Pipelines, pipeline(lines...))
	}
	return rehearse(d.Machine, e)
}

func isKept(call command.Call) bool { return !call.IsStandIn() }

func withLargeKeys() *fsmtest.Driver {
	d := fsmtest.New(start)
	d.Runner = plainRunner{}
	d.Do("SET", "blob", string(make([]byte, 8_000_000))+"x")
	d.Do(append([]string{"RPUSH", "list"}, repeated(100_000, "#")...)...)
	d.Do(append([]string{"ZADD", "zset"}, repeated(20_000, "#", "#")...)...)
	return d
}

func TestACostlyPipelineTakesOnlyItsTurn(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	d := withLargeKeys()
	bystander := []string{"INCR n", "RPUSH queue a b", "LPOP queue 2", "APPEND log line"}
	moves := regexp.MustCompile("^(RENAME|COPY|ZUNIONSTORE)")
	for name, costly := range map[string][]string{
		"copies of a string":          repeated(1000, "EXEC INCR m | GETRANGE blob 0 3000000"),
		"hashes of one that it makes": append([]string{"SETRANGE new 8000000 x"}, repeated(1000, "DELEX new IFDEQ 0123456789abcdef")...),
		"of one that it renames":      append([]string{"RENAME blob new"}, repeated(1000, "DELEX new IFDEQ 0123456789abcdef", "GETEX new")...),
		"searches of a list":          repeated(1000, "LREM list 0 none"),
		"of one that it fills":        append([]string{"RPUSH new " + strings.Repeat("a ", 100_000)}, repeated(1000, "LREM new 0 none")...),
		"removals":                    repeated(1000, "ZPOPMIN zset 20"),
		"one call that is long":       repeated(3, "ZUNIONSTORE new 1 zset"),
		"transactions":                repeated(1000, "EXEC LREM list 0 none | GET n"),
		"long numbers":                repeated(1000, "INCRBYFLOAT float 1e4900"),
	} {
		e := proposed(d, costly, costly, bystander)
		answers, work, _ := d.Machine.Measure(e)
		_, oneCall, _ := d.Machine.Measure(entryOf(d, pipeline(costly[:2]...).Calls...))
		n := len(answers[0].Replies)
		if n == 0 || n == len(costly) || slices.ContainsFunc(e.Batches[0].Pipelines[0].Calls[n:], isKept) {
			t.Errorf("%s: %d of %d calls ran, or not the first", name, n, len(costly))
		}
		if work > 2*fsm.EntryBudget+oneCall {
			t.Errorf("%s: the entry has %d of work", name, work)
		}
		// After keys have moved, the cost of a pop is unknown, and it has to wait for the next entry.
		if got := text(answers[2].Replies); got != "1 2 [a b] 4" && (got != "1 2" || !moves.MatchString(costly[0])) {
			t.Errorf("%s: another client gets %s", name, got)
		}
	}
}

func TestCheapCallsOnLargeKeysAreNotDeferred(t *testing.T) {
	d := withLargeKeys()
	for _, lines := range [][]string{
		repeated(1000, "APPEND blob y", "EXPIRE blob 100"),
		repeated(1000, "SETRANGE blob 1#000 y", "GETEX blob EX 100"),
		repeated(1000, "COPY blob new REPLACE", "APPEND new y"),
		repeated(1000, "SETRANGE new #000 "+strings.Repeat("y", 1000))[1:],
		repeated(1000, "LPUSH list a", "LTRIM list 0 99999"),
		repeated(1000, "LREM list 1 #"),
		repeated(1000, "ZADD zset # new#", "ZREMRANGEBYSCORE zset -inf #"),
		repeated(1000, "INCRBYFLOAT float 0.5"),
		{transaction(repeated(5000, "LRANGE list 0 9", "ZRANGE zset 0 9", "SET k# v"))},
	} {
		answers, _, _ := d.Machine.Measure(proposed(d, lines))
		replies := answers[0].Replies
		if len(replies) != len(lines) || slices.ContainsFunc(replies, reply.Value.IsError) {
			t.Errorf("%.50s: %d of %d calls ran, the last with %.50s", lines[0], len(replies), len(lines), text(replies[max(len(replies)-1, 0):]))
		}
	}
}

func TestEntriesOfSmallKeysNeedNoRehearsal(t *testing.T) {
	d := withLargeKeys()
	for _, lines := range [][]string{
		repeated(10_000, "SET k# v EX 10", "HSET h f# v", "RPOP list", "XADD x * f v"),
		repeated(100, "EXEC ZREMRANGEBYSCORE window# -inf 1 | ZADD window# 2 a | ZCARD window# | EXPIRE window# 10"),
		repeated(1000, "XADD x MAXLEN ~ 100 * f v"),
		repeated(10_000, "SETRANGE blob # y", "APPEND blob y"),
		repeated(1000, "ACL SETUSER u# on"), // it is cut by its estimates
		{"ZUNIONSTORE new 1 zset"},
	} {
		expect(t, lines[0]+": the base of a rehearsal", proposed(d, lines).Base, 0)
	}
}

// A pipeline that is sent again and again ends as if it had run at once, among scripts too.
func TestDeferredCallsRunOnceAndInOrder(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	lines := repeated(12, "SETRANGE blob # #", transaction(repeated(8, "DIGEST blob")), "INCR n", "EXPIRE blob 100", "EVAL INCR,n;SETRANGE,blob,#,s;STOP 0", "EVAL INCR,n;GETRANGE,blob,0,15 0", "LREM list 0 #")
	whole, split := withLargeKeys(), withLargeKeys()
	want := do(whole, lines...)
	var got []reply.Value
	entries := 0
	for ; len(got) < len(lines); entries++ {
		result := split.Commit(entryOf(split, pipeline(lines[len(got):]...).Calls...))[0]
		got = append(got, repliesOf(result)...)
	}
	expect(t, "the replies", text(got), want)
	expect(t, "the data", split.Machine.Digest(), whole.Machine.Digest())
	expect(t, "it took several entries", entries > 2, true)
}

func TestATransactionThatCannotBeBoundedIsRefusedWhole(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	const slow, large = "it would keep all other writes waiting for too long", "its replies would take too much memory"
	d := withLargeKeys()
	for _, c := range []struct {
		lines []string
		why   string
	}{
		{repeated(100, "SETRANGE blob # y", "GETRANGE blob 0 3900000"), large},
		{repeated(100, "LRANGE list 0 -1"), large},
		{repeated(100, "GETRANGE blob 0 -1", "DIGEST blob"), large}, // they share their text, but are too long to send
		{repeated(10_000, "DIGEST blob", "LPOS list none"), slow},
		{append([]string{"EVAL INCR,n 0"}, repeated(10_000, "DIGEST blob")...), slow},
	} {
		before := d.Machine.Fork()
		got := do(d, "WATCH n", transaction(append([]string{"INCR n"}, c.lines...)))
		expect(t, c.lines[0], got, "OK EXECABORT Transaction discarded because "+c.why+": split it")
		expect(t, "the data", d.Machine.Digest(), before.Digest())
		expect(t, "the watch has ended", do(d, "SET n 0", "EXEC DEL n"), "OK [1]")
	}
}

func TestATransactionMayShareOneValueManyTimes(t *testing.T) {
	d := withLargeKeys()
	got := d.Run(parse(strings.Fields(transaction(repeated(60, "GETEX blob EX 1000")))))
	expect(t, "replies", len(got.Items), 60)
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// A leader of an earlier release may have put any transaction in the log.
func TestAnUnplannedTransactionKeepsFewReplies(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	d := withLargeKeys()
	e := entryOf(d, pipeline(transaction(repeated(80, "SETRANGE blob # y", "GETRANGE blob 0 3900000"))).Calls...)
	heard, unheard := d.Machine.Fork(), d.Machine.Fork()
	got := text(repliesOf(record{entry: e.Encode()}.apply(heard, everyone)[0]))
	expect(t, "the reply", got, "ERR the command ran, but its reply takes more memory than the limit of 256 MiB")
	record{entry: e.Encode()}.apply(unheard, nobody)
	expect(t, "the states are equal", bytes.Equal(snapshot(heard), snapshot(unheard)), true)
	d.Machine = heard
	expect(t, "the writes", do(d, "GETRANGE blob 78 80"), "yy\x00")
}

func TestAShortReplyDoesNotKeepALongString(t *testing.T) {
	n, long := newNode(t), "SET blob "+strings.Repeat("y", 2<<20)
	var kept []reply.Value
	n.write(start, long)
	before := liveHeap()
	for range 10 {
		kept = append(kept, repliesOf(n.apply(n.entry(start, "GETRANGE blob 0 0", "SETRANGE blob 0 z", "GETRANGE blob 9000 9001", long))[0])...)
	}
	if grown := liveHeap() - before; grown > 1<<20 {
		t.Errorf("replies of a few bytes keep %d bytes", grown)
	}
	runtime.KeepAlive(kept)
	runtime.KeepAlive(n)
}

func TestCopiesShareTheirStringAfterARestart(t *testing.T) {
	d := fsmtest.New(start)
	do(d, append([]string{"SETRANGE blob 1000000 x", "SETRANGE other 1000000 y"}, repeated(20, "COPY blob copy#")...)...)
	saved := snapshot(d.Machine)
	before := liveHeap()
	loaded := restore(t, fsm.New(), saved)
	if grown := liveHeap() - before; grown > 3<<20 {
		t.Errorf("two strings of 1 MB take %d bytes", grown)
	}
	runtime.KeepAlive(saved)
	expect(t, "the data", loaded.Digest(), d.Machine.Digest())
	d.Machine = loaded
	expect(t, "a change of one copy", do(d, "APPEND copy1 z", "STRLEN copy2", "SETRANGE copy3 0 z", "GETRANGE blob 0 0"), "1000002 1000001 1000001 \x00")
}

func TestACallWaitsForDeletesRatherThanFeedABacklog(t *testing.T) {
	const fields = 5000
	d := newFed("fed")
	d.Runner = plainRunner{}
	for _, key := range []string{"fed", "plain"} {
		do(d, "HSET "+key+" lasting v")
		d.Do(append([]string{"HSETEX", key, "PX", "1", "FIELDS", strconv.Itoa(fields)}, repeated(fields, "#", "v")...)...)
	}
	d.Advance(time.Second)
	for line, waits := range map[string]bool{
		"DEL fed": true, "SET fed v": true, "RENAME fed new": true, "RENAME plain fed2": true, "EXPIRE fed 0": true,
		"FLUSHDB": true, "FLUSHALL": true, "SWAPDB 0 1": true, "EXPIRY POLICY DEL fed": true,
		"EXEC INCR n | DEL fed": true, "EVAL INCR,n;DEL,fed 0": true, "EXEC EVAL INCR,n 0 | EVAL DEL,fed 0": true,
		"EXEC RENAME plain other | RENAME other fed2": true,
		"HSET fed 1 v": false, "HDEL fed lasting2": false, "DEL plain": false, "RENAME plain other": false,
	} {
		e := proposed(d, []string{line, "INCR after"}, []string{"INCR n"})
		answers, _, feeding := d.Machine.Measure(e)
		expect(t, line+" waits", answers[0].Deferred == command.UntilDeletes && len(answers[0].Replies) == 0, waits)
		expect(t, line+": the rest of its pipeline waits", e.Batches[0].Pipelines[0].Calls[1].IsStandIn(), waits)
		expect(t, line+": another client's write", text(answers[1].Replies), "1")
		expect(t, fmt.Sprintf("%s feeds for %d, which is little", line, feeding), feeding < fsm.EntryBudget/100, true)
	}
	expect(t, "once they are done", do(d, "DEL fed", "XLEN out"), fmt.Sprint("1 ", fields))
}

func TestRandomPicksDoNotVisitWhatIsOverdue(t *testing.T) {
	const live, overdue = 4000, 4000
	d := fsmtest.New(start)
	all, due := repeated(live+overdue, "#"), append([]string{strconv.Itoa(overdue)}, repeated(overdue, "#")...)
	for key, fill := range map[string][]string{"H": repeated(live+overdue, "#", "v"), "S": all, "Z": repeated(live+overdue, "#", "#")} {
		d.Do(append([]string{map[string]string{"H": "HSET", "S": "SADD", "Z": "ZADD"}[key], key}, fill...)...)
		d.Do(append([]string{key + "PEXPIRE", key, "1", map[bool]string{true: "FIELDS", false: "MEMBERS"}[key == "H"]}, due...)...)
	}
	d.Advance(time.Second)
	for _, pick := range []string{"HRANDFIELD H", "SRANDMEMBER S", "ZRANDMEMBER Z"} {
		_, work, _ := d.Machine.Measure(entryOf(d, pipeline(pick).Calls...))
		expect(t, fmt.Sprintf("%s takes %d, which is little", pick, work), work < 20_000, true)

		seen := map[string]bool{}
		for range 100 {
			distinct := map[string]bool{}
			for _, item := range d.Do(strings.Fields(pick + " 200")...).Items {
				if n, _ := strconv.Atoi(item.Text); n < overdue {
					t.Fatalf("%s picked %s, which is overdue", pick, item.Text)
				}
				distinct[item.Text], seen[item.Text] = true, true
			}
			expect(t, pick+": distinct picks", len(distinct), 200)
		}
		// Each is left out of 100 fair samples with a chance of 0.6%.
		expect(t, fmt.Sprintf("%s reaches %d, which is nearly all", pick, len(seen)), len(seen) > live*98/100, true)
	}
}

func TestALongRangeOfAStreamStaysPacked(t *testing.T) {
	d := fsmtest.New(start)
	fields := repeated(20_000, "f#", "")
	for range 10 {
		d.Do(append([]string{"XADD", "x", "*"}, fields...)...)
	}
	got := d.Do("XRANGE", "x", "-", "+")
	var footprint reply.Footprint
	footprint.Add(got)
	expect(t, "few values", footprint.Items < 100_000*reply.ItemMemory, true)

	sent, err := reply.Decode(reply.Append(nil, []reply.Value{got}))
	if err != nil {
		t.Fatal(err)
	}
	// XREADGROUP stops at a size, so old logs depend on it.
	expect(t, "the size", got.Size(), sent[0].Size())
	for _, entry := range sent[0].Items {
		expect(t, "the fields", text(entry.Items[1].Items) == text(reply.Bulks(fields...).Items), true)
	}
	d.Runner = interpreter()
	expect(t, "in Lua", do(d, "EVAL return(redis.call('XRANGE','x','-','+')[10][2][39999]) 0"), "f19999")
}

func TestATransactionDoesNotWaitForABacklogThatItBringsItself(t *testing.T) {
	const fields = 5000
	source, d := newFed("fed"), fsmtest.New(start)
	source.Do(append([]string{"HSETEX", "fed", "PX", "1", "FIELDS", strconv.Itoa(fields)}, repeated(fields, "#", "v")...)...)
	d.Advance(time.Second)
	stage(d, backupOf(source.Machine), 1<<20, func() {})
	answers, _, _ := d.Machine.Measure(proposed(d, []string{"EXEC BACKUP COMMIT id FORCE | FLUSHALL"}))
	expect(t, "it is refused", answers[0].Replies[0].Code(), "EXECABORT")
}
