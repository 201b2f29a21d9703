package clustertest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// countAllocation gives a node that has yet to start an HTTP port. The function that it returns
// tells how many MiB the node allocates while another runs.
func countAllocation(t *testing.T, n *harness.Node) func(during func()) float64 {
	t.Helper()
	addr := harness.FreeAddr(t)
	n.Flags = append(n.Flags, "--http-listen", addr)
	total := func() (bytes float64) {
		_, metrics := get(t, "http://"+addr+"/metrics")
		_, rest, _ := strings.Cut(metrics, "\ngo_memstats_alloc_bytes_total ")
		if _, err := fmt.Sscan(rest, &bytes); err != nil {
			t.Fatal(err)
		}
		return bytes
	}
	return func(during func()) float64 {
		before := total()
		during()
		return (total() - before) / (1 << 20)
	}
}

func TestARandomPickCopiesNoCollectionForWhatIsOverdue(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Options{Nodes: 1})
	n := c.Nodes[0]
	allocated := countAllocation(t, n)
	c.StartAll()
	n.Expect("DEBUG SET-ACTIVE-EXPIRE 0", "OK")
	openSession(t, n.Addr).fill("HSET hash", 50_000, "%d", "%d")
	n.Expect("HPEXPIRE hash 1 FIELDS 1 0", "[1]")
	waitReply(c, n, "HLEN hash", "49999")
	if mib := allocated(func() { n.Pipeline(numbered("", 200, "HRANDFIELD hash %d")...) }); mib > 20 {
		t.Errorf("200 picks allocate %.0f MiB", mib)
	}
}

func TestALongReadRunsOnTheClientsOwnNode(t *testing.T) {
	t.Parallel()
	const keys = 50_000
	c := harness.New(t, harness.Options{Proxied: true, Flags: []string{steadyLeader, "--request-timeout=30s"}})
	leader, lagging := c.Nodes[0], c.Nodes[1]
	allocated := countAllocation(t, leader)
	c.StartAll()
	elect(c, leader)
	openSession(t, leader.Addr).fill("MSET", keys, strings.Repeat("k", 100)+"%d", "%d")
	c.WaitEqualDigests()
	c.Link(leader, lagging).Set(harness.SmallOnly)
	leader.Expect("SET large "+large, "OK")

	mib := allocated(func() {
		conn := lagging.Dial()
		send(t, conn, "KEYS *")
		lagging.Expect("EXISTS large", "1") // which the leader answers
		c.Heal()
		if found := len(receive(t, conn).Items); found != keys+1 {
			t.Errorf("it found %d keys", found)
		}
	})
	// The leader's short try at the read takes about 9 MiB, of which 2 are copies of names.
	if mib > 13 {
		t.Errorf("the leader allocates %.0f MiB", mib)
	}
}

func TestEveryScanOutlivesANumberOfLua(t *testing.T) {
	t.Parallel()
	const count = `local seen, count, cursor = {}, 0, 0
		repeat
			local page = KEYS[1] and redis.call(ARGV[1], KEYS[1], cursor) or redis.call(ARGV[1], cursor)
			cursor = tostring(tonumber(page[1]))
			for i = 1, #page[2], ARGV[2] do
				count, seen[page[2][i]] = count + (seen[page[2][i]] and 0 or 1), true
			end
		until cursor == '0'
		return count`
	n := loneNode(t)
	openSession(t, n.Addr).all(numbered("MSET", 997, "k%d", "%d"),
		numbered("HSET hash", 1000, "%d", "%d"), numbered("SADD set", 1000, "m%d"), numbered("ZADD zset", 1000, "%d", "%d"))
	for _, scan := range []string{"0 SCAN 1", "1 hash HSCAN 2", "1 set SSCAN 1", "1 zset ZSCAN 2"} {
		if v, err := n.Try(append([]string{"EVAL", count}, strings.Fields(scan)...)...); err != nil || v.Int != 1000 {
			t.Errorf("%s finds %d: %s %v", scan, v.Int, v.Text, err)
		}
	}
}

func TestAKilledClientsLongReadMakesWayForTheNext(t *testing.T) {
	if testing.Short() {
		t.Skip("long to set up, and the tests of protocol stop reads too")
	}
	t.Parallel()
	const members, copies = 100_000, 50_000
	c := harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}})
	n := c.Nodes[0]
	s := openSession(t, n.Addr)
	s.fill("ZADD zset", members, "%d", "%d")
	s.lines(numbered("", copies, "COPY zset copy%d")...)

	// This union visits five billion members, which takes minutes.
	killed := n.Dial()
	if err := killed.Send(numbered(fmt.Sprint("ZUNION ", copies), copies, "copy%d")); err != nil {
		t.Fatal(err)
	}
	c.WaitFor("the read to be listed", func() error {
		if list := n.Do("CLIENT LIST").Text; !strings.Contains(list, " cmd=zunion ") {
			return errors.New(list)
		}
		return nil
	})
	n.Do("CLIENT KILL TYPE normal")
	if v, err := killed.Receive(); err == nil {
		t.Fatalf("the union ended before its client was killed: %.80s", resptest.Format(v))
	}
	n.Expect("ZINTERCARD 3 copy0 copy1 copy2", fmt.Sprint(members)) // which is long too
}
