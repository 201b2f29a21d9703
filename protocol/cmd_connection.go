package protocol

import (
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// redisVersion is the release that clients are told, and choose their commands by.
const redisVersion = "8.0.0"

// maxLabel bounds a connection's name, and the name and version of its library.
const maxLabel = 1024

func (c *conn) ping(call command.Call) reply.Value {
	c.sendAppliedMessages()
	switch args := call.Args[1:]; {
	case len(args) > 1:
		return reply.Err(command.ErrArity(call.Spec.Name))
	case c.onlyListens():
		return reply.Bulks("pong", strings.Join(args, ""))
	case len(args) == 1:
		return reply.Bulk(args[0])
	default:
		return reply.Status("PONG")
	}
}

func (*conn) echo(call command.Call) reply.Value { return reply.Bulk(call.Args[1]) }

func (c *conn) hello(call command.Call) reply.Value {
	version, options := int64(2), call.Args[1:]
	if c.out.RESP3 {
		version = 3
	}
	if len(options) > 0 {
		var err error
		if version, err = command.ParseInt(options[0]); err != nil {
			return reply.Errorf("ERR Protocol version is not an integer or out of range")
		}
		if version != 2 && version != 3 {
			return reply.Errorf("NOPROTO unsupported protocol version")
		}
		options = options[1:]
	}

	var credentials []string
	name := c.name
	for len(options) > 0 {
		switch option := command.Keyword(options[0]); {
		case option == "AUTH" && len(options) >= 3:
			credentials, options = options[1:3], options[3:]
		case option == "SETNAME" && len(options) >= 2:
			if err := setLabel(&name, "Client names", options[1]); err != nil {
				return reply.Err(err)
			}
			options = options[2:]
		default:
			return reply.Errorf("ERR Syntax error in HELLO option '%s'", excerpt(options[0]))
		}
	}
	if credentials != nil {
		if err := c.logIn(credentials[0], credentials[1]); err != nil {
			return reply.Err(err)
		}
	} else if c.isStranger() {
		return reply.Err(errHelloNoAuth)
	}

	c.name, c.out.RESP3 = name, version == 3
	fields := []reply.Value{
		reply.Bulk("server"), reply.Bulk("redis"),
		reply.Bulk("version"), reply.Bulk(redisVersion),
		reply.Bulk("proto"), reply.Int(version),
		reply.Bulk("id"), reply.Int(c.id),
		reply.Bulk("mode"), reply.Bulk(c.server.mode()),
	}
	if !c.server.cfg.Sentinel {
		fields = append(fields, reply.Bulk("role"), reply.Bulk("master"))
	}
	return reply.Map(append(fields, reply.Bulk("modules"), reply.Array())...)
}

func (c *conn) selectDB(call command.Call) reply.Value {
	db, err := command.ParseDatabase(call.Args[1])
	if err != nil {
		return reply.Err(err)
	}
	c.db = db
	return reply.OK()
}

func (c *conn) quit(command.Call) reply.Value {
	c.closing = true
	return reply.OK()
}

// reset keeps the session: a write whose fate is uncertain still has to be fenced.
func (c *conn) reset(command.Call) reply.Value {
	if c.isSubscribed() {
		c.endSubscriptions()
	}
	c.endWatches()
	c.stopTracking()
	c.stopMonitoring()
	c.closeBackup()
	c.logOut()
	c.out.Muted = c.out.Muted && !c.repliesOff // it stays muted only after CLIENT REPLY SKIP
	c.queue, c.choices, c.out.RESP3, c.session.Stale = nil, choices{}, false, false
	return reply.Status("RESET")
}

func (c *conn) clientID(command.Call) reply.Value { return reply.Int(c.id) }

func (c *conn) clientSetName(call command.Call) reply.Value {
	return okOr(setLabel(&c.name, "Client names", call.Args[2]))
}

func (c *conn) clientGetName(command.Call) reply.Value { return reply.BulkOrNull(c.name, c.name != "") }

func (c *conn) clientSetInfo(call command.Call) reply.Value {
	switch attribute, value := call.Args[2], call.Args[3]; command.Keyword(attribute) {
	case "LIB-NAME":
		return okOr(setLabel(&c.libName, attribute, value))
	case "LIB-VER":
		return okOr(setLabel(&c.libVersion, attribute, value))
	default:
		return reply.Errorf("ERR Unrecognized option '%s'", excerpt(attribute))
	}
}

// setLabel stores value if it is one word of printable ASCII, or empty.
func setLabel(label *string, what, value string) error {
	if strings.ContainsFunc(value, func(r rune) bool { return r < '!' || r > '~' }) {
		return fmt.Errorf("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	if len(value) > maxLabel {
		return fmt.Errorf("ERR %s cannot be longer than %d bytes.", what, maxLabel)
	}
	*label = strings.Clone(value)
	return nil
}
