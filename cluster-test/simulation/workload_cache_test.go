package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	// cacheLimit has room for some 900 lines of the bank's ledger, which is protected. A round adds a few hundred at most.
	cacheLimit = 64 << 10
	cacheKeys  = 200 // which take five times the limit
)

// A cache is the workload of eviction: clients read keys, and set those that are missing. No write may get OOM. That the
// nodes evict the same keys shows in their digests.
type cache struct{}

func (cache) newClients() []func(*client) {
	return []func(*client){func(c *client) {
		key := fmt.Sprint("cache:", min(c.random.IntN(cacheKeys), c.random.IntN(cacheKeys)))
		value := key + strings.Repeat(" ", 1500)
		a := c.pipeline([]string{"GET", key})[0]
		if a.outcome == history.Done && a.reply.Kind == reply.KindNull {
			a = c.pipeline([]string{"SET", key, value, "EX", "1000"})[0]
		}
		if a.outcome == history.Done && a.reply.Text != value && a.reply.Text != "OK" {
			left, err := c.read("KEYS", "cache:*")
			c.violate(legalHistory, "%s: %s The cache has %d keys (%v)", key, a.reply.Text, len(left.Items), err)
		}
	}}
}

func (cache) readAll(readers []*client) error {
	if _, err := readers[0].read("DBSIZE"); err != nil {
		return err
	}
	if progress := readers[0].node.Progress(); progress.Bytes > cacheLimit {
		return fmt.Errorf("the data has %d bytes", progress.Bytes)
	}
	return nil
}

// check has nothing left to do: the clients judge each reply as it comes.
func (cache) check(string) error { return nil }

func TestEviction(t *testing.T) {
	seed := cmp.Or(*onlySeed, 1+rand.Uint64N(1e9))
	t.Log("seed", seed)
	var evicted uint64
	simulateRounds(t, seed, newTally(), 3, func(r *run, round int) []workload {
		c := r.cluster
		policy := pick(r.random, "allkeys-lru", "allkeys-lfu", "volatile-ttl")
		for _, args := range [][]string{
			{"EXPIRY", "POLICY", "SET", "", "NOEVICT"}, {"EXPIRY", "POLICY", "SET", "cache:"},
			{"FLUSHALL"}, // or the ledgers of all rounds would add up
			{"CONFIG", "SET", "maxmemory", fmt.Sprint(cacheLimit), "maxmemory-policy", policy},
			{"SET", "cache:filler", strings.Repeat(" ", cacheLimit), "EX", "100"}, // so that even a short round evicts
		} {
			c.await(progress, func() error {
				reader := c.readers()[0]
				_, err := reader.read(args...)
				if err == nil {
					evicted = reader.node.Progress().Evicted
				}
				return err
			})
		}
		return []workload{cache{}, newBank(fmt.Sprint(round, ":"))}
	})
	t.Log(evicted, "keys were evicted before the last round")
	if evicted == 0 {
		t.Error("nothing was evicted before the last round")
	}
}
