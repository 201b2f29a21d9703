package peer

import (
	"context"
	"errors"

	"github.com/tenuredb/tenure/fsm/versions"
)

// A Founding describes the cluster that an operator asks an empty node to found.
type Founding struct {
	Members []Endpoint       `json:"members"`
	Version versions.Version `json:"version"`
}

// HandleFounding makes n answer requests to found a cluster with found, whose error says why not.
func (n *Network) HandleFounding(found func(Founding) error) { n.found = found }

func foundNothing(Founding) error { return errors.New("this node founds no cluster on request") }

// RequestFounding asks the node at addr to found a cluster.
func (n *Network) RequestFounding(ctx context.Context, addr string, founding Founding) error {
	c, _, err := n.dial(ctx, Endpoint{Addr: addr}, hello{Channel: channelFound, Founding: founding})
	if err != nil {
		return err
	}
	return c.Close()
}

// ForTool returns a Network for a program that is no node, and so takes no Config.Host. It is only for Probe and
// RequestFounding, which leave nothing to close.
func ForTool(cfg Config) *Network {
	cfg.Host = toolHost{}
	return New(nil, cfg)
}

// A toolHost has no ID and no cluster.
type toolHost struct{}

func (toolHost) Greet() Greeting        { return Greeting{} }
func (toolHost) Adopt(string)           {}
func (toolHost) Refused(string, ID, ID) {}
func (toolHost) Listing(ID) Listing     { return Listing{} }
func (toolHost) CheckListing(Listing)   {}
