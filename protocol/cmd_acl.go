package protocol

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// aclCmd serves the subcommands of ACL that change or describe users.
type aclCmd struct {
	users      *users
	session    *nodeSession
	authorizer *authorizer
}

func newACLCmd(c *conn) aclCmd { return aclCmd{c.server.users, &c.session, &c.authorizer} }

var aclCommands = family(newACLCmd, methods[aclCmd]{
	"acl|setuser": aclCmd.change,
	"acl|deluser": aclCmd.change,
	"acl|getuser": withLatestUsers(aclCmd.getUser),
	"acl|list":    withLatestUsers(aclCmd.list),
	"acl|users":   withLatestUsers(aclCmd.names),
	"acl|dryrun":  withLatestUsers(aclCmd.dryRun),
	"acl|cat":     aclCmd.categories,
	"acl|genpass": aclCmd.genPass,
	"acl|save":    aclCmd.refuseFile,
	"acl|load":    aclCmd.refuseFile,
})

// refuseFile begins its error as Redis does. Redis goes on to advise CONFIG REWRITE, which would be wrong here.
func (aclCmd) refuseFile(command.Call) reply.Value {
	return reply.Errorf("ERR This Redis instance is not configured to use an ACL file. ACL SETUSER stores users durably on every node.")
}

func (a aclCmd) change(call command.Call) reply.Value {
	a.authorizer.beginUserChange()
	value := a.session.doOne(call)
	a.authorizer.endUserChange(!value.IsError())
	return value
}

// withLatestUsers lets the node catch up, and then gives answer the users and the subcommand's arguments.
func withLatestUsers(answer func(a aclCmd, latest *acl.Users, args []string) reply.Value) func(aclCmd, command.Call) reply.Value {
	return func(a aclCmd, call command.Call) reply.Value {
		if err := a.authorizer.reauthorize(call); err != nil {
			return reply.Err(err)
		}
		return answer(a, a.users.current(), call.Args[2:])
	}
}

func (aclCmd) names(latest *acl.Users, _ []string) reply.Value { return reply.Bulks(latest.Names()...) }

func (a aclCmd) list(latest *acl.Users, _ []string) reply.Value {
	lines := latest.Names()
	for i, name := range lines {
		lines[i] = "user " + name + " " + strings.Join(a.users.named(latest, name).Rules(), " ")
	}
	return reply.Bulks(lines...)
}

func (a aclCmd) getUser(latest *acl.Users, args []string) reply.Value {
	u := a.users.named(latest, args[0])
	if u == nil {
		return reply.Null()
	}
	var further []reply.Value
	for _, s := range u.Selectors()[1:] {
		further = append(further, reply.Map(describeSelector(s)...))
	}
	return reply.Map(slices.Concat(
		[]reply.Value{reply.Bulk("flags"), reply.Set(reply.Bulks(u.Flags()...).Items...)},
		[]reply.Value{reply.Bulk("passwords"), reply.Bulks(u.Passwords()...)},
		describeSelector(u.Selectors()[0]),
		[]reply.Value{reply.Bulk("selectors"), reply.Array(further...)},
	)...)
}

func describeSelector(s acl.Selector) []reply.Value {
	return reply.Bulks(
		"commands", strings.Join(s.Commands(), " "),
		"keys", strings.Join(s.Keys(), " "),
		"channels", strings.Join(s.Channels(), " "),
	).Items
}

func (a aclCmd) dryRun(latest *acl.Users, args []string) reply.Value {
	u := latest.Named(args[0])
	if u == nil {
		return reply.Errorf("ERR User '%s' not found", excerpt(args[0]))
	}
	call, err := command.ParseFor(args[1:], a.session.node.Shard() != nil)
	if _, wrongArity := errors.AsType[command.ArityError](err); wrongArity {
		return reply.Err(err)
	}
	if err != nil {
		return reply.Errorf("ERR Command '%s' not found", excerpt(args[1]))
	}
	if denial := call.Denial(u); denial != nil {
		return reply.Bulk(denial.Explain())
	}
	return reply.OK()
}

func (aclCmd) categories(call command.Call) reply.Value {
	if len(call.Args) == 2 {
		return reply.Bulks(acl.CategoryNames...)
	}
	name, err := optionalArg(call, 2, "")
	if err != nil {
		return reply.Err(err)
	}
	category := acl.Category(strings.ToLower(command.Keyword(name)))
	if category == 0 {
		return reply.Errorf("ERR Unknown category '%s'", excerpt(name))
	}
	return commandNames(func(spec *command.Spec) bool { return spec.ACL&category != 0 })
}

func (aclCmd) genPass(call command.Call) reply.Value {
	const maxBits = 4096
	arg, err := optionalArg(call, 2, "256")
	if err != nil {
		return reply.Err(err)
	}
	bits, err := command.ParseInt(arg)
	if err != nil {
		return reply.Err(err)
	}
	if bits <= 0 || bits > maxBits {
		return reply.Errorf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	}
	random := make([]byte, (bits+7)/8)
	rand.Read(random)
	return reply.Bulk(hex.EncodeToString(random)[:(bits+3)/4])
}
