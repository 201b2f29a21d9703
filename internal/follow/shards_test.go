package follow

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/follow/followtest"
)

// keyOf has a key of each of three shards.
var keyOf = []string{"b", "c", "a"}

// A shardedScene is one whose cluster has three shards, and is reached through the second.
type shardedScene struct {
	*scene
	shards []*followtest.Cluster
}

func newShardedScene(t *testing.T) shardedScene {
	t.Helper()
	t.Parallel()
	shards := followtest.NewShards(t, len(keyOf))
	return shardedScene{sceneWith(t, shards[1]), shards}
}

// on returns the scene with another shard to send commands to.
func (s shardedScene) on(shard int) *scene {
	return &scene{t: s.t, ctx: s.ctx, fake: s.shards[shard]}
}

func (s shardedScene) expectMode(mode string) {
	s.t.Helper()
	for i := range s.shards {
		s.on(i).expect("IMPORT STATUS", "mode "+mode)
	}
}

func (s shardedScene) expectWritable() {
	s.t.Helper()
	for i, key := range keyOf {
		s.on(i).expect("SET {"+key+"}probe 1", "OK")
	}
}

func loseAll([]command.Call) followtest.Fault { return followtest.LoseIt }

func TestShardsGetEachWriteOnceThroughFaultsAndRestarts(t *testing.T) {
	s := newShardedScene(t)
	r := s.follow()
	for i, shard := range s.shards {
		rng := rand.New(rand.NewPCG(1, uint64(i)))
		faults := []followtest.Fault{followtest.LoseIt, followtest.LoseReply, followtest.Uncertain, "MOVED 1 behind:6379", followtest.NoFault, followtest.NoFault, followtest.NoFault}
		shard.SetFault(func([]command.Call) followtest.Fault { return faults[rng.IntN(len(faults))] })
	}
	rng, counts := rand.New(rand.NewPCG(2, 0)), make([]int, len(keyOf))
	for range 12 {
		for range 40 {
			s.master.Write("MULTI")
			for range 1 + rng.IntN(3) {
				shard := rng.IntN(len(keyOf))
				s.master.Write("INCR", keyOf[shard])
				counts[shard]++
			}
			s.master.Write("EXEC")
		}
		// One shard has everything, and the others have what they have.
		ahead := rng.IntN(len(keyOf))
		s.on(ahead).awaitReply("GET "+keyOf[ahead], strconv.Itoa(counts[ahead]))
		if rng.IntN(3) == 0 {
			s.master.DropReplicas("")
			continue
		}
		r.stop()
		_ = r.wait()
		r = s.start(Options{})
	}
	s.await("catching up", func() bool { return r.Progress().Stage == Following })
	if err := errors.Join(s.cutOver(), r.wait()); err != nil || s.master.Copies() != 1 {
		t.Fatalf("got %v, after %d copies", err, s.master.Copies())
	}
	for i, key := range keyOf {
		if got := s.shards[i].Do(0, "INCRBY "+key+" 0"); got != strconv.Itoa(counts[i]) {
			t.Errorf("%s is %s, want %d", key, got, counts[i])
		}
	}
}

func TestWritesWithoutOneSlotReachTheRightShards(t *testing.T) {
	s := newShardedScene(t)
	s.follow()
	s.master.Write("FLUSHALL")
	s.master.Write("MSET", "a", "1", "b", "2", "c", "3", "{c}kept", "4")
	s.master.Write("UNLINK", "b", "c")
	s.master.Write("SELECT", "1")
	s.master.Write("FLUSHDB")
	s.master.Write("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('f', function() return 1 end)")
	for i, want := range []string{"[]", "[{c}kept]", "[a]"} {
		s.await("the library", func() bool { return s.shards[i].Do(0, "FCALL f 0") == "1" })
		s.on(i).expect("KEYS *", want)
	}
}

func TestAWriteThatShardsCannotRunEndsTheRun(t *testing.T) {
	for phrase, writes := range map[string][][]string{
		`command "RENAME", key "first": its keys are in different slots`: {{"RENAME", "first", "a"}},
		`db 2, command "SET", key "a": the target is sharded`:            {{"SELECT", "2"}, {"SET", "a", "1"}},
		"SWAPDB is not allowed": {{"SWAPDB", "0", "1"}},
	} {
		t.Run(writes[0][0], func(t *testing.T) {
			s := newShardedScene(t)
			r := s.follow()
			for _, args := range writes {
				s.master.Write(args...)
			}
			s.expectError(r.wait(), phrase, "--abort")
		})
	}
}

func TestShardsAreCopiedAgainIfOneHasAWriteThatTheSourceHasLost(t *testing.T) {
	s := newShardedScene(t)
	r := s.follow()
	kept := s.master.Offset()
	s.shards[0].SetFault(loseAll)
	s.master.Write("SET", "a", "lost")
	s.on(2).awaitReply("GET a", "lost")
	r.stop()
	_ = r.wait()
	s.shards[0].SetFault(nil)

	s.master.Write("DEL", "a")
	s.master.FailOver(otherID, kept)
	s.master.Write("SET", "c", "a write of the new master, which takes its offset past that of the lost one")
	s.follow()
	s.on(2).expect("EXISTS a", "0")
	s.on(1).expect("EXISTS c", "1")
}

func TestShardsThatAreInStepFollowAFailoverWithoutANewCopy(t *testing.T) {
	s := newShardedScene(t)
	s.follow()
	s.master.Write("INCR", "a")
	s.on(2).awaitReply("GET a", "1")
	s.master.FailOver(otherID, s.master.Offset())
	s.master.Write("INCR", "a")
	s.on(2).awaitReply("GET a", "2")
	if s.master.Copies() != 1 {
		t.Errorf("the master has sent %d copies", s.master.Copies())
	}
}

func TestNoShardIsCutOverWhileAnotherLacksAWrite(t *testing.T) {
	s := newShardedScene(t)
	s.follow()
	s.shards[2].SetFault(loseAll)
	s.master.Write("SET", "a", "late")
	s.expectError(s.cutOver(), "shard s3: writing to")
	s.expectMode("following")
	s.shards[2].SetFault(nil)
	if err := s.cutOver(); err != nil {
		t.Fatal(err)
	}
	s.on(2).expect("APPEND a r", "5")
}

// stopAfterFirstShard cuts over the first shard, as a follower does that is killed just then.
func (s shardedScene) stopAfterFirstShard() {
	s.t.Helper()
	r := s.follow()
	s.shards[0].SetAfterCommand(func(args []string) (answer bool) {
		if len(args) < 2 || args[1] != "FINISH" {
			return true
		}
		r.stop()
		return false
	})
	s.on(0).expect("IMPORT REQUEST token 10000", "OK")
	if err := r.wait(); !errors.Is(err, ErrUnknownOutcome) {
		s.t.Fatalf("the run returned %v", err)
	}
	s.on(0).expect("SET b 1", "OK")
	s.on(2).expect("SET a 1", "READONLY")
}

func TestACutOverIsFinishedWithoutItsFollower(t *testing.T) {
	s := newShardedScene(t)
	s.stopAfterFirstShard()
	s.expectError(s.start(Options{Prune: true}).wait(), "has been cut over")
	if err := s.cutOver(); err != nil {
		t.Fatal(err)
	}
	s.expectMode("cut-over")
}

func TestACutOverThatIsDecidedWaitsForEveryShard(t *testing.T) {
	s := newShardedScene(t)
	s.stopAfterFirstShard()
	s.shards[2].SetAfterCommand(func(args []string) (answer bool) {
		return len(args) < 2 || args[1] != "REQUEST" || s.hasSaid("Keep the source's writes stopped")
	})
	if _, err := CutOver(s.ctx, s.cluster, leastNoticeTime, s); err != nil {
		t.Fatal(err)
	}
	s.expectWritable()
}

func TestASnapshotWithAnotherDatabaseNamesItsKey(t *testing.T) {
	s := newShardedScene(t)
	s.master.Write("MOVE", "first", "1")
	s.expectError(s.start(Options{}).wait(), `db 1, command "SET", key "first"`)
}

func TestAnAbortEndsTheModeOnTheShardsThatStillHaveIt(t *testing.T) {
	s := newShardedScene(t)
	s.stopAfterFirstShard()
	status, ended, err := Abort(s.ctx, s.cluster, followtest.Patience)
	if err != nil || !ended || !status.Whole() || !status.HasOneHistory() {
		t.Errorf("got %+v, %v", status, err)
	}
	s.expectWritable()
}

func TestAnAbortTellsIfShardsHaveDifferentCopies(t *testing.T) {
	s := newShardedScene(t)
	r := s.follow()
	s.shards[2].SetFault(loseAll)
	r.stop()
	_ = r.wait()
	s.master.DropReplicas(otherID)
	r = s.start(Options{})
	s.await("the new copy", func() bool { return strings.Contains(s.shards[0].Do(0, "IMPORT STATUS"), otherID) })
	r.stop()
	_ = r.wait()
	if status, _, err := Abort(s.ctx, s.cluster, followtest.Patience); err != nil || status.HasOneHistory() {
		t.Errorf("got %+v, %v", status, err)
	}
}

func TestARunEndsIfOneShardStopsFollowing(t *testing.T) {
	for shard, want := range []string{ErrAborted.Error(), "shard s2: NOTFOLLOWING"} {
		t.Run(fmt.Sprint("s", shard+1), func(t *testing.T) {
			s := newShardedScene(t)
			r := s.follow()
			s.on(shard).expect("IMPORT ABORT", "1")
			s.master.Write("SET", keyOf[shard], "1")
			s.expectError(r.wait(), want)
			if err := s.cutOver(); err == nil {
				t.Error("the cluster was cut over")
			}
		})
	}
}
