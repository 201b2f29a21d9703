package follow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/follow/followtest"
	"github.com/tenuredb/tenure/internal/follow/target"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/replid"
	"github.com/tenuredb/tenure/internal/source"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var otherID = strings.Repeat("b", 40)

// A scene is a master with the key "first", and a cluster.
type scene struct {
	t       *testing.T
	ctx     context.Context
	master  *followtest.Master
	fake    *followtest.Cluster
	cluster *target.Cluster

	mu   sync.Mutex
	said strings.Builder
}

func newScene(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	return sceneWith(t, followtest.NewCluster(t, "c", 1))
}

func sceneWith(t *testing.T, fake *followtest.Cluster) *scene {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), followtest.Patience)
	t.Cleanup(cancel)
	s := &scene{t: t, ctx: ctx, master: followtest.NewMaster(t), fake: fake}
	var err error
	s.cluster, err = target.Examine(ctx, s.fake.Options())
	if err != nil {
		t.Fatal(err)
	}
	s.master.Write("SET", "first", "v")
	return s
}

func (s *scene) Warn(text string) { s.Say("warning: " + text) }

func (s *scene) Say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintln(&s.said, text)
}

func (s *scene) hasSaid(phrase string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.said.String(), phrase)
}

// A run is a running follower.
type run struct {
	*Follower
	stop context.CancelFunc
	wait func() error
}

func (s *scene) start(o Options) run {
	o.Observer = s
	f := New(source.NewFinder(source.Address{Server: s.master.Options()}), s.cluster, o)
	ctx, stop := context.WithCancel(s.ctx)
	ended := make(chan error, 1)
	go func() { ended <- f.Run(ctx) }()
	r := run{f, stop, sync.OnceValue(func() error { return <-ended })}
	s.t.Cleanup(func() { stop(); _ = r.wait() })
	return r
}

// follow starts a follower, and waits until it has caught up.
func (s *scene) follow() run {
	s.t.Helper()
	r := s.start(Options{})
	s.await("catching up", func() bool { return r.Progress().Stage == Following })
	return r
}

func (s *scene) await(what string, holds func() bool) {
	s.t.Helper()
	for !holds() {
		if !notify.Sleep(s.ctx, time.Millisecond) {
			s.Say("")
			s.t.Fatalf("gave up waiting for %s, after:\n%s", what, &s.said)
		}
	}
}

func (s *scene) awaitReply(line, want string) {
	s.t.Helper()
	s.await(line+" to give "+want, func() bool { return s.fake.Do(0, line) == want })
}

func (s *scene) expect(line, phrase string) {
	s.t.Helper()
	if got := s.fake.Do(0, line); !strings.Contains(got, phrase) {
		s.t.Errorf("> %s: got %s, want %s", line, got, phrase)
	}
}

func (s *scene) expectError(err error, phrases ...string) {
	s.t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			s.t.Errorf("got the error %v, want one with %q", err, phrase)
		}
	}
}

func (s *scene) cutOver() error {
	_, err := CutOver(s.ctx, s.cluster, followtest.Patience, s)
	return err
}

func TestARunResumesAfterABrokenLinkAndAStopAndIsCutOver(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	for i := range 300 {
		s.master.Write("INCR", "n")
		switch i {
		case 100:
			s.master.DropReplicas("")
		case 200:
			r.stop()
			if err := r.wait(); !errors.Is(err, context.Canceled) || !r.LeavesFollowing() {
				t.Errorf("a stopped run returned %v", err)
			}
			s.expect("SET k v", "READONLY")
		}
	}
	r = s.start(Options{})
	if err := errors.Join(s.cutOver(), r.wait()); err != nil || s.master.Copies() != 1 {
		t.Fatalf("got %v, after %d copies", err, s.master.Copies())
	}
	s.expect("INCR n", "301")
	if before, err := CutOver(s.ctx, s.cluster, followtest.Patience, s); before.Mode != target.CutOver || err != nil {
		t.Errorf("a repeat returned %v, %v", before, err)
	}
}

func TestANewCopyDropsTheKeysAndLibrariesThatLeft(t *testing.T) {
	s := newScene(t)
	s.master.Write("FUNCTION", "LOAD", "#!lua name=old\nredis.register_function('f', function() return 1 end)")
	s.master.Write("SET", "kept", "v")
	r := s.follow()
	s.expect("FUNCTION LIST", "old")
	r.stop()
	_ = r.wait()
	s.master.Write("DEL", "first")
	s.master.Write("FUNCTION", "FLUSH")
	s.master.DropReplicas(otherID)
	s.follow()
	if keys, libraries := s.fake.Do(0, "KEYS *"), s.fake.Do(0, "FUNCTION LIST"); keys != "[kept]" || libraries != "[]" {
		t.Errorf("the cluster has the keys %s and the libraries %s", keys, libraries)
	}
}

func TestAnEmptiedSourceLeavesTimeToKeepTheCopy(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	r.stop()
	_ = r.wait()
	s.master.Write("FLUSHALL")
	s.master.DropReplicas(otherID)
	r = s.start(Options{Grace: followtest.Patience})
	s.await("the warning", func() bool { return s.hasSaid("MAY HAVE LOST ITS DATA") })
	r.stop()
	_ = r.wait()
	s.expect("GET first", "v")
	s.follow()
	s.expect("DBSIZE", "0")
}

func TestNothingChangesUntilASnapshotArrives(t *testing.T) {
	for name, c := range map[string]struct {
		id     string
		damage func([]byte) []byte
		want   string
	}{
		"refused":               {otherID, func([]byte) []byte { return []byte("-ERR unknown command 'PSYNC'\r\n") }, "refuses PSYNC"},
		"replica of the target": {replid.New("c"), nil, "a replica of it"},
		"no file":               {otherID, func(reply []byte) []byte { return bytes.Split(reply, []byte("REDIS"))[0] }, "5 copies in a row"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.fake.Do(0, "SET own v")
			s.master.DropReplicas(c.id)
			s.master.SetDamage(c.damage)
			r := s.start(Options{Prune: true})
			s.expectError(r.wait(), c.want)
			if r.LeavesFollowing() {
				t.Error("the run claims that the cluster follows")
			}
			s.expect("APPEND own v", "2")
		})
	}
}

func TestATargetInUseNeedsPrune(t *testing.T) {
	for line, want := range map[string]string{"SET own v": "not empty", "IMPORT BEGIN r other:6379": "follows other:6379"} {
		t.Run(line, func(t *testing.T) {
			s := newScene(t)
			s.fake.Do(7, line)
			s.expectError(s.start(Options{}).wait(), want, "--prune")
			if s.master.Copies() > 0 {
				t.Error("the source was asked for a snapshot")
			}
			s.start(Options{Prune: true})
			s.awaitReply("GET first", "v")
			if got := s.fake.Do(7, "DBSIZE"); got != "0" {
				t.Errorf("%s keys remain", got)
			}
		})
	}
}

func TestCopiesThatKeepFailingEndWithAdvice(t *testing.T) {
	s := newScene(t)
	s.master.SetDamage(func(reply []byte) []byte { return reply[:len(reply)-5] })
	s.expectError(s.start(Options{}).wait(), "client-output-buffer-limit", "repl-backlog-size")
	if err := s.cutOver(); !errors.Is(err, ErrNotWhole) || s.master.Copies() != maxFailedCopies {
		t.Errorf("got %v, after %d copies", err, s.master.Copies())
	}
	if status, ended, err := Abort(s.ctx, s.cluster, followtest.Patience); err != nil || !ended || status.Whole() {
		t.Errorf("Abort returned %+v, %v", status, err)
	}
}

func TestAKeyThatCannotBeCopiedPreventsTheCutOver(t *testing.T) {
	s := newScene(t)
	s.fake.SetLimits(func(l *command.Limits) { l.String = 1000 })
	s.cluster, _ = target.Examine(s.ctx, s.fake.Options())
	s.master.Write("SET", "large", strings.Repeat("v", 1001))
	s.expectError(s.start(Options{}).wait(), `key "large"`)
	if err := s.cutOver(); !errors.Is(err, ErrNotWhole) {
		t.Errorf("the cut-over returned %v", err)
	}
}

func TestACommandThatCannotBeCopiedStopsEveryRun(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	s.master.Write("INCR", "n")
	s.master.Write("JSON.SET", "doc", "$", "1")
	s.master.Write("INCR", "n")
	s.expectError(r.wait(), "JSON.SET", `"doc"`)
	s.expectError(s.start(Options{}).wait(), "JSON.SET")
	s.expect("GET n", "1")
	if _, err := CutOver(s.ctx, s.cluster, 50*time.Millisecond, s); err == nil {
		t.Error("the cluster was cut over")
	}
	s.expect("SET k v", "READONLY")
}

func TestAWriteThatFailsLeadsToANewCopy(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	s.master.Write("LPUSH", "first", "v")
	s.expectError(r.wait(), `"first"`, "WRONGTYPE")
	s.expectError(s.cutOver(), "differs from the source")
	r = s.follow()
	if err := errors.Join(s.cutOver(), r.wait()); err != nil || s.master.Copies() != 2 {
		t.Errorf("got %v, after %d copies", err, s.master.Copies())
	}
}

func TestARunEndsWhenItIsTakenOverOrAborted(t *testing.T) {
	s := newScene(t)
	if err := s.cutOver(); !errors.Is(err, ErrNotFollowing) {
		t.Errorf("before following, the cut-over returned %v", err)
	}
	first := s.follow()
	second := s.start(Options{})
	writes := 0
	for ; second.Progress().Stage != Following; time.Sleep(100 * time.Microsecond) {
		s.master.Write("INCR", "n")
		writes++
	}
	s.awaitReply("GET n", fmt.Sprint(writes))
	if err := first.wait(); !errors.Is(err, ErrTakenOver) || s.master.Copies() != 1 {
		t.Errorf("the first run returned %v, after %d copies", err, s.master.Copies())
	}
	if status, ended, err := Abort(s.ctx, s.cluster, followtest.Patience); err != nil || !ended || !status.Whole() {
		t.Errorf("Abort returned %+v, %v", status, err)
	}
	if err := second.wait(); !errors.Is(err, ErrAborted) {
		t.Errorf("the second run returned %v", err)
	}
	s.expect("INCR n", fmt.Sprint(writes+1))
}

func TestAnOutageOfTheTargetKeepsTheLink(t *testing.T) {
	s := newScene(t)
	refusals := 0
	s.fake.SetFault(func([]command.Call) followtest.Fault {
		if refusals++; refusals <= 6 {
			return "CLUSTERDOWN no leader"
		}
		return followtest.NoFault
	})
	s.follow()
	s.expect("GET first", "v")
	if s.master.Copies() != 1 || s.hasSaid("warning") {
		t.Errorf("after %d copies it has said:\n%s", s.master.Copies(), &s.said)
	}
}

func TestPingsStoreOnlyTheLatestPosition(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	control := s.cluster.NewControl()
	defer control.Close()
	before, _ := control.Status(s.ctx)
	for range 50 {
		s.master.Write("PING")
	}
	s.await("the pings", func() bool { applied, _ := r.writer.Applied("master"); return applied == s.master.Offset() })
	r.writer.StorePositions()
	r.writer.StorePositions()
	err := r.writer.Flush(s.ctx)
	after, _ := control.Status(s.ctx)
	// The run's own timer may have stored one too.
	if err != nil || after.Sources["master"].Offset != s.master.Offset() || after.Serial > before.Serial+2 {
		t.Errorf("got %v, and from %+v to %+v", err, before, after)
	}
}

func TestAWriteJustAfterTheCutOverIsReported(t *testing.T) {
	for name, want := range map[string]error{"INCR": ErrLateWrite, "DEL": errCutOver} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			cut, err := s.follow().awaitCut(s.ctx)
			if err != nil {
				t.Fatal(err)
			}
			s.master.Write(name, "n")
			if err := cut.checkNothingLost(s.ctx); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		})
	}
}

func TestACutOverNeedsALinkToTheSource(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	s.master.SetDamage(func([]byte) []byte { return []byte("-LOADING the data\r\n") })
	s.master.DropReplicas("")
	s.await("the link to break", func() bool { return r.Progress().Stage == Connecting })
	s.expectError(s.cutOver(), errDetached.Error())
	s.master.SetDamage(nil)
	s.master.Write("INCR", "n")
	s.awaitReply("GET n", "1")
}
