package follow

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/follow/followtest"
	"github.com/tenuredb/tenure/internal/source"
)

func TestARunThatAwaitsItsSourceEndsWithTheMode(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	r.stop()
	_ = r.wait()
	s.master.SetDamage(func([]byte) []byte { return []byte("-LOADING the data\r\n") })
	r = s.start(Options{Prune: true})
	s.await("a failed attempt", func() bool { return s.hasSaid("Connecting again") })
	s.fake.Do(0, "IMPORT ABORT")
	s.expect("SET own v", "OK")
	s.master.SetDamage(nil)
	if err := r.wait(); !errors.Is(err, ErrAborted) && !errors.Is(err, ErrNotFollowing) || r.LeavesFollowing() {
		t.Errorf("the run returned %v, and LeavesFollowing is %v", err, r.LeavesFollowing())
	}
	s.expect("APPEND own v", "2")
}

func TestAnAbortKeepsTheCopyOfASourceThatHasLostItsKeys(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	r.stop()
	_ = r.wait()
	s.master.Write("FLUSHALL")
	s.master.DropReplicas(otherID)
	r = s.start(Options{Prune: true, Grace: followtest.Patience})
	s.await("the warning", func() bool { return s.hasSaid("MAY HAVE LOST ITS DATA") })
	s.fake.Do(0, "IMPORT ABORT")
	if err := r.wait(); !errors.Is(err, ErrAborted) {
		t.Errorf("the run returned %v", err)
	}
	s.expect("APPEND first v", "2")
}

func TestARestartAfterTheCutOverDeletesNothing(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	if err := errors.Join(s.cutOver(), r.wait()); err != nil {
		t.Fatal(err)
	}
	s.expect("SET own v", "OK")
	for _, prune := range []bool{false, true} {
		s.expectError(s.start(Options{Prune: prune}).wait(), "has been cut over", "FLUSHALL")
	}
	alias := s.master.Options()
	alias.Addr = strings.Replace(alias.Addr, "127.0.0.1", "localhost", 1)
	f := New(source.NewFinder(source.Address{Server: alias}), s.cluster, Options{Prune: true, Observer: s})
	s.expectError(f.Run(s.ctx), "has been cut over", "FLUSHALL")
	s.expect("APPEND own v", "2")
	s.expect("FLUSHALL", "OK")
	s.follow()
	s.expect("GET first", "v")
}

func TestARequestThatNobodyNoticesEndsEarlyAndForGood(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	r.stop()
	_ = r.wait()
	_, err := CutOver(s.ctx, s.cluster, 10*time.Second, s)
	s.expectError(err, "no follower answers within 1s")

	// A copy of the request may have been delayed.
	_, token, _ := strings.Cut(s.fake.Do(0, "IMPORT STATUS"), " refused ")
	s.expect("IMPORT REQUEST "+strings.Fields(token)[0]+" 10000", "OK")
	s.expect("IMPORT STATUS", "request  refused")
}

func TestALateWriteThatCannotBeCopiedIsReported(t *testing.T) {
	s := newScene(t)
	cut, err := s.follow().awaitCut(s.ctx)
	if err != nil {
		t.Fatal(err)
	}
	s.master.Write("JSON.SET", "doc", "$", "1")
	if err := cut.checkNothingLost(s.ctx); !errors.Is(err, ErrLateWrite) {
		t.Errorf("got %v", err)
	}
}

func TestARunThatIsStoppedWhileItGrantsDoesNotClaimThatTheClusterFollows(t *testing.T) {
	s := newScene(t)
	r := s.follow()
	s.fake.SetAfterCommand(func(args []string) (answer bool) {
		if len(args) < 2 || args[1] != "FINISH" {
			return true
		}
		r.stop()
		return false
	})
	if err := s.cutOver(); err != nil {
		t.Fatal(err)
	}
	if err := r.wait(); !errors.Is(err, ErrUnknownOutcome) || r.LeavesFollowing() {
		t.Errorf("the run returned %v, and LeavesFollowing is %v", err, r.LeavesFollowing())
	}
}
