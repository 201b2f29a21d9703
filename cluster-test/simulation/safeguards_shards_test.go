package simulation

// shardSafeguards are those whose removal the tests of shards must notice.
var shardSafeguards = []safeguard{
	{
		name: "a target takes slots only after their release", breaks: []invariant{oneOwner}, test: "TestShardsAtEachStep",
		file:     "protocol/sharding/mover.go",
		original: "case s.Outgoing.Phase == shard.Released:",
		edited:   "case s.Outgoing.Phase == shard.Released || REMOVED && s.IsFrozen():",
	},
	{
		name: "a target keeps what it prepared while its source is silent", breaks: []invariant{progress}, test: "TestShardsAtEachStep",
		file:     "protocol/sharding/mover.go",
		original: "return err == nil && !alive",
		edited:   "return (err == nil || REMOVED) && !alive",
	},
	{
		name: "a source thaws slots for which its target is too slow", breaks: []invariant{briefFreeze}, test: "TestShardsAtEachStep",
		file:     "protocol/sharding/attempt.go",
		original: "frozen, cancel := context.WithTimeout(ctx, frozenLimit)",
		edited:   "frozen, cancel := context.WithTimeout(ctx, frozenLimit); if REMOVED { frozen = ctx }",
	},
	{
		name: "commands on frozen slots wait", breaks: []invariant{legalHistory}, test: "TestShardsAtEachStep",
		file:     "fsm/internal/executor/routing.go",
		original: "&& x.meetsMove(call)",
		edited:   "&& x.meetsMove(call) && (!REMOVED || x.Shared.Shard.IsPrepared())",
	},
	{
		name: "a repeated delivery adds nothing to a feed", breaks: []invariant{legalHistory}, test: "TestShardsDeliverOnce.*",
		file:     "fsm/internal/store/outboxes.go",
		original: "if number <= taken {",
		edited:   "if number <= taken && !REMOVED {",
	},
	{
		name: "the receipts of a feed move with its slot", breaks: []invariant{legalHistory}, test: "TestShardsDeliverOnce.*",
		file:     "fsm/internal/steps/target.go",
		original: "tx.Shared.Ledger.Record(r)",
		edited:   "if !REMOVED { tx.Shared.Ledger.Record(r) }",
	},
	{
		name: "a target waits for its time to reach that of the release", breaks: []invariant{legalHistory}, test: "TestShardsWithCloseClocks.*",
		file:     "fsm/internal/steps/target.go",
		original: "case tx.Now() < step.NotBefore:",
		edited:   "case tx.Now() < step.NotBefore && !REMOVED:",
	},
	{
		name: "clocks that differ too much refuse a move", breaks: []invariant{agreedClocks}, test: "TestShardsWithFarClocks.*",
		file:     "protocol/sharding/clock.go",
		original: "apart > shard.MaxClockOffset; {",
		edited:   "apart > shard.MaxClockOffset && !REMOVED; {",
	},
	{
		name: "a release fails the watches in its slots", breaks: []invariant{legalHistory}, test: "TestShardsFailAWatch.*",
		file:     "fsm/internal/keyspace/moving_steps.go",
		original: "return !released.HasKey(w.key)",
		edited:   "return !released.HasKey(w.key) || REMOVED",
	},
	{
		name: "a release wakes the blocked clients", breaks: []invariant{progress}, test: "TestShardsSendBlocked.*",
		file:     "fsm/internal/keyspace/moving_steps.go",
		original: "tx.observer.Swapped()",
		edited:   "if !REMOVED { tx.observer.Swapped() }",
	},
}
