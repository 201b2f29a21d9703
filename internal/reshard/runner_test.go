package reshard

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/protocol/sharding"
)

const (
	moveTime  = 10 * time.Second
	tolerated = time.Minute
)

// fakeShards finish each move after moveTime, unless it has a problem.
type fakeShards struct {
	report    sharding.Report
	due       map[string]time.Time // by the source
	busyUntil time.Time
	problem   string
}

func (f *fakeShards) List(context.Context) (sharding.Report, error) {
	for i := range f.report.Shards {
		from := &f.report.Shards[i]
		if from.Move != nil && f.problem == "" && !time.Now().Before(f.due[from.Name]) {
			to := &f.report.Shards[slices.IndexFunc(f.report.Shards, func(s sharding.ShardReport) bool { return s.Name == from.Move.To })]
			from.Slots, to.Slots, from.Move = from.Slots.Without(from.Move.Slots), to.Slots.Union(from.Move.Slots), nil
		}
	}
	return sharding.Report{Shards: slices.Clone(f.report.Shards)}, nil
}

func (f *fakeShards) Move(_ context.Context, moving slots.Set, to string) error {
	if time.Now().Before(f.busyUntil) {
		return Classify(rediserr.Reply("BUSY a backup runs"))
	}
	from := &f.report.Shards[slices.IndexFunc(f.report.Shards, func(s sharding.ShardReport) bool { return moving.Without(s.Slots).IsEmpty() })]
	from.Move, f.due[from.Name] = &sharding.MoveReport{To: to, Slots: moving, Problem: f.problem}, time.Now().Add(moveTime)
	return nil
}

func (*fakeShards) Say(string)        {}
func (*fakeShards) Progress(_, _ int) {}

func TestPersistTriesOnceASecondAndOutlastsOnlyProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, attempts := time.Now(), 0
		err := Persist(t.Context(), tolerated, func() error {
			attempts++
			return excuse(Classify(rediserr.Reply("BUSY it holds expiries")), time.Since(began) < time.Hour)
		})
		took := time.Since(began)
		if !rediserr.IsBusy(err) || (took-time.Hour-tolerated).Abs() > 2*time.Second {
			t.Errorf("it ended after %v with the error %v", took, err)
		}
		if attempts > int(took.Seconds())+5 {
			t.Errorf("it made %d attempts in %v", attempts, took)
		}
	})
}

func TestARunnerWaitsForWorkButNotForTrouble(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*fakeShards)
		takes   time.Duration
		failure string
	}{
		"disjoint pairs run at once": {func(*fakeShards) {}, moveTime, ""},
		"one source takes turns":     {func(f *fakeShards) { f.report = reportOf("0-16383", "", "") }, 2 * moveTime, ""},
		"a busy shard":               {func(f *fakeShards) { f.busyUntil = time.Now().Add(tolerated / 2) }, tolerated/2 + moveTime, ""},
		"a shard that stays busy":    {func(f *fakeShards) { f.busyUntil = time.Now().Add(time.Hour) }, tolerated, "gave up after 1m0s: BUSY"},
		"a stuck move":               {func(f *fakeShards) { f.problem = "the disk is full" }, tolerated, "gave up after 1m0s: the disk is full"},
		"a silent shard":             {func(f *fakeShards) { f.report.Shards[3].Unreachable = "no leader" }, tolerated, "s4 does not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				shards := &fakeShards{report: reportOf("0-8191", "8192-16383", "", ""), due: map[string]time.Time{}}
				c.arrange(shards)
				runner, began := Runner{Operator: shards, Observer: shards, Patience: tolerated}, time.Now()
				moves, err := runner.Plan(t.Context(), PlanRebalance)
				if err == nil {
					err = runner.Run(t.Context(), moves)
				}
				if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
					t.Errorf("got the error %v, want %q", err, c.failure)
				}
				if took := time.Since(began); (took - c.takes).Abs() > time.Second {
					t.Errorf("it took %v, want %v", took, c.takes)
				}
			})
		})
	}
}
