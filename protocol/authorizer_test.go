package protocol

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/raftnode"
)

// A lateNode has just restarted. It is not ready, and applies its backlog only when it is waited for.
type lateNode struct {
	*fakeNode
	backlog []string // of inline commands
	waits   atomic.Int64
}

func (n *lateNode) Sync(ctx context.Context) error {
	n.waits.Add(1)
	err := n.fakeNode.Sync(ctx)
	n.drive(func(d *fsmtest.Driver) {
		for ; err == nil && len(n.backlog) > 0; n.backlog = n.backlog[1:] {
			d.Do(strings.Fields(n.backlog[0])...)
		}
	})
	return err
}

// logInLate returns a connection whose login only that node's copy has accepted.
func logInLate(t *testing.T, backlog ...string) (*testClient, *lateNode) {
	t.Helper()
	node := &lateNode{fakeNode: newFakeNode(), backlog: backlog}
	node.status.Members = []raftnode.MemberStatus{{Voter: true, Reachable: true}, {Voter: true, Reachable: true}}
	node.driver.Do("ACL", "SETUSER", "ada", "on", ">old", "~*", "+@all")
	c := start(t, withPassword("pw"), node).dial(t)
	c.converse("AUTH ada old", "+OK")
	return c, node
}

func TestWhatWaitsForALeaderGoesByTheUsersThatItFindsThen(t *testing.T) {
	for revocation, refusal := range map[string]string{"resetpass": "^-NOAUTH", "-@admin": "^-NOPERM"} {
		for _, line := range []string{"MEMBER REMOVE n2", "MEMBER LEAD", "CLOCK REWIND", "SENTINEL FAILOVER tenure", "ACL LIST", "BACKUP OPEN"} {
			t.Run(revocation+" "+line, func(t *testing.T) {
				c, node := logInLate(t, "ACL SETUSER ada "+revocation)
				c.expectMatch(line, refusal)
				if asked := node.requests(); asked != "" {
					t.Errorf("the node was asked to %s", asked)
				}
			})
		}
	}
}

func TestAnUnverifiedLoginNeedsNoLeaderForWhatStaysOnTheNode(t *testing.T) {
	c, node := logInLate(t)
	node.failWith("CLUSTERDOWN")
	c.converse("SELECT 3", "+OK", "UNWATCH", "+OK", "CONFIG SET slowlog-max-len 5", "+OK", "CONFIG SET notify-keyspace-events KEA", clusterDown)
	if given := node.pipelines(); len(given) > 0 {
		t.Errorf("the node was given %q", given)
	}
}

func TestAPipelineWaitsOnceForALoginToBeChecked(t *testing.T) {
	c, node := logInLate(t)
	node.failWith("CLUSTERDOWN")
	c.send("SET a 1\nGET a\nSET b 2\n")
	c.expect(clusterDown, clusterDown, clusterDown)
	if waits := node.waits.Load(); waits != 1 {
		t.Errorf("it waited out %d timeouts", waits)
	}
	node.failWith("")
	c.converse("SET a 1", "+OK")
}

func TestAWatchThatFailsForAnUnverifiedLoginStopsItsExec(t *testing.T) {
	c, node := logInLate(t)
	node.failWith("CLUSTERDOWN")
	c.converse("WATCH k", clusterDown)
	node.failWith("")
	c.converse("MULTI", "+OK", "SET k v", "+QUEUED", "EXEC", "*-1")
}
