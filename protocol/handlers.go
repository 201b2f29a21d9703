package protocol

import (
	"fmt"
	"maps"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

// A handler answers a command that is about the connection or this node. It must clone any
// argument that it keeps, because each argument shares its memory with a whole chunk of input.
type handler func(c *conn, call command.Call) reply.Value

// handlers has an entry for each command that does not go straight to the node, by its name in the
// command table. MULTI and EXEC have none, because they do not flush the pipeline first.
var handlers = merge(
	connectionCommands, sessionCommands, settingCommands, replyModeCommands, clientCommands,
	loginCommands, aclCommands, aclLogCommands,
	transactionCommands, subscriptionCommands, pubsubCommands, trackingCommands,
	monitorCommands, slowlogCommands, infoCommands, configCommands, catalogCommands,
	replicationCommands, replicaCommands, sentinelCommands, memberCommands, shardCommands, clusterCommands, adminCommands, saveCommands, backupCommands,
	functionCommands, pauseCommands, shutdownCommands, latencyCommands, memoryCommands, aboutCommands, helpCommands(),
)

func merge(families ...map[string]handler) map[string]handler {
	all := map[string]handler{}
	for _, f := range families {
		maps.Copy(all, f)
	}
	return all
}

// methods maps the names of commands to the methods of T that serve them.
type methods[T any] map[string]func(T, command.Call) reply.Value

// family makes the handlers of related commands. Their methods see only what receiver takes from
// the connection.
func family[T any](receiver func(*conn) T, served methods[T]) map[string]handler {
	f := map[string]handler{}
	for name, method := range served {
		f[name] = func(c *conn, call command.Call) reply.Value { return method(receiver(c), call) }
	}
	return f
}

// helpCommands serves the HELP subcommand of every command that has one.
func helpCommands() map[string]handler {
	f := map[string]handler{}
	for _, parent := range command.All() {
		if help := parent.Subcommand([]string{"HELP"}); help != nil {
			f[help.Name] = func(*conn, command.Call) reply.Value { return catalog.Help(parent) }
		}
	}
	return f
}

// okOr returns OK, or else err, whose text must begin with a reply code.
func okOr(err error) reply.Value {
	if err != nil {
		return reply.Err(err)
	}
	return reply.OK()
}

// optionalArg returns the argument at index i, which must be the last if the call has it at all.
func optionalArg(call command.Call, i int, otherwise string) (string, error) {
	switch len(call.Args) {
	case i:
		return otherwise, nil
	case i + 1:
		return call.Args[i], nil
	}
	return "", fmt.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.",
		call.Args[1], strings.ToUpper(call.Spec.Parent.Name))
}

// excerpt shortens a client's text for use in an error.
func excerpt(s string) string { return s[:min(len(s), 128)] }

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
