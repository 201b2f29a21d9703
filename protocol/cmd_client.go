package protocol

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

func parseSwitch(arg string) (on bool, err error) {
	switch command.Keyword(arg) {
	case "ON":
		return true, nil
	case "OFF":
		return false, nil
	}
	return false, command.ErrSyntax
}

// setSwitch stores ON or OFF.
func setSwitch(flag *bool, arg string) reply.Value {
	on, err := parseSwitch(arg)
	if err == nil {
		*flag = on
	}
	return okOr(err)
}

// clientNoEvict makes the connection the last to go for MaxClientMemory.
func (c *conn) clientNoEvict(call command.Call) reply.Value {
	return setSwitch(&c.noEvict, call.Args[2])
}

// clientNoTouch only shows in CLIENT LIST, as Tenure evicts no keys.
func (c *conn) clientNoTouch(call command.Call) reply.Value {
	return setSwitch(&c.noTouch, call.Args[2])
}

// clientReply mutes its own OK too, unless it turns replies on.
func (c *conn) clientReply(call command.Call) reply.Value {
	switch command.Keyword(call.Args[2]) {
	case "ON":
		c.repliesOff, c.out.Muted = false, false
	case "OFF":
		c.repliesOff, c.out.Muted = true, true
	case "SKIP":
		c.skipReply, c.out.Muted = !c.repliesOff, true
	default:
		return reply.Err(command.ErrSyntax)
	}
	return reply.OK()
}

func (c *conn) clientUnblock(call command.Call) reply.Value {
	reason := "TIMEOUT"
	switch options := call.Args[3:]; len(options) {
	case 0:
	case 1:
		reason = command.Keyword(options[0])
	default:
		return reply.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try CLIENT HELP.", call.Args[1])
	}
	if reason != "TIMEOUT" && reason != "ERROR" {
		return reply.Errorf("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := command.ParseInt(call.Args[2])
	if err != nil {
		return reply.Err(err)
	}
	other := c.server.client(id)
	return reply.Bit(other != nil && other.unblock(reason == "ERROR"))
}
