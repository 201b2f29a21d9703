package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/protocol"
	"github.com/tenuredb/tenure/protocol/sharding"
	"github.com/tenuredb/tenure/raftnode"
)

type statusCmd struct {
	JSON   bool        `name:"json" help:"Print JSON instead of a table."`
	Remote remoteFlags `embed:""`
}

func (*statusCmd) Help() string {
	return "It shows the cluster as one node sees it, and then fails if that node is not ready, or has met a node of another cluster. " +
		"With shards, it shows the members of that node's shard, and a line for each shard. It then also fails if a shard that has slots does not answer."
}

// A statusReport is what status --json prints.
type statusReport struct {
	protocol.ClusterReport
	// Shards is nil if the cluster has none, or if they cannot be listed.
	Shards []sharding.ShardReport `json:"shards,omitempty"`
}

func (c *statusCmd) Run(ctx context.Context) error {
	return c.Remote.withConn(ctx, func(conn *redis.Conn) error {
		members, err := askReport(ctx, conn)
		if err != nil {
			return err
		}
		report := statusReport{ClusterReport: members}
		var shardProblems error
		if members.Shard != "" {
			report.Shards, shardProblems = checkShards(ctx, conn)
		}
		if c.JSON {
			err = printJSON(report)
		} else {
			err = printStatus(report)
		}
		return cmp.Or(errors.Join(problems(members), shardProblems), err)
	})
}

// checkShards returns the shards. It also returns an error unless it has found every slot to be served.
func checkShards(ctx context.Context, conn *redis.Conn) ([]sharding.ShardReport, error) {
	report, err := askShards(ctx, conn)
	if err != nil {
		return nil, fmt.Errorf("the other shards cannot be checked: %w", err)
	}
	owners := slices.DeleteFunc(slices.Clone(report.Shards), func(s sharding.ShardReport) bool { return s.Slots.IsEmpty() })
	return report.Shards, errors.Join(checkListed(report), silentShards(owners))
}

func (f remoteFlags) report(ctx context.Context) (report protocol.ClusterReport, err error) {
	err = f.withConn(ctx, func(conn *redis.Conn) error {
		report, err = askReport(ctx, conn)
		return err
	})
	return report, err
}

// A doer is a client or one of its connections.
type doer interface {
	Do(ctx context.Context, args ...any) *redis.Cmd
}

func askReport(ctx context.Context, conn doer) (report protocol.ClusterReport, err error) {
	text, err := conn.Do(ctx, "MEMBER", "LIST").Text()
	if err == nil {
		err = json.Unmarshal([]byte(text), &report)
	}
	return report, explainUnknown(err)
}

// printJSON prints value as indented JSON.
func printJSON[T statusReport | []protocol.MemberReport | sharding.Report](value T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(value)
}

func printStatus(r statusReport) error {
	if err := printMembers(r.ClusterReport); err != nil || len(r.Shards) == 0 {
		return err
	}
	fmt.Println()
	return printShards(r.Shards)
}

func printMembers(r protocol.ClusterReport) error {
	if r.Shard != "" {
		fmt.Printf("Shard %s. ", r.Shard)
	}
	fmt.Printf("Cluster %s, version %d, as %s sees it. Term %d, leader %s, clock %s.\n\n",
		cmp.Or(r.Cluster, "none"), r.Version, r.SeenBy, r.Term, cmp.Or(r.Leader, "none"), r.Clock)
	rows := []string{"NAME\tADDRESS\tROLE\tAPPLIED\tLAG\tCLOCK\tKEYS\tOVERDUE\tDATA\tFREE\tWRITE"}
	for _, m := range r.Members {
		row := fmt.Sprintf("%s\t%s\tunreachable\t-\t-\t-\t-\t-\t-\t-\t-", m.Name, cmp.Or(m.Addr, "-"))
		if m.MemberStats != nil {
			row = fmt.Sprintf("%s\t%s\t%s\t%d\t%d\t%+dms\t%d\t%d\t%s\t%s",
				m.Name, m.Addr, m.Role, m.Applied, m.Lag, m.ClockOffsetMS, m.Keys, m.Overdue, humanize.IBytes(uint64(m.Bytes)), diskCells(m.Disk))
		}
		rows = append(rows, row)
	}
	if err := printTable(rows); err != nil {
		return err
	}
	for _, m := range r.Members {
		if m.LowDisk {
			fmt.Printf("\nThe disk of %s is nearly full.\n", m.Name)
		}
	}
	if r.Import != nil {
		fmt.Printf("\nThe cluster imports from %s (%s). It refuses writes until tenure import --cut-over or --abort.\n", r.Import.From, r.Import.Stage)
	}
	printHolds(r)
	for _, difference := range r.Differences {
		fmt.Printf("\nThe members differ: %s.\n", difference)
	}
	for _, warning := range r.CredentialWarnings {
		fmt.Printf("\n%s\n", warning.Text)
	}
	return nil
}

func diskCells(disk *raftnode.DiskStats) string {
	if disk == nil {
		return "-\t-"
	}
	return fmt.Sprintf("%s\t%.1fms", humanize.IBytes(uint64(disk.FreeBytes)), float64(disk.WriteUsec)/1000)
}

// printHolds names the members that have --hold-version, and says what it does now.
func printHolds(r protocol.ClusterReport) {
	holders := map[versions.Version][]string{}
	for _, m := range r.Members {
		if m.HoldVersion != 0 {
			holders[m.HoldVersion] = append(holders[m.HoldVersion], m.Name)
		}
	}
	for _, hold := range slices.Sorted(maps.Keys(holders)) {
		effect := "so the version rises no higher"
		if r.Version > hold {
			effect = "but the cluster is past that version, and cannot go back"
		}
		fmt.Printf("\n--hold-version is %d on %s, %s.\n", hold, strings.Join(holders[hold], ", "), effect)
	}
}

// problems returns the conditions that make status exit with an error, or nil.
func problems(r protocol.ClusterReport) (err error) {
	for _, node := range r.Foreign {
		err = errors.Join(err, fmt.Errorf("%s. Both may be taking writes: see \"Two clusters\" in docs/operations.md", node))
	}
	if r.Waiting != "" {
		err = errors.Join(err, fmt.Errorf("%s is not ready: %s", r.SeenBy, r.Waiting))
	}
	return err
}

// printTable aligns rows whose cells are separated by tabs.
func printTable(rows []string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(rows, "\n"))
	return table.Flush()
}
