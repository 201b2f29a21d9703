package sharding

import (
	"context"
	"errors"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/raftnode"
)

// The calls between shards. Nodes of different releases make them, and gob matches fields by name. So neither a call nor a field
// may change its name or its meaning.
var (
	// stepCall takes an encoded step, and bulkStepCall a large one.
	stepCall     = call[string, uint64]{Name: "Step"}
	bulkStepCall = call[string, uint64]{Name: "BulkStep", Bulk: true}
	// viewCall describes the shard, as of after the call began.
	viewCall = call[bool, View]{Name: "View"}
	// clockCall returns the shard's cluster time.
	clockCall = call[bool, int64]{Name: "Clock"}
	// attemptCall reports whether an attempt at a move from the shard may yet be released, or has been.
	attemptCall = call[uint64, bool]{Name: "Attempt"}
	// locateCall succeeds if the member can reach its leader.
	locateCall   = call[bool, bool]{Name: "Locate"}
	exchangeCall = call[News, News]{Name: "Exchange"}
	// commonCall has the first shard run an encoded batch of one call, and returns the encoded reply.
	commonCall = call[[]byte, []byte]{Name: "Common", Bulk: true}
)

// A call takes an A and answers with an R.
type call[A, R any] raftnode.ShardCall[Request[A], Response[R]]

// A Request is the arguments of a call, and the shard for which they are meant. Another cluster may have taken its address.
type Request[A any] struct {
	Cluster  string
	From, To shard.ID
	Group    string // for a shard that has yet to join
	Args     A
}

// A Response is the result of a call, unless it has the text of an error reply.
type Response[R any] struct {
	Result R
	Error  string
}

// errOtherShard has the code of the failures after which another member is asked.
var errOtherShard = reply.ClusterDown.Errorf("a node of another cluster answers at its address")

// errRemoved is for a shard that has left the list. Its users and passwords are no longer kept up to date.
var errRemoved = reply.Generic.Errorf("this node's shard has been removed from the cluster: use a node of another shard")

// The callers that a handler serves.
const anyShard, listedShards = true, false

// handle makes the node answer the call with serve, whose errors must be replies.
func (c call[A, R]) handle(l *local, servesRemoved bool, serve func(context.Context, A) (R, error)) {
	raftnode.ShardCall[Request[A], Response[R]](c).Handle(l.Node, func(req Request[A]) Response[R] {
		s := l.state.Load()
		switch {
		case req.To == 0 && servesRemoved: // from one who is about to add whichever cluster this is
		case s == nil && req.Group != l.Node.Status().ClusterID, s != nil && (s.Cluster != req.Cluster || s.Self != req.To):
			return Response[R]{Error: errOtherShard.Error()}
		case s != nil && !servesRemoved && s.WasRemoved(req.From):
			return Response[R]{Error: errRemoved.Error()}
		}
		result, err := serve(l.ctx, req.Args)
		if err != nil {
			return Response[R]{Error: err.Error()}
		}
		return Response[R]{Result: result}
	})
}

// send makes the call to one member. An error that is no [reply.Error] means that there was no answer.
func (c call[A, R]) send(ctx context.Context, l *local, to shard.Shard, peerAddr string, args A) (R, error) {
	own := l.state.Load()
	req := Request[A]{Cluster: own.Cluster, From: own.Self, To: to.ID, Group: to.Group, Args: args}
	response, err := raftnode.ShardCall[Request[A], Response[R]](c).Call(ctx, l.Node, peerAddr, req)
	if err == nil && response.Error != "" {
		err = reply.ParseError(response.Error)
	}
	return response.Result, err
}

// isAnswer reports whether the outcome of a call is the shard's word, rather than the failure of one member.
func isAnswer(err error) bool {
	code := reply.CodeOf(err)
	return err == nil || code != "" && code != reply.ClusterDown && code != reply.Uncertain
}

// wasNotApplied reports whether a call that failed surely changed nothing.
func wasNotApplied(err error) bool {
	return errors.Is(err, raftnode.ErrUnsent) || reply.CodeOf(err) == reply.ClusterDown
}

// afterChange makes the error of a later part honest, if an earlier part has been applied.
func afterChange(err error) error {
	if reply.CodeOf(err) == reply.ClusterDown {
		return reply.Uncertain.Errorf("%s. Send the command again to finish it", messageOf(err))
	}
	return err
}

func (s *Service) handleCalls() {
	l := s.local
	stepCall.handle(l, listedShards, l.stepEncoded)
	bulkStepCall.handle(l, listedShards, l.stepEncoded)
	viewCall.handle(l, anyShard, func(ctx context.Context, _ bool) (View, error) { return l.view(ctx, s.mover.problem.Load()) })
	clockCall.handle(l, anyShard, func(context.Context, bool) (int64, error) { return l.now() })
	attemptCall.handle(l, anyShard, func(ctx context.Context, number uint64) (bool, error) {
		state, err := l.current(ctx)
		return err == nil && state.IsAttempting(number), err
	})
	locateCall.handle(l, anyShard, func(ctx context.Context, _ bool) (bool, error) { return true, l.Node.Sync(ctx) })
	exchangeCall.handle(l, anyShard, l.answerNews)
	commonCall.handle(l, listedShards, s.keeper.serve)
}
