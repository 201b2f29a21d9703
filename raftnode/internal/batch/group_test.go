package batch

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// writeFrom queues a command from a seat, which it keeps. It returns what abandons the write.
func (l *testLeader) writeFrom(seat *Seat, line string) context.CancelFunc {
	p := fsm.Pipeline{Calls: simcluster.Calls(l.t, line)}
	ctx, cancel := context.WithTimeout(l.t.Context(), time.Second)
	go func() { _, _ = seat.Write(ctx, p) }()
	synctest.Wait()
	return cancel
}

func TestAGroupIsSentWholeAndInOrderWithoutHoldingUpOthers(t *testing.T) {
	run(t, func(l *testLeader) {
		seats := l.batcher.NewGroup(5)
		l.writeFrom(&seats[3], "DEL d")
		abandon := l.writeFrom(&seats[1], "DEL b")
		l.write("DEL x")
		l.expectAttempt("1:x")
		l.results <- applied("1")

		abandon()
		synctest.Wait()
		seats[1].Leave()
		l.writeFrom(&seats[2], "DEL c")
		l.writeFrom(&seats[0], "DEL a")
		seats[4].Leave()
		seats[4].Leave()
		l.expectAttempt("2:acd")
		l.results <- Result{WriteResult: wire.WriteResult{Fate: wire.Refused}}
		l.expectAttempt("3:acd")
		l.results <- applied("1", "1", "1")
		synctest.Wait()

		// The last two were deferred.
		seats[0].Leave()
		l.writeFrom(&seats[3], "DEL d")
		time.Sleep(100 * time.Millisecond)
		l.writeFrom(&seats[2], "DEL c")
		l.expectAttempt("4:cd")
	})
}

func TestAGroupThatDoesNotFitGoesInTheNextBatch(t *testing.T) {
	run(t, func(l *testLeader) {
		l.write("DEL x")
		l.expectAttempt("1:x")
		large := " " + strings.Repeat("v", MaxBytes*2/5)
		l.write("SET y" + large)
		seats := l.batcher.NewGroup(2)
		l.writeFrom(&seats[0], "SET a"+large)
		l.writeFrom(&seats[1], "SET b"+large)
		l.results <- applied("1")
		l.expectAttempt("2:y")
		l.results <- applied("OK")
		l.expectAttempt("3:ab")
	})
}
