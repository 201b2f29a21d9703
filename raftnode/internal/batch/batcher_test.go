package batch

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A testLeader is a Sender whose attempts the test answers one by one.
type testLeader struct {
	t        *testing.T
	batcher  *Batcher
	down     atomic.Bool
	attempts chan *fsm.Batch
	results  chan Result
}

func (l *testLeader) CanSend(members.View) bool { return !l.down.Load() }

func (l *testLeader) Send(ctx context.Context, _ members.View, b *fsm.Batch) Result {
	l.attempts <- b
	select {
	case result := <-l.results:
		return result
	case <-ctx.Done():
		return Result{}
	}
}

func run(t *testing.T, test func(*testLeader)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		leadership := members.NewLeadership(t.Context(), "self", slog.New(slog.DiscardHandler))
		leadership.Set(peer.Endpoint{ID: "leader"}, 1)
		l := &testLeader{t: t, attempts: make(chan *fsm.Batch, 100), results: make(chan Result)}
		l.batcher = New(t.Context(), Env{Origin: fsm.BatchID{Node: "self", Boot: 1}, Leadership: leadership, Applied: new(notify.Value[fsm.Progress]), Sender: l})
		go l.batcher.Run()
		test(l)
	})
}

// write queues a command, which waits for a second at most. Its outcome is the reply's text, or the error.
func (l *testLeader) write(line string) (outcome <-chan string) {
	p, arrival, done := fsm.Pipeline{Calls: simcluster.Calls(l.t, line)}, l.batcher.NextArrival(), make(chan string, 1)
	go func() {
		ctx, cancel := context.WithTimeout(l.t.Context(), time.Second)
		defer cancel()
		if written, err := l.batcher.Write(ctx, p, arrival); err != nil {
			done <- err.Error()
		} else {
			done <- written.Replies[0].Text
		}
	}()
	synctest.Wait()
	return done
}

// expectAttempt checks the next attempt's sequence number and keys.
func (l *testLeader) expectAttempt(want string) {
	l.t.Helper()
	b := <-l.attempts
	var keys []string
	for _, p := range b.Pipelines {
		keys = append(keys, p.Calls[0].Args[1])
	}
	expect(l.t, fmt.Sprint(b.ID.Seq, ":", strings.Join(keys, "")), want)
}

func answers(texts ...string) (all []fsm.Answer) {
	for _, text := range texts {
		all = append(all, fsm.Answer{Replies: []reply.Value{reply.Status(text)}})
	}
	return all
}

func applied(texts ...string) Result {
	return Result{wire.WriteResult{Fate: wire.Applied, Index: 7}, answers(texts...)}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestWritesThatWaitShareTheNextBatch(t *testing.T) {
	run(t, func(l *testLeader) {
		a, b, c := l.write("DEL a"), l.write("DEL b"), l.write("DEL c")
		l.expectAttempt("1:a")
		l.results <- applied("A")
		l.expectAttempt("2:bc")
		l.results <- applied("B", "C")
		expect(l.t, <-a+<-b+<-c, "ABC")
	})
}

func TestABatchOfUnknownFateIsResentUnchanged(t *testing.T) {
	run(t, func(l *testLeader) {
		a, _ := l.write("DEL a"), l.write("DEL b")
		// The refusal does not free its requests, as the first attempt may yet be applied.
		for _, result := range []Result{{}, Refused("no"), applied("A")} {
			l.expectAttempt("1:a")
			l.results <- result
		}
		expect(l.t, <-a, "A")
	})
}

func TestTheRequestsOfARefusedBatchGoFirstInANewOne(t *testing.T) {
	run(t, func(l *testLeader) {
		l.write("DEL a")
		l.write("DEL b")
		l.expectAttempt("1:a")
		l.results <- Refused("no")
		l.expectAttempt("2:ab")
		expect(l.t, l.batcher.Refusal(), "no")
	})
}

func TestOnlyAWriteThatWasSentIsUncertain(t *testing.T) {
	run(t, func(l *testLeader) {
		sent := l.write("DEL a")
		l.down.Store(true)
		queued := l.write("DEL b")
		expect(l.t, <-sent, ErrUncertain.Error())
		expect(l.t, <-queued, ErrNotSent.Error())

		l.down.Store(false)
		l.write("DEL c")
		l.expectAttempt("1:a")
		l.expectAttempt("2:c")
	})
}

func TestThisNodesOwnApplyAnswersWhenTheLeaderDoesNot(t *testing.T) {
	run(t, func(l *testLeader) {
		silent := l.write("DEL a")
		l.batcher.Inflight().Complete(answers("A"))
		expect(l.t, <-silent, "A")

		duplicate := l.write("DEL b")
		l.results <- applied()
		synctest.Wait()
		l.batcher.Inflight().Complete(answers("B"))
		expect(l.t, <-duplicate, "B")

		skippedBySnapshot := l.write("DEL c")
		l.results <- applied()
		l.batcher.Applied.Store(fsm.Progress{Index: 7})
		expect(l.t, <-skippedBySnapshot, ErrUncertain.Error())
	})
}

func TestOutOfSpaceDeletesPassWritesThatWouldGrowTheData(t *testing.T) {
	run(t, func(l *testLeader) {
		l.batcher.SetOutOfSpace(true)
		l.write("SET a v")
		l.write("DEL b")
		l.expectAttempt("1:b")
		l.batcher.SetOutOfSpace(false)
		l.results <- applied("B")
		l.expectAttempt("2:a")
	})
}
