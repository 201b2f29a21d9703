package peer

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"
	"time"
)

var directDouble = Direct[int64, int64]{Name: "DirectDouble"}

// connected returns a caller that has its connection, and has made one call with the argument 0.
func connected(ctx context.Context, t *testing.T, serve func(from ID, n int64) int64) *DirectCaller[int64, int64] {
	t.Helper()
	caller, _, _ := start(t, Greeting{ID: "n1/a", Cluster: "ours"}, twice)
	callee, at, _ := start(t, Greeting{ID: "n2/b", Cluster: "ours"}, twice)
	directDouble.Handle(callee, serve)
	var dialling sync.WaitGroup
	c := directDouble.Caller(ctx, caller, at, &dialling)
	if c.Send(0) {
		t.Fatal("it sent without a connection")
	}
	dialling.Wait()
	if !c.Send(0) {
		t.Fatal("it has not connected")
	}
	return c
}

func TestADirectCallNeverGetsTheAnswerToAnEarlierOne(t *testing.T) {
	release := make(chan struct{})
	c := connected(t.Context(), t, func(from ID, n int64) int64 {
		<-release
		if from != "n1/a" {
			t.Errorf("the call is from %s", from)
		}
		return 2 * n
	})
	if _, err := c.Receive(time.Now().Add(time.Millisecond)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("before the answer: %v", err)
	}
	close(release)
	c.Send(21)
	if got, err := c.Receive(time.Time{}); got != 42 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	if got, err := c.Receive(time.Time{}); err == nil {
		t.Errorf("got %d without a call", got)
	}
}

func TestDirectCallsToASilentPeerDoNotPileUp(t *testing.T) {
	c := connected(t.Context(), t, func(ID, int64) int64 {
		<-t.Context().Done()
		return 0
	})
	sent := 1
	for sent <= maxUnanswered && c.Send(0) {
		sent++
	}
	if sent != maxUnanswered {
		t.Errorf("%d calls were sent", sent)
	}
}

func TestADirectCallEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	c := connected(ctx, t, func(ID, int64) int64 {
		cancel()
		<-t.Context().Done()
		return 0
	})
	if got, err := c.Receive(time.Time{}); err == nil {
		t.Errorf("got %d", got)
	}
}

func TestAPeerThatLacksADirectCallIsNotAskedAgainAtOnce(t *testing.T) {
	caller, _, _ := start(t, Greeting{ID: "n1/a", Cluster: "ours"}, twice)
	_, at, _ := start(t, Greeting{ID: "n2/b", Cluster: "ours"}, twice)
	var dialling sync.WaitGroup
	c := directDouble.Caller(t.Context(), caller, at, &dialling)
	c.Send(0)
	dialling.Wait()
	c.nextDial = c.nextDial.Add(time.Hour) // however slow this test is
	if c.Send(0) || c.dialled != nil {
		t.Error("it has sent, or dialled again")
	}
}
