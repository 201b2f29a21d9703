package clustertest

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/slots"
)

var shardMatrix = flag.Bool("shard-matrix", false, "strike each leader in each way at each step of a move")

var moveSteps = []string{"open", "load", "freeze", "prepare", "release", "take", "finish"}

// A strike is the death or the isolation of one leader, just before one step of a move.
type strike struct {
	step            string
	atTarget, kills bool
}

func allStrikes() (strikes []strike) {
	for _, step := range moveSteps {
		for _, atTarget := range []bool{false, true} {
			strikes = append(strikes, strike{step, atTarget, true}, strike{step, atTarget, false})
		}
	}
	return strikes
}

// clockGap is how far the second shard's clocks are from the first's. It leaves room below the 50 ms that a move allows.
const clockGap = 25 * time.Millisecond

func TestShardsKeepThePromisesWhileSlotsMove(t *testing.T) {
	t.Parallel()
	shards := harness.StartShards(t, 2, harness.Options{Proxied: true, Flags: []string{"--request-timeout=1s", "--snapshot-bytes=256KiB"}})
	tr := newShardTrial(t, shards, chooseSeed(t))
	strikes := allStrikes()
	tr.random.Shuffle(len(strikes), func(i, j int) { strikes[i], strikes[j] = strikes[j], strikes[i] })
	if !*shardMatrix {
		strikes = strikes[:2]
	}
	// The slots move both ways, so they go both to a clock that is ahead and to one that is behind.
	gap := pick(tr.random, clockGap, -clockGap)
	skewShard(shards[1], gap)
	waitSteered(shards[1], gap)
	for _, s := range strikes {
		tr.round(func() []history.Note {
			note := tr.moveAndStrike(s)
			skewShard(shards[1], gap) // a restart ends a skew
			return []history.Note{note}
		})
	}
	if missing := tr.feats.Missing(); *shardMatrix && len(missing) > 0 {
		t.Errorf("these occurred too seldom: %q", missing)
	}
}

// moveAndStrike requires that the move ends without the victim, and without being asked for again.
func (tr *shardTrial) moveAndStrike(s strike) history.Note {
	source, target := tr.source, tr.target
	holdMoves(source, s.step)
	beginMove(source, travelling, fmt.Sprint("s", slices.Index(tr.shards, target)+1))
	victim, home := waitHeld(source, s.step), source
	if s.atTarget {
		victim, home = target.Leader(), target
	}
	note := history.Note{Text: fmt.Sprintf("before %s, kill %s", s.step, victim), Start: time.Now()}
	if s.kills {
		victim.Kill()
	} else {
		how := pick(tr.random, harness.Silent, harness.Reset)
		note.Text = fmt.Sprintf("before %s, isolate %s (%s)", s.step, victim, how)
		home.Isolate(how, victim)
		// A deposed leader that still reaches the other shard can do the most harm.
		if tr.random.IntN(3) == 0 {
			tr.shards.CutOff(how, victim)
			note.Text += " from both shards"
		}
	}
	tr.t.Logf("round %d: %s", tr.rounds, note.Text)
	holdMoves(source, "")
	waitMoved(source, source.Others(victim)[0], travelling)

	for _, c := range tr.shards {
		c.Heal()
	}
	home.StartAll()
	tr.shards.WaitSettled()
	note.End = time.Now()
	return note
}

// holdMoves stops a shard's moves before a step, whichever node leads. With "" they go on.
func holdMoves(c *harness.Cluster, step string) { expectOn(c.Live(), "DEBUG HOLD-MOVE "+step, "OK") }

// waitHeld returns the node that has stopped before a step.
func waitHeld(c *harness.Cluster, step string) (driver *harness.Node) {
	c.WaitFor("a move to reach "+step, func() error {
		for _, driver = range c.Live() {
			if driver.Do("DEBUG HELD-MOVE").Text == step {
				return nil
			}
		}
		report, err := driver.TryShards()
		return errors.Join(err, fmt.Errorf("the shards are %+v", report.Shards))
	})
	return driver
}

func beginMove(source *harness.Cluster, moving slots.Set, to string) {
	source.WaitFor("a move to begin", func() error {
		if v := source.Leader().Do(fmt.Sprint("SHARD MOVE ", moving, " ", to)); v.IsError() {
			return errors.New(v.Text)
		}
		return nil
	})
}

// waitMoved waits until a node of the source says that the move is over, and that the slots are gone.
func waitMoved(source *harness.Cluster, witness *harness.Node, moving slots.Set) {
	source.WaitFor("the move to end", func() error {
		report, err := witness.TryShards()
		for _, s := range report.Shards {
			if s.Name == report.SeenBy && (s.Unreachable != "" || s.Move != nil || !s.Slots.Intersection(moving).IsEmpty()) {
				return fmt.Errorf("the source is %+v, with the move %+v", s, s.Move)
			}
		}
		return err
	})
}

func skewShard(c *harness.Cluster, offset time.Duration) {
	for _, n := range c.Nodes {
		n.Skew(offset)
	}
}

// waitSteered waits until a reading of the leader's cluster time proves it to be off by at least half of a gap.
func waitSteered(c *harness.Cluster, gap time.Duration) {
	leader := c.Leader()
	c.WaitFor("cluster time to follow the clocks", func() error {
		asked := time.Now()
		now := leader.Info().Time()
		if gap > 0 && time.Until(now) < gap/2 || gap < 0 && now.Sub(asked) > gap/2 {
			return fmt.Errorf("it is off by about %v", time.Until(now))
		}
		return nil
	})
}

func TestATargetThatDiesHoldsNoSlots(t *testing.T) {
	t.Parallel()
	shards := harness.StartShards(t, 2, harness.Options{Nodes: 1, Flags: []string{quickElection, "--request-timeout=20s"}})
	source, target := shards[0], shards[1]
	writer, key := source.Nodes[0], tagIn(travelling, "count")
	writer.Expect("SET "+key+" 0", "OK")
	holdMoves(source, "prepare")
	beginMove(source, travelling, "s2")
	waitHeld(source, "prepare")
	began := time.Now()     // the slots have just been frozen
	target.Nodes[0].Pause() // unlike a process that is killed, it does not even refuse connections
	holdMoves(source, "")

	writer.Expect("INCR "+key, "1")
	t.Logf("the slots were frozen for %v", time.Since(began)) // the simulation holds that to a second, in virtual time

	target.Nodes[0].Kill()
	target.StartAll()
	waitMoved(source, writer, travelling)
	target.Nodes[0].Expect("INCR "+key, "2")
}

func TestSlotsDoNotMoveBetweenClocksThatDiffer(t *testing.T) {
	t.Parallel()
	shards := startTwoShards(t)
	first, key := shards[0].Nodes[0], tagIn(travelling, "k")
	first.Expect("SET "+key+" v", "OK")
	move := shardArgs(first, "move "+travelling.String()+" --to s2")
	holdMoves(shards[0], "load")
	underWay := startPiped(t, tenure(t, move...))
	waitHeld(shards[0], "load")
	skewShard(shards[1], time.Hour)
	waitClusterTime(shards[1], time.Hour)
	holdMoves(shards[0], "")
	expectPhrases(t, underWay.readUntil("the move was cancelled"), "clocks")
	if underWay.cmd.Wait() == nil {
		t.Fatal("the tool exited with 0, although the move was cancelled")
	}
	expectPhrases(t, shards.Tool("list"), "The latest move from s1 was cancelled")
	fail(t, "the clocks of s1 and s2 differ", move...)
	first.Expect("GET "+key, "v")
}
