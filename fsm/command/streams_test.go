package command_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// newStream has a stream at x, of that many entries from 1-0 on, and a group g that has read none.
func newStream(entries int, fields ...string) *fsmtest.Driver {
	d := fsmtest.New(1000)
	d.Do("XGROUP", "CREATE", "x", "g", "0", "MKSTREAM")
	for i := range entries {
		d.Do(append([]string{"XADD", "x", strconv.Itoa(i + 1)}, fields...)...)
	}
	return d
}

func do(d *fsmtest.Driver, line string) reply.Value { return d.Do(strings.Fields(line)...) }

// idsOf lists the IDs of entries.
func idsOf(entries reply.Value) string {
	var ids []string
	for _, e := range entries.Items {
		ids = append(ids, e.Items[0].Text)
	}
	return strings.Join(ids, " ")
}

func TestHugeNumbersInStreamCommandsAllocateNothing(t *testing.T) {
	for _, line := range []string{
		"XRANGE x - + COUNT #", "XREVRANGE x # - COUNT #", "XREAD COUNT # STREAMS x 0", "XADD x MAXLEN ~ # LIMIT # #-# f v",
		"XTRIM x MINID ~ # LIMIT #", "XSETID x # ENTRIESADDED #", "XREADGROUP GROUP g ada COUNT # STREAMS x x > 0",
		"XPENDING x g IDLE # - + #", "XCLAIM x g bob 0 1 IDLE # RETRYCOUNT # LASTID #", "XAUTOCLAIM x g bob 0 - COUNT #",
		"XGROUP SETID x g # ENTRIESREAD #", "XINFO STREAM x FULL COUNT #",
	} {
		for _, number := range []string{"100000000", "576460752303423487"} {
			d, line := newStream(2, "f", "v"), strings.ReplaceAll(line, "#", number)
			do(d, "XREADGROUP GROUP g ada COUNT 1 STREAMS x >")
			if got, bytes := allocatedBy(d, line); got.IsError() || bytes > 256<<10 {
				t.Errorf("%s allocated %d bytes, and answered %q", line, bytes, got.Text)
			}
		}
	}
}

func TestEntriesAddedStopsAtItsMaximum(t *testing.T) {
	d := newStream(1, "f", "v")
	do(d, "XSETID x 1 ENTRIESADDED 9223372036854775807")
	do(d, "XADD x 2 f v")
	info := do(d, "XINFO STREAM x").Items
	name := slices.IndexFunc(info, func(v reply.Value) bool { return v.Text == "entries-added" })
	if got := info[name+1].Int; got != math.MaxInt64 {
		t.Errorf("entries-added is %d", got)
	}
}

func TestAFullReplyLeavesTheRestForTheNextCall(t *testing.T) {
	// Each entry is a little over an eighth of a reply budget.
	d := newStream(9, "f", strings.Repeat("v", 8<<20))
	const first = "1-0 2-0 3-0 4-0 5-0 6-0 7-0 8-0"
	expect := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}
	read := func(line string) string { return idsOf(do(d, line).Items[1]) }
	owned := func(consumer string) string { return idsOf(do(d, "XPENDING x g - + 99 "+consumer)) }

	expect("XREAD", read("XREAD STREAMS x 0"), first)
	do(d, "XGROUP CREATE x careless 0")
	for _, group := range []string{"careless ada NOACK", "g ada"} {
		expect(group, read("XREADGROUP GROUP "+group+" STREAMS x >"), first)
		expect(group+" again", read("XREADGROUP GROUP "+group+" STREAMS x >"), "9-0")
	}
	if got := do(d, "XREADGROUP GROUP g ada STREAMS x x 0 0"); len(got.Items) != 2 || idsOf(got.Items[1]) != first {
		t.Errorf("a history that had no room was given as empty, or the first was not %s", first)
	}

	expect("XCLAIM", idsOf(do(d, "XCLAIM x g bob 0 1 2 3 4 5 6 7 8 9")), first)
	expect("what XCLAIM left", owned("ada"), "9-0")
	claimed := do(d, "XAUTOCLAIM x g cy 0 -")
	expect("XAUTOCLAIM", idsOf(claimed.Items[1]), first)
	expect("its cursor", claimed.Items[0].Text, "9-0")
	expect("what it left", owned("ada"), "9-0")

	// A transaction can still ask for too much. It says so, and the entries stay pending.
	history, _ := command.Parse(strings.Fields("XREADGROUP GROUP g cy STREAMS x 0"))
	expect("EXEC", d.Run(command.Transaction(slices.Repeat([]command.Call{history}, 8))).Text, replyTooLarge)
	expect("after EXEC", owned("cy"), first)
}

const replyTooLarge = "ERR the command ran, but its reply is larger than the limit of 512 MiB"

// Each would take 100 GB of work if it read the key for every entry.
func TestALongKeyIsNotReadForEachEntry(t *testing.T) {
	const entries = 12_000
	key, d := strings.Repeat("k", 8<<20), newStream(entries, "f", "v")
	d.Machine.ReportChanges(true)
	do(d, "EXPIRY POLICY SET k MAX 100000")
	d.Do("RENAME", "x", key)
	ids := make([]string, entries)
	for i := range ids {
		ids[i] = strconv.Itoa(i + 1)
	}
	for name, got := range map[string]int{
		"XREADGROUP": len(d.Do("XREADGROUP", "GROUP", "g", "ada", "STREAMS", key, ">").Items[1].Items),
		"XAUTOCLAIM": len(d.Do("XAUTOCLAIM", key, "g", "bob", "0", "-", "COUNT", "99999").Items[1].Items),
		"XCLAIM":     len(d.Do(append([]string{"XCLAIM", key, "g", "cy", "0"}, ids...)...).Items),
		"XACK":       int(d.Do(append([]string{"XACK", key, "g"}, ids...)...).Int),
		"XDEL":       int(d.Do(append([]string{"XDEL", key}, ids...)...).Int),
	} {
		if got != entries {
			t.Errorf("%s handled %d entries", name, got)
		}
	}
}

func TestNamesOfGroupsAndConsumersAreBounded(t *testing.T) {
	for _, line := range []string{
		"XGROUP CREATE x # 0", "XGROUP CREATECONSUMER x g #", "XREADGROUP GROUP g # STREAMS x >", "XCLAIM x g # 0 1", "XAUTOCLAIM x g # 0 -",
	} {
		d, longest := newStream(1, "f", "v"), strings.Repeat("n", 4096)
		before := d.Machine.Digest()
		const want = "ERR the name of a group or a consumer may have at most 4096 bytes"
		if got := do(d, strings.ReplaceAll(line, "#", longest+"n")); got.Text != want || d.Machine.Digest() != before {
			t.Errorf("%s past the limit: got %v", line, got)
		}
		if got := do(d, strings.ReplaceAll(line, "#", longest)); got.IsError() || d.Machine.Digest() == before {
			t.Errorf("%s at the limit: got %v", line, got)
		}
	}
}

// A worker must be able to drain a stream that has filled the memory.
func TestAFullClusterStillDeliversAndDeletes(t *testing.T) {
	d := newStream(3, "f", "v")
	d.MaxMemory = 1
	for _, line := range []string{"XADD x * f v", "XGROUP CREATE x h 0", "XGROUP CREATECONSUMER x g bob"} {
		if got := do(d, line); !strings.HasPrefix(got.Text, "OOM ") {
			t.Errorf("%s: got %v", line, got)
		}
	}
	for _, line := range []string{"XREADGROUP GROUP g ada STREAMS x >", "XAUTOCLAIM x g bob 0 -", "XACK x g 1", "XDEL x 1", "XTRIM x MAXLEN 0"} {
		before := d.Machine.Digest()
		if got := do(d, line); got.IsError() || d.Machine.Digest() == before {
			t.Errorf("%s: got %v, or changed nothing", line, got)
		}
	}
}
