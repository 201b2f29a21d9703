package peer

import (
	"strings"

	"github.com/hashicorp/raft"
)

// An ID is one incarnation of a node: "name/incarnation". It is the Raft server ID.
type ID string

// NewID joins a name and an incarnation.
func NewID(name, incarnation string) ID { return ID(name + "/" + incarnation) }

// Name returns the name that the operator gave the node.
func (id ID) Name() string {
	name, _, _ := strings.Cut(string(id), "/")
	return name
}

// An Endpoint is an incarnation and where it listens.
type Endpoint struct {
	ID   ID
	Addr string
	// Pinned is set for a node that joined, or has moved. It is dialled at Addr, even if the
	// caller's flags still have its name at another address.
	Pinned bool
}

// RaftAddress returns "id@host:port", with a second @ if it is pinned. Raft pools
// connections by address, so the ID must be part of it.
func (e Endpoint) RaftAddress() raft.ServerAddress {
	if e.Pinned {
		e.Addr = "@" + e.Addr
	}
	return raft.ServerAddress(string(e.ID) + "@" + e.Addr)
}

// ParseRaftAddress reverses RaftAddress.
func ParseRaftAddress(address raft.ServerAddress) Endpoint {
	id, addr, _ := strings.Cut(string(address), "@")
	addr, pinned := strings.CutPrefix(addr, "@")
	return Endpoint{ID(id), addr, pinned}
}
