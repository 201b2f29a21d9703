package web

import (
	"slices"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/shard"
)

// moveStages are all that [shard.State.Stage] gives.
var moveStages = []string{"gathering", "copying", "frozen", "released"}

// shard adds nothing for a cluster without shards. It reports this node's own copy of the state, so a scrape waits for no other shard.
func (s scrape) shard(state *shard.State, stats fsm.Stats, moveProblem string) {
	if state == nil {
		return
	}
	own := []label{{"shard", state.Name()}, {"sharded_cluster", state.Cluster}}
	s.gauge("shard_info", "Is always 1, and has the shard's name and the ID that all shards have in common as labels.", 1, own...)
	s.gauge("shard_slots", "Counts the hash slots that this shard owns.", float64(state.Owned.Len()), own...)
	s.gauge("shards", "Counts the shards that this shard knows of.", float64(len(state.Shards)), own...)
	if !state.Retired { // a shard that has been removed gets no more changes
		s.gauge("shard_revision", "Is the number of the latest change to the users, policies, settings and list of shards that this shard has.",
			float64(state.Revision), own...)
	}
	for _, stage := range moveStages {
		s.boolean("shard_move_stage", "a move of slots from this shard is at that stage", state.Outgoing != nil && state.Stage() == stage,
			append(slices.Clip(own), label{"stage", stage})...)
	}
	s.boolean("shard_move_held_up", "this node leads a move of slots that is failing, or cannot keep up with writes", moveProblem != "", own...)
	s.boolean("shard_receiving", "slots are moving to this shard", state.Incoming != nil, own...)
	s.boolean("shard_prepared", "this shard has all the keys of a move, and awaits the source's decision", state.IsPrepared(), own...)
	s.gauge("shard_moving_keys", "Counts the keys that a move of slots has gathered or staged in this shard.", float64(stats.MovingKeys), own...)
	s.gauge("shard_moving_bytes", "Measures the data that a move of slots has gathered or staged in this shard.", float64(stats.MovingBytes), own...)
}
