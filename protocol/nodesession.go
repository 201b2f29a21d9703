package protocol

import (
	"context"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
)

// A dataNode runs the commands that touch data.
type dataNode interface {
	shardNode
	// Do runs calls that all have a handler in the state machine, in database db. It answers at
	// least the first, in order, and gives failures as error replies. The caller asks again for the
	// rest. The node may go on reading calls after Do has returned.
	Do(ctx context.Context, s *session.Session, db int, calls []command.Call) []reply.Value
	// Block runs a Blocking command, and waits as the command says. The end of ctx means that the
	// client has left. Closing release ends the wait like a timeout.
	Block(ctx context.Context, s *session.Session, db int, call command.Call, release <-chan struct{}) reply.Value
}

// A nodeSession is a connection's way to the node. It holds what accompanies each call: the user,
// the read mode and the selected database.
type nodeSession struct {
	session.Session
	db int
	// asReplica is set once the client has sent READONLY to a shard, as cluster clients do to what they take for a replica.
	asReplica bool

	ctx    context.Context
	node   dataNode
	broker *broker
}

// do makes one round trip, and returns the replies to at least the first of the calls.
func (s *nodeSession) do(ctx context.Context, calls []command.Call) []reply.Value {
	replies := s.node.Do(ctx, &s.Session, s.db, calls)
	if len(replies) == 0 {
		panic("protocol: Node.Do answered no call")
	}
	return replies
}

// doOne runs a call by itself. The pipeline must be empty.
func (s *nodeSession) doOne(call command.Call) reply.Value {
	receivers := s.broker.countReceivers(nil, call)
	s.broker.pace(receivers)
	value := s.do(s.ctx, []command.Call{call})[0]
	return receivers.fillIn(call, value)
}

func (s *nodeSession) block(ctx context.Context, call command.Call, release <-chan struct{}) reply.Value {
	return s.node.Block(ctx, &s.Session, s.db, call, release)
}

var sessionCommands = family(func(c *conn) *nodeSession { return &c.session }, methods[*nodeSession]{
	"select":    (*nodeSession).selectDB,
	"readonly":  (*nodeSession).readOnly,
	"readwrite": (*nodeSession).readWrite,

	"client|no-touch": (*nodeSession).setNoTouch,
})

func (s *nodeSession) selectDB(call command.Call) reply.Value {
	if s.node.Shard() != nil {
		if err := call.CheckOnShard(); err != nil {
			return reply.Err(err)
		}
	}
	db, err := command.ParseDatabase(call.Args[1])
	if err != nil {
		return reply.Err(err)
	}
	s.db = db
	return reply.OK()
}

// readOnly leaves reads linearizable on a shard, because some cluster clients send it on every connection.
func (s *nodeSession) readOnly(command.Call) reply.Value {
	s.asReplica = s.node.Shard() != nil
	s.Stale = !s.asReplica
	return reply.OK()
}

func (s *nodeSession) readWrite(command.Call) reply.Value {
	s.Stale, s.asReplica = false, false
	return reply.OK()
}

func (s *nodeSession) setNoTouch(call command.Call) reply.Value {
	return setSwitch(&s.NoTouch, call.Args[2])
}

// reset is the session's part in RESET. The rest of the Session stays, because a write whose
// outcome is uncertain must still be fenced.
func (s *nodeSession) reset() { s.db, s.Stale, s.asReplica, s.NoTouch = 0, false, false, false }
