package protocol

import (
	"errors"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// An observer's limits are its own, so that it still answers when the clients have used up theirs.
const (
	observerClients = 64
	observerMemory  = 256 << 20
)

// An observedNode can say at once why it serves no reads.
type observedNode interface {
	// ClusterDown returns the error for a command that was not tried, with the likely cause.
	ClusterDown() error
}

var errOnlyObserves = errors.New("ERR this connection only reads")

// forObservers lists the commands that a server with [Config.Observer] takes beside the reads of data.
var forObservers = []string{
	"hello", "auth", "ping", "quit", "select", "readonly", "time", "acl|whoami",
	"info", "member|list", "shard|list", "config|get", "memory|stats", "slowlog|get", "slowlog|len", "latency|histogram",
}

// checkObserver returns why an observer's connection must not run a call. It does not wait for a leader,
// because the console serves few requests at a time, and those that need none would have to wait too.
func checkObserver(c *conn, call command.Call) error {
	err := checkObserves(call)
	if err == nil && needsLeader(call, c.session.Stale) && !c.server.node.Ready() {
		return c.server.node.ClusterDown()
	}
	return err
}

// checkObserves refuses a call that could change anything, on this node or in the cluster.
func checkObserves(call command.Call) error {
	spec := call.Spec
	reads := spec.HasHandler() && !call.IsLogged() && !call.MayWait() && !spec.Is(command.Scripted) && !spec.Is(command.IgnoresNoTouch)
	if reads || slices.Contains(forObservers, spec.Name) {
		return nil
	}
	return errOnlyObserves
}

// identityFields are what HELLO adds for an observer, whose user may lack the right to ACL WHOAMI.
// "rules" is a digest, by which the console notices that what it has read before may no longer be shown.
func identityFields(l *login) []reply.Value {
	var rules []string
	if u := l.user(); u != nil {
		rules = u.Rules()
	}
	digest := acl.HashOf(strings.Join(rules, " "))
	return []reply.Value{reply.Bulk("user"), reply.Bulk(l.name), reply.Bulk("rules"), reply.Bulk(digest.String())}
}

// described returns the server about which a connection's INFO, SLOWLOG and the like tell. For an observer,
// that is the server of the clients.
func described(c *conn) *Server {
	if c.server.cfg.Observer {
		return c.server.cfg.ClientPort
	}
	return c.server
}
