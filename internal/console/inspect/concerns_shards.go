package inspect

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/tenuredb/tenure/protocol/sharding"
)

// aboutShards adds what SHARD LIST shows.
func (c *concerns) aboutShards(r sharding.Report) {
	if !slices.ContainsFunc(r.Shards, func(s sharding.ShardReport) bool { return s.Name == r.SeenBy }) {
		c.add(Notice, "shard-removed", "This shard has been removed from its cluster.", "Stop its nodes, and erase their directories.")
	}
	for i, s := range r.Shards {
		if s.Unreachable != "" {
			c.aboutSilentShard(s, i == 0)
			continue
		}
		for _, m := range s.Members {
			if !m.Healthy && s.Name != r.SeenBy {
				c.add(Warning, "shard-member:"+s.Name+":"+m.Name, fmt.Sprintf("%s of shard %s does not answer, or has no vote yet.", m.Name, s.Name),
					"Run `tenure status` on a node of that shard, or open its console.")
			}
		}
		if s.Behind {
			c.add(Warning, "shard-behind:"+s.Name, fmt.Sprintf("Shard %s lacks the latest users, policies, settings or list of shards.", s.Name),
				fmt.Sprintf("It catches up by itself. If this lasts, check that the leader of %s can reach its peer ports.", r.Shards[0].Name))
		}
		c.aboutMove(s)
	}
}

func (c *concerns) aboutSilentShard(s sharding.ShardReport, isFirst bool) {
	severity, problem := Warning, fmt.Sprintf("Shard %s does not answer. It has no slots.", s.Name)
	if !s.Slots.IsEmpty() {
		severity = Critical
		problem = fmt.Sprintf("Shard %s does not answer, so its slots (%s) may not be served.", s.Name, humanize.Comma(int64(s.Slots.Len())))
	}
	if isFirst {
		problem += " Users, policies and settings cannot be changed without it."
	}
	c.add(severity, "shard-down:"+s.Name, problem, "Start a majority of its nodes, or mend the network to their peer ports. The error was"+because(s.Unreachable))
}

func (c *concerns) aboutMove(source sharding.ShardReport) {
	move := source.Move
	switch {
	case move == nil && source.Cancelled != "":
		c.add(Notice, "move-cancelled:"+source.Name, fmt.Sprintf("The latest move from %s was cancelled%s", source.Name, because(source.Cancelled)),
			"That shard has kept the slots. To try again, repeat the command that began the move.")
	case move == nil || move.Problem == "":
	case move.Stage == "released":
		c.add(Critical, "move:"+source.Name, fmt.Sprintf("%s has given up slots that %s has yet to take, so no shard serves them%s", source.Name, move.To, because(move.Problem)),
			fmt.Sprintf("Bring back %s, which has their keys. It is too late to cancel the move.", move.To))
	default:
		c.add(Warning, "move:"+source.Name, fmt.Sprintf("The move from %s to %s is held up%s", source.Name, move.To, because(move.Problem)),
			fmt.Sprintf("%s serves the slots meanwhile, and keeps trying. To give up, run `tenure shard cancel %[1]s`.", source.Name))
	}
}
