package protocol

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
)

func (n *fakeNode) RunningFunction(context.Context) (session.RunningFunction, error) {
	return session.RunningFunction{}, nil
}

func (n *fakeNode) DescribeWith(func(command.Call) reply.Value) {}

// The handlers that serve scripts have no client. One that came to need a client would crash the leader.
func TestEveryCommandWithoutAHandlerAnswersAScript(t *testing.T) {
	server := NewServer(Config{}, newShardNode())
	defer func() { _ = server.Shutdown(t.Context()) }()
	describer := scriptDescriber{server}
	for _, spec := range fsmtest.Specs() {
		if spec.HasHandler() || spec.Is(command.NoScript) {
			continue
		}
		call, err := command.Parse(strings.Fields(fsmtest.Fill(fsmtest.Example(spec), nil)))
		if err != nil { // it needs a subcommand
			continue
		}
		refused := describer.describe(call).Text == command.ErrNotFromScript.Error()
		mustAnswer := slices.Contains([]string{"info", "wait", "waitaof", "lastsave", "lolwut"}, spec.Name) || strings.HasPrefix(spec.Name, "command")
		if refused && mustAnswer {
			t.Errorf("%s is refused", spec.Name)
		}
	}
}
