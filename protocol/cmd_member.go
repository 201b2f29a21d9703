package protocol

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/raftnode"
)

// ClusterReport is the reply to MEMBER LIST, and what `tenure status --json` prints.
type ClusterReport struct {
	Cluster string           `json:"cluster"`
	Version versions.Version `json:"version"`
	// Shard is the name of this cluster among the shards, or empty if it has none.
	Shard string `json:"shard,omitempty"`
	// SeenBy is the node that reports. Waiting says why it is not ready, if it is not.
	SeenBy  string `json:"seen_by"`
	Waiting string `json:"waiting,omitempty"`

	Leader  string              `json:"leader"`
	Term    uint64              `json:"term"`
	Clock   raftnode.ClockState `json:"clock"`
	Members []MemberReport      `json:"members"`

	// Import is nil unless the cluster follows a source.
	Import *ImportReport `json:"import,omitempty"`

	// These need an operator's attention.
	Foreign            []raftnode.ForeignNode       `json:"foreign_nodes,omitempty"`
	Differences        []raftnode.SettingDifference `json:"differing_settings,omitempty"`
	CredentialWarnings []credentials.Warning        `json:"credential_warnings,omitempty"`
}

// ImportReport describes following mode.
type ImportReport struct {
	From  string `json:"from"`
	Stage string `json:"stage"` // copying, following or diverged
}

// MemberReport describes one member.
type MemberReport struct {
	Name string `json:"name"`
	// Role is leader, follower, or non-voter.
	Role      string `json:"role"`
	Addr      string `json:"addr"`
	PeerAddr  string `json:"peer_addr"`
	Reachable bool   `json:"reachable"`
	// Applied is the member's applied index, as this node last heard it. Lag is how many entries
	// that is behind the member that is furthest ahead.
	Applied       uint64 `json:"applied_index"`
	Lag           uint64 `json:"lag"`
	ClockOffsetMS int64  `json:"clock_offset_ms"`
	// LowDisk, HoldVersion and Settings are also as this node last heard them.
	LowDisk     bool              `json:"low_disk,omitempty"`
	HoldVersion versions.Version  `json:"hold_version,omitempty"`
	Settings    map[string]string `json:"settings,omitempty"`
	// Credentials are the certificates and secrets that it is using, if it answered.
	Credentials []credentials.Status `json:"credentials,omitempty"`
	// MemberStats is nil if the member did not answer.
	*raftnode.MemberStats
}

// A memberNode knows and changes the members of its cluster.
type memberNode interface {
	statusNode
	Stats() fsm.Stats
	// Shard returns nil if the cluster has no shards.
	shardNode
	// MemberStats asks the members about their data, and returns the answers by member ID.
	MemberStats(ctx context.Context) map[string]raftnode.MemberStats
	Remove(ctx context.Context, name string) error
	// TransferLead hands leadership to the named voter, or to any if the name is empty.
	TransferLead(ctx context.Context, name string) (leader string, err error)
}

// memberCmd serves MEMBER.
type memberCmd struct {
	ctx        context.Context
	node       memberNode
	authorizer *authorizer
}

var memberCommands = family(func(c *conn) memberCmd { return memberCmd{c.server.ctx, c.server.node, &c.authorizer} }, methods[memberCmd]{
	"member|list":   memberCmd.list,
	"member|remove": memberCmd.remove,
	"member|lead":   memberCmd.lead,
})

func (c memberCmd) list(command.Call) reply.Value {
	answers := c.node.MemberStats(c.ctx)
	report := newClusterReport(c.node.Status(), answers)
	report.compareCredentials(time.Now())
	if state := c.node.Stats().Import; state.Stage != "" {
		report.Import = &ImportReport{From: state.From, Stage: state.Stage}
	}
	if state := c.node.Shard(); state != nil {
		self, _ := state.Find(state.Self)
		report.Shard = self.Name
	}
	text, err := json.Marshal(report)
	if err != nil {
		panic(err) // the report holds only strings, numbers, booleans and the dates of certificates
	}
	return reply.Bulk(string(text))
}

func newClusterReport(s raftnode.Status, answers map[string]raftnode.MemberStats) ClusterReport {
	report := ClusterReport{
		Cluster: s.ClusterID, Version: s.ClusterVersion, SeenBy: s.Name, Waiting: s.Waiting,
		Leader: s.Leader, Term: s.Term, Clock: s.Clock, Members: make([]MemberReport, len(s.Members)),
		Foreign: s.Foreign, Differences: s.Differences,
	}
	var furthest uint64
	for i, m := range s.Members {
		r := MemberReport{
			Name: m.Name, Role: "follower", Addr: m.Contact.Clients, PeerAddr: m.Addr, Reachable: m.Reachable,
			Applied: m.AppliedIndex, ClockOffsetMS: m.ClockOffset.Milliseconds(),
			LowDisk: m.LowDisk, HoldVersion: m.HoldVersion, Settings: m.Settings,
		}
		if answer, ok := answers[m.ID]; ok {
			r.MemberStats, r.Applied = &answer, answer.Applied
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
	return report
}

func (c memberCmd) remove(call command.Call) reply.Value {
	if err := raftnode.CheckName(excerpt(call.Args[2])); err != nil {
		return reply.Errorf("ERR %v", err)
	}
	if err := c.authorizer.reauthorize(call); err != nil {
		return reply.Err(err)
	}
	return okOr(c.node.Remove(c.ctx, call.Args[2]))
}

func (c memberCmd) lead(call command.Call) reply.Value {
	name, err := optionalArg(call, 2, "")
	if err != nil {
		return reply.Err(err)
	}
	if len(call.Args) == 3 {
		if err := raftnode.CheckName(excerpt(name)); err != nil {
			return reply.Errorf("ERR %v", err)
		}
	}
	if err := c.authorizer.reauthorize(call); err != nil {
		return reply.Err(err)
	}
	leader, err := c.node.TransferLead(c.ctx, name)
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bulk(leader)
}
