package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/raftnode"
	"github.com/tenuredb/tenure/raftnode/recovery"
)

type recoverCmd struct {
	Dir       string   `required:"" type:"path" help:"The surviving node's data directory. The node must be stopped."`
	ID        nodeName `help:"Its name. Default: that in the directory."`
	Peers     peerList `placeholder:"NAME=HOST:PORT,..." help:"The nodes that are to come back, this one included. Default: the members that it knows."`
	SkipEntry *uint64  `placeholder:"INDEX" help:"Drop the commands of this log entry, which ends every node that applies it."`
	Yes       bool     `help:"Accept what may be lost."`
}

func (*recoverCmd) Help() string {
	return "Use this only when a majority of the nodes have lost their data for good, or when no node can apply a log entry. " +
		"Without --yes it changes nothing, and says what would be lost."
}

const recoverWarning = `
What may be lost: every write after that, although the other nodes may have acknowledged it.
What may appear: this node's last writes, although their clients may have seen UNCERTAIN.
If several nodes survive, run this on each without --yes. Choose the highest term, and then the
highest entry. Give --yes on that node alone.`

// recoverSteps takes the survivor's name, the other members' names, and the survivor's peer address.
const recoverSteps = `%[1]s is now the only voter of a new cluster. Do the rest in this order:

1. Make sure that every other node is stopped, and move its data directory away: %[2]s.
   Nodes that keep their data can go on as a second cluster.
2. Start %[1]s with its usual flags, and wait until "tenure health" exits with 0.
3. Start the others with their usual flags and --join-only, so that they cannot found an empty cluster.
   A node whose --join names no node that is up needs --join %[3]s.
4. Run "tenure member remove NAME" for each node that will not return.
5. Check that "tenure status" exits with 0, and shows every member as leader or follower.
`

const recoverAloneSteps = `%[1]s is now the only voter of a new cluster. Start it with its usual flags.
`

const countersWarning = `
Counters may have gone back with the lost writes. Before clients return, raise any INCR counter that
must not repeat a value. The tokens of LEASE go on rising, unless the old cluster's clock was ahead.`

const shardWarning = `This node is of a shard, and only that shard is recovered. Leave the others running.
If slots moved to or from it after that entry, it will be wrong about them: it may serve slots that it has
given away, or lack slots that it has taken. In that case, restore a backup into a new cluster instead.

`

const skipWarning = `What will be skipped: %s.
None of its commands will take effect, whichever client sent them. Go ahead only if this
command accepts that entry on every other member's directory too, or says that the log there ends before it.

`

func (c *recoverCmd) Run(ctx context.Context) error {
	contents, err := untilInterrupted(ctx, func() (recovery.Contents, error) { return inspect(c.Dir) })
	if err != nil {
		return err
	}
	if contents.Index == 0 {
		return fmt.Errorf("data directory %s holds nothing to recover", c.Dir)
	}
	fmt.Printf("%s is sound. %s\n%s\n\n", c.Dir, describeContents(contents), recoverWarning)
	if contents.Sharded {
		fmt.Print(shardWarning)
	}
	if err := c.checkFlags(&contents); err != nil {
		return err
	}
	warnOfRunningNodes(ctx, contents)
	skipped, err := c.entryToSkip(contents)
	if err != nil {
		return err
	}
	if !c.Yes {
		return errors.New("nothing was changed: add --yes to go ahead")
	}
	if ctx.Err() != nil {
		return fmt.Errorf("nothing was changed: %w", errInterrupted)
	}
	plan := recovery.Plan{Dir: c.Dir, Name: contents.Name, Peers: contents.Members, Pinned: contents.Pinned, Skip: skipped, Fatal: fatal}
	if err := recovery.Recover(plan); err != nil {
		return err
	}
	printNextSteps(contents.Name, contents.Members)
	if err := noteRecovery(c.Dir, contents.Index, skipped); err != nil {
		return fmt.Errorf("the node is recovered, but its audit log will not say so: %w", err)
	}
	return nil
}

// checkFlags compares --id and --peers with the directory. It replaces the members with --peers, if that is given.
func (c *recoverCmd) checkFlags(contents *recovery.Contents) error {
	if c.ID != "" && string(c.ID) != contents.Name {
		return fmt.Errorf("data directory %s belongs to node %q, not %q. Check --dir and --id", c.Dir, contents.Name, c.ID)
	}
	if len(c.Peers.Peers) > 0 {
		contents.Members, contents.Pinned = c.Peers.Peers, nil
	}
	switch {
	case slices.Contains(contents.Members.Names(), contents.Name):
		return nil
	case len(c.Peers.Peers) > 0:
		return fmt.Errorf("--peers does not name this node, %s", contents.Name)
	}
	return fmt.Errorf("%s had been removed from its cluster. To go on from it all the same, name it in --peers", contents.Name)
}

// warnOfRunningNodes warns of each other member whose peer port answers. It cannot tell what such a node
// holds, because it has no cluster secret.
func warnOfRunningNodes(ctx context.Context, contents recovery.Contents) {
	for _, m := range contents.Members {
		if m.Name == contents.Name {
			continue
		}
		if conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", m.Addr); err == nil {
			_ = conn.Close()
			fmt.Printf("Warning: %s seems to be running, at %s. If it has its data, stop it before you start %s.\n\n", m.Name, m.Addr, contents.Name)
		}
	}
}

func printNextSteps(survivor string, members raftnode.Peers) {
	own := slices.Index(members.Names(), survivor)
	if others := slices.Delete(members.Names(), own, own+1); len(others) > 0 {
		fmt.Printf(recoverSteps, survivor, strings.Join(others, ", "), members[own].Addr)
	} else {
		fmt.Printf(recoverAloneSteps, survivor)
	}
	fmt.Println(countersWarning)
}

// entryToSkip checks and describes --skip-entry. It returns the index, or 0 for none.
func (c *recoverCmd) entryToSkip(contents recovery.Contents) (uint64, error) {
	if c.SkipEntry == nil {
		return 0, nil
	}
	if *c.SkipEntry == 0 {
		return 0, errors.New("--skip-entry takes the index of a log entry, which is 1 or more")
	}
	summary, err := contents.Skippable(*c.SkipEntry)
	if errors.Is(err, recovery.ErrApplied) {
		return 0, fmt.Errorf("%w. Go on from that member, or start this node with more memory. "+
			"See \"When an entry ends a node\" in docs/operations.md", err)
	}
	if err != nil {
		return 0, err
	}
	fmt.Printf(skipWarning, summary)
	return summary.Index, nil
}
