package importer

import (
	"context"
	"errors"
	"net"

	"github.com/redis/go-redis/v9"
)

var (
	errOtherProcess = errors.New("it has restarted, or its address leads to more than one server")
	errOtherCluster = errors.New("its address no longer leads to the same Tenure cluster")
)

// An identity tells one server from another, so that an import notices if its server is replaced.
//
// go-redis silently reconnects when an idle connection has closed. But a Redis cursor is valid only in
// the process that issued it: another process hashes with a different seed, so a scan that continued
// there would miss keys. Tenure's cursors and data are valid on every node and across restarts, so a
// Tenure server is identified by its cluster.
type identity struct {
	cluster string // the cluster ID of a Tenure node
	process string // the run_id of any other server, if it reports one
}

func identityIn(info map[string]map[string]string) identity {
	if raft, isTenure := info["Raft"]; isTenure {
		return identity{cluster: raft["raft_cluster_id"]}
	}
	return identity{process: info["Server"]["run_id"]}
}

// confirm returns an error unless a reply to INFO comes from the server with this identity.
func (id identity) confirm(reply *redis.InfoCmd) error {
	info, err := reply.Result()
	switch {
	case err != nil || identityIn(info) == id:
		return err
	case id.cluster != "":
		return errOtherCluster
	}
	return errOtherProcess
}

// pin returns options with which a client refuses a connection to any other server.
func (id identity) pin(o redis.Options) redis.Options {
	if id == (identity{}) {
		return withoutRedial(o)
	}
	o.OnConnect = func(ctx context.Context, conn *redis.Conn) error { return id.confirm(conn.InfoMap(ctx)) }
	return o
}

// withoutRedial returns options with which a client never silently reconnects. It is for a server that
// reports no identity. The options hide the socket from go-redis, which then cannot tell that a
// connection has closed until a command on it fails.
func withoutRedial(o redis.Options) redis.Options {
	dial := redis.NewDialer(&o)
	o.ConnMaxIdleTime = -1
	o.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return struct{ net.Conn }{conn}, nil
	}
	return o
}
