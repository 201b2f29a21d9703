package reader

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// The reads of a list of listLength that are short, medium and long.
const (
	listLength          = 250_000
	short, medium, long = "LRANGE list 0 99", "LRANGE list 0 49999", "LRANGE list 0 -1"
)

func withList() *fsmtest.Driver {
	d, args := fsmtest.New(1000), []string{"RPUSH", "list"}
	for i := range listLength {
		args = append(args, strconv.Itoa(i))
	}
	d.Do(args...)
	return d
}

func query(d *fsmtest.Driver, lines ...string) fsm.Query {
	q := fsm.Query{At: fsm.Moment{Time: d.Now}, Limits: d.Limits}
	for _, line := range lines {
		call, _ := command.Parse(strings.Fields(line))
		q.Calls = append(q.Calls, call)
	}
	return q
}

func TestALongReadWaitsItsTurnAndHoldsUpNobody(t *testing.T) {
	d := withList()
	synctest.Test(t, func(t *testing.T) {
		r := newLanes(d.Machine)
		r.long.running <- struct{}{} // another long read is running
		length := make(chan int, 1)
		go func() {
			replies, _ := r.answerLong(t.Context(), query(d, long, short))
			length <- len(replies[0].Items)
		}()
		synctest.Wait()
		if len(length) > 0 {
			t.Fatal("two long reads ran at once")
		}

		d.Do("RPUSH", "list", "last")
		if replies, err := r.answerShort(query(d, short)); err != nil || len(replies) != 1 {
			t.Errorf("a short read: %d replies, %v", len(replies), err)
		}
		if replies, err := r.answerLong(t.Context(), query(d, medium)); err != nil || len(replies) != 1 {
			t.Errorf("a medium read: %d replies, %v", len(replies), err)
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := r.answerLong(brief, query(d, long)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a read whose context ended got %v", err)
		}

		<-r.long.running
		if got := <-length; got != listLength+1 {
			t.Errorf("it read %d elements, so its fork is older than its turn", got)
		}
	})
}

func TestOnlyShortReadsRunOnTheMachineItself(t *testing.T) {
	d := withList()
	r := newLanes(d.Machine)
	if replies, err := r.answerShort(query(d, short, short, medium, short)); err != nil || len(replies) != 2 {
		t.Errorf("a pipeline got %d replies, %v", len(replies), err)
	}
	if _, err := r.answerShort(query(d, medium)); !errors.Is(err, fsm.ErrLong) {
		t.Errorf("a longer read got %v", err)
	}
}

func TestALongReadSettlesBeforeItBegins(t *testing.T) {
	d := withList()
	r := newLanes(d.Machine)
	d.Do("SET", "other", "v", "PX", "1")
	d.Advance(time.Second)
	if _, err := r.answerLong(t.Context(), query(d, long)); !errors.Is(err, fsm.ErrUnsettled) {
		t.Errorf("ahead of state time it got %v", err)
	}
	d.Commit(fsm.Entry{})
	if _, err := r.answerLong(t.Context(), query(d, long)); err != nil {
		t.Errorf("at state time it got %v", err)
	}
}

// endsOnceRunning is a context that a read finds ended only after it has got its turn.
type endsOnceRunning struct{ context.Context }

func (endsOnceRunning) Err() error { return context.Canceled }

func TestALongReadEndsWithItsContext(t *testing.T) {
	d := withList()
	if _, err := newLanes(d.Machine).answerLong(endsOnceRunning{t.Context()}, query(d, long)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
