package protocol

import (
	"context"
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode"
)

// A replicationNode knows how far its log has been replicated.
type replicationNode interface {
	statusNode
	// AwaitCopies returns the count of the nodes that have this node's writes, once enough
	// accepts that count or ctx ends.
	AwaitCopies(ctx context.Context, enough func(raftnode.Copies) bool) raftnode.Copies
}

// replicationCmd describes the cluster in the terms of Redis's replication. Every node takes
// writes, so each calls itself the master, and the others its replicas. An offset is a log index.
type replicationCmd struct {
	ctx  context.Context
	node replicationNode
	cfg  *Config
}

func newReplicationCmd(c *conn) replicationCmd {
	return replicationCmd{c.server.ctx, c.server.node, &c.server.cfg}
}

var replicationCommands = family(newReplicationCmd, methods[replicationCmd]{
	"role":    replicationCmd.role,
	"wait":    replicationCmd.waitInMulti,
	"waitaof": replicationCmd.waitInMulti,
})

// otherMembers returns the other members that a node can reach.
func otherMembers(s raftnode.Status) []raftnode.MemberStatus {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m raftnode.MemberStatus) bool { return m.ID == s.ID || !m.Reachable })
}

// splitAddr returns two empty strings for an address that is not known.
func splitAddr(addr string) (host, port string) {
	host, port, _ = net.SplitHostPort(addr)
	return host, port
}

func decimal(n uint64) string { return strconv.FormatUint(n, 10) }

func (r replicationCmd) role(command.Call) reply.Value {
	if r.cfg.Sentinel {
		return reply.Array(reply.Bulk("sentinel"), reply.Bulks(r.cfg.MasterName))
	}
	s := r.node.Status()
	var listed []reply.Value
	for _, m := range otherMembers(s) {
		host, port := splitAddr(m.Contact.Clients)
		listed = append(listed, reply.Bulks(host, port, decimal(m.AppliedIndex)))
	}
	return reply.Array(reply.Bulk("master"), reply.Int(int64(s.AppliedIndex)), reply.Array(listed...))
}

// waitInMulti serves WAIT and WAITAOF in a transaction, where no command waits.
func (r replicationCmd) waitInMulti(call command.Call) reply.Value {
	request, err := parseWait(call.Args[1:])
	if err != nil {
		return reply.Err(err)
	}
	request.timeout = time.Nanosecond
	return request.await(r.ctx, r.node)
}

// A waitRequest is what WAIT or WAITAOF asks for.
type waitRequest struct {
	aof      bool
	local    bool
	replicas int64
	timeout  time.Duration // 0 for none
}

// parseWait reads "numreplicas timeout" for WAIT, or "numlocal numreplicas timeout" for WAITAOF.
func parseWait(args []string) (r waitRequest, err error) {
	r.aof = len(args) == 3
	if r.aof {
		local, err := command.ParseInt(args[0])
		if err != nil {
			return r, err
		}
		if local != 0 && local != 1 {
			return r, errors.New("ERR value is out of range, value must between 0 and 1")
		}
		r.local, args = local == 1, args[1:]
	}
	r.replicas, err = command.ParseInt(args[0])
	if r.aof && (err != nil || r.replicas < 0) {
		return r, errors.New("ERR value is out of range, must be positive")
	}
	if err != nil {
		return r, err
	}
	r.timeout, err = parseTimeout(args[1])
	return r, err
}

// parseTimeout reads a number of milliseconds.
func parseTimeout(arg string) (time.Duration, error) {
	millis, err := command.ParseInt(arg)
	switch {
	case err != nil:
		return 0, errors.New("ERR timeout is not an integer or out of range")
	case millis < 0:
		return 0, errors.New("ERR timeout is negative")
	case millis > math.MaxInt64-time.Now().UnixMilli():
		return 0, errors.New("ERR timeout is out of range")
	}
	return time.Duration(min(millis, centuryMillis)) * time.Millisecond, nil
}

func (r waitRequest) isMet(c raftnode.Copies) bool {
	return (c.Here || !r.local) && int64(c.Others) >= r.replicas
}

// await returns the reply once the request is met, its timeout is over, or ctx ends.
func (r waitRequest) await(ctx context.Context, node replicationNode) reply.Value {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	return r.reply(node.AwaitCopies(ctx, r.isMet))
}

func (r waitRequest) reply(copies raftnode.Copies) reply.Value {
	if r.aof {
		return reply.Array(reply.Bit(copies.Here), reply.Int(copies.Others))
	}
	return reply.Int(copies.Others)
}
