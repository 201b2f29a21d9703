// Package session runs Redis commands on a Raft node.
package session

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/raftnode"
)

// What a connection needs to know of its node.
type (
	Session     = raftnode.Session
	Subscribers = raftnode.Audience
	Tracker     = raftnode.Tracker
)

// A Node is a member of a cluster that runs Redis commands.
type Node struct{ *raftnode.Node }

// Open loads a node's data and starts it. It does not wait for a leader.
func Open(cfg raftnode.Config, scripts lua.Limits) (*Node, error) {
	cfg.Scripts = scripts
	node, err := raftnode.Open(cfg)
	if err != nil {
		return nil, err
	}
	return &Node{node}, nil
}

// WaitMemory returns about how many bytes Block keeps for a call, beside the call itself.
func WaitMemory(call command.Call) int { return raftnode.WaitMemory(call) }
