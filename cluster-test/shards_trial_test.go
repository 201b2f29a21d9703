package clustertest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/cluster-test/internal/promises"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/resptest"
)

// Of two shards, each keeps some slots throughout a shardTrial. The others go back and forth.
var (
	keptByFirst  = slots.SetOf(slots.Range{First: 0, Last: 4095})
	travelling   = slots.SetOf(slots.Range{First: 4096, Last: 8191})
	keptBySecond = slots.SetOf(slots.Range{First: 8192, Last: 16383})
)

// feedPlacements are the slots of the fed keys and those of the feed. Each round has the next.
var feedPlacements = [][2]slots.Set{
	{travelling, keptBySecond}, {keptByFirst, travelling}, {travelling, travelling}, {travelling, keptByFirst}, {keptBySecond, travelling},
}

// A shardTrial is a trial on two shards. Each round moves the travelling slots once, and has its keys in one of them.
// The clients of both shards keep trying their own nodes, so they would notice a time at which both served a key.
type shardTrial struct {
	*trial
	source, target *harness.Cluster
}

func newShardTrial(t *testing.T, shards harness.Shards, seed uint64) *shardTrial {
	t.Helper()
	tr := newTrial(t, shards[0], shards.Nodes(), seed)
	tr.shards = shards
	return &shardTrial{trial: tr, source: shards[0], target: shards[1]}
}

// tagIn returns a hash tag that begins with a word, and is in one of the slots.
func tagIn(set slots.Set, word string) string {
	for i := 0; ; i++ {
		if tag := fmt.Sprintf("{%s.%d}", word, i); set.HasKey(tag) {
			return tag
		}
	}
}

// round calls move while clients run on every node, and then checks what they saw. Move must leave the
// travelling slots with the target, and the shards healthy.
func (tr *shardTrial) round(move func() []history.Note) {
	tag := tagIn(travelling, fmt.Sprint(tr.rounds))
	keys, fed := newKeySet(tag), tr.startFeed()
	recipes := []recipe{newBank(tag), newQueue(tag)}
	// The times and the tokens that a Run compares are in order only within one slot, if the shards' clocks differ.
	shared := promises.Run{LongLease: tr.shared.LongLease}
	for _, w := range shared.Round(tag + ":") {
		recipes = append(recipes, &sharedRecipe{workload: w, total: tr.feats})
	}
	var clients []*client
	for _, n := range tr.nodes {
		clients = append(clients, &client{caller: tr.newCaller(n), keys: keys}, &client{caller: tr.newCaller(n), keys: keys, readOnly: true})
	}
	notes := tr.underLoad(clients, append(recipes, fed), func() []history.Note {
		tr.waitProgress(tr.t.Context(), tr.roles)
		defer tr.watchOwners(tag)()
		return move()
	})

	owner := tr.target.Leader()
	reader := &client{caller: tr.newCaller(owner), keys: keys}
	tr.target.WaitFor("the last reads", reader.readAll)
	tr.checkHistory(append(clients, reader), notes)
	for _, r := range recipes {
		if err := tr.checkRecipe(r, owner); err != nil {
			tr.t.Fatalf("round %d: %v", tr.rounds, err)
		}
	}
	if err := tr.checkFeed(fed); err != nil {
		tr.t.Fatalf("round %d: %v", tr.rounds, err)
	}
	for _, c := range tr.shards {
		c.WaitEqualDigests()
	}
	tr.source, tr.target = tr.target, tr.source
	tr.rounds++
}

// watchOwners fails the test if a node of the source answers a read that began after the target had answered
// one. It goes on until the function that it returns is called.
func (tr *shardTrial) watchOwners(key string) (stop func()) {
	ctx, cancel := context.WithCancel(tr.t.Context())
	var watchers errgroup.Group
	var taken atomic.Bool
	for _, n := range tr.nodes {
		c, isOfTarget := tr.newCaller(n), slices.Contains(tr.target.Nodes, n)
		watchers.Go(func() error {
			defer c.hangUp()
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				wasTaken := taken.Load()
				_, outcome, err := c.call([]string{"EXISTS", key})
				switch {
				case err != nil:
					return err
				case outcome == history.Done && isOfTarget:
					taken.Store(true)
				case outcome == history.Done && wasTaken:
					return fmt.Errorf("slot %d has two owners: %s served it after the target had", slots.Of(key), n)
				}
			}
			return nil
		})
	}
	return func() {
		cancel()
		if err := watchers.Wait(); err != nil {
			tr.t.Error(err)
		}
	}
}

// startFeed returns a feed whose stream is in another slot than its keys, so that they need not move together.
func (tr *shardTrial) startFeed() *feed {
	placement := feedPlacements[tr.rounds%len(feedPlacements)]
	f := newFeed(tagIn(placement[0], fmt.Sprint("fed", tr.rounds)))
	f.stream, f.slack = tagIn(placement[1], fmt.Sprint("feed", tr.rounds)), shard.MaxClockOffset
	tr.insist(f.stream, []string{"EXPIRY", "POLICY", "SET", "fed:", "FEED", f.stream, "WITHVALUES"})
	tr.insist(f.stream, atomically("XGROUP CREATE "+f.stream+" workers 0 MKSTREAM")...)
	f.begun.Store(true)
	return f
}

// checkFeed cannot read the keys and the stream at one instant, so it lets all the keys expire first.
func (tr *shardTrial) checkFeed(f *feed) error {
	tr.cluster.WaitFor("the fed keys to expire", func() error {
		if left := tr.insist(f.ledger, append([]string{"EXISTS"}, f.fedKeys()...)).Int; left > 0 {
			return fmt.Errorf("%d are left", left)
		}
		return nil
	})
	lines := f.lastRead()
	onKeys, onStream := lines[:len(lines)-1], lines[len(lines)-1]
	replies := tr.insist(f.ledger, atomically(onKeys...)...).Items
	tr.cluster.WaitFor("the outboxes to drain", func() error {
		report, err := tr.cluster.Leader().TryShards()
		for _, s := range report.Shards {
			if s.HeldExpiries > 0 || s.Unreachable != "" {
				err = errors.Join(err, fmt.Errorf("%+v", s))
			}
		}
		return err
	})
	return f.check(append(replies, tr.insist(f.stream, resptest.Split(onStream)...)))
}

// insist sends commands that may be repeated to the owner of a key, until it has their last reply.
func (tr *shardTrial) insist(key string, commands ...[]string) (last reply.Value) {
	tr.cluster.WaitFor(fmt.Sprint(commands), func() error {
		c := tr.newCaller(tr.shards.Owner(key).Leader())
		defer c.hangUp()
		v, outcome, err := c.call(commands...)
		if err != nil {
			tr.t.Fatal(err)
		}
		if last = v; outcome != history.Done {
			return fmt.Errorf("the outcome is %s", outcome)
		}
		return nil
	})
	return last
}
