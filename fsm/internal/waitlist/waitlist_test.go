package waitlist

import (
	"slices"
	"strconv"
	"testing"
)

const lease, forLong = ID(7), 1 << 40

func waiting(nodes ...string) Lists {
	ls := New()
	for _, node := range nodes {
		ls.Join(lease, node, "owner", 0, forLong)
	}
	return ls
}

func expectWait(t *testing.T, what string, got, want int64) {
	t.Helper()
	if got != want {
		t.Errorf("%s: waits %d ms, want %d", what, got, want)
	}
}

func TestNodesTakeTurnsAlthoughOneAlwaysAsksFirst(t *testing.T) {
	nodes := []string{"leader", "near", "far"}
	ls := waiting(nodes...)
	var holders []string
	for now := range int64(6) {
		holder := nodes[slices.IndexFunc(nodes, func(node string) bool { return ls.Take(lease, node, now) == 0 })]
		holders = append(holders, holder)
		ls.Join(lease, holder, "owner", now, forLong)
	}
	if want := slices.Repeat(nodes, 2); !slices.Equal(holders, want) {
		t.Errorf("the lease went to %q, want %q", holders, want)
	}
}

func TestADeadNodeDelaysTheOthersOnce(t *testing.T) {
	ls := waiting("dead", "alive")
	expectWait(t, "at the release", ls.Take(lease, "alive", 100), shortestTurn)
	expectWait(t, "within the turn", ls.Take(lease, "alive", 105), shortestTurn-5)
	expectWait(t, "after the turn", ls.Take(lease, "alive", 100+shortestTurn), 0)
	expectWait(t, "at the next release", ls.Take(lease, "alive", 200), 0)
}

func TestASlowNodeGetsLongerTurnsUntilItIsInTime(t *testing.T) {
	ls, now := waiting("slow"), int64(0)
	for _, turn := range []int64{20, 40, 80, 160, 320, 640, 640} {
		expectWait(t, "the fast node", ls.Take(lease, "fast", now), turn)
		now += turn
		expectWait(t, "after the turn", ls.Take(lease, "fast", now), 0)
		ls.Join(lease, "slow", "owner", now, forLong)
	}
	expectWait(t, "the slow node", ls.Take(lease, "slow", now), 0)
	if ls.Len() != 0 {
		t.Error("a list without nodes remains")
	}
}

func TestClientsThatLeaveDoNotLengthenTheirNodesTurn(t *testing.T) {
	ls := New()
	for i := range int64(5) {
		now := 100 * i
		ls.Join(lease, "fickle", strconv.FormatInt(i, 10), now, forLong)
		expectWait(t, "the other node", ls.Take(lease, "other", now), shortestTurn)
		expectWait(t, "after the turn", ls.Take(lease, "other", now+shortestTurn), 0)
	}
}

func TestAClientThatDoesNotWaitOvertakesOnlyOnce(t *testing.T) {
	ls := waiting("waiter")
	expectWait(t, "at first", ls.TakeAtOnce(lease, 1), 0)
	expectWait(t, "with no sign of the waiter", ls.TakeAtOnce(lease, 2), 0)
	ls.Join(lease, "waiter", "owner", 3, forLong)
	expectWait(t, "once the waiter has tried again", ls.TakeAtOnce(lease, 4), 2*shortestTurn)
}

func TestAWaitThatHasEndedDelaysNobodyAndIsDropped(t *testing.T) {
	ls := New()
	ls.Join(lease, "gone", "owner", 0, 100)
	fork := ls.Fork()
	expectWait(t, "during the wait", fork.Take(lease, "other", 100), shortestTurn)
	expectWait(t, "after it", ls.Take(lease, "other", 101), 0)
	for now, want := range []int{1, 0} {
		ls.DropEnded(100 + forgetAfter + int64(now))
		if ls.Len() != want || fork.Len() != 1 {
			t.Errorf("%d lists and %d in the fork, want %d and 1", ls.Len(), fork.Len(), want)
		}
	}
}

func TestTheListsAreBounded(t *testing.T) {
	ls := New()
	for id := range ID(maxLists + 1) {
		ls.Join(id, "node", "owner", 0, 1)
	}
	ls.DropEnded(forLong)
	if got, want := ls.Len(), maxLists-maxDropped; got != want {
		t.Errorf("%d lists remain after one entry, want %d", got, want)
	}
}
