package command_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

func TestAnOlderClusterKnowsNoStreamOptions(t *testing.T) {
	const badID, syntax = "ERR Invalid stream ID specified as stream command argument", "ERR syntax error"
	d := fsmtest.NewAt(1000, versions.Leases)
	for _, line := range []string{"XGROUP CREATE x g 0 MKSTREAM", "XADD x 1 f v", "XADD x 2 f v", "XCLAIM x g ada 0 2 1 FORCE"} {
		do(d, line)
	}
	for line, want := range map[string]string{
		"XADD x IDMP p m * f v": badID, "XADD x IDMPAUTO p * f v": badID, "XADD x KEEPREF * f v": badID,
		"XTRIM x MAXLEN 0 DELREF": syntax, "XREADGROUP GROUP g bob CLAIM 0 STREAMS x >": syntax, "XREAD CLAIM 0 STREAMS x 0": syntax,
	} {
		if got := do(d, line).Text; got != want {
			t.Errorf("%s answers %q, want %q", line, got, want)
		}
	}
	info := do(d, "XINFO STREAM x FULL").Items
	group := info[len(info)-1].Items[0].Items
	if slices.ContainsFunc(slices.Concat(info, group), func(v reply.Value) bool { return v.Text == "iids-added" || v.Text == "nacked-count" }) {
		t.Error("XINFO has the newer fields")
	}

	// An older snapshot cannot tell in which order the entries of one millisecond were delivered.
	d.Version = versions.Caching
	if got := idsOf(do(d, "XREADGROUP GROUP g bob CLAIM 0 COUNT 2 STREAMS x >").Items[1]); got != "1-0 2-0" {
		t.Errorf("after the upgrade, CLAIM takes %s", got)
	}
}

// Redis gives the same numbers, but for MAXLEN 247: there it stops at the end of its first node, and removes 2.
func TestRoughTrimmingByReferencesKeepsToItsLimitInWholeBlocks(t *testing.T) {
	for options, want := range map[string]int64{
		"MAXLEN ~ 120 DELREF": 130, "MINID ~ 130 DELREF": 129, "MAXLEN ~ 0 LIMIT 150 DELREF": 100, "MAXLEN ~ 0 LIMIT 5 DELREF": 0,
		"MAXLEN 247 ACKED": 3, "MAXLEN ~ 140 ACKED": 6, "MAXLEN ~ 0 LIMIT 101 ACKED": 2, "MINID 150 ACKED": 3,
	} {
		d := newStream(250, "a", "b")
		do(d, "XREADGROUP GROUP g ada COUNT 220 STREAMS x >")
		do(d, "XACK x g 2 5 105 150 210 215")
		if got := do(d, "XTRIM x "+options).Int; got != want || do(d, "XLEN x").Int != 250-want {
			t.Errorf("XTRIM with %s removes %d entries, want %d", options, got, want)
		}
	}
}

func TestTheNamesOfAnIdempotentAppendAreBounded(t *testing.T) {
	d, longest := newStream(1, "f", "v"), strings.Repeat("n", 4096)
	for _, line := range []string{"XADD x IDMP # m * f v", "XADD x IDMP p # * f v", "XADD x IDMPAUTO # * f v", "XIDMPRECORD x # n 1", "XIDMPRECORD x q # 1"} {
		if got := do(d, strings.Replace(line, "#", longest, 1)); got.IsError() {
			t.Errorf("%s refuses the longest name: %s", line, got.Text)
		}
		if got := do(d, strings.Replace(line, "#", longest+"n", 1)); !strings.Contains(got.Text, "at most 4096 bytes") {
			t.Errorf("%s answers %.100q to a longer name", line, got.Text)
		}
	}
}

func TestProducersThatComeAndGoLeaveNothingBehind(t *testing.T) {
	d := newStream(0)
	do(d, "XCFGSET x IDMP-DURATION 1")
	var settled int64
	for i := range 100 {
		d.Now += 100
		do(d, "XADD x IDMP p"+strconv.Itoa(100+i)+" m MAXLEN 1 * f v")
		if i == 9 {
			settled = do(d, "MEMORY USAGE x").Int
		}
	}
	if got := do(d, "MEMORY USAGE x").Int; got != settled {
		t.Errorf("with ten live receipts the stream counted for %d bytes, and now for %d", settled, got)
	}
}
