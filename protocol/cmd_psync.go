package protocol

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/internal/replicas"
	"github.com/tenuredb/tenure/protocol/session"
)

var (
	errPSyncFailover  = errors.New("ERR PSYNC FAILOVER can't be sent to a master.")
	errNoBackupSlot   = fmt.Errorf("a node serves at most %d backups and snapshots at a time", maxBackups)
	errRightsLost     = errors.New("the replica's user has lost the right to the data")
	errReplicaEvicted = errors.New("all clients together held more than --max-client-memory")
	errReplicaKilled  = errors.New("the connection was ended by CLIENT KILL")
)

// A masterNode passes the effects of its log entries on to Redis replicas.
type masterNode interface {
	replicas.Node
	SetReplicas(session.Replicas)
}

func newReplicaSet(s *Server) *replicas.Set {
	set := replicas.NewSet(replicas.Config{
		Buffer: s.cfg.ReplicaBuffer, Timeout: s.cfg.ReplicaTimeout, Log: s.cfg.Logger,
		Stopping: s.stopping, Clients: func() int { return s.clients.count().clients },
	}, s.node, s.cfg.ReplicaVersion)
	if !s.cfg.sharesNode() {
		s.node.SetReplicas(set)
	}
	return set
}

// ReplicaStats describe the Redis replicas of a server.
type ReplicaStats = replicas.Stats

// Replicas describes the server's Redis replicas.
func (s *Server) Replicas() ReplicaStats { return s.replicas.Stats() }

// A replica is a connection's state on its way to being the link of a Redis replica.
type replica struct {
	ctx        context.Context
	set        *replicas.Set
	slots      backupSlots
	authorizer *authorizer
	client     *client
	in         *clientio.Input
	out        *clientio.Output

	request replicas.Request
	link    *replicas.Link // nil until SYNC or PSYNC has succeeded
}

var replicaCommands = family(func(c *conn) *replica { return &c.replica }, methods[*replica]{
	"replconf": (*replica).replconf,
	"sync":     (*replica).sync,
	"psync":    (*replica).psync,
})

func (r *replica) replconf(call command.Call) reply.Value {
	return okOr(r.request.Configure(call.Args[1:]))
}

func (r *replica) sync(call command.Call) reply.Value { return okOr(r.attach(call, r.request)) }

// psync always answers with a whole snapshot, whatever ID and offset the replica has.
func (r *replica) psync(call command.Call) reply.Value {
	if _, err := command.ParseInt(call.Args[2]); err != nil {
		return reply.Err(err)
	}
	if len(call.Args) > 3 && command.Keyword(call.Args[3]) == "FAILOVER" {
		return reply.Err(errPSyncFailover)
	}
	request := r.request
	request.PSync = true
	if id := call.Args[1]; id != "?" {
		request.ID = id
	}
	return okOr(r.attach(call, request))
}

// attach makes call the connection's last command. The link answers it, in serve.
func (r *replica) attach(call command.Call, request replicas.Request) error {
	users, socket := r.authorizer.users, r.client.socket
	if err := users.sync(); err != nil {
		return replicas.Refusal(err)
	}
	if err := r.authorizer.authorize(call); err != nil { // the user may have changed meanwhile
		return err
	}
	select {
	case r.slots <- struct{}{}:
	default:
		return replicas.Refusal(errNoBackupSlot)
	}
	free := func() { <-r.slots }
	conn := replicaConn{socket, r.in, users, r.client, command.Call{Spec: call.Spec}}
	link, err := r.set.Attach(r.ctx, conn, request, free)
	if err != nil {
		free()
		return replicas.Refusal(err)
	}
	socket.OutlastShutdown()
	r.client.isReplica.Store(true)
	r.link, r.out.Muted = link, true
	r.out.End()
	return nil
}

// serve runs the link, if the connection has become one, until that ends.
func (r *replica) serve() {
	if r.link != nil {
		r.link.Serve()
	}
}

// replicaConn implements [replicas.Conn].
type replicaConn struct {
	*clientio.Socket
	in     *clientio.Input
	users  *users
	client *client
	call   command.Call // that opened the link, without its arguments
}

func (c replicaConn) Listen(heard func(commands [][]string)) error {
	return c.in.Listen(func(commands [][]string) {
		p, _ := c.client.inspect()
		p.active = time.Since(c.client.opened) // or CLIENT LIST would show the replica as idle
		c.client.setProfile(p)
		heard(commands)
	})
}

func (c replicaConn) Revoked() error {
	u := c.users.of(c.client)
	switch {
	case u == nil || c.call.Denial(u) != nil:
		return errRightsLost
	case c.Account().Eviction() != nil:
		return errReplicaEvicted
	case c.Killed():
		return errReplicaKilled
	}
	return c.Severed()
}

// replicaVersionParameter returns the parameter replica-version.
func replicaVersionParameter(set *replicas.Set) parameter {
	return parameter{set.Release().Name(), func(arg string) (func(), error) {
		release, err := rdb.ParseRelease(arg)
		if err != nil {
			return nil, err
		}
		return func() { set.SetRelease(release) }, nil
	}}
}

// redisReplicas writes the fields of INFO replication about Redis replicas. They are apart from Redis's own
// fields, from which clients take the servers that they may read from, or must wait for.
func (r *report) redisReplicas() {
	stats := r.server.replicas.Stats()
	r.field("redis_replicas", len(stats.Replicas))
	for i, replica := range stats.Replicas {
		r.field(fmt.Sprint("redis_replica", i), fmt.Sprintf("addr=%s,version=%s,state=%s,offset=%d,behind=%d,lag=%d",
			replica.Addr, replica.Release, replica.State, replica.Acked, replica.Offset-replica.Acked, replica.Silence/time.Second))
	}
	r.field("redis_replica_buffer_bytes", stats.Buffered)
	r.field("redis_replica_drops", stats.Drops)
	if drop := stats.LastDrop; stats.Drops > 0 {
		r.field("redis_replica_last_drop", fmt.Sprintf("addr=%s,time=%d", drop.Addr, drop.At.Unix()))
		r.field("redis_replica_last_drop_cause", drop.Cause)
	}
}
