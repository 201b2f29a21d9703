package raftnode

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// numbered joins a format, with each number below n.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestCostlyPipelinesTakeTurnsInSmallEntries(t *testing.T) {
	const calls, perEntry = 40, 16 // which copy 128 MB
	c := newCluster(t, nil)
	leader, follower := c.roles()
	c.expectInt(leader, "SETRANGE blob 7999999 x", 8_000_000)
	before := leader.applied.load().Index
	var clients sync.WaitGroup
	for i, n := range []*Node{leader, leader, follower} {
		lines := slices.Repeat([]string{"SETRANGE blob 0 y", fmt.Sprint("INCR n", i)}, calls)
		clients.Go(func() {
			replies := doAll(t, n, parseCalls(t, lines...)...)
			for j := range calls {
				if length, count := replies[2*j].Int, replies[2*j+1].Int; length != 8000000 || count != int64(j+1) {
					t.Errorf("round %d of client %d got %v", j, i, replies[2*j:2*j+2])
				}
			}
		})
	}
	clients.Wait()
	if entries := leader.applied.load().Index - before; entries < 3*calls/perEntry {
		t.Errorf("they took only %d entries", entries)
	}
}

func TestTheLeaderAnswersOnlyShortReadsForAFollower(t *testing.T) {
	c := newCluster(t, nil)
	leader, follower := c.roles()
	c.expect(leader, "MSET"+numbered(30_000, " k%d v"), "OK")
	c.expectInt(leader, "SETRANGE blob 999999 x", 1_000_000)
	ticket, err := follower.awaitTicket(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for line, answered := range map[string]bool{"GET k1": true, "SCAN 0": true, "KEYS none": false, "GET blob": false} {
		batch := fsm.Batch{Pipelines: []fsm.Pipeline{{Calls: parseCalls(t, line)}}}
		if got := leader.serveRead(wire.ReadRequest{Ticket: ticket, Batch: batch.Encode()}); (got != nil) != answered {
			t.Errorf("%s: the leader sent %d bytes", line, len(got))
		}
	}
	if got := c.do(follower, "KEYS k*"); len(got.Items) != 30_000 {
		t.Errorf("the follower found %d keys: %s", len(got.Items), got.Text)
	}
}
