package conformance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/command"
)

var chainRounds = flag.Int("chain-rounds", 2*len(chainFaults), "rounds of TestChain, each with one fault")

// A chain is a Redis, a cluster that follows it, and a Redis that is a replica of one of its nodes.
type chain struct {
	t               *testing.T
	sourceAddr      string
	source, replica session
	cluster         *harness.Cluster
	tool            *harness.Program
	// The tool is given the address of entry, and the replica that of exit.
	entry, exit *harness.Node
	snapshots   int64 // that the source had sent by the end of the last round
	needsCopy   bool  // this round's fault calls for another
}

// TestChain sends generated commands of every family through Redis, Tenure and Redis again. Many deadlines pass while
// their writes are on the way. The three are compared after each round, as later writes would hide a difference.
func TestChain(t *testing.T) {
	t.Parallel()
	c, all := startChain(t), allGenerators()
	deck := all.deck(t)
	for i := range *chainRounds {
		seed := *seed + uint64(i)
		fault := chainFaults[seed%uint64(len(chainFaults))]
		r := &round{generators: all, deck: deck, rng: rand.New(rand.NewPCG(seed, 0))}
		for _, args := range append([][]string{{"FUNCTION", "LOAD", "REPLACE", readersLibrary}}, busyStream...) {
			c.source.do(args...)
		}
		c.write(r)
		repair := fault.inject(c)
		c.write(r)
		repair()
		c.write(r)
		if err := c.compare(strconv.Itoa(i)); err != nil {
			t.Fatalf("in the round of seed %d, where %s, %v", seed, fault.name, err)
		}
	}
	for _, args := range [][]string{{"compare", "--from", c.sourceAddr}, {"import", "--cut-over"}} {
		out, err := exec.CommandContext(t.Context(), harness.Binary(t), append(args, "--addr", c.entry.Addr)...).CombinedOutput()
		if err != nil {
			t.Fatalf("tenure %s: %v, after\n%s", args, err, out)
		}
	}
	c.cluster.WaitEqualDigests()
}

func startChain(t *testing.T) *chain {
	t.Helper()
	c := &chain{t: t, snapshots: 1}
	c.sourceAddr = harness.StartRedis(t, "--enable-debug-command", "local", "--hz", "100", "--repl-diskless-sync-delay", "0",
		"--repl-backlog-size", "256mb", "--proto-max-bulk-len", strconv.Itoa(command.DefaultLimits().String))
	c.source = dial(t, c.sourceAddr, resp2)
	c.cluster = harness.Start(t, harness.Options{Proxied: true})
	c.entry, c.exit = c.cluster.Nodes[0], c.cluster.Nodes[1]
	c.startTool()
	host, port, _ := net.SplitHostPort(c.exit.Addr)
	c.replica = dial(t, harness.StartRedis(t, "--replicaof", host, port), resp2)
	c.awaitWrites("start")
	return c
}

func (c *chain) startTool() {
	c.tool = harness.StartProgram(c.t, harness.Binary(c.t), "import", "--follow", "--from", c.sourceAddr, "--addr", c.entry.Addr)
}

// write sends the source a run of calls: alone, from scripts, and several to a transaction.
func (c *chain) write(r *round) {
	for range roundLength {
		r.turn++
		switch calls := r.shortLivedCalls(1 + r.rng.IntN(3)); {
		case len(calls) == 1 && !calls[0].MayWait():
			c.source.do(calls[0].Args...)
		case len(calls) == 2:
			for _, call := range calls {
				inScript("pcall", resp2).send(c.source, call.Args)
			}
		default:
			c.source.do("MULTI")
			for _, call := range calls {
				c.source.do(call.Args...)
			}
			c.source.do("EXEC")
		}
	}
}

// shortLivedCalls generates calls whose deadlines are mostly a few milliseconds away. Most are writes.
func (r *round) shortLivedCalls(count int) (calls []command.Call) {
	for len(calls) < count {
		name := r.deck[r.rng.IntN(len(r.deck))]
		g := &gen{Rand: r.rng, turn: r.turn, shortLived: true, args: strings.Split(strings.ToUpper(name), "|")}
		generator := r.generators[name]
		if generator.args != nil {
			generator.args(g)
		}
		call, err := command.Parse(g.args)
		if err == nil && (call.IsLogged() || g.chance(10)) && !mayLeaveOtherValue(call) && (generator.avoid == nil || !generator.avoid(g.args)) {
			calls = append(calls, call)
		}
	}
	return calls
}

// mayLeaveOtherValue spots the calls that docs/migration.md lists as leaving a value that can differ from the source's.
func mayLeaveOtherValue(call command.Call) bool {
	has := func(option string) bool {
		return slices.ContainsFunc(call.Args, func(arg string) bool { return strings.EqualFold(arg, option) })
	}
	return call.Spec.Name == "pfcount" ||
		call.Spec.Group == command.GroupGeo && (has("COUNT") || has("STOREDIST")) ||
		call.Spec.Group == command.GroupStream && has("MINID") && has("~") && (has("ACKED") || has("DELREF"))
}

// awaitWrites waits until all of the source's writes have reached the replica. That takes two markers: the first may
// arrive in the middle of a snapshot, but the second is then written after that snapshot was taken.
func (c *chain) awaitWrites(name string) {
	c.t.Helper()
	c.awaitMarker(name + ", first")
	c.awaitMarker(name + ", second")
}

// awaitMarker waits until a new value of a key has come from the source to the replica.
func (c *chain) awaitMarker(value string) {
	c.t.Helper()
	c.source.do("SELECT", "0")
	c.replica.do("SELECT", "0")
	mustOK(c.t, c.source, "SET", "marker", value)
	c.cluster.WaitFor("the source's writes to reach the replica", func() error {
		if c.tool.Exited() {
			c.t.Fatal("the tool has exited")
		}
		if got := c.replica.do("GET", "marker"); got.Text != value {
			return fmt.Errorf("the marker is %s", show(got))
		}
		return nil
	})
}

// prolong adds an hour to each deadline that is near, so that nothing expires between the reading of one server and the
// next. Some of those deadlines will have passed by the time that the cluster hears of this. HRANDFIELD deletes overdue fields.
const prolong = `
local soon = (redis.call('TIME')[1] + 600) * 1000
for db = 0, 15 do
	redis.call('SELECT', db)
	for _, key in ipairs(redis.call('KEYS', '*')) do
		if redis.call('TYPE', key).ok == 'hash' and redis.call('HRANDFIELD', key) then
			for _, field in ipairs(redis.call('HKEYS', key)) do
				local at = redis.call('HPEXPIRETIME', key, 'FIELDS', 1, field)[1]
				if at > 0 and at < soon then redis.call('HPEXPIREAT', key, at + 3600000, 'FIELDS', 1, field) end
			end
		end
		local at = redis.call('PEXPIRETIME', key)
		if at > 0 and at < soon then redis.call('PEXPIREAT', key, at + 3600000) end
	end
end`

func (c *chain) compare(round string) error {
	mustOK(c.t, c.source, "EVAL", prolong, "0")
	c.awaitWrites(round)
	// A needless copy would hide a difference too. A needed one may take several snapshots, as FLUSHALL ends one that is being sent.
	sent := harness.ParseInfo(c.source.do("INFO", "stats").Text).Int("sync_full")
	if (sent > c.snapshots) != c.needsCopy {
		return fmt.Errorf("the source has sent %d snapshots", sent-c.snapshots)
	}
	c.snapshots, c.needsCopy = sent, false
	if failed := harness.ParseInfo(c.replica.do("INFO", "stats").Text).Int("unexpected_error_replies"); failed > 0 {
		return fmt.Errorf("the replica could not apply %d commands:\n%s", failed, c.replica.do("INFO", "commandstats").Text)
	}
	node := dial(c.t, c.cluster.Leader().Addr, resp2)
	defer node.Close()
	if err := sameData(node, c.source, sameReplicatedStream); err != nil {
		return fmt.Errorf("the cluster differs from its source: %w", err)
	}
	if err := sameData(node, c.replica, sameStreamReport); err != nil {
		return fmt.Errorf("the cluster differs from its replica: %w", err)
	}
	return nil
}
