package protocol

import (
	"context"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// A scriptNode runs scripts and functions while it leads.
type scriptNode interface {
	// RunningFunction asks the leader which function it is running.
	RunningFunction(ctx context.Context) (session.RunningFunction, error)
	// DescribeWith makes describe answer scripts' calls of the commands that have no handler in the state machine.
	DescribeWith(describe func(command.Call) reply.Value)
}

// functionCmd serves the subcommand of FUNCTION that needs more than the state machine.
type functionCmd struct {
	node    scriptNode
	session *nodeSession
}

var functionCommands = family(func(c *conn) functionCmd { return functionCmd{c.server.node, &c.session} }, methods[functionCmd]{
	"function|stats": functionCmd.stats,
})

func (f functionCmd) stats(call command.Call) reply.Value {
	stats := f.session.doOne(call)
	if stats.IsError() {
		return stats
	}
	running, err := f.node.RunningFunction(f.session.ctx)
	switch {
	case err != nil:
		return reply.Err(err)
	case running.Name == "":
		return stats
	}
	return command.WithRunningFunction(stats, running.Name, running.Call, running.Elapsed.Milliseconds())
}

// withoutClient has the handlers that a script may use. They need nothing of a connection but its server,
// and wait for nothing.
var withoutClient = merge(catalogCommands, slowlogCommands, clusterCommands, helpCommands(), map[string]handler{
	"lolwut":              lolwut,
	"lastsave":            saveCommands["lastsave"],
	"memory|stats":        memoryCommands["memory|stats"],
	"memory|doctor":       memoryCommands["memory|doctor"],
	"memory|malloc-stats": memoryCommands["memory|malloc-stats"],
})

// A scriptDescriber answers the calls about this node that scripts make while it leads. The state machine
// has already checked each against the script's user, and against the flag NoScript.
type scriptDescriber struct {
	server *Server
}

// answerScripts makes the server answer those calls, unless it leaves that to another server of its node.
func (s *Server) answerScripts() {
	if !s.cfg.sharesNode() {
		s.node.DescribeWith(scriptDescriber{s}.describe)
	}
}

func (d scriptDescriber) describe(call command.Call) reply.Value {
	switch call.Spec.Name {
	case "info":
		return reportOn(d.server).info(call)
	case "wait", "waitaof":
		return d.copies(call)
	}
	if serve, ok := withoutClient[call.Spec.Name]; ok {
		return serve(&conn{server: d.server}, call)
	}
	return reply.Err(command.ErrNotFromScript)
}

// copies serves WAIT and WAITAOF. It asks no other member, and so counts the copies that every acknowledged
// write has.
func (d scriptDescriber) copies(call command.Call) reply.Value {
	request, err := parseWait(call.Args[1:])
	if err != nil {
		return reply.Err(err)
	}
	return request.reply(d.server.node.AwaitCopies(d.server.ctx, func(raftnode.Copies) bool { return true }))
}
