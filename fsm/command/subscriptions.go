package command

const (
	aboutSubscribers = PubSub | Loading | Stale
	unsubscribing    = aboutSubscribers | NoScript | WhileSubscribed
	subscribing      = unsubscribing | DenyOOM | Subscribes
)

// Subscriptions belong to a connection, so none of these has a handler. A script may call
// PUBSUB all the same: see [AnswerPubSub].
var subscriptionCommands = []Spec{
	{
		Name: "subscribe", Arity: -2, Flags: subscribing, Group: GroupPubSub,
		Syntax: "channel [channel ...]", Summary: "Listens to channels, for what is published through any node from now on.",
	},
	{
		Name: "psubscribe", Arity: -2, Flags: subscribing | PatternChannels, Group: GroupPubSub,
		Syntax: "pattern [pattern ...]", Summary: "Listens to every channel whose name matches a glob pattern.",
	},
	{
		Name: "ssubscribe", Arity: -2, Flags: subscribing | ShardChannels, Keys: allKeys, Group: GroupPubSub,
		Syntax: "shardchannel [shardchannel ...]", Summary: "Listens to the channels of SPUBLISH, which patterns do not match.",
	},
	{
		Name: "unsubscribe", Arity: -1, Flags: unsubscribing, Group: GroupPubSub,
		Syntax: "[channel [channel ...]]", Summary: "Undoes SUBSCRIBE for these channels, or for all.",
	},
	{
		Name: "punsubscribe", Arity: -1, Flags: unsubscribing | PatternChannels, Group: GroupPubSub,
		Syntax: "[pattern [pattern ...]]", Summary: "Undoes PSUBSCRIBE for these patterns, or for all.",
	},
	{
		Name: "sunsubscribe", Arity: -1, Flags: unsubscribing | ShardChannels, Keys: allKeys, Group: GroupPubSub,
		Syntax: "[shardchannel [shardchannel ...]]", Summary: "Undoes SSUBSCRIBE for these channels, or for all.",
	},
	{
		Name: "pubsub", Arity: -2, Group: GroupPubSub,
		Summary: "Commands about the cluster's subscribers.",
	},
	{
		Name: "pubsub|channels", Arity: -2, Flags: aboutSubscribers, query: listChannels, Group: GroupPubSub,
		Syntax: "[pattern]", Summary: "Names the channels that have a subscriber on any node.",
	},
	{
		Name: "pubsub|numsub", Arity: -2, Flags: aboutSubscribers, query: countSubscribers, Group: GroupPubSub,
		Syntax: "[channel [channel ...]]", Summary: "Counts each channel's subscribers on all nodes, leaving out patterns.",
	},
	{
		Name: "pubsub|numpat", Arity: 2, Flags: aboutSubscribers, query: countPatterns, Group: GroupPubSub,
		Summary: "Counts the different patterns that have a subscriber on any node.",
	},
	{
		Name: "pubsub|shardchannels", Arity: -2, Flags: aboutSubscribers | ShardChannels, query: listChannels, Group: GroupPubSub,
		Syntax: "[pattern]", Summary: "Is PUBSUB CHANNELS for the channels of SSUBSCRIBE.",
	},
	{
		Name: "pubsub|shardnumsub", Arity: -2, Flags: aboutSubscribers | ShardChannels, query: countSubscribers, Group: GroupPubSub,
		Syntax: "[shardchannel [shardchannel ...]]", Summary: "Is PUBSUB NUMSUB for the channels of SSUBSCRIBE.",
	},
}
