package protocol

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// redisVersion is the release that clients are told, and by which they choose their commands.
const redisVersion = "8.8.0"

var errHelloNoAuth = errors.New("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
	"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")

// connectionCommands are about the connection as a whole.
var connectionCommands = map[string]handler{
	"ping":  (*conn).ping,
	"echo":  (*conn).echo,
	"hello": (*conn).hello,
	"quit":  (*conn).quit,
	"reset": (*conn).reset,
}

func (c *conn) ping(call command.Call) reply.Value {
	c.subscriptions.sendAppliedMessages()
	args := call.Args[1:]
	switch {
	case len(args) > 1:
		return reply.Err(command.ArityError(call.Spec.Name))
	case c.subscriptions.inSubscribedMode():
		return reply.Bulks("pong", strings.Join(args, ""))
	case len(args) == 1:
		return reply.Bulk(args[0])
	default:
		return reply.Status("PONG")
	}
}

func (*conn) echo(call command.Call) reply.Value { return reply.Bulk(call.Args[1]) }

// A helloRequest is what HELLO asks for.
type helloRequest struct {
	resp3       bool
	name        string
	credentials []string // a user's name and password, or nil
}

// parse changes the fields that args mention.
func (r *helloRequest) parse(args []string) error {
	if len(args) == 0 {
		return nil
	}
	version, err := command.ParseInt(args[0])
	if err != nil {
		return errors.New("ERR Protocol version is not an integer or out of range")
	}
	if version != 2 && version != 3 {
		return errors.New("NOPROTO unsupported protocol version")
	}
	r.resp3 = version == 3
	for options := args[1:]; len(options) > 0; {
		option := command.Keyword(options[0])
		switch {
		case option == "AUTH" && len(options) >= 3:
			r.credentials, options = options[1:3], options[3:]
		case option == "SETNAME" && len(options) >= 2:
			if err := setLabel(&r.name, "Client names", options[1]); err != nil {
				return err
			}
			options = options[2:]
		default:
			return fmt.Errorf("ERR Syntax error in HELLO option '%s'", excerpt(options[0]))
		}
	}
	return nil
}

func (c *conn) hello(call command.Call) reply.Value {
	r := helloRequest{resp3: c.out.RESP3, name: c.settings.name}
	if err := r.parse(call.Args[1:]); err != nil {
		return reply.Err(err)
	}
	if r.credentials != nil {
		if err := c.login.logIn(r.credentials[0], r.credentials[1]); err != nil {
			return reply.Err(err)
		}
	} else if err := c.authorizer.awaitCertificate(false); err != nil {
		return reply.Err(err)
	} else if c.login.isRequired() {
		return reply.Err(errHelloNoAuth)
	}

	c.settings.name, c.out.RESP3 = r.name, r.resp3
	fields := []reply.Value{
		reply.Bulk("server"), reply.Bulk("redis"),
		reply.Bulk("version"), reply.Bulk(redisVersion),
		reply.Bulk("proto"), reply.Int(2 + bit(r.resp3)),
		reply.Bulk("id"), reply.Int(c.client.id),
		reply.Bulk("mode"), reply.Bulk(c.server.cfg.mode(c.server.node)),
	}
	if !c.server.cfg.Sentinel {
		fields = append(fields, reply.Bulk("role"), reply.Bulk("master"))
	}
	if c.server.cfg.Observer {
		fields = append(fields, identityFields(&c.login)...)
	}
	return reply.Map(append(fields, reply.Bulk("modules"), reply.Array())...)
}

func (c *conn) quit(command.Call) reply.Value {
	c.out.End()
	return reply.OK()
}

func (c *conn) reset(command.Call) reply.Value {
	c.subscriptions.reset()
	c.transaction.reset()
	c.cache.stop()
	c.monitor.stop()
	c.backup.close()
	c.login.logOut()
	c.session.reset()
	c.settings.reset()
	c.replyMode.reset()
	c.out.RESP3 = false
	return reply.Status("RESET")
}
