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

// An identity says whom an import talks to. go-redis replaces an idle connection that has
// closed, without a word. But a cursor of Redis holds only in the process that gave it out:
// another hashes with its own seed, and a scan that went on there would miss keys.
//
// A Tenure's cursors and data hold on any node and across restarts, so its cluster is what counts.
type identity struct {
	cluster string // of a Tenure
	process string // of any other server, if it tells
}

func identityIn(info map[string]map[string]string) identity {
	if raft, isTenure := info["Raft"]; isTenure {
		return identity{cluster: raft["raft_cluster_id"]}
	}
	return identity{process: info["Server"]["run_id"]}
}

// confirm fails if a reply to INFO is from someone else.
func (id identity) confirm(reply *redis.InfoCmd) error {
	switch info, err := reply.Result(); {
	case err != nil || identityIn(info) == id:
		return err
	case id.cluster != "":
		return errOtherCluster
	}
	return errOtherProcess
}

// bind returns options with which no connection to anyone else is used.
func (id identity) bind(o redis.Options) redis.Options {
	if id == (identity{}) {
		return withoutRedial(o)
	}
	o.OnConnect = func(ctx context.Context, conn *redis.Conn) error { return id.confirm(conn.InfoMap(ctx)) }
	return o
}

// withoutRedial is for a server that does not say who it is. It hides the socket from go-redis,
// which then cannot tell that a connection has closed until a command on it fails.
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
