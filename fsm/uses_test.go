package fsm_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/internal/luatest"
)

func TestWhatCountsAsAUse(t *testing.T) {
	for line, want := range map[string]string{
		"GET k": "0", "MGET none k": "0", "SET k longer-than-before": "0", "SETNX k v": "0", "TOUCH k": "0", "EXPIRE k 99": "0",
		"ONCE o 9 GET k": "0", "SET k " + strings.Repeat("v", 300): "0",
		"EXISTS k": "5", "TTL k": "5", "TYPE k": "5", "OBJECT ENCODING k": "5", "SCAN 0": "5", "GET other": "5",
	} {
		d := fsmtest.New(start)
		do(d, "SET k v")
		d.Advance(5100 * time.Millisecond)
		do(d, line)
		expect(t, line, do(d, "OBJECT IDLETIME k"), want)
	}
}

func TestAClientThatTouchesNothingUsesNothing(t *testing.T) {
	d := fsmtest.New(start)
	do(d, "SET k v", "SET r v")
	d.Advance(5100 * time.Millisecond)
	d.Touch = command.TouchNone
	do(d, "GET k", "SET k "+strings.Repeat("v", 300), "RENAME r s")
	expect(t, "idle times", do(d, "OBJECT IDLETIME k", "OBJECT IDLETIME s", "TOUCH k", "OBJECT IDLETIME k"), "5 5 1 0")
	d.Touch = command.TouchWrites
	expect(t, "after a stale read", do(d, "GET s", "OBJECT IDLETIME s"), "v 0")
}

func TestLoadedKeysCountAsUsedAtTheSnapshot(t *testing.T) {
	d := fsmtest.New(start)
	do(d, "SET k v")
	d.Advance(time.Hour)
	d.Commit(fsm.Entry{})
	d.Machine = restore(t, fsm.New(), snapshot(d.Machine))
	d.Advance(3100 * time.Millisecond)
	expect(t, "the idle time", do(d, "OBJECT IDLETIME k"), "3")
}

func TestHitsAndMissesAreCountedOnce(t *testing.T) {
	script := "redis.call('GET','k')redis.call('GET','none')redis.call('SET','w','1')"
	for line, want := range map[string]fsm.Lookups{
		"GET k": {Hits: 1}, "GET overdue": {Misses: 1}, "MGET k none k": {Hits: 2, Misses: 1}, "EXISTS k": {Hits: 1},
		"SINTER s s s": {Hits: 3}, "SET k w": {}, "ONCE o 9 GET none": {Misses: 1}, "EVAL " + script + " 0": {Hits: 1, Misses: 1},
	} {
		d := fsmtest.New(start)
		d.Runner = luaRunner{luatest.NewEngine()}
		do(d, "SET k v", "SADD s a b c", "SET overdue v PX 1")
		d.Advance(time.Second)
		do(d, line)
		expect(t, line, d.Machine.Reads().Lookups(), want)
	}
}

func TestAReadInTheLogCountsOnNodesThatSkipIt(t *testing.T) {
	own, other := newNode(t), newNode(t)
	own.SetSelf(n1)
	for _, n := range []*node{own, other} {
		n.apply(fsm.Entry{Term: 1, ClusterVersion: command.LatestVersion()})
		n.write(start, "CONFIG SET maxmemory-policy allkeys-lru", "SET k v")
		n.Apply(n.Progress().Index+1, 1, n.entry(start+5000, "SET w v", "GET k"), nobody)
	}
	expect(t, "on the client's node", own.Reads().Lookups(), fsm.Lookups{Hits: 1})
	expect(t, "on another", other.Reads().Lookups(), fsm.Lookups{})
	expect(t, "the idle time there", other.read(start+5000, "OBJECT IDLETIME k"), "0")
}

func TestNodesLearnOfEachOthersReads(t *testing.T) {
	reader, other := fsmtest.New(start), fsmtest.New(start)
	for _, d := range []*fsmtest.Driver{reader, other} {
		d.DB = 3
		inOneEntry(d, numbered("SET %d v", 500))
		d.Advance(5100 * time.Millisecond)
	}
	do(reader, "GET 0")
	expect(t, "uses to share under noeviction", len(reader.Machine.Reads().TakeUnshared()), 0)
	asked := []fsm.KeyHash{fsm.HashKey(3, "0"), fsm.HashKey(3, "none")}
	other.Machine.MergeUses(asked, reader.Machine.KnownUses(asked), other.Now)
	expect(t, "when asked", do(other, "OBJECT IDLETIME 0", "OBJECT IDLETIME 1"), "0 5")

	for _, d := range []*fsmtest.Driver{reader, other} {
		do(d, "CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0")
	}
	do(reader, slices.Repeat(numbered("GET %d", 500), 2)...)
	other.Machine.RecordUses(reader.Machine.Reads().TakeUnshared(), other.Now, 1)
	expect(t, "when told", do(other, numbered("OBJECT FREQ %d", 500)...), strings.TrimSpace(strings.Repeat("7 ", 500)))
}

func TestUnsharedUsesAreBounded(t *testing.T) {
	d := fsmtest.New(start)
	do(d, "CONFIG SET maxmemory-policy allkeys-lru", "SET k v")
	do(d, slices.Repeat([]string{"TOUCH" + strings.Repeat(" k", fsm.MaxUnsharedUses/2+1)}, 2)...)
	expect(t, "uses", len(d.Machine.Reads().TakeUnshared()), fsm.MaxUnsharedUses)
}

// To rise from 5 by n takes 5n² − 4n uses on average, so 1,000 uses give about 19.
func TestFrequencyGrowsWithTheLogarithmAndDecays(t *testing.T) {
	const keys = 20
	d := fsmtest.New(start)
	do(d, "CONFIG SET maxmemory-policy allkeys-lfu")
	do(d, numbered("SET %d v", keys)...)
	mean := func() (sum int64) {
		for i := range keys {
			sum += d.Do("OBJECT", "FREQ", fmt.Sprint(i)).Int
		}
		return sum / keys
	}
	expect(t, "of a new key", mean(), 5)
	do(d, slices.Repeat(numbered("GET %d", keys), 1000)...)
	busy := mean()
	if busy < 18 || busy > 21 {
		t.Errorf("after 1,000 uses, the mean frequency is %d", busy)
	}
	d.Advance(3*time.Minute + 5*time.Second)
	expect(t, "three minutes later", mean(), busy-3)
}

// Under -race, this shows that reads may record uses in pages that forks are reading and copying.
func TestReadsRecordUsesWhileForksAreAtWork(t *testing.T) {
	d := fsmtest.New(start)
	inOneEntry(d, numbered("SET %d v", 1000))
	want := snapshot(d.Machine)
	streamed, written := d.Machine.Fork(), *d
	written.Machine = d.Machine.Fork()
	var running sync.WaitGroup
	running.Go(func() { expect(t, "the snapshot is as before", slices.Equal(snapshot(streamed), want), true) })
	running.Go(func() { inOneEntry(&written, numbered("DEL %d", 900)) })
	for i := range int64(2) {
		running.Go(func() {
			fsmtest.Read(d.Machine, pipeline(numbered("GET %d", 1000)...), fsm.Moment{Time: start + 1000*(i+1)}, d.Limits)
		})
	}
	running.Wait()
}
