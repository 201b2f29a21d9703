package raftnode

import (
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode/internal/batch"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

func TestRepliesTooLargeToForwardComeFromTheClientsNode(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		_, follower := c.roles()
		value := strings.Repeat("v", batch.MaxForwardedAnswers+1)
		c.expect(follower, "SET k "+value, "OK")
		c.expect(follower, "GET k", value)
		c.expect(follower, "GETDEL k", value)
	})
}

func TestTheLeaderAnswersOnlyShortReadsForAFollower(t *testing.T) {
	simulate(t, nil, func(c testCluster) {
		leader, follower := c.roles()
		c.expect(leader, "MSET"+simcluster.Numbered(30_000, " k%d v"), "OK")
		c.expect(leader, "SET blob "+strings.Repeat("x", 1_000_000), "OK")
		index, err := follower.readIndexes.Await(c.T.Context())
		if err != nil {
			c.T.Fatal(err)
		}
		for line, answered := range map[string]bool{"GET k1": true, "SCAN 0": true, "KEYS none": false, "GET blob": false} {
			read := fsm.Batch{Pipelines: []fsm.Pipeline{{Calls: simcluster.Calls(c.T, line)}}}
			if got := leader.reader.Serve(c.T.Context(), wire.ReadRequest{Ticket: index, Batch: read.Encode()}); (got != nil) != answered {
				c.T.Errorf("%s: the leader sent %d bytes", line, len(got))
			}
		}
		if got := c.do(follower, "KEYS k*"); len(got.Items) != 30_000 {
			c.T.Errorf("the follower found %d keys: %s", len(got.Items), got.Text)
		}
	})
}
