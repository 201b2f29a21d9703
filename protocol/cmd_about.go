package protocol

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// aboutCommands say what kind of server this is.
var aboutCommands = map[string]handler{"lolwut": lolwut, "module|list": listModules}

func listModules(*conn, command.Call) reply.Value { return reply.Array() }

// lolwut answers as Redis does for a version that has no artwork.
func lolwut(_ *conn, call command.Call) reply.Value {
	if len(call.Args) > 2 && command.Keyword(call.Args[1]) == "VERSION" {
		if _, err := command.ParseInt(call.Args[2]); err != nil {
			return reply.Err(err)
		}
	}
	return reply.Verbatim("Redis ver. " + redisVersion + "\n")
}
