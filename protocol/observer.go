package protocol

import (
	"errors"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
)

// An observer's limits are its own, so that it still answers when the clients have used up theirs.
const (
	observerClients = 64
	observerMemory  = 256 << 20
)

var errOnlyObserves = errors.New("ERR this connection only reads")

// forObservers lists the commands that a server with [Config.Observer] takes beside the reads of data.
var forObservers = []string{
	"hello", "auth", "ping", "quit", "select", "readonly", "time", "acl|whoami",
	"info", "member|list", "config|get", "memory|stats", "slowlog|get", "slowlog|len", "latency|histogram",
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

// described returns the server about which a connection's INFO, SLOWLOG and the like tell. For an observer,
// that is the server of the clients.
func described(c *conn) *Server {
	if c.server.cfg.Observer {
		return c.server.cfg.ClientPort
	}
	return c.server
}
