package conformance

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/reply"
)

// TestServers has the cases that take more than a terminal: raw bytes, pipelines,
// and several connections.
func TestServers(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) server{"redis": startRedis, "follower": startCluster} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			srv := start(t)
			t.Run("inline commands", srv.inlineCommands)
			t.Run("sessions slide in a pipeline", srv.slidingSessions)
			t.Run("the earliest deadline wins a race", srv.racingWindows)
			t.Run("every node keeps a field's deadline", srv.oneDeadline)
		})
	}
}

func (s server) inlineCommands(t *testing.T) {
	conn := s.connect(t, resp2)
	_, err := conn.Write([]byte("PING\r\n\r\n  SET  inline \"a\\x00\\n b\"\nGET inline\r\n*1\r\n$4\r\nPING\r\n" +
		"ECHO 'it\\'s'\r\nNOSUCH x\r\nECHO \"open\r\nPING\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"PONG", "OK", `"a\x00\n b"`, "PONG", `"it's"`,
		"(error) ERR unknown command 'NOSUCH', with args beginning with: 'x' ",
		"(error) ERR Protocol error: unbalanced quotes in request",
	} {
		if got, err := conn.Receive(); err != nil || show(got) != want {
			t.Fatalf("got %s, %v; want %s", show(got), err, want)
		}
	}
	if got, err := conn.Receive(); !errors.Is(err, io.EOF) {
		t.Errorf("after a protocol error: got %s, %v; want the connection closed", show(got), err)
	}
}

func (s server) slidingSessions(t *testing.T) {
	var calls [][]string
	var want []reply.Value
	for i := range 500 {
		key, at := fmt.Sprint("session:", i), strconv.Itoa(farFuture+i)
		calls = append(calls,
			[]string{"SELECT", strconv.Itoa(i / 100)}, []string{"SET", key, "old", "EX", "600"}, []string{"EXPIRE", key, "900"},
			[]string{"GETEX", key, "EXAT", at}, []string{"SET", key, key, "KEEPTTL"}, []string{"GET", key}, []string{"EXPIRETIME", key})
		want = append(want, reply.OK(), reply.OK(), reply.Int(1), reply.Bulk("old"), reply.OK(), reply.Bulk(key), reply.Int(farFuture+i))
	}
	got, err := s.connect(t, resp3).Pipeline(calls...)
	if err != nil {
		t.Fatal(err)
	}
	for i := range got {
		if show(got[i]) != show(want[i]) {
			t.Fatalf("call %d, %s: got %s, want %s", i, showCommand(calls[i]), show(got[i]), show(want[i]))
		}
	}
}

func (s server) racingWindows(t *testing.T) {
	const writers, turns = 6, 20
	mustOK(t, s.connect(t, resp2), "SET", "window", "v")
	var race errgroup.Group
	for w := range writers {
		conn := dial(t, s.nodes[w%len(s.nodes)], resp2)
		race.Go(func() error {
			for turn := range turns {
				// Each deadline occurs once, and the earliest in the middle of the race.
				at := farFuture + (turn*writers+w+writers*turns/2)%(writers*turns)
				if got, err := conn.Do("EXPIREAT", "window", strconv.Itoa(at), "LT"); err != nil || got.IsError() {
					return errors.Join(err, errors.New(show(got)))
				}
			}
			return nil
		})
	}
	if err := race.Wait(); err != nil {
		t.Fatal(err)
	}
	s.expectEverywhere(t, strconv.Itoa(farFuture), "EXPIRETIME", "window")
}

func (s server) oneDeadline(t *testing.T) {
	conn := s.connect(t, resp2)
	mustOK(t, conn, "HSETEX", "profile", "EX", "600", "FIELDS", "1", "f", "1")
	ask := []string{"HPEXPIRETIME", "profile", "FIELDS", "1", "f"}
	deadline := conn.do(ask...)
	if len(deadline.Items) != 1 || deadline.Items[0].Int <= 0 {
		t.Fatalf("the field has the deadline %s", show(deadline))
	}
	mustOK(t, conn, "HINCRBY", "profile", "f", "1")
	mustOK(t, conn, "HINCRBYFLOAT", "profile", "f", "0.5")
	mustOK(t, conn, "HSETEX", "profile", "KEEPTTL", "FIELDS", "1", "f", "n")
	s.expectEverywhere(t, show(deadline), ask...)
}

func (s server) expectEverywhere(t *testing.T, want string, args ...string) {
	t.Helper()
	for _, addr := range s.nodes {
		if got := show(dial(t, addr, resp2).do(args...)); got != want {
			t.Errorf("%s on %s: got %s, want %s", showCommand(args), addr, got, want)
		}
	}
}
