package protocol

import (
	"context"
	"encoding/json"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// An operatedNode lets an operator change the shards of its cluster.
type operatedNode interface {
	Shards() *sharding.Operator
}

// shardCmd serves SHARD.
type shardCmd struct {
	ctx        context.Context
	operator   *sharding.Operator
	authorizer *authorizer
}

func newShardCmd(c *conn) shardCmd {
	return shardCmd{c.server.ctx, c.server.node.Shards(), &c.authorizer}
}

var shardCommands = family(newShardCmd, methods[shardCmd]{
	"shard|list":   shardCmd.list,
	"shard|init":   shardCmd.init,
	"shard|add":    shardCmd.add,
	"shard|move":   shardCmd.move,
	"shard|cancel": shardCmd.cancel,
	"shard|remove": shardCmd.remove,
	"shard|pause":  shardCmd.pause,
	"shard|resume": shardCmd.resume,
})

func (c shardCmd) list(command.Call) reply.Value {
	report, err := c.operator.List(c.ctx)
	if err != nil {
		return reply.Err(err)
	}
	text, err := json.Marshal(report)
	if err != nil {
		panic(err) // the report holds only strings, numbers, booleans and sets of slots
	}
	return reply.Bulk(string(text))
}

// change makes a change, unless the user turns out to have lost the right to the call.
func (c shardCmd) change(call command.Call, carryOut func() error) reply.Value {
	if err := c.authorizer.reauthorize(call); err != nil {
		return reply.Err(err)
	}
	return okOr(carryOut())
}

func (c shardCmd) init(call command.Call) reply.Value {
	name, err := optionalArg(call, 2, "")
	if err != nil {
		return reply.Err(err)
	}
	return c.change(call, func() error { return c.operator.Init(c.ctx, excerpt(name)) })
}

func (c shardCmd) add(call command.Call) reply.Value {
	if err := c.authorizer.reauthorize(call); err != nil {
		return reply.Err(err)
	}
	name, err := c.operator.Add(c.ctx, excerpt(call.Args[2]), call.Args[3:])
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bulk(name)
}

func (c shardCmd) move(call command.Call) reply.Value {
	moving, err := slots.Parse(call.Args[2])
	if err != nil {
		return reply.Errorf("ERR %v", err)
	}
	return c.change(call, func() error { return c.operator.Move(c.ctx, moving, excerpt(call.Args[3])) })
}

func (c shardCmd) cancel(call command.Call) reply.Value {
	return c.change(call, func() error { return c.operator.Cancel(c.ctx, excerpt(call.Args[2])) })
}

func (c shardCmd) remove(call command.Call) reply.Value {
	option, err := optionalArg(call, 3, "")
	if err != nil {
		return reply.Err(err)
	}
	force := len(call.Args) == 4
	if force && command.Keyword(option) != "FORCE" {
		return reply.Err(command.ErrSyntax)
	}
	return c.change(call, func() error { return c.operator.Remove(c.ctx, excerpt(call.Args[2]), force) })
}

func (c shardCmd) pause(call command.Call) reply.Value {
	millis, err := command.ParseInt(call.Args[3])
	if err != nil || millis <= 0 || millis > centuryMillis {
		return reply.Err(command.ErrNotInteger)
	}
	length := time.Duration(millis) * time.Millisecond
	return c.change(call, func() error { return c.operator.Pause(c.ctx, excerpt(call.Args[2]), length) })
}

func (c shardCmd) resume(call command.Call) reply.Value {
	return c.change(call, func() error { return c.operator.Resume(c.ctx, excerpt(call.Args[2])) })
}
