package protocol

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/fsmtest"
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

func TestAFormerPasswordOfTheNodeDoesNotOutliveItsRemovalFromTheUser(t *testing.T) {
	node, password := newFakeNode(), new(NodePassword)
	password.Set("leaked")
	node.setUser("default >leaked") // as tenure password add had left it
	password.Set("new")
	node.failWith("CLUSTERDOWN")
	c := start(t, Config{ChangingPassword: password}, node).dial(t)
	c.converse("AUTH leaked", "+OK")

	// The node now applies an entry that had been committed all along.
	node.drive(func(d *fsmtest.Driver) {
		d.User = acl.Default
		d.Do("ACL", "SETUSER", "default", "resetpass")
	})
	node.failWith("")
	c.converse("GET k", noAuth)
}
