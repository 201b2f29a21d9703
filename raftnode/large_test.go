package raftnode

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

// This test counts all that the process allocates, so it is not a parallel one.
func TestALargeEntryIsCopiedOnlyAFewTimes(t *testing.T) {
	const size = 16 << 20
	c := startCluster(t, func(cfg *Config) { cfg.ElectionTimeout = time.Second })
	leader, follower := c.roles()
	caughtUp := func() bool {
		index := leader.applied.load().Index
		for _, n := range c.nodes {
			if n.applied.load().Index != index || n.store.Identity().Format < 2 {
				return false
			}
		}
		return true
	}
	c.await("the latest format", caughtUp)
	calls := parseCalls(t, "SET k v")
	calls[0].Args[2] = strings.Repeat("v", size)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if got := follower.Do(t.Context(), new(Session), 0, calls)[0]; got.Text != "OK" {
		t.Fatal(got.Text)
	}
	c.await("all to apply it", caughtUp)
	runtime.ReadMemStats(&after)

	// The origin encodes it. The leader receives it and makes an entry, which it may have to
	// load again for each follower. Those receive it and load it. All three store the value.
	const most = 1 + 2 + 2 + 2*2 + 3
	if copies := (after.TotalAlloc - before.TotalAlloc) / size; copies > most {
		t.Errorf("the three nodes made %d copies, want at most %d", copies, most)
	}
	c.awaitEqualData()
}
