// Package admin takes operators' requests to the leader, and carries them out there.
//
// The [Client] runs on the node that the operator asked, and the [Server] on the leader. Their errors are
// [reply.Error] values.
package admin

import (
	"cmp"
	"context"
	"errors"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// A Client sends requests to the leader, which may be this node's own Server.
type Client struct {
	Server     *Server
	Network    *peer.Network
	Leadership *members.Leadership
	// AwaitReadIndex succeeds only when a leader serves.
	AwaitReadIndex func(context.Context) (wire.ReadIndex, error)
	// ClusterDown returns the error that says why no leader took a request.
	ClusterDown func() error
}

// Do has the leader carry out a command.
func (c *Client) Do(ctx context.Context, command wire.AdminCommand) error {
	view, err := c.Leadership.AwaitLeader(ctx)
	if err != nil {
		return c.ClusterDown()
	}
	failure, err := members.AskLeader(ctx, c.Network, view, wire.Admin, c.Server.Do, command)
	// A leader that steps down ends the view, and may do so before its answer has come.
	steppedDown := command == wire.StepDown && view.Ctx.Err() != nil
	if err != nil && !steppedDown {
		return errNoAnswer(err)
	}
	return failure.Err()
}

func errNoAnswer(cause error) error {
	return reply.Uncertain.Errorf("the leader did not answer: %v", cause)
}

// Change has the leader make a change. It goes on to the next leader for as long as none has acted on it.
func (c *Client) Change(ctx context.Context, req wire.ChangeRequest) error {
	for {
		view, err := c.Leadership.AwaitLeader(ctx)
		if err != nil {
			return c.ClusterDown()
		}
		err = c.requestChange(ctx, view, req)
		if code := reply.CodeOf(err); code != wire.AskAgain && code != reply.ClusterDown {
			return err
		}
		if !notify.Sleep(ctx, members.RetryPause) {
			return c.ClusterDown()
		}
	}
}

// requestChange does not give up when the view ends, because the change itself may end it.
func (c *Client) requestChange(ctx context.Context, view members.View, req wire.ChangeRequest) error {
	if view.Local {
		return c.Server.Change(req).Err()
	}
	failure, err := wire.Change.Call(ctx, c.Network, view.Leader, req)
	switch {
	case errors.Is(err, peer.ErrUnsent):
		return errAskAgain
	case err != nil:
		return errNoAnswer(err)
	}
	return failure.Err()
}

// TransferLead makes the named voter lead or, for "", any other than leads now. It returns the name of the
// new leader, once that serves.
func (c *Client) TransferLead(ctx context.Context, name string) (string, error) {
	errUnsettled := reply.Uncertain.Errorf("the cluster has not settled on that leader in time")
	first, err := c.Leadership.AwaitLeader(ctx)
	if err != nil {
		return "", errUnsettled
	}
	for {
		if _, err := c.AwaitReadIndex(ctx); err != nil {
			return "", errUnsettled
		}
		view := c.Leadership.View()
		leader := view.Leader.ID
		if view.HasLeader() && (leader.Name() == name || name == "" && leader != first.Leader.ID) {
			return leader.Name(), nil
		}
		// Only a refusal is final. After any other outcome, the next round sees who leads.
		err := c.Change(ctx, wire.ChangeRequest{Lead: cmp.Or(name, wire.AnyoneBut+first.Leader.ID.Name())})
		if reply.CodeOf(err) == reply.Generic {
			return "", err
		}
	}
}

// Admit passes a node's request to join on to the leader. Its error is for that node's log, and so has no code.
func (c *Client) Admit(ctx context.Context, joiner peer.Endpoint) error {
	if err := c.Server.Changer.CheckJoinRequest(joiner); err != nil {
		return err
	}
	err := c.Change(ctx, wire.ChangeRequest{Admit: joiner})
	if failure, ok := errors.AsType[reply.Error](err); ok {
		return errors.New(failure.Message)
	}
	return err
}
