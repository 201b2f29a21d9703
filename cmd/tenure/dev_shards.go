package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/reshard"
	"github.com/tenuredb/tenure/protocol/sharding"
	"github.com/tenuredb/tenure/raftnode"
)

const (
	maxDevShards = 16
	devPatience  = time.Minute
	// spreadMarker is a file in --dir. It says that the first start has spread the slots, so that later ones
	// leave them where the user has moved them.
	spreadMarker = "slots-spread"
)

func devShardName(index int) string { return fmt.Sprint("s", index+1) }

// checkLayout refuses a directory that was made with another --shards. The nodes' directories are
// n1, n2 and n3 without shards, and s1/n1 to s1/n3, s2/n4 and so on with them.
func (c *devCmd) checkLayout() error {
	found := 0
	for exists(filepath.Join(c.Dir, devShardName(found))) {
		found++
	}
	switch {
	case c.Shards > 0 && exists(filepath.Join(c.Dir, "n1")):
		return fmt.Errorf("%s holds a cluster without shards. Leave out --shards, or choose another --dir", c.Dir)
	case found > 0 && found != c.Shards:
		return fmt.Errorf("%s holds a cluster that was made with --shards %d. Give that, or choose another --dir", c.Dir, found)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// joinShards makes one cluster of the running nodes, and returns its shards once they all know each other.
func (c *devCmd) joinShards(ctx context.Context, setups []nodeSetup, running []*instance) ([]sharding.ShardReport, error) {
	first := localOperator{running[0].node.Shards()}
	marker := filepath.Join(c.Dir, spreadMarker)
	isNew := !exists(marker)
	err := reshard.Persist(ctx, devPatience, func() error { return asReply(first.Init(ctx, devShardName(0))) })
	if err != nil {
		return nil, err
	}
	// The peer ports are different at every run, and adding a shard again records its new ones.
	for index := 1; index < c.Shards; index++ {
		name := devShardName(index)
		if _, listed := running[0].node.Shard().Named(name); !listed && !isNew {
			continue // the user has removed it
		}
		var peerAddrs []string
		for _, peer := range setups[index*devNodes].founders {
			peerAddrs = append(peerAddrs, peer.Addr)
		}
		err := reshard.Persist(ctx, devPatience, func() error {
			if !knowPeerAddrs(running[index*devNodes:][:devNodes], peerAddrs) {
				return reshard.Classify(errOldPeerAddrs)
			}
			_, err := first.Add(ctx, name, peerAddrs)
			return asReply(err)
		})
		if err != nil {
			return nil, fmt.Errorf("adding shard %s: %w", name, err)
		}
	}
	if isNew {
		if err := spreadSlots(ctx, first); err != nil {
			return nil, err
		}
		if err := os.WriteFile(marker, nil, 0o600); err != nil {
			return nil, err
		}
	}
	return awaitAcquaintance(ctx, running)
}

var errOldPeerAddrs = errors.New("its nodes still list each other at the peer ports of an earlier run")

// knowPeerAddrs reports whether each node of a shard lists a member at one of the present peer addresses. The shard is added with
// the addresses that it lists, and it cannot correct those later, because it does not know where the other shards are either.
func knowPeerAddrs(nodes []*instance, peerAddrs []string) bool {
	for _, i := range nodes {
		if !slices.ContainsFunc(i.node.Status().Members, func(m raftnode.MemberStatus) bool { return slices.Contains(peerAddrs, m.Addr) }) {
			return false
		}
	}
	return true
}

func spreadSlots(ctx context.Context, operator reshard.Operator) error {
	runner := reshard.Runner{Operator: operator, Observer: unobserved{}, Patience: devPatience}
	moves, err := runner.Plan(ctx, reshard.PlanRebalance)
	if err != nil {
		return err
	}
	return runner.Run(ctx, moves)
}

// awaitAcquaintance waits until every shard reaches all the others, so that the first MOVED is right.
func awaitAcquaintance(ctx context.Context, running []*instance) (shards []sharding.ShardReport, err error) {
	for nodes := range slices.Chunk(running, devNodes) {
		node := nodes[0].node
		if _, listed := running[0].node.Shard().Find(node.Shard().Self); !listed {
			continue
		}
		err = reshard.Persist(ctx, devPatience, func() error {
			report, err := localOperator{node.Shards()}.List(ctx)
			if err != nil {
				return err
			}
			shards = report.Shards
			return reshard.Classify(silentShards(shards))
		})
		if err != nil {
			return nil, err
		}
	}
	return shards, nil
}

// shardHeading returns the line above the nodes of a shard, or nothing for a cluster without shards.
func shardHeading(shards []sharding.ShardReport, name string) string {
	at := slices.IndexFunc(shards, func(s sharding.ShardReport) bool { return s.Name == name })
	switch {
	case len(shards) == 0:
		return ""
	case at < 0:
		return fmt.Sprintf("Shard %s has been removed:\n", name)
	case shards[at].Slots.IsEmpty():
		return fmt.Sprintf("Shard %s, without slots:\n", name)
	}
	return fmt.Sprintf("Shard %s, slots %s:\n", name, reshard.Abridge(shards[at].Slots))
}

// A localOperator is a reshard.Operator that needs no connection, and so no password.
type localOperator struct{ *sharding.Operator }

func (o localOperator) List(ctx context.Context) (sharding.Report, error) {
	report, err := o.Operator.List(ctx)
	return report, asReply(err)
}

func (o localOperator) Move(ctx context.Context, moving slots.Set, to string) error {
	return asReply(o.Operator.Move(ctx, moving, to))
}

// asReply classifies an error of the Operator as if a client had received it.
func asReply(err error) error {
	if err == nil {
		return nil
	}
	return reshard.Classify(rediserr.Reply(err.Error()))
}

type unobserved struct{}

func (unobserved) Say(string)        {}
func (unobserved) Progress(_, _ int) {}
