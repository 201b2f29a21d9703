package raftnode

import (
	"time"

	"github.com/tenuredb/tenure/raftnode/internal/membership"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// founderTimeout bounds each of a Founder's connections.
const founderTimeout = 5 * time.Second

// A Founder founds a cluster from outside, out of nodes that all have Config.Join.
type Founder = membership.Founder

// ErrUnconfirmed is the error of a Founder that would have founded a cluster, had it been allowed to.
var ErrUnconfirmed = membership.ErrUnconfirmed

// NewFounder returns a Founder that proves itself to the nodes as a member would. The guard may be nil.
func NewFounder(guard *Guard, addrs []string, waiting func(obstacle string)) *Founder {
	return &Founder{Network: peer.ForTool(peer.Config{Guard: guard, Timeout: founderTimeout}), Addrs: addrs, Waiting: waiting}
}
