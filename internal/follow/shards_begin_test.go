package follow

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/internal/follow/followtest"
	"github.com/tenuredb/tenure/internal/follow/target"
)

// A gate holds up IMPORT BEGIN on a connection, until it is opened.
type gate struct {
	net.Conn
	reach  func()
	opened <-chan struct{}
}

func (g gate) Write(b []byte) (int, error) {
	if bytes.Contains(b, []byte("BEGIN")) {
		g.reach()
		<-g.opened
	}
	return g.Conn.Write(b)
}

// startHeldUp starts a run, and returns when that is about to begin on a shard. It goes on once resume is called.
func (s shardedScene) startHeldUp(shard int, o Options) (r run, resume func()) {
	s.t.Helper()
	reached, opened := make(chan struct{}), make(chan struct{})
	reach, resume := sync.OnceFunc(func() { close(reached) }), sync.OnceFunc(func() { close(opened) })
	options := s.fake.Options()
	options.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err == nil && addr == s.shards[shard].Options().Addr {
			conn = gate{conn, reach, opened}
		}
		return conn, err
	}
	cluster, err := target.Examine(s.ctx, options)
	if err != nil {
		s.t.Fatal(err)
	}
	r = (&scene{t: s.t, ctx: s.ctx, master: s.master, cluster: cluster}).start(o)
	s.t.Cleanup(resume)
	select {
	case <-reached:
	case <-s.ctx.Done():
		s.t.Fatal("the run did not begin")
	}
	return r, resume
}

func (s shardedScene) expectOvertaken(r run) {
	s.t.Helper()
	if err := r.wait(); !errors.Is(err, target.ErrOvertaken) || r.LeavesFollowing() {
		s.t.Errorf("the run returned %v, and LeavesFollowing is %v", err, r.LeavesFollowing())
	}
}

func TestARunThatWasHeldUpTakesNoShardFromALaterOne(t *testing.T) {
	s := newShardedScene(t)
	earlier, resume := s.startHeldUp(1, Options{Prune: true})
	later := s.follow()
	resume()
	s.expectOvertaken(earlier)
	s.master.Write("SET", "c", "1")
	if err := errors.Join(s.cutOver(), later.wait()); err != nil {
		t.Fatal(err)
	}
	s.on(1).expect("INCR c", "2")
}

func TestARunThatWasHeldUpDeletesNothingAfterACutOver(t *testing.T) {
	s := newShardedScene(t)
	earlier, resume := s.startHeldUp(1, Options{Prune: true})
	later := s.follow()
	if err := errors.Join(s.cutOver(), later.wait()); err != nil {
		t.Fatal(err)
	}
	s.on(1).expect("SET c own", "OK")
	resume()
	s.expectOvertaken(earlier)
	s.on(1).expect("GET c", "own")
	s.expectMode("cut-over")
}

func TestAnAbortHoldsAgainstARunThatWasHeldUp(t *testing.T) {
	s := newShardedScene(t)
	r, resume := s.startHeldUp(2, Options{Prune: true})
	if _, _, err := Abort(s.ctx, s.cluster, followtest.Patience); err != nil {
		t.Fatal(err)
	}
	s.on(2).expect("SET a own", "OK")
	resume()
	s.expectOvertaken(r)
	s.on(2).expect("GET a", "own")
	s.expectWritable()
}

func TestARestartAfterTheCutOverOfEmptyShardsDeletesNothing(t *testing.T) {
	s := newShardedScene(t)
	s.master.Write("DEL", "first")
	r := s.follow()
	if err := errors.Join(s.cutOver(), r.wait()); err != nil {
		t.Fatal(err)
	}
	r, resume := s.startHeldUp(0, Options{Prune: true})
	s.on(2).expect("SET a own", "OK")
	resume()
	s.expectError(r.wait(), "has been cut over")
	s.expectWritable()
	s.expectError(s.start(Options{Prune: true}).wait(), "has been cut over")
	s.on(2).expect("GET a", "own")
}

func TestARunBeginsOnTheShardsThatAnEarlierOneDidNotReach(t *testing.T) {
	s := newShardedScene(t)
	r, resume := s.startHeldUp(1, Options{})
	r.stop()
	resume()
	if err := r.wait(); err == nil || !r.LeavesFollowing() {
		t.Errorf("the run returned %v, and LeavesFollowing is %v", err, r.LeavesFollowing())
	}
	s.expectError(s.cutOver(), ErrNotWhole.Error())
	s.follow()
	s.expectMode("following")
}
