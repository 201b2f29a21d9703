package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// settling is how long after a load its memory is measured.
const settling = 5 * time.Second

var (
	memoryAtRest = measure{memoryGroup, "Memory for a key, at rest", "bytes", true}
	memoryAtPeak = measure{memoryGroup, "Memory for a key, at its peak", "bytes", true}
)

// A footprint is how much a leader's memory has grown since it was empty, in bytes for each item.
type footprint struct {
	loaded, settled float64
	// peak includes the children that the leader forks, and ownPeak does not.
	peak, ownPeak float64
}

// BenchmarkMemory measures keys at rest, then while all are overwritten and a snapshot is taken.
// Hash fields and etcd are measured once, because they take long and vary little.
func BenchmarkMemory(b *testing.B) {
	keys, fields := map[system][]footprint{}, map[system][]footprint{}
	add := func(of system, f footprint) {
		keys[of] = append(keys[of], f)
		results.add(memoryAtRest, of, f.settled)
		results.add(memoryAtPeak, of, f.peak)
	}
	for _, s := range slices.Repeat([]subject{redis, tenure}, *rounds) {
		s.with(b, "key", func(d deployment) {
			add(s.system, measureFootprint(d.b, d.number(d.leader, "process_id"), func() { d.load(*keyCount, longLived) }, d.overwriteAndSnapshot))
		})
	}
	withEtcd(b, "key", func(c etcdCluster) {
		overwrite := func() { must(c.b, c.command(c.leader, "overwrite", fmt.Sprint("-keys=", *keyCount)).Run()) }
		add(etcdSystem, measureFootprint(c.b, c.leaderProcess.PID(), func() { c.fill(*keyCount) }, overwrite))
	})
	for _, s := range []subject{redis, tenure} {
		s.with(b, "hash field", func(d deployment) {
			f := measureFootprint(d.b, d.number(d.leader, "process_id"), func() { d.load(*keyCount, hashField) }, func() {})
			fields[s.system] = []footprint{f}
		})
	}
	row := func(name string, samples map[system][]footprint, of func(footprint) float64) string {
		figures := each([]system{redisSystem, etcdSystem, tenureSystem}, func(s system) string { return medianCell(samples[s], of) })
		return cells(name, cells(figures...), ratioCell(each(samples[tenureSystem], of), each(samples[redisSystem], of)))
	}
	printTable("Bytes | Redis | etcd | Tenure | Tenure ÷ Redis (range)", []string{
		row("A key, as the load ends", keys, func(f footprint) float64 { return f.loaded }),
		row("A key at its peak, without forked children", keys, func(f footprint) float64 { return f.ownPeak }),
		row("A hash field, at rest", fields, func(f footprint) float64 { return f.settled }),
	})
}

func hashField(i int) []string {
	return []string{"HSETEX", key(i / 10), "EX", "3600", "FIELDS", "1", fmt.Sprint("field:", i%10), value}
}

func measureFootprint(b *testing.B, pid int, load, disturb func()) (f footprint) {
	b.Helper()
	now := func() residency {
		r, err := readResidency(pid)
		must(b, err)
		return r
	}
	empty := now().own
	perItem := func(bytes int64) float64 { return float64(bytes-empty) / float64(*keyCount) }
	load()
	f.loaded = perItem(now().own)
	time.Sleep(settling)
	f.settled = perItem(now().own)
	peak := peakResidency(b, pid, disturb)
	f.peak, f.ownPeak = perItem(peak.withChildren), perItem(peak.own)
	return f
}

// overwriteAndSnapshot writes each key again, in a scattered order. The leader starts a snapshot
// when a tenth of them are sent.
func (d deployment) overwriteAndSnapshot() {
	underWay := make(chan struct{})
	writers := d.startLoad(*keyCount, 500, func(i int) []string {
		if i == *keyCount/10 {
			close(underWay)
		}
		return longLived(scattered(i))
	})
	select {
	case <-underWay:
	case <-time.After(harness.Timeout):
		d.b.Fatalf("the writes have not got under way: %v", writers.Wait())
	}
	d.snapshot()
	must(d.b, writers.Wait())
	d.expectKeys(d.leader, *keyCount)
}

// snapshot has the leader take one in the background, and waits until that has succeeded.
func (d deployment) snapshot() {
	done := func() bool {
		info := harness.ParseInfo(d.do(d.leader, "INFO", "persistence").Text)
		return info.Int("rdb_saves") > 0 && info.Int("rdb_bgsave_in_progress") == 0
	}
	if d.cluster != nil {
		index := d.number(d.leader, "raft_applied_index")
		done = func() bool { return d.number(d.leader, "raft_snapshot_index") >= index }
		await(d.b, "an earlier snapshot", func() bool { return d.number(d.leader, "rdb_bgsave_in_progress") == 0 })
	}
	d.do(d.leader, "BGSAVE", "SCHEDULE") // Redis may be rewriting its append-only file
	await(d.b, "the snapshot", done)
	if status := d.info(d.leader, "rdb_last_bgsave_status"); status != "ok" {
		d.b.Fatalf("the snapshot's status is %q", status)
	}
}
