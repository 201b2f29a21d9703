package command

var memberCommands = []Spec{
	{
		Name: "member", Arity: -2, Flags: TenureOnly, Group: GroupServer,
		Summary: "What tenure status, tenure member and tenure leader send.",
	},
	{
		Name: "member|list", Arity: 2, Flags: Admin | NoScript | Loading | Stale, Group: GroupServer,
		Summary: "Describes the cluster as this node sees it, in JSON, even without a leader.",
	},
	{
		Name: "member|remove", Arity: 3, Flags: Admin | NoScript, Group: GroupServer,
		Syntax: "name", Summary: "Takes a node out of the cluster, unless the rest could not form a majority.",
	},
	{
		Name: "member|lead", Arity: -2, Flags: Admin | NoScript, Group: GroupServer,
		Syntax: "[name]", Summary: "Makes the leader hand over to the named voter, or to one of its choice, and returns the new leader's name.",
	},
}
