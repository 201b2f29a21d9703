package clustertest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A followScene is a Redis that sends its snapshots without delay, and a cluster that is to follow it.
type followScene struct {
	*harness.Cluster
	t     *testing.T
	from  string
	redis session
}

func newFollowScene(t *testing.T, server harness.Server, nodes int, flags ...string) followScene {
	t.Helper()
	t.Parallel()
	from := harness.StartServer(t, server, append([]string{"--repl-diskless-sync-delay", "0"}, flags...)...)
	return followScene{harness.Start(t, harness.Options{Nodes: nodes, Flags: []string{quickElection}}), t, from, openSession(t, from)}
}

// A followerRun is a toolRun whose output can be read while it runs.
type followerRun struct {
	toolRun
	cluster *harness.Cluster
	output  func() string
}

func (s followScene) follow(through *harness.Node, args ...string) followerRun {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.t.TempDir(), "output"))
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd := tenure(s.t, append([]string{"import", "--follow", "--from", s.from, "--addr", through.Addr}, args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	output := func() string {
		text, _ := os.ReadFile(log.Name())
		return string(text)
	}
	return followerRun{toolRun{s.t, cmd.Process, func() (int, string) {
		_ = cmd.Wait() // the outcome is in cmd.ProcessState
		return cmd.ProcessState.ExitCode(), output()
	}}, s.Cluster, output}
}

func (r followerRun) await(phrase string) followerRun {
	r.t.Helper()
	r.cluster.WaitFor("the follower to say "+phrase, func() error {
		if output := r.output(); !strings.Contains(output, phrase) {
			return errors.New("it has said:\n" + output)
		}
		return nil
	})
	return r
}

func (s followScene) end(flag string, args ...string) toolRun {
	s.t.Helper()
	return startTool(s.t, append([]string{"import", flag, "--addr", s.Live()[0].Addr}, args...)...)
}

// count increments a, and b and c in one transaction, until it is stopped.
func (s followScene) count() (stop func()) {
	conn, done := openSession(s.t, s.from).conn, make(chan struct{})
	var counter sync.WaitGroup
	counter.Go(func() {
		for {
			if _, err := conn.Pipeline(resptest.Split("INCR a", "MULTI", "INCR b", "SELECT 3", "INCR c", "SELECT 0", "EXEC")...); err != nil {
				s.t.Error(err)
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	stop = sync.OnceFunc(func() { close(done); counter.Wait() })
	s.t.Cleanup(stop)
	return stop
}

// awaitCount waits until the cluster has counted further than the source had when it was called.
func (s followScene) awaitCount() {
	s.t.Helper()
	want := s.redis.do("INCRBY", "a", "0").Int
	s.WaitFor(fmt.Sprint("the count to pass ", want), func() error {
		v, err := s.Live()[0].Try("GET", "a")
		var got int64
		if _, _ = fmt.Sscan(v.Text, &got); got <= want {
			return errors.Join(fmt.Errorf("it is %s", resptest.Format(v)), err)
		}
		return nil
	})
}

func TestMigrationFollowsThroughKillsAndAppliesNothingTwice(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 3, "--repl-backlog-size", "256mb")
	stop := s.count()
	run := s.follow(s.Leader())
	s.awaitCount()

	run.signal(syscall.SIGKILL)
	run.wait()
	leader := s.Leader()
	run = s.follow(leader)
	s.awaitCount()

	leader.Kill()
	s.awaitCount()
	s.redis.lines("CLIENT KILL TYPE replica")
	s.awaitCount()

	s.end("--cut-over").expect(1, "still taking clients' writes", "INCR", "still following")
	s.awaitCount()
	stop()
	s.redis.lines("CLIENT PAUSE 60000 WRITE")
	s.end("--cut-over").expect(0, "Cut over")
	run.expect(0, "Resuming", "Cut over")

	a, b := s.redis.do("GET", "a").Text, s.redis.do("GET", "b").Text
	got := s.Live()[0].Pipeline("GET a", "GET b", "SELECT 3", "GET c", "SET k v")
	if got[0].Text != a || got[1].Text != b || got[3].Text != b || got[4].IsError() {
		t.Errorf("the cluster answers %v, and the source has counted to %s and %s", got, a, b)
	}
	expectPhrases(t, s.redis.do("INFO", "stats").Text, "sync_full:1\r")
	s.end("--cut-over").expect(0, "already")
}

func TestMigrationCopiesAgainWithoutTheKeysThatLeft(t *testing.T) {
	for _, server := range []harness.Server{harness.Redis, harness.OldRedis, harness.Valkey} {
		t.Run(string(server), func(t *testing.T) {
			s := newFollowScene(t, server, 1, "--repl-backlog-size", "16384")
			n := s.Nodes[0]
			n.Expect("SET own v", "OK")
			s.redis.lines("MSET kept v gone v")
			s.follow(n).expect(1, "not empty", "--prune")
			run := s.follow(n, "--prune").await("caught up")
			n.Expect("EXISTS own kept gone", "2")

			run.signal(syscall.SIGTERM)
			run.expect(1, "interrupted", "still following", "--abort")
			expectCode(t, n.Do("SET k v"), "READONLY")
			s.end("--cut-over", "--timeout", "300ms").expect(1, "no follower answers")

			s.redis.lines("DEL gone")
			for range 100 {
				s.redis.do("SET", "large", strings.Repeat("v", 4000))
			}
			run = s.follow(n).await("caught up")
			n.Expect("EXISTS kept large", "2")
			n.Expect("DBSIZE", "2")
			s.end("--abort").expect(0, "They are a whole copy")
			run.expect(1, "copied again", "--abort")
			n.Expect("DEL kept", "1")
			s.end("--abort").expect(0, "not following")
			s.end("--cut-over").expect(1, "not following")
		})
	}
}

func TestMigrationStartsWhileTheTargetHasNoLeader(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 2)
	s.redis.lines("SET k v")
	s.Nodes[1].Kill()
	run := s.follow(s.Nodes[0], "--timeout", "1s").await("the target does not answer")
	s.Nodes[1].Start()
	run.await("caught up")
	waitReply(s.Cluster, s.Nodes[0], "GET k", "v")
}

func TestMigrationGoesOnAfterARewindThatCannotSucceed(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 1)
	n := s.Nodes[0]
	s.redis.lines("SET minute v EX 60")
	s.follow(n).await("caught up")
	n.Skew(time.Hour)
	waitReply(s.Cluster, n, "EXISTS minute", "0")
	s.redis.lines("SET first v")
	waitReply(s.Cluster, n, "GET first", "v")
	n.Skew(0)
	waitField(s.Nodes, "raft_clock", "ahead")
	expectPhrases(t, n.Do("CLOCK REWIND").Text, "--abort")
	s.redis.lines("SET second v")
	waitReply(s.Cluster, n, "GET second", "v")
}

func TestMigrationCutsOverWhileKeysExpire(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 1, "--hz", "100")
	first := s.follow(s.Nodes[0]).await("caught up")
	second := s.follow(s.Nodes[0])
	first.expect(1, "taken over")
	s.redis.do("EVAL", "for i = 1, 5000 do redis.call('SET', i, 'v', 'PX', 10 * i) end", "0")
	s.redis.lines("SET last v")

	s.end("--cut-over", "TENURE_FROM=not a URL").expect(0)
	second.expect(0, "Cut over")
	s.follow(s.Nodes[0], "--prune", "--dry-run").expect(1, "has been cut over", "FLUSHALL")
	s.follow(s.Nodes[0], "--prune").expect(1, "has been cut over", "FLUSHALL")
	s.Nodes[0].Expect("APPEND last v", "2")
}

func TestMigrationReportsAWriteJustAfterTheCutOver(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 1)
	finish := holdUp(t, s.Nodes[0].Addr, "IMPORT FINISH", 1)
	run := s.follow(s.Nodes[0], "--addr", finish.addr).await("caught up")
	cutOver := s.end("--cut-over")
	finish.meanwhile(func() { s.redis.lines("SET late v") })
	cutOver.expect(0)
	run.expect(1, "has been cut over", "SET")
}

func TestMigrationOffersTheScanIfPSYNCIsRefused(t *testing.T) {
	s := newFollowScene(t, harness.Redis, 1, "--rename-command", "PSYNC", "")
	s.Nodes[0].Expect("SET own v", "OK")
	s.follow(s.Nodes[0], "--prune").expect(1, "refuses PSYNC", "tenure import --from URL --prune")
	s.Nodes[0].Expect("APPEND own v", "2")
}

func TestMigrationFollowsAnotherTenureCluster(t *testing.T) {
	t.Parallel()
	old := loneNode(t)
	s := followScene{harness.Start(t, harness.Options{Nodes: 1, Flags: []string{quickElection}}), t, old.Addr, openSession(t, old.Addr)}
	s.follow(old).expect(1, "the same Tenure cluster")
	stop := s.count()
	run := s.follow(s.Nodes[0])
	s.awaitCount()
	// Only Redis 8.8 could take this, in the stream and then in a snapshot.
	s.redis.lines("XADD x IDMP producer message * f v")
	waitReply(s.Cluster, s.Nodes[0], "XLEN x", "1")
	s.redis.lines("CLIENT KILL TYPE replica", "SET reattached 1")
	waitReply(s.Cluster, s.Nodes[0], "GET reattached", "1")
	s.awaitCount()
	s.end("--cut-over").expect(1, "still taking clients' writes")
	stop()
	s.end("--cut-over").expect(0)
	run.expect(0, "the source is a Tenure cluster", "leases")
	s.Nodes[0].Expect("GET a", s.redis.do("GET", "a").Text)
}
