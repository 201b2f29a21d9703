package session

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode"
)

// FUNCTION STATS shows at most so many arguments of a call, and so many bytes of each.
const (
	maxShownArgs  = 128
	maxShownBytes = 1024
)

// A RunningFunction is a call of FCALL or FCALL_RO that the leader is running. It is zero if there is none.
type RunningFunction struct {
	Name    string
	Call    []string
	Elapsed time.Duration
}

// runningFunction is the call by which a member asks the leader for that. gob needs an argument, which
// means nothing.
var runningFunction = raftnode.PeerCall[bool, RunningFunction]{Name: "RunningFunction"}

// RunningFunction asks the leader which function it is running. It does not queue behind that function.
func (n *Node) RunningFunction(ctx context.Context) (RunningFunction, error) {
	ctx, cancel := context.WithTimeout(ctx, n.requestTimeout)
	defer cancel()
	leader := n.AwaitLeaderInfo(ctx, func(info raftnode.LeaderInfo) bool { return info.Up })
	if leader.ID == n.ID() {
		return n.scripts.function(), nil
	}
	running, err := runningFunction.Call(ctx, n.Node, leader.ID, true)
	if err != nil {
		return running, reply.ClusterDown.Errorf("cannot ask the leader what it is running: %v", err)
	}
	return running, nil
}

// DescribeWith makes describe answer the calls about this node, such as INFO, of the scripts that it runs.
// All writes wait for describe, so it must not wait for anything.
func (n *Node) DescribeWith(describe func(command.Call) reply.Value) {
	n.scripts.describer.Store(&describe)
}

// function returns the function that this node is running.
func (s *scripts) function() RunningFunction {
	run := s.running.Load()
	if run == nil || run.script.Function == "" {
		return RunningFunction{}
	}
	script := run.script
	first := func(args []string) []string { return args[:min(len(args), maxShownArgs)] }
	head := []string{script.Command.Name, script.Function, strconv.Itoa(len(script.Keys))}
	call := first(slices.Concat(head, first(script.Keys), first(script.Args)))
	for i, arg := range call {
		call[i] = arg[:min(len(arg), maxShownBytes)]
	}
	return RunningFunction{Name: script.Function, Call: call, Elapsed: time.Since(run.began)}
}
