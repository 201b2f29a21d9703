package inspect

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/raftnode"
)

const nonVoter = "non-voter"

// Past these a member needs attention.
const (
	farBehind  = 50_000 // log entries
	slowDisk   = 100 * time.Millisecond
	wrongClock = 250 * time.Millisecond
)

type concerns []Concern

func (c *concerns) add(severity Severity, id, problem, advice string) {
	*c = append(*c, Concern{id, severity, problem, advice})
}

func (c concerns) sorted() []Concern {
	order := []Severity{Critical, Warning, Notice}
	slices.SortStableFunc(c, func(a, b Concern) int { return slices.Index(order, a.Severity) - slices.Index(order, b.Severity) })
	return c
}

// aboutCluster adds what MEMBER LIST shows.
func (c *concerns) aboutCluster(r protocol.ClusterReport) {
	if len(r.Foreign) > 0 {
		c.add(Critical, "two-clusters", "There are two clusters, and both may be taking writes."+describeForeign(r.Foreign),
			`Stop the one that you do not want at once. See "Two clusters" in docs/operations.md.`)
	}
	spare := spareVoters(r)
	switch {
	case r.Leader == "":
		advice := "An election takes about a second. If this lasts, read the nodes' logs."
		if spare < 0 {
			advice = "Start the members that are down, or mend the network between them. " +
				`If their disks are gone, see "When a majority has lost its data" in docs/operations.md.`
		}
		c.add(Critical, "no-leader", "There is no leader, so nothing is served."+asSentence(r.Waiting), advice)
	case r.Waiting != "":
		c.add(Critical, "not-ready", r.SeenBy+" is not ready"+because(r.Waiting), "If this lasts, read its log before you restart it.")
	}
	for _, m := range r.Members {
		c.aboutMember(m, spare)
	}
	if spare >= 0 { // without a majority, no clock can be judged
		c.aboutClocks(r)
	}
	c.aboutCredentials(r.CredentialWarnings)
	for _, d := range r.Differences {
		c.add(Warning, "setting:"+d.Setting, fmt.Sprintf("The members differ, so the setting depends on which of them leads: %s.", d),
			"Give every node the same value, and restart them one at a time.")
	}
}

func asSentence(reason string) string {
	if reason == "" {
		return ""
	}
	return " The cause is that " + reason + "."
}

func because(reason string) string {
	if reason == "" {
		return "."
	}
	return ": " + reason + "."
}

func describeForeign(nodes []raftnode.ForeignNode) string {
	var text strings.Builder
	for _, node := range nodes {
		if node.Name != "" { // INFO names none
			fmt.Fprintf(&text, " %s.", node)
		}
	}
	return text.String()
}

// spareVoters returns how many more voters the cluster can lose. It is negative if no majority answers.
func spareVoters(r protocol.ClusterReport) int {
	voters, answering := 0, 0
	for _, m := range r.Members {
		if m.Role != nonVoter {
			voters++
			if m.MemberStats != nil {
				answering++
			}
		}
	}
	return answering - (voters/2 + 1)
}

func (c *concerns) aboutMember(m protocol.MemberReport, spareVoters int) {
	switch {
	case m.MemberStats == nil:
		problem := m.Name + " does not answer."
		if spareVoters == 0 {
			problem += " The cluster cannot lose another voter."
		}
		advice := "Start it, or mend its network."
		if spareVoters >= 0 { // a removal needs a majority
			advice += fmt.Sprintf(" If it will not return, run `tenure member remove %s`.", m.Name)
		}
		c.add(Warning, "unreachable:"+m.Name, problem, advice)
		return
	case m.Role == nonVoter:
		c.add(Notice, "non-voter:"+m.Name, m.Name+" has no vote yet.", "It gets one when it has caught up. Stop no other node until then.")
	case m.Lag >= farBehind:
		c.add(Warning, "behind:"+m.Name, fmt.Sprintf("%s is %s log entries behind.", m.Name, humanize.Comma(int64(m.Lag))),
			"If it does not catch up, check its processor, disk and network. Stop no other node until it has.")
	}
	if m.LowDisk {
		c.add(Critical, "low-disk:"+m.Name, fmt.Sprintf("The disk of %s is nearly full.", m.Name),
			"Free some space, or delete keys. A node exits when its disk is full.")
	} else if m.Disk != nil && m.Disk.FreeBytes-m.Disk.MinFreeBytes < m.Disk.SizeBytes/10 {
		c.add(Warning, "disk-filling:"+m.Name, fmt.Sprintf("The disk of %s is filling: %s of %s are free.",
			m.Name, humanize.IBytes(uint64(m.Disk.FreeBytes)), humanize.IBytes(uint64(m.Disk.SizeBytes))), "Free some space, or enlarge the disk.")
	}
	if m.Disk != nil && m.Disk.WriteUsec > slowDisk.Microseconds() {
		c.add(Warning, "slow-disk:"+m.Name, fmt.Sprintf("The disk of %s is slow: a write has lately taken %d ms.", m.Name, m.Disk.WriteUsec/1000),
			"Find out what else uses that disk, or move the node to a faster one.")
	}
	if m.HoldVersion != 0 {
		c.add(Notice, "hold-version:"+m.Name, fmt.Sprintf("%s has --hold-version %d, which keeps the cluster version from rising.", m.Name, m.HoldVersion),
			"To keep this release, remove the flag and restart the node.")
	}
}

func (c *concerns) aboutClocks(r protocol.ClusterReport) {
	switch r.Clock {
	case raftnode.ClockWaiting:
		if r.Leader != "" {
			c.add(Critical, "clock", "Cluster time has not started, because no majority of the wall clocks has agreed.",
				"Fix the clocks. If you cannot, and the leader's is right, run `tenure clock trust`.")
		}
	case raftnode.ClockUnsteered:
		c.add(Warning, "clock", "No majority of the wall clocks agrees, so cluster time runs on without correction.",
			"Fix the clocks before all the nodes are next restarted together.")
	case raftnode.ClockAhead:
		c.add(Warning, "clock", "Cluster time is more than 5 s ahead of most wall clocks, so EXPIREAT fires early.",
			"Once the wall clocks are right, run `tenure clock rewind`.")
		return
	default:
	}
	for _, m := range r.Members {
		offset, direction := time.Duration(m.ClockOffsetMS)*time.Millisecond, "ahead of"
		if offset < 0 {
			direction = "behind"
		}
		if m.MemberStats != nil && offset.Abs() > wrongClock {
			c.add(Warning, "wrong-clock:"+m.Name, fmt.Sprintf("The clock of %s is %v %s cluster time.", m.Name, offset.Abs(), direction),
				"Check its time service. One wrong clock does no harm, but fix it before a second goes wrong.")
		}
	}
}
