package protocol

import (
	"testing"

	"github.com/tenuredb/tenure/raftnode"
)

func TestChangingTheNodesPasswordLogsNobodyOut(t *testing.T) {
	// The node is not ready, so it checks the login a second time.
	node, password := &lateNode{fakeNode: newFakeNode()}, new(NodePassword)
	node.status.Members = []raftnode.MemberStatus{{Voter: true, Reachable: true}, {Voter: true, Reachable: true}}
	password.Set("old")
	server := start(t, Config{ChangingPassword: password}, node)
	before := server.dial(t)
	before.converse("AUTH old", "+OK")

	password.Set("new")
	before.converse("SET k v", "+OK")
	server.dial(t).converse("AUTH old", "-"+errWrongPass.Error(), "AUTH new", "+OK")
}
