package protocol

import (
	"context"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
)

func (n *fakeNode) RunningFunction(context.Context) (session.RunningFunction, error) {
	return session.RunningFunction{}, nil
}

func (n *fakeNode) DescribeWith(func(command.Call) reply.Value) {}
