package command

const zsetOpSyntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE <SUM | MIN | MAX | COUNT>]"

var (
	sourceKeys            = Keys{CountAt: 1, Step: 1}
	destinationAndSources = Keys{First: 1, Last: 1, Step: 1, CountAt: 2}
)

var sortedSetCommands = []Spec{
	{
		Name: "zadd", Arity: -4, Flags: Write | DenyOOM | Fast, Keys: oneKey, needs: writeOnly, Group: GroupSortedSet, cost: byArgs, run: zadd(zaddOptions{}),
		Syntax:  "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
		Summary: "Gives members their scores, and counts the new ones.",
	},
	{
		Name: "zincrby", Arity: 4, Flags: Write | DenyOOM | Fast, Keys: oneKey, Group: GroupSortedSet,
		cost: byArgs, run: zadd(zaddOptions{incr: true}),
		Syntax: "key increment member", Summary: "Adds to a member's score, which starts at 0.",
	},
	{
		Name: "zrem", Arity: -3, Flags: Write | Fast, Keys: oneKey, needs: writeOnly, Group: GroupSortedSet, cost: byArgs, run: onSortedSet(zrem),
		Syntax: "key member [member ...]", Summary: "Removes members. The last one takes the key with it.",
	},
	{
		Name: "zcard", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, needs: metadataOnly, Group: GroupSortedSet, cost: byArgs, run: onSortedSet(zcard),
		Syntax: "key", Summary: "Counts the members.",
	},
	{
		Name: "zscore", Arity: 3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byArgs, run: onSortedSet(zscore),
		Syntax: "key member", Summary: "Tells a member's score.",
	},
	{
		Name: "zmscore", Arity: -3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byArgs, run: onSortedSet(zmscore),
		Syntax: "key member [member ...]", Summary: "Tells the score of each of several members.",
	},
	{
		Name: "zrank", Arity: -3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: lowest.zrank,
		Syntax: "key member [WITHSCORE]", Summary: "Counts the members below one.",
	},
	{
		Name: "zrevrank", Arity: -3, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: highest.zrank,
		Syntax: "key member [WITHSCORE]", Summary: "Counts the members above one.",
	},
	{
		Name: "zscan", Arity: -3, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: zscan,
		Syntax: "key cursor [MATCH pattern] [COUNT count]", Summary: "Walks a sorted set in steps. A cursor is valid on any node.",
	},
	{
		Name: "zrandmember", Arity: -2, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet, cost: bySampling, run: zrandmember,
		Syntax: "key [count [WITHSCORES]]", Summary: "Picks members at random. With a negative count they may repeat.",
	},
	{
		Name: "zcount", Arity: 4, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: zcount(byScore),
		Syntax: "key min max", Summary: "Counts the members between two scores.",
	},
	{
		Name: "zlexcount", Arity: 4, Flags: ReadOnly | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: zcount(byLex),
		Syntax: "key min max", Summary: "Counts the members between two names. All must have one score.",
	},
	{
		Name: "zrange", Arity: -4, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: zrange(rangeQuery{open: true}),
		Syntax:  "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
		Summary: "Lists the members between two ranks, scores or names.",
	},
	{
		Name: "zrevrange", Arity: -4, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: zrange(rangeQuery{down: true}),
		Syntax: "key start stop [WITHSCORES]", Summary: "Does what ZRANGE does with REV.",
	},
	{
		Name: "zrangebyscore", Arity: -4, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: zrange(rangeQuery{kind: byScore}),
		Syntax: "key min max [WITHSCORES] [LIMIT offset count]", Summary: "Does what ZRANGE does with BYSCORE.",
	},
	{
		Name: "zrevrangebyscore", Arity: -4, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet,
		cost: byWalking, run: zrange(rangeQuery{kind: byScore, down: true}),
		Syntax: "key max min [WITHSCORES] [LIMIT offset count]", Summary: "Does what ZRANGE does with BYSCORE and REV.",
	},
	{
		Name: "zrangebylex", Arity: -4, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet, cost: byWalking, run: zrange(rangeQuery{kind: byLex}),
		Syntax: "key min max [LIMIT offset count]", Summary: "Does what ZRANGE does with BYLEX.",
	},
	{
		Name: "zrevrangebylex", Arity: -4, Flags: ReadOnly, Keys: oneKey, Group: GroupSortedSet,
		cost: byWalking, run: zrange(rangeQuery{kind: byLex, down: true}),
		Syntax: "key max min [LIMIT offset count]", Summary: "Does what ZRANGE does with BYLEX and REV.",
	},
	{
		Name: "zrangestore", Arity: -5, Flags: Write | DenyOOM, Keys: twoKeys, needs: stores, Group: GroupSortedSet, cost: byStoring, run: zrangestore,
		Syntax:  "dst src min max [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
		Summary: "Replaces a key with what ZRANGE finds, and clears its deadline.",
	},
	{
		Name: "zremrangebyrank", Arity: 4, Flags: Write, Keys: oneKey, needs: writeOnly, Group: GroupSortedSet, cost: byRangeRemoval, run: zremrange(byRank),
		Syntax: "key start stop", Summary: "Removes the members between two ranks.",
	},
	{
		Name: "zremrangebyscore", Arity: 4, Flags: Write, Keys: oneKey, needs: writeOnly, Group: GroupSortedSet, cost: byRangeRemoval, run: zremrange(byScore),
		Syntax: "key min max", Summary: "Removes the members between two scores.",
	},
	{
		Name: "zremrangebylex", Arity: 4, Flags: Write, Keys: oneKey, needs: writeOnly, Group: GroupSortedSet, cost: byRangeRemoval, run: zremrange(byLex),
		Syntax: "key min max", Summary: "Removes the members between two names. All must have one score.",
	},
	{
		Name: "zpopmin", Arity: -2, Flags: Write | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byMemberPop, run: lowest.zpop,
		Syntax: "key [count]", Summary: "Takes out the lowest members.",
	},
	{
		Name: "zpopmax", Arity: -2, Flags: Write | Fast, Keys: oneKey, Group: GroupSortedSet, cost: byMemberPop, run: highest.zpop,
		Syntax: "key [count]", Summary: "Takes out the highest members.",
	},
	{
		Name: "zmpop", Arity: -4, Flags: Write, Keys: sourceKeys, Group: GroupSortedSet, cost: byMemberPop, run: zmpop,
		Syntax: "numkeys key [key ...] <MIN | MAX> [COUNT count]", Summary: "Takes members out of the first of several sorted sets that has any.",
	},
	{
		Name: "bzpopmin", Arity: -3, Flags: Write | Blocking | Fast, Keys: Keys{First: 1, Last: -2, Step: 1}, Group: GroupSortedSet,
		cost: byMemberPop, run: lowest.bzpop, waits: timeoutLast,
		Syntax: "key [key ...] timeout", Summary: "Waits for one of several sorted sets to have a member, and takes out its lowest.",
	},
	{
		Name: "bzpopmax", Arity: -3, Flags: Write | Blocking | Fast, Keys: Keys{First: 1, Last: -2, Step: 1}, Group: GroupSortedSet,
		cost: byMemberPop, run: highest.bzpop, waits: timeoutLast,
		Syntax: "key [key ...] timeout", Summary: "Waits for one of several sorted sets to have a member, and takes out its highest.",
	},
	{
		Name: "bzmpop", Arity: -5, Flags: Write | Blocking, Keys: Keys{CountAt: 2, Step: 1}, Group: GroupSortedSet,
		cost: byMemberPop, run: bzmpop, waits: timeoutFirst,
		Syntax: "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]", Summary: "Does what ZMPOP does, but waits until there is a member.",
	},
	{
		Name: "zunion", Arity: -3, Flags: ReadOnly, Keys: sourceKeys, Group: GroupSortedSet, cost: byCombining, run: zcombine((*zsetOp).union, withWeights),
		Syntax: zsetOpSyntax + " [WITHSCORES]", Summary: "Lists the members that are in any of several sets, and combines their scores.",
	},
	{
		Name: "zinter", Arity: -3, Flags: ReadOnly, Keys: sourceKeys, Group: GroupSortedSet,
		cost: byCombining, run: zcombine((*zsetOp).intersection, withWeights),
		Syntax: zsetOpSyntax + " [WITHSCORES]", Summary: "Lists the members that are in all of several sets, and combines their scores.",
	},
	{
		Name: "zdiff", Arity: -3, Flags: ReadOnly, Keys: sourceKeys, Group: GroupSortedSet, cost: byCombining, run: zcombine((*zsetOp).difference, 0),
		Syntax: "numkeys key [key ...] [WITHSCORES]", Summary: "Lists the members of the first set that are in none of the others.",
	},
	{
		Name: "zintercard", Arity: -3, Flags: ReadOnly, Keys: sourceKeys, Group: GroupSortedSet, cost: byCombining, run: zintercard,
		Syntax: "numkeys key [key ...] [LIMIT limit]", Summary: "Counts what ZINTER would list, up to a limit.",
	},
	{
		Name: "zunionstore", Arity: -4, Flags: Write | DenyOOM, Keys: destinationAndSources, needs: stores, Group: GroupSortedSet,
		cost: byStoring, run: zcombineStore((*zsetOp).union, withWeights),
		Syntax: "destination " + zsetOpSyntax, Summary: "Replaces a key with what ZUNION finds, and clears its deadline.",
	},
	{
		Name: "zinterstore", Arity: -4, Flags: Write | DenyOOM, Keys: destinationAndSources, needs: stores, Group: GroupSortedSet,
		cost: byStoring, run: zcombineStore((*zsetOp).intersection, withWeights),
		Syntax: "destination " + zsetOpSyntax, Summary: "Replaces a key with what ZINTER finds, and clears its deadline.",
	},
	{
		Name: "zdiffstore", Arity: -4, Flags: Write | DenyOOM, Keys: destinationAndSources, needs: stores, Group: GroupSortedSet,
		cost: byStoring, run: zcombineStore((*zsetOp).difference, 0),
		Syntax: "destination numkeys key [key ...]", Summary: "Replaces a key with what ZDIFF finds, and clears its deadline.",
	},
}
