package fsm_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// BenchmarkApply is a follower's work for pipelined writes over a million keys or fields.
func BenchmarkApply(b *testing.B) {
	rng, value := rand.New(rand.NewPCG(1, 1)), strings.Repeat("x", 64)
	key := func(keys int) string { return fmt.Sprintf("key:%012d", rng.IntN(keys)) }
	b.Run("SET", func(b *testing.B) {
		benchmarkApply(b, func() []string { return []string{"SET", key(1_000_000), value, "EX", "300"} })
	})
	b.Run("SET with effects", func(b *testing.B) {
		m := fsm.New()
		m.RecordEffects(effects.Options{Readers: []rdb.Release{{}}, MaxBytes: 1 << 20})
		benchmarkApplyTo(b, m, func() []string { return []string{"SET", key(1_000_000), value, "EX", "300"} })
	})
	b.Run("SET with DEFAULT", func(b *testing.B) {
		benchmarkApply(b, func() []string { return []string{"SET", key(1_000_000), value} }, "EXPIRY POLICY SET key: DEFAULT 300000")
	})
	b.Run("SET with IDLE", func(b *testing.B) {
		benchmarkApply(b, func() []string { return []string{"SET", key(1_000_000), value} }, "EXPIRY POLICY SET key: IDLE 300000 LIFETIME 900000")
	})
	b.Run("HSETEX", func(b *testing.B) {
		benchmarkApply(b, func() []string { return []string{"HSETEX", key(100_000), "EX", "300", "FIELDS", "1", key(10), value} })
	})
}

func benchmarkApply(b *testing.B, next func() []string, setup ...string) {
	b.Helper()
	benchmarkApplyTo(b, fsm.New(), next, setup...)
}

func benchmarkApplyTo(b *testing.B, m *fsm.Machine, next func() []string, setup ...string) {
	b.Helper()
	const perEntry = 800
	m.SetMembers(1, []string{"n1"})
	calls := make([]command.Call, perEntry)
	for i := uint64(2); b.Loop(); i++ {
		b.StopTimer()
		for j := range calls {
			calls[j], _ = command.Parse(next())
		}
		batch := fsm.Batch{ID: fsm.BatchID{Node: "n1", Seq: i}, Pipelines: []fsm.Pipeline{{Calls: calls}}}
		for ; len(setup) > 0; setup = setup[1:] {
			calls[len(setup)-1] = parse(strings.Fields(setup[0]))
		}
		data := fsm.Entry{Term: 1, Time: int64(i), ClusterVersion: command.LatestVersion(), Limits: command.DefaultLimits(), Batches: []fsm.Batch{batch}}.Encode()
		b.StartTimer()
		e, err := fsm.DecodeEntry(data)
		if err != nil {
			b.Fatal(err)
		}
		m.Apply(i, 1, e, nobody)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*perEntry), "ns/command")
}

// BenchmarkRestore loads a snapshot of half a million keys, or fields in hashes of ten. Each has a
// deadline of its own. Run it with -cpu 1,2 to see what a second core brings.
func BenchmarkRestore(b *testing.B) {
	const items = 500_000
	value := strings.Repeat("x", 64)
	for name, write := range map[string]func(i int) []string{
		"strings": func(i int) []string { return []string{"SET", fmt.Sprint("key:", i), value, "PX", fmt.Sprint(1000 + i)} },
		"hashes": func(i int) []string {
			return []string{"HSETEX", fmt.Sprint("key:", i/10), "PX", fmt.Sprint(1000 + i), "FIELDS", "1", fmt.Sprint("field:", i%10), value}
		},
	} {
		b.Run(name, func(b *testing.B) {
			d := fsmtest.New(1)
			for i := range items {
				d.Do(write(i)...)
			}
			data := snapshot(d.Machine)
			for b.Loop() {
				if err := fsm.New().Restore(bytes.NewReader(data)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/item")
		})
	}
}

// BenchmarkNewKeys is the leader's work for entries of 400 new keys, in a cache of half a million.
func BenchmarkNewKeys(b *testing.B) {
	for _, policy := range []string{"noeviction", "allkeys-lru"} {
		b.Run(policy, func(b *testing.B) {
			d, next, value := fsmtest.New(start), 0, strings.Repeat("v", 100)
			write := func() {
				calls := make([]command.Call, 400)
				for i := range calls {
					next++
					calls[i] = parse([]string{"SET", "cache:" + strconv.Itoa(1e8+next), value})
				}
				d.Now += 4
				d.Write(calls...)
			}
			for next < 500_000 {
				write()
			}
			if policy != "noeviction" {
				limitTo(d, d.Machine.Progress().Bytes, policy)
			}
			for b.Loop() {
				write()
			}
		})
	}
}
