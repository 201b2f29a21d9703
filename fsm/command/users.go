package command

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const (
	aboutUsers    = NoScript | Loading | Stale
	managingUsers = aboutUsers | Admin
)

// maxUserBytes bounds the names and rules of all users, which maxmemory does not count.
const maxUserBytes = 16 << 20

var userCommands = []Spec{
	{
		Name: "auth", Arity: -2, Flags: handshake, secrets: secretsFrom(1), Group: GroupConnection,
		Syntax: "[username] password", Summary: "Makes the connection act as a user: the default one, unless another is named.",
	},
	{
		Name: "acl", Arity: -2, Group: GroupServer,
		Summary: "Commands about users. They are the same on every node, and are kept across restarts.",
	},
	{
		Name: "acl|setuser", Arity: -3, Flags: managingUsers | Logged | Local | ForAllShards | ChangesUsers | SetsPasswords, secrets: secretsFrom(3), Group: GroupServer, Since: versions.Operations, cost: byUsers, run: setUser,
		Syntax: "username [rule [rule ...]]", Summary: "Creates or changes a user.",
	},
	{
		Name: "acl|deluser", Arity: -3, Flags: managingUsers | Logged | Local | ForAllShards | ChangesUsers, Group: GroupServer, Since: versions.Operations, cost: byUsers, run: deleteUsers,
		Syntax: "username [username ...]", Summary: "Deletes users, and closes their connections on every node.",
	},
	{
		Name: "acl|getuser", Arity: 3, Flags: managingUsers, Group: GroupServer,
		Syntax: "username", Summary: "Describes a user.",
	},
	{
		Name: "acl|list", Arity: 2, Flags: managingUsers, Group: GroupServer,
		Summary: "Gives the rules that would make each user.",
	},
	{
		Name: "acl|users", Arity: 2, Flags: managingUsers, Group: GroupServer,
		Summary: "Names the users.",
	},
	{
		Name: "acl|dryrun", Arity: -4, Flags: managingUsers, Group: GroupServer,
		Syntax: "username command [arg [arg ...]]", Summary: "Tells whether a user may run a command, without running it.",
	},
	{
		Name: "acl|log", Arity: -2, Flags: managingUsers, Group: GroupServer,
		Syntax: "[count | RESET]", Summary: "Lists what this node has lately denied, and failed logins.",
	},
	{
		Name: "acl|save", Arity: 2, Flags: managingUsers, Group: GroupServer, Since: versions.Caching,
		Summary: "Always fails, because there is no ACL file. Every change of users is already durable.",
	},
	{
		Name: "acl|load", Arity: 2, Flags: managingUsers, Group: GroupServer, Since: versions.Caching,
		Summary: "Always fails, because there is no ACL file.",
	},
	{
		Name: "acl|whoami", Arity: 2, Flags: aboutUsers, Group: GroupServer,
		Summary: "Names the connection's user.",
	},
	{
		Name: "acl|cat", Arity: -2, Flags: aboutUsers, Group: GroupServer,
		Syntax: "[category]", Summary: "Names the categories, or the commands of one.",
	},
	{
		Name: "acl|genpass", Arity: -2, Flags: aboutUsers, Group: GroupServer,
		Syntax: "[bits]", Summary: "Returns a random password, in hex.",
	},
}

// HashPasswords returns a call of ACL SETUSER that does the same, but has hashes in the place of
// passwords, and so is fit for the log. It fails on a malformed rule, which may be a password that
// lacks its ">".
func (c Call) HashPasswords() (Call, error) {
	rules, err := acl.ParseRules(c.Args[3:], Vocabulary(LatestVersion()))
	c.Args = c.Args[:3:3]
	for _, rule := range rules {
		c.Args = append(c.Args, rule.Text)
	}
	return c, err
}

func setUser(tx *Tx, args Args) reply.Value {
	tx.Spend(usersWork)
	rules, err := acl.ParseRules(args[2:], Vocabulary(tx.ClusterVersion))
	if err != nil {
		return reply.Err(err)
	}
	users, err := tx.Shared.Users.Set(args[1], rules)
	if err != nil {
		return reply.Err(err)
	}
	if users.Bytes() > max(maxUserBytes, tx.Shared.Users.Bytes()) && tx.ClusterVersion.Has(versions.UserLimit) {
		return reply.Errorf("ERR the names and rules of all users may have at most %d MiB together", maxUserBytes>>20)
	}
	tx.setUsers(users)
	return reply.OK()
}

func deleteUsers(tx *Tx, args Args) reply.Value {
	tx.Spend(usersWork)
	users, deleted, err := tx.Shared.Users.Delete(args[1:])
	if err != nil {
		return reply.Err(err)
	}
	tx.setUsers(users)
	return reply.Int(deleted)
}

func (tx *Tx) setUsers(users *acl.Users) {
	tx.Shared.Users = users
	tx.Executor.UsersChanged()
}
