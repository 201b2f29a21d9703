package protocol

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode"
)

// To a Sentinel client, every node is a sentinel and the Raft leader is the master. Any node
// would serve it, but only the leader is known to have a majority.

// electionPatience is how long a question waits for a leader. It covers an election at
// the default settings, and is less than most clients wait for a sentinel.
const electionPatience = time.Second

func (s *Server) mode() string {
	if s.cfg.Sentinel {
		return "sentinel"
	}
	return "standalone"
}

// parse is command.Parse, for the commands that this kind of server knows. It also keeps clients
// from publishing Sentinel's events.
func (s *Server) parse(args []string) (command.Call, error) {
	if s.cfg.Sentinel {
		switch command.Keyword(args[0]) {
		case "SENTINEL", "SUBSCRIBE", "PSUBSCRIBE", "UNSUBSCRIBE", "PUNSUBSCRIBE",
			"PING", "AUTH", "HELLO", "QUIT", "CLIENT", "COMMAND", "INFO", "ROLE":
		default:
			return command.Call{}, command.ErrUnknownCommand(args)
		}
	}
	call, err := command.Parse(args)
	if err != nil {
		return call, err
	}
	return call, call.CheckChannel()
}

// hexID turns an ID into the 40 hex digits that Redis's have.
func hexID(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:20])
}

// announceSwitches tells this server's subscribers of each new leader.
func (s *Server) announceSwitches(ctx context.Context) {
	for old := ""; ctx.Err() == nil; {
		next := s.node.AwaitLeaderInfo(ctx, func(g raftnode.LeaderInfo) bool { return g.Clients != old }).Clients
		if old != "" && next != old {
			oldHost, oldPort := splitAddr(old)
			host, port := splitAddr(next)
			news := strings.Join([]string{s.cfg.MasterName, oldHost, oldPort, host, port}, " ")
			s.hub.Announce(command.Message{Channel: command.SwitchChannel, Payload: news})
		}
		old = next
	}
}

// A survey is the cluster as one reply describes it.
type survey struct {
	leader raftnode.LeaderInfo
	raftnode.Status
}

// awaitLeader holds a question through an election, as clients would not all ask again.
func (c *conn) awaitLeader() raftnode.LeaderInfo {
	ctx, cancel := context.WithTimeout(c.server.ctx, electionPatience)
	defer cancel()
	return c.server.node.AwaitLeaderInfo(ctx, func(g raftnode.LeaderInfo) bool { return g.Up })
}

func (c *conn) survey() survey { return survey{c.awaitLeader(), c.server.node.Status()} }

// followers and sentinels leave out members whose address this node has never learned.

func (s survey) followers() (found []raftnode.MemberStatus) {
	for _, m := range s.Members {
		if m.ID != s.leader.ID && m.Contact.Clients != "" {
			found = append(found, m)
		}
	}
	return found
}

func (c *conn) sentinels(s survey) (found []reply.Value) {
	for _, m := range s.Members {
		addr := m.Contact.Clients
		if c.server.cfg.Sentinel {
			addr = m.Contact.Sentinel
		}
		if m.ID != s.ID && addr != "" {
			found = append(found, instance(hexID(m.ID), addr, m.ID, flags("sentinel", m.Reachable)))
		}
	}
	return found
}

// voters counts those that this node can reach, and those that make a majority.
func voters(s raftnode.Status) (reachable, majority int) {
	for _, m := range s.Members {
		reachable += bit(m.Voter && m.Reachable)
	}
	return reachable, s.Voters/2 + 1
}

func flags(role string, up bool) string {
	if up {
		return role
	}
	return "s_down," + role + ",disconnected"
}

// instance describes a node, with further names and values after those that all kinds have.
func instance(name, addr, id, flags string, more ...string) reply.Value {
	host, port := splitAddr(addr)
	fields := append([]string{"name", name, "ip", host, "port", port, "runid", hexID(id), "flags", flags}, more...)
	return reply.Map(reply.Bulks(fields...).Items...)
}

// ofMaster checks the name that most subcommands take.
func ofMaster(serve func(*conn) reply.Value) handler {
	return func(c *conn, call command.Call) reply.Value {
		if call.Args[2] != c.server.cfg.MasterName {
			return reply.Errorf("ERR No such master with that name")
		}
		return serve(c)
	}
}

// sentinelAddr answers null without a leader, which sends a client on to the next sentinel.
func (c *conn) sentinelAddr(call command.Call) reply.Value {
	if call.Args[2] == c.server.cfg.MasterName {
		if leader := c.awaitLeader(); leader.Up {
			return reply.Bulks(splitAddr(leader.Clients))
		}
	}
	return reply.NullArray()
}

func (c *conn) sentinelMaster() reply.Value {
	s := c.survey()
	if s.leader.ID == "" {
		return reply.Errorf("CLUSTERDOWN this node has yet to hear of a leader")
	}
	_, majority := voters(s.Status)
	return instance(c.server.cfg.MasterName, s.leader.Clients, s.leader.ID, flags("master", s.leader.Up),
		"role-reported", "master",
		"config-epoch", decimal(s.leader.Term),
		"num-slaves", strconv.Itoa(len(s.followers())),
		"num-other-sentinels", strconv.Itoa(len(c.sentinels(s))),
		"quorum", strconv.Itoa(majority))
}

func (c *conn) sentinelMasters(command.Call) reply.Value {
	if master := c.sentinelMaster(); !master.IsError() {
		return reply.Array(master)
	}
	return reply.Array()
}

func (c *conn) sentinelReplicas() reply.Value {
	s := c.survey()
	host, port := splitAddr(s.leader.Clients)
	var listed []reply.Value
	for _, m := range s.followers() {
		link := "err"
		if m.Reachable && s.leader.Up {
			link = "ok"
		}
		listed = append(listed, instance(m.Contact.Clients, m.Contact.Clients, m.ID, flags("slave", m.Reachable),
			"master-link-status", link, "master-host", host, "master-port", port, "slave-repl-offset", decimal(m.AppliedIndex)))
	}
	return reply.Array(listed...)
}

func (c *conn) sentinelSentinels() reply.Value {
	return reply.Array(c.sentinels(survey{Status: c.server.node.Status()})...)
}

func (c *conn) sentinelMyID(command.Call) reply.Value {
	return reply.Bulk(hexID(c.server.node.Status().ID))
}

func (c *conn) sentinelQuorum() reply.Value {
	reachable, majority := voters(c.server.node.Status())
	if reachable < majority {
		return reply.Errorf("NOQUORUM %d usable Sentinels. Not enough available Sentinels to reach the majority and authorize a failover", reachable)
	}
	return reply.Status(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", reachable))
}

func (c *conn) sentinelFailover() reply.Value {
	if reachable, _ := voters(c.server.node.Status()); reachable < 2 {
		return reply.Errorf("NOGOODSLAVE No suitable replica to promote")
	}
	if err := c.authorizeAfresh(ownCall("SENTINEL", "FAILOVER", c.server.cfg.MasterName)); err != nil {
		return reply.Err(err)
	}
	return okOr(c.server.node.StepDown(c.server.ctx))
}

func (r *report) sentinelSection() {
	c, state := r.conn, "sdown"
	s := survey{c.server.node.AwaitLeaderInfo(c.server.ctx, func(raftnode.LeaderInfo) bool { return true }), r.status()}
	if s.leader.Up {
		state = "ok"
	}
	r.field("sentinel_masters", 1)
	r.field("master0", fmt.Sprintf("name=%s,status=%s,address=%s,slaves=%d,sentinels=%d",
		c.server.cfg.MasterName, state, s.leader.Clients, len(s.followers()), len(c.sentinels(s))+1))
}
