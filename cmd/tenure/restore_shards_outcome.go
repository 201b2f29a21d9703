package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/topology"
)

// A commitOutcome says which data a shard has after a restore.
type commitOutcome int

const (
	keptOldData commitOutcome = iota
	committed
	commitInDoubt
)

// outcomeOf takes the error of BACKUP COMMIT.
func outcomeOf(err error) commitOutcome {
	switch rediserr.KindOf(err) {
	case rediserr.None:
		return committed
	case rediserr.NoReply, rediserr.Uncertain:
		return commitInDoubt
	default:
		return keptOldData
	}
}

func (r *shardedRestore) note(link *topology.Link, outcome commitOutcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outcomes[link.Name] = outcome
}

// abort drops the parts that are still staged. That settles the doubt about any shard that had one.
func (r *shardedRestore) abort(ctx context.Context) {
	_ = r.links.Each(func(link *topology.Link) error {
		if abort(ctx, &link.Options, r.id) {
			r.note(link, keptOldData)
		}
		return nil
	})
}

// explain adds to the error of a restore what each shard has now.
func (r *shardedRestore) explain(err error, withUsers bool) error {
	names := map[commitOutcome][]string{}
	for _, link := range r.links {
		outcome := r.outcomes[link.Name]
		names[outcome] = append(names[outcome], link.Name)
	}
	if len(names[keptOldData]) == len(r.links) {
		return unchanged(err)
	}
	var state strings.Builder
	for outcome, has := range [...]string{
		keptOldData:   "their old data",
		committed:     "their part of the backup",
		commitInDoubt: "either all of their old data or all of their part",
	} {
		shards := names[commitOutcome(outcome)]
		if len(shards) > 0 {
			fmt.Fprintf(&state, "These shards have %s: %s.\n", has, strings.Join(shards, ", "))
		}
	}
	if r.outcomes[r.links[0].Name] == committed {
		state.WriteString("The backup's policies apply to all shards.\n")
	}
	if errors.Is(err, topology.ErrPauseLapsed) {
		state.WriteString("A feed may lack some of the expiries.\n")
	}
	if withUsers {
		state.WriteString("No user was restored.\n")
	}
	return fmt.Errorf("%w\n%sTo finish the restore, run this again with --force", err, &state)
}
