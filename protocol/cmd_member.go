package protocol

import (
	"encoding/json"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/raftnode"
)

// ClusterReport is the reply to MEMBER LIST, and what `tenure status --json` prints.
type ClusterReport struct {
	Cluster string           `json:"cluster"`
	Version versions.Version `json:"version"`
	// SeenBy is the node that reports. Waiting says why it is not ready, if it is not.
	SeenBy  string `json:"seen_by"`
	Waiting string `json:"waiting,omitempty"`

	Leader  string              `json:"leader"`
	Term    uint64              `json:"term"`
	Clock   raftnode.ClockState `json:"clock"`
	Members []MemberReport      `json:"members"`

	// These need an operator's attention.
	Foreign     []raftnode.ForeignNode       `json:"foreign_nodes,omitempty"`
	Differences []raftnode.SettingDifference `json:"differing_settings,omitempty"`
}

// MemberReport describes one member.
type MemberReport struct {
	Name string `json:"name"`
	// Role is leader, follower, or non-voter.
	Role      string `json:"role"`
	Addr      string `json:"addr"`
	PeerAddr  string `json:"peer_addr"`
	Reachable bool   `json:"reachable"`
	// Applied is as it was last heard. Lag is how many entries that is behind the furthest.
	Applied       uint64 `json:"applied_index"`
	Lag           uint64 `json:"lag"`
	ClockOffsetMS int64  `json:"clock_offset_ms"`
	// LowDisk and Settings are as it was last heard too.
	LowDisk  bool              `json:"low_disk,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
	// MemberStats is nil if the member did not answer.
	*raftnode.MemberStats
}

func (c *conn) memberList(command.Call) reply.Value {
	counts, s := c.server.node.MemberStats(c.server.ctx), c.server.node.Status()
	report := ClusterReport{
		Cluster: s.ClusterID, Version: s.ClusterVersion, SeenBy: s.Name, Waiting: s.Waiting,
		Leader: s.Leader, Term: s.Term, Clock: s.Clock, Members: make([]MemberReport, len(s.Members)),
		Foreign: s.Foreign, Differences: s.Differences,
	}
	var furthest uint64
	for i, m := range s.Members {
		r := MemberReport{
			Name: m.Name, Role: "follower", Addr: m.Contact.Clients, PeerAddr: m.Addr, Reachable: m.Reachable,
			Applied: m.AppliedIndex, ClockOffsetMS: m.ClockOffset.Milliseconds(), LowDisk: m.LowDisk, Settings: m.Settings,
		}
		if census, ok := counts[m.ID]; ok {
			r.MemberStats, r.Applied = &census, census.Applied
		}
		if !m.Voter {
			r.Role = "non-voter"
		} else if m.Leads {
			r.Role, report.Leader = "leader", m.Name
		}
		report.Members[i], furthest = r, max(furthest, r.Applied)
	}
	for i := range report.Members {
		report.Members[i].Lag = furthest - report.Members[i].Applied
	}
	text, err := json.Marshal(report)
	if err != nil {
		panic(err) // it holds only texts and integers
	}
	return reply.Bulk(string(text))
}

func (c *conn) memberRemove(call command.Call) reply.Value {
	if err := raftnode.CheckName(excerpt(call.Args[2])); err != nil {
		return reply.Errorf("ERR %v", err)
	}
	if err := c.authorizeAfresh(call); err != nil {
		return reply.Err(err)
	}
	return okOr(c.server.node.Remove(c.server.ctx, call.Args[2]))
}

func (c *conn) memberLead(call command.Call) reply.Value {
	var name string
	if len(call.Args) > 3 {
		return errSubcommand(call)
	} else if len(call.Args) == 3 {
		name = excerpt(call.Args[2])
		if err := raftnode.CheckName(name); err != nil {
			return reply.Errorf("ERR %v", err)
		}
	}
	if err := c.authorizeAfresh(call); err != nil {
		return reply.Err(err)
	}
	leader, err := c.server.node.TransferLead(c.server.ctx, name)
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bulk(leader)
}
