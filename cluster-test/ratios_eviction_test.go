package clustertest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

var cachedValue = strings.Repeat("v", 100)

func cacheKey(number int) string { return fmt.Sprintf("cache:%09d", number) }

// A cacheLoad reads keys with a Zipf distribution, and sets those that it misses.
type cacheLoad struct {
	cumulative []float64 // the weights of the keys, up to each
}

// The reads of a cacheLoad are paced, because LRU and LFU go by the clock.
const (
	cacheKeys, cachedKeys = 200_000, 20_000
	zipfExponent          = 0.99
	cacheClients          = 8
	cachePipeline         = 25
	cacheReadsPerSecond   = 20_000
	cacheWarmUp           = 10 * time.Second
	cacheMeasurement      = 20 * time.Second
)

func newCacheLoad() cacheLoad {
	weights, sum := make([]float64, cacheKeys), 0.0
	for i := range weights {
		sum += math.Pow(float64(i+1), -zipfExponent)
		weights[i] = sum
	}
	return cacheLoad{weights}
}

// run makes as many reads as are due in a time, and returns the percentage that hit. A seed always gives the same keys.
func (l cacheLoad) run(t *testing.T, addr string, length time.Duration, seed uint64) float64 {
	t.Helper()
	const pause = time.Second * cacheClients * cachePipeline / cacheReadsPerSecond
	rounds := int(length / pause)
	var misses atomic.Int64
	var clients errgroup.Group
	for client := range uint64(cacheClients) {
		conn, rng := openSession(t, addr).conn, rand.New(rand.NewPCG(seed, client))
		clients.Go(func() error {
			began := time.Now()
			for round := range rounds {
				time.Sleep(time.Until(began.Add(time.Duration(round) * pause)))
				missed, err := l.readThrough(conn, rng)
				if err != nil {
					return err
				}
				misses.Add(int64(missed))
			}
			return nil
		})
	}
	if err := clients.Wait(); err != nil {
		t.Fatal(err)
	}
	return 100 - 100*float64(misses.Load())/float64(rounds*cacheClients*cachePipeline)
}

func (l cacheLoad) readThrough(conn *resptest.Conn, rng *rand.Rand) (misses int, err error) {
	var gets, sets [][]string
	for range cachePipeline {
		number, _ := slices.BinarySearch(l.cumulative, rng.Float64()*l.cumulative[cacheKeys-1])
		gets = append(gets, []string{"GET", cacheKey(number)})
	}
	found, err := conn.Pipeline(gets...)
	for i, value := range found {
		if value.Kind != reply.KindBulk {
			sets = append(sets, []string{"SET", gets[i][1], cachedValue})
		}
	}
	if err != nil || len(sets) == 0 {
		return 0, err
	}
	stored, err := conn.Pipeline(sets...)
	if i := slices.IndexFunc(stored, reply.Value.IsError); i >= 0 {
		return 0, fmt.Errorf("SET answered %s", stored[i].Text)
	}
	return len(sets), err
}

// limitToKeys fills a server with keys that are never read, and sets maxmemory to what a field of INFO then says.
func limitToKeys(t *testing.T, addr, policy, field string, keys int) {
	t.Helper()
	s := openSession(t, addr)
	s.all(resptest.Split("CONFIG SET maxmemory 0 maxmemory-policy "+policy, "FLUSHALL")...)
	for first := 0; first < keys; first += 100 {
		var sets [][]string
		for i := range 100 {
			sets = append(sets, []string{"SET", cacheKey(cacheKeys + first + i), cachedValue})
		}
		s.all(sets...)
	}
	s.do("CONFIG", "SET", "maxmemory", harness.ParseInfo(s.do("INFO").Text)[field])
}

// Redis counts its buffers against maxmemory, so it goes first, and Tenure then gets room for as many keys as Redis held.
func TestHitRatio(t *testing.T) {
	c, load := startRatios(t), newCacheLoad()
	redis, follower := harness.StartRedis(t), c.Followers()[0]
	measure := func(addr string) (percent float64, keys int) {
		load.run(t, addr, cacheWarmUp, 1)
		return load.run(t, addr, cacheMeasurement, 2), int(openSession(t, addr).do("DBSIZE").Int)
	}
	for _, policy := range []string{"allkeys-lru", "allkeys-lfu"} {
		limitToKeys(t, redis, policy, "used_memory", cachedKeys)
		want, keys := measure(redis)
		limitToKeys(t, c.Leader().Addr, policy, "used_memory_dataset", keys)
		got, held := measure(follower.Addr)
		t.Logf("%s: Tenure hits %.2f%% with %d keys, and Redis %.2f%% with %d", policy, got, held, want, keys)
		if math.Abs(got-want) > 2 {
			t.Errorf("%s: the hit ratios are more than two points apart", policy)
		}
	}
}

// Both loads add new keys. After a turn without a limit, the cache is evicted back to its size.
func TestWriteRateAtTheLimit(t *testing.T) {
	const keys = 500_000
	c := startRatios(t)
	leader := c.Leader()
	var next atomic.Int64
	next.Store(cacheKeys + keys)
	for _, policy := range []string{"allkeys-lru", "allkeys-lfu"} {
		limitToKeys(t, leader.Addr, policy, "used_memory_dataset", keys)
		limit := infoField(leader, "maxmemory")
		setLimit := func(bytes int64) {
			leader.Expect(fmt.Sprint("CONFIG SET maxmemory ", bytes), "OK")
			leader.WaitInfo("the data to fit", func(harness.Info) bool { return bytes == 0 || infoField(leader, "used_memory_dataset") <= bytes })
		}
		for _, shape := range []struct{ clients, pipeline int }{{1, 1}, {50, 1}, {50, 16}} {
			b := newBench(t, c.Followers()[:1], shape.clients, 500*time.Millisecond)
			b.good = func(v reply.Value) bool { return v.Text == "OK" }
			newKeys := func() (sets [][]string) {
				for range shape.pipeline {
					sets = append(sets, []string{"SET", cacheKey(int(next.Add(1))), cachedValue})
				}
				return sets
			}
			compareRates(t, fmt.Sprintf("%s, %d clients × %d", policy, shape.clients, shape.pipeline),
				func() float64 {
					setLimit(0)
					defer setLimit(limit)
					return b.rate(newKeys)
				},
				func() float64 {
					defer setLimit(limit)
					return b.rate(newKeys)
				}, 0.7)
		}
	}
}
