package session

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/simcluster"
	"github.com/tenuredb/tenure/raftnode"
)

func eval(t *testing.T, source string) command.Call {
	t.Helper()
	call, err := command.Parse([]string{"EVAL", source, "0"})
	if err != nil {
		t.Fatal(err)
	}
	return call
}

func TestASlowScriptDoesNotSplitTheTransactionBehindIt(t *testing.T) {
	t.Parallel()
	// This is in real time, because virtual time stands still while a script runs.
	c := newCluster(t, lua.Limits{Time: 200 * time.Millisecond, Memory: lua.DefaultLimits().Memory}, nil)
	_, follower := c.roles()
	transfer := command.Transaction(append(simcluster.Calls(t, "DECRBY from 10"), eval(t, "return redis.call('INCRBY', 'to', 10)")))
	replies := doAll(t, follower, eval(t, "redis.call('SET', 'to', 1) while true do end"), transfer)
	if got := replies[1].Items; !replies[0].IsError() || len(got) != 2 || got[0].Int != -10 || got[1].Int != 10 {
		t.Errorf("got %+v", replies)
	}
}

func TestScriptsThatOverfillAnEntryRunInTheNextOnceAndInOrder(t *testing.T) {
	simulate(t, func(cfg *raftnode.Config) { cfg.Limits.Command = 4 << 10 }, func(c testCluster) {
		_, follower := c.roles()
		pair := append(simcluster.Calls(c.T, "INCR n"), eval(c.T, "return {redis.call('INCR', 'n'), string.rep('x', 1000)}"))
		for i, got := range doAll(c.T, follower, slices.Repeat(pair, 20)...) {
			if i%2 == 1 && len(got.Items) == 2 {
				got = got.Items[0]
			}
			if got.Int != int64(i+1) {
				c.T.Fatalf("reply %d is %.80v", i+1, fmt.Sprint(got))
			}
		}
	})
}
