package clustertest

import (
	"errors"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
)

func TestALoginToAnEmptyClusterDoesNotOutlastItsJoining(t *testing.T) {
	t.Parallel()
	shards := harness.StartUnjoined(t, 2, smallShards)
	admin, early := openSession(t, shards[0].Nodes[0].Addr), shards[1].Nodes[0].Dial()
	admin.lines("ACL SETUSER default >secret", "SHARD INIT")
	if _, err := early.Do("GET", "k"); err != nil {
		t.Fatal(err)
	}
	admin.do("SHARD", "ADD", "", shards[1].Nodes[0].PeerAddr)
	shards[1].WaitFor("the connection to be closed", func() error {
		if _, err := early.Do("PING"); err == nil {
			return errors.New("it still answers")
		}
		return nil
	})
}

func TestARemovedShardChangesNoUsers(t *testing.T) {
	t.Parallel()
	shards := startTwoShards(t)
	shards.Tool("remove", "s2")
	refusal := shards[1].Nodes[0].Do("ACL SETUSER ada on nopass")
	expectCode(t, refusal, reply.Generic)
	expectPhrases(t, refusal.Text, "has been removed")
	if users := shards[0].Nodes[0].Do("ACL USERS"); len(users.Items) != 1 {
		t.Errorf("the cluster has %d users", len(users.Items))
	}
}
