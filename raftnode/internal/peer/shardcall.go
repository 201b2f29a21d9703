package peer

import (
	"context"
	"errors"
	"fmt"
	"net/rpc"
)

// ErrNoShardCall reports a node whose release lacks a [ShardMethod]. It comes with [ErrUnsent].
var ErrNoShardCall = errors.New("it runs an earlier release of Tenure, which does not know this call between shards. Upgrade it first")

// A ShardMethod is a [Method] between the nodes of different clusters.
//
// Such a caller passes the [Guard], but is no member. It reaches these methods and nothing else, and the [Host]
// never hears of it. It names only an address, so it must find out from the answer who is there.
type ShardMethod[A, R any] struct {
	Name string
	Lane Lane
}

// Handle makes n answer the method with serve.
func (m ShardMethod[A, R]) Handle(n *Network, serve func(A) R) { register(n.shardCalls, m.Name, serve) }

// Call calls the method on whichever node has its peer port at addr, connecting first if need be.
//
// Nothing polls these links, so only a call can show that one has died silently. If ctx ends by its deadline, the
// connection is closed, and the next call makes another.
func (m ShardMethod[A, R]) Call(ctx context.Context, n *Network, addr string, args A) (R, error) {
	var none R
	l, release := n.shardLinks.use(shardLinkKey{addr, m.Lane})
	defer release()
	client, c, err := l.open(ctx, shardPeer(addr), func() (*conn, error) { return n.dialShard(ctx, addr) })
	if err != nil {
		return none, fmt.Errorf("%w: %w", ErrUnsent, err)
	}
	result, err := invoke[R](ctx, client, c, m.Name, args)
	// Handlers return no errors, so a node answers with one only if it does not know the call.
	if _, answered := errors.AsType[rpc.ServerError](err); answered {
		return none, fmt.Errorf("%w: %w", ErrUnsent, ErrNoShardCall)
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		_ = c.Close()
	}
	return result, err
}

// shardPeer stands for the ID of the node of another shard at an address. It is never that of a member.
func shardPeer(addr string) ID { return ID("@" + addr) }

// dialShard names neither this node nor its cluster, which an earlier release would report as foreign. It gives
// this node's address, at which the other end can recheck the connection.
func (n *Network) dialShard(ctx context.Context, addr string) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.Timeout)
	defer cancel()
	c, _, err := n.dialWithEitherSecret(ctx, addr, hello{Channel: channelShards, Addr: n.cfg.Host.Greet().Addr})
	if _, refused := errors.AsType[*RefusedError](err); refused {
		return nil, ErrNoShardCall // no other node refuses this channel
	}
	return c, err
}

// welcomeShard finishes the handshake of a node of another shard.
func (n *Network) welcomeShard(c *conn, h hello) error {
	if err := n.conns.add(c, channelShards, shardPeer(h.Addr), h.Addr); err != nil {
		return err
	}
	return c.welcome(welcome{})
}
