package protocol

import (
	"crypto/rand"
	"encoding/hex"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

func errSubcommand(call command.Call) reply.Value {
	parent, _, _ := strings.Cut(call.Spec.Name, "|")
	return reply.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", call.Args[1], strings.ToUpper(parent))
}

func changesUsers(call command.Call) bool {
	return call.Spec.Name == "acl|setuser" || call.Spec.Name == "acl|deluser"
}

func (c *conn) aclChange(call command.Call) reply.Value {
	c.beginUserChange()
	value := c.ask(call)
	c.endUserChange(!value.IsError())
	return value
}

// beginUserChange keeps the connection from being killed for a change that it makes itself. As in
// Redis, a client that deletes its own user gets the reply before it is closed.
func (c *conn) beginUserChange() { c.changingUsers.Store(true) }

// endUserChange makes the reply the connection's last, if it has lost its right to stay. After a
// change, it first waits for this node's copy, by which the next command is judged too.
func (c *conn) endUserChange(changed bool) {
	if changed {
		c.catchUp()
	}
	if c.mayStay() {
		c.changingUsers.Store(false)
	}
	// This asks again, as reviewLogins may have passed over the connection just now.
	c.closing = c.closing || !c.mayStay()
}

func (c *conn) mayStay() bool {
	u := c.user()
	return (u != nil || c.session.User == acl.Anonymous) && (c.listening == nil || c.mayHearAll(u))
}

// withUsers lets a handler see the users as they are now.
func withUsers(answer func(s *Server, users *acl.Users, args []string) reply.Value) handler {
	return func(c *conn, call command.Call) reply.Value {
		if err := c.authorizeAfresh(call); err != nil {
			return reply.Err(err)
		}
		return answer(c.server, c.server.node.Users(), call.Args[2:])
	}
}

func aclUsers(_ *Server, users *acl.Users, _ []string) reply.Value {
	return reply.Bulks(users.Names()...)
}

func aclList(s *Server, users *acl.Users, _ []string) reply.Value {
	lines := users.Names()
	for i, name := range lines {
		lines[i] = "user " + name + " " + strings.Join(s.named(users, name).Rules(), " ")
	}
	return reply.Bulks(lines...)
}

func aclGetUser(s *Server, users *acl.Users, args []string) reply.Value {
	u := s.named(users, args[0])
	if u == nil {
		return reply.Null()
	}
	describe := func(s acl.Selector) []reply.Value {
		return reply.Bulks("commands", strings.Join(s.Commands(), " "), "keys", strings.Join(s.Keys(), " "),
			"channels", strings.Join(s.Channels(), " ")).Items
	}
	var further []reply.Value
	for _, s := range u.Selectors()[1:] {
		further = append(further, reply.Map(describe(s)...))
	}
	fields := []reply.Value{reply.Bulk("flags"), reply.Set(reply.Bulks(u.Flags()...).Items...), reply.Bulk("passwords"), reply.Bulks(u.Passwords()...)}
	return reply.Map(append(append(fields, describe(u.Selectors()[0])...), reply.Bulk("selectors"), reply.Array(further...))...)
}

func aclDryRun(_ *Server, users *acl.Users, args []string) reply.Value {
	u := users.Named(args[0])
	if u == nil {
		return reply.Errorf("ERR User '%s' not found", excerpt(args[0]))
	}
	call, err := command.Parse(args[1:])
	if err != nil && strings.HasPrefix(err.Error(), "ERR unknown") {
		return reply.Errorf("ERR Command '%s' not found", excerpt(args[1]))
	} else if err != nil {
		return reply.Err(err)
	}
	if denial := call.Denial(u); denial != nil {
		return reply.Bulk(denial.Explain())
	}
	return reply.OK()
}

func (c *conn) aclWhoAmI(command.Call) reply.Value { return reply.Bulk(c.login.name) }

func aclCat(_ *conn, call command.Call) reply.Value {
	switch len(call.Args) {
	case 2:
		return reply.Bulks(acl.CategoryNames...)
	case 3:
	default:
		return errSubcommand(call)
	}
	category := acl.Category(strings.ToLower(command.Keyword(call.Args[2])))
	if category == 0 {
		return reply.Errorf("ERR Unknown category '%s'", excerpt(call.Args[2]))
	}
	var names []string
	for _, spec := range catalog.Rows() {
		if spec.ACL&category != 0 {
			names = append(names, spec.Name)
		}
	}
	return reply.Bulks(names...)
}

func aclGenPass(_ *conn, call command.Call) reply.Value {
	const mostBits = 4096
	bits := int64(256)
	if len(call.Args) > 3 {
		return errSubcommand(call)
	} else if len(call.Args) == 3 {
		var err error
		if bits, err = command.ParseInt(call.Args[2]); err != nil {
			return reply.Err(err)
		}
	}
	if bits <= 0 || bits > mostBits {
		return reply.Errorf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", mostBits)
	}
	random := make([]byte, (bits+7)/8)
	rand.Read(random)
	return reply.Bulk(hex.EncodeToString(random)[:(bits+3)/4])
}
