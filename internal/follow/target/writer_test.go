package target

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/follow/followtest"
	"github.com/tenuredb/tenure/internal/rediserr"
)

// A scene is a writer whose run has begun, with the sources a and b. It sends nothing until finish or start.
type scene struct {
	*Writer
	t       *testing.T
	ctx     context.Context
	fake    *followtest.Cluster
	control *Control
	offset  int64
}

func newScene(t *testing.T, fake *followtest.Cluster) *scene {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), followtest.Patience)
	t.Cleanup(cancel)
	cluster, err := Examine(ctx, fake.Options())
	if err != nil {
		t.Fatal(err)
	}
	s := &scene{Writer: cluster.NewWriter("run"), t: t, ctx: ctx, fake: fake, control: cluster.NewControl()}
	t.Cleanup(s.control.Close)
	if _, err := s.control.Begin(ctx, "run", "old:6379", BeginOptions{}); err != nil {
		t.Fatal(err)
	}
	if err := s.Restart(ctx, []string{"a", "b"}); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *scene) unit(source string, db int, lines ...string) Unit {
	s.offset++
	u := Unit{Source: source, DB: db, After: Position{"id", s.offset, db}}
	for _, line := range lines {
		u.Commands = append(u.Commands, strings.Fields(line))
	}
	return u
}

func (s *scene) add(db int, lines ...string) {
	s.t.Helper()
	if err := s.Add(s.ctx, s.unit("a", db, lines...)); err != nil {
		s.t.Fatal(err)
	}
}

// while runs the writer until work and the queue are done, and returns the first error.
func (s *scene) while(work func(context.Context) error) error {
	errDone := errors.New("done")
	group, ctx := errgroup.WithContext(s.ctx)
	group.Go(func() error { return s.Run(ctx) })
	group.Go(func() error {
		if err := errors.Join(work(ctx), s.Flush(ctx)); err != nil {
			return err
		}
		return errDone
	})
	if err := group.Wait(); !errors.Is(err, errDone) {
		return err
	}
	return nil
}

func (s *scene) finish() error { return s.while(func(context.Context) error { return nil }) }

func (s *scene) expect(db int, line, want string) {
	s.t.Helper()
	if got := s.fake.Do(db, line); got != want {
		s.t.Errorf("db %d> %s: got %.200s, want %.200s", db, line, got, want)
	}
}

func TestEachUnitAppliesOnceAndInOrderThroughFaults(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 3))
	random := rand.New(rand.NewPCG(1, 2))
	faults := []followtest.Fault{followtest.LoseIt, followtest.LoseReply, followtest.Uncertain, "CLUSTERDOWN no leader", "LOADING"}
	met := map[followtest.Fault]bool{}
	s.fake.SetFault(func([]command.Call) followtest.Fault {
		fault := followtest.NoFault
		if random.IntN(4) == 0 {
			fault = faults[(len(met)+random.IntN(1+len(met)/len(faults)*4))%len(faults)]
			met[fault] = true
		}
		return fault
	})
	s.shards[0].queue.limits.args = 100 // for many batches
	want := map[string]string{}
	err := s.while(func(ctx context.Context) error {
		for i := range 2000 {
			source, db := string(rune('a'+i%2)), i/7%3
			want[fmt.Sprint(db, source)] += strconv.Itoa(i)
			if err := s.Add(ctx, s.unit(source, db, fmt.Sprintf("APPEND %s %d", source, i))); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(met) < len(faults) {
		t.Fatalf("got %v, after the faults %v", err, met)
	}
	for key, value := range want {
		s.expect(int(key[0]-'0'), "GET "+key[1:], value)
	}
	status, err := s.control.Status(s.ctx)
	if err != nil || status.Sources["a"].Offset != 1999 || status.Sources["b"].Offset != 2000 || !status.Whole() {
		t.Errorf("the status is %+v, %v", status, err)
	}
}

func TestWhatIsWaitingGoesInOneTransaction(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 1))
	for range fullBatch.commands + 10 {
		s.add(0, "INCR n")
	}
	err := s.finish()
	if status, _ := s.control.Status(s.ctx); err != nil || status.Serial != 3 {
		t.Errorf("got %v after %d transactions, want the restart and two more", err, status.Serial)
	}
}

func TestACostlyBatchIsSplitBetweenUnits(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 1))
	s.fake.SetFault(func(queued []command.Call) followtest.Fault {
		names := map[string]int{}
		for _, call := range queued {
			names[call.Spec.Name]++
		}
		if names["rpush"] != names["ltrim"] {
			t.Errorf("a unit was split: %v", names)
		}
		if names["ltrim"] > 3 {
			return "EXECABORT too costly"
		}
		return followtest.NoFault
	})
	for i := range 30 {
		s.add(i%2, fmt.Sprint("RPUSH l ", i), "SELECT 5", "INCR n", "LTRIM other 0 1")
	}
	if err := s.finish(); err != nil {
		t.Fatal(err)
	}
	s.expect(0, "LLEN l", "15")
	s.expect(1, "LINDEX l 14", "29")
	s.expect(5, "GET n", "30")
}

func TestBatchesBehindOneThatIsTooLargeGetNewSerials(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 1))
	s.shards[0].queue.limits.args = 100
	s.fake.SetFault(func(queued []command.Call) followtest.Fault {
		if len(queued) > 20 {
			return "EXECABORT the transaction is larger than the leader's limit"
		}
		return followtest.NoFault
	})
	for range 300 {
		s.add(0, "INCR n")
	}
	if err := s.finish(); err != nil {
		t.Fatal(err)
	}
	s.expect(0, "GET n", "300")
}

func TestNoSerialChangesWhileACopyWithTheOldOneMayArrive(t *testing.T) {
	q := queue{limits: limits{100, 1000, 20}}
	for range 20 {
		if err := q.add(t.Context(), Unit{Commands: [][]string{{"INCR", "n"}}}, nil); err != nil {
			t.Fatal(err)
		}
	}
	first, _ := q.take(t.Context(), 1)
	second, _ := q.take(t.Context(), 2)
	q.refused(first)
	if err := q.splitOldest(); !errors.Is(err, errCannotSplit) {
		t.Errorf("with the second batch unanswered: got %v", err)
	}
	q.refused(second)
	if err := q.splitOldest(); err != nil {
		t.Errorf("with both refused: got %v", err)
	}
}

func TestARefusedCommandIsNamedAndAllBeforeItApplies(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 1))
	for i := range 20 {
		if i == 13 {
			s.add(3, "INCR n", "JSON.SET doc $ 1")
		}
		s.add(3, "INCR n")
	}
	err := s.finish()
	if want := `cannot copy db 3, command "JSON.SET", first argument "doc": ERR unknown command`; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
	s.expect(3, "GET n", "13")
}

func TestAUnitOverALimitIsRefusedAtOnce(t *testing.T) {
	fake := followtest.NewCluster(t, "c", 1)
	fake.SetLimits(func(l *command.Limits) { l.String, l.Command, l.Args = 1000, 2000, 50 })
	s := newScene(t, fake)
	for want, u := range map[string]Unit{
		`key "k": it has a string of 1001 bytes`: s.unit("a", 0, "SET k "+strings.Repeat("v", 1001)),
		"--max-command-size is 2000":             s.unit("a", 0, "RPUSH k"+strings.Repeat(" "+strings.Repeat("v", 900), 3)),
		"--max-args is 50":                       s.unit("a", 0, "RPUSH k"+strings.Repeat(" v", 50)),
		"only the databases 0 to 15":             s.unit("a", 16, "SET k v"),
	} {
		if err := s.Add(s.ctx, u); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestTheWriterEndsWhenItsRunDoes(t *testing.T) {
	for want, line := range map[rediserr.Kind]string{rediserr.NotFollowing: "IMPORT BEGIN other old:6379", rediserr.Diverged: "PING"} {
		s := newScene(t, followtest.NewCluster(t, "c", 1))
		s.fake.Do(0, line)
		s.add(0, "SET k v", "LPUSH k v")
		if err := s.finish(); rediserr.KindOf(err) != want {
			t.Errorf("after %s: got %v", line, err)
		}
	}
}

func TestAnotherMemberTakesOverButNoOtherCluster(t *testing.T) {
	fake, foreign := followtest.NewCluster(t, "c", 2), followtest.NewCluster(t, "other", 1)
	foreign.SetFault(func([]command.Call) followtest.Fault {
		t.Error("another cluster was sent a transaction")
		return followtest.LoseIt
	})
	s := newScene(t, fake)
	var addrs []string
	for _, node := range []net.Listener{foreign.Nodes[0], fake.Nodes[1]} {
		addrs = append(addrs, node.Addr().String())
	}
	only := s.cluster.shards[0]
	if len(only.addrs) != 2 {
		t.Errorf("the addresses are %v, want one for each member", only.addrs)
	}
	only.setMembers(addrs)
	fake.Nodes[0].Close()
	s.add(0, "INCR n")
	if err := s.finish(); err != nil {
		t.Fatal(err)
	}
	only.current = 1
	s.control.Close()
	if status, err := s.control.Status(s.ctx); err != nil || status.Serial != 2 || s.cluster.Outage() != nil {
		t.Errorf("got %+v, %v, and the outage %v", status, err, s.cluster.Outage())
	}
}

func TestWritingGoesOnAfterACutOverThatFailed(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 1))
	err := s.while(func(ctx context.Context) error {
		err := errors.Join(s.Add(ctx, s.unit("a", 0, "INCR n")), s.Add(ctx, s.unit("b", 0)), s.AwaitApplied(ctx, "b", s.offset))
		if refusal := s.Finish(ctx, s.control, "token"); rediserr.KindOf(refusal) != rediserr.NotReady {
			t.Errorf("without a request: got %v", refusal)
		}
		return errors.Join(err, s.Add(ctx, s.unit("a", 0, "INCR n")), s.Flush(ctx),
			s.control.Request(ctx, "token", followtest.Patience/10), s.Finish(ctx, s.control, "token"))
	})
	if err != nil {
		t.Fatal(err)
	}
	s.expect(0, "INCR n", "3")
}

func TestABatchThatMayHaveBeenAppliedIsNotSplit(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 1))
	if err := s.finish(); err != nil {
		t.Fatal(err)
	}
	faults := []followtest.Fault{followtest.LoseReply, "EXECABORT the transaction is larger than the leader's limit"}
	s.fake.SetFault(func([]command.Call) (fault followtest.Fault) {
		if len(faults) > 0 {
			fault, faults = faults[0], faults[1:]
		}
		return fault
	})
	s.add(0, "INCR n")
	s.add(0, "INCR n")
	if err := s.finish(); !errors.Is(err, errCannotSplit) {
		t.Errorf("got %v", err)
	}
	s.expect(0, "GET n", "2")
}

func TestACutOverDoesNotWaitForAWriterThatHasEnded(t *testing.T) {
	s := newScene(t, followtest.NewCluster(t, "c", 1))
	s.fake.Do(0, "IMPORT ABORT")
	ended := s.Run(s.ctx)
	if err := s.Finish(s.ctx, s.control, "token"); rediserr.KindOf(err) != rediserr.NotFollowing {
		t.Errorf("got %v, after the writer has ended with %v", err, ended)
	}
}
