package clustertest

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/costly"
	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var runCostly = flag.Bool("costly", false, "send costly inputs to clusters under a memory cap, which takes minutes")

const costlyClientMemory = 64 * costly.MiB

// peakMemory is the formula of docs/operations.md, with its factor for data that is read all at once.
func peakMemory(maxMemory, clientMemory int64) int64 {
	return 6*maxMemory + 2*clientMemory + 512*costly.MiB
}

func skipUnlessCostly(t *testing.T) {
	t.Helper()
	if !*runCostly {
		t.Skip("needs -costly")
	}
}

func TestNoCostlyInputEndsANodeOrFailsAnotherClient(t *testing.T) {
	skipUnlessCostly(t)
	for _, input := range costly.Inputs() {
		t.Run(input.Name, func(t *testing.T) {
			limit := peakMemory(max(input.MaxMemory, 64*costly.MiB), costlyClientMemory)
			c := harness.New(t, harness.Options{Flags: []string{
				steadyLeader, fmt.Sprint("--maxmemory=", input.MaxMemory), fmt.Sprint("--max-client-memory=", costlyClientMemory),
			}})
			for _, n := range c.Nodes {
				n.MemoryCap = uint64(limit)
			}
			c.StartAll()
			peak := c.WatchMemory()
			leader, follower := c.Leader(), c.Followers()[0]
			client := costly.NewClient(follower.Addr, true)
			defer client.Close()
			if input.Prepare != nil {
				if err := input.Prepare(client); err != nil {
					t.Fatal(err)
				}
			}

			bystander := costly.StartBystander(leader.Addr)
			err := input.Run(client)
			if _, failure := bystander.Stop(); err != nil || failure != nil {
				t.Fatalf("the client got %v, and the bystander %v", err, failure)
			}
			c.WaitEqualDigests()
			before, count := peak(), leader.Do("GET "+costly.BystanderKey).Text

			c.KillAll()
			c.StartAll()
			peak = c.WatchMemory()
			c.WaitEqualDigests()
			expectOn(c.Nodes, "GET "+costly.BystanderKey, count)
			after := peak()
			t.Logf("a node took up to %d MiB, and %d MiB after a restart, of %d MiB", before>>20, after>>20, limit>>20)
			if max(before, after) > limit {
				t.Error("that is more than the formula allows")
			}
		})
	}
}

// The directory is of format 3. Its last entry ended its node at every start, under a cap of 1 GiB:
// a transaction of 300 times SETRANGE and GETEX on a string of 8 MiB, whose replies were all kept.
func TestADirectoryThatATransactionWedgedOpensWithItsData(t *testing.T) {
	skipUnlessMemoryCanBeCapped(t)
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 1, Flags: []string{"--maxmemory=64MiB"}})
	n := c.Nodes[0]
	unzip(t, "testdata/wedged.zip", n.Dir)
	n.MemoryCap = 1 << 30
	c.StartAll()
	n.Expect("GET session", "alice")
	n.Expect("STRLEN blob", "8388608")
	n.Expect("GETRANGE blob 0 300", strings.Repeat("y", 300)+"\x00")
	n.Expect("EXPIRETIME blob", "4102444800")
}
