package protocol

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/protocol/session"
)

// run answers the commands of one chunk, in order.
func (c *conn) run(commands [][]string) {
	c.subscriptions.sendMessages()
	c.pipeline.reserve(len(commands))
	last := c.client.lastCommand()
	for _, args := range commands {
		last = c.runCommand(args)
		if !c.out.Usable() {
			break
		}
	}
	c.pipeline.flush()
	c.pipeline.release()
	c.authorizer.endChunk()
	c.transaction.endChunk()
	c.countRegistered()
	c.publish(last)
}

// runCommand dispatches a command, and uses up what CLIENT REPLY SKIP and CLIENT CACHING have said
// about it. It returns the command's Spec, or nil if args are not a valid command.
func (c *conn) runCommand(args []string) *command.Spec {
	skipped := c.replyMode.takeSkip()
	call, err := c.check(args)
	switch {
	case err == nil:
		c.dispatch(call)
	case isHTTP(args[0]):
		c.dropHTTP()
	default:
		c.transaction.refuse(args[0], err)
	}
	if skipped {
		c.pipeline.flush()
		c.replyMode.endSkip()
	}
	if !c.transaction.isOpen() {
		c.cache.afterCommand(call.Spec)
	}
	return call.Spec
}

// check returns the call as it is to run, or why it must not run.
func (c *conn) check(args []string) (command.Call, error) {
	call, err := c.parse(args)
	if err == nil && c.server.cfg.Observer {
		err = checkObserver(c, call)
	}
	if err != nil {
		return call, err
	}
	err = c.authorizer.authorize(call)
	if err == nil && c.server.pauser.current.Load() != nil {
		err = c.holdWhilePaused(call)
	}
	if err == nil {
		err = c.subscriptions.checkAllowed(call.Spec)
	}
	if err == nil && call.Spec.Is(command.SetsPasswords) {
		call, err = call.HashPasswords()
	}
	if err != nil {
		c.server.stats.usage.reject(call.Spec)
		return call, err
	}
	c.auditor.expect(call)
	c.server.monitors.show(call, c.session.db, c.client.socket)
	return call, nil
}

// holdWhilePaused returns once no pause holds an authorized call, or else why the call must not run.
// The connection's earlier calls are answered first.
func (c *conn) holdWhilePaused(call command.Call) error {
	pauser := c.server.pauser
	for p := pauser.current.Load(); p != nil && p.holds(call, c.transaction.queued()); p = pauser.current.Load() {
		pauser.waiting.Add(1)
		resumed := c.pipeline.flush() && c.waiter.awaitUnpause(c.server.stopping, call.Spec, p.ended)
		pauser.waiting.Add(-1)
		if !resumed {
			c.out.End()
			return errStillPaused
		}
		if err := c.authorizer.authorize(call); err != nil { // the user may have changed meanwhile
			return err
		}
	}
	return nil
}

// parse identifies a command, in the way of a shard if the node is of one.
func (c *conn) parse(args []string) (command.Call, error) {
	node, sentinelPort := c.server.node, c.server.cfg.Sentinel
	sharded := node.Shard() != nil
	call, err := parse(args, sentinelPort, sharded)
	if err != nil || sharded || call.Spec.Name != "cluster" {
		return call, err
	}
	// A restarted node may yet find in its log that it is of a shard. A client that is told otherwise does not ask again.
	node.AwaitReplay(c.server.stopping)
	return parse(args, sentinelPort, node.Shard() != nil)
}

// parse is command.ParseFor for the commands that this kind of port serves. It also keeps clients
// from sending what only nodes may, and from publishing Sentinel's events.
func parse(args []string, sentinelPort, sharded bool) (command.Call, error) {
	if sentinelPort && !slices.Contains(onSentinelPort, command.Keyword(args[0])) {
		return command.Call{}, command.ErrUnknownCommand(args)
	}
	call, err := command.ParseFor(args, sharded)
	if err != nil {
		return call, err
	}
	if call.Spec.Is(command.Internal) {
		return command.Call{}, fmt.Errorf("ERR only a node may send '%s'", call.Spec.Name)
	}
	return call, call.CheckChannel()
}

// dispatch queues a call, adds it to the pipeline, or answers it.
func (c *conn) dispatch(call command.Call) {
	spec := call.Spec
	switch {
	case c.transaction.isOpen() && !spec.Is(command.NotQueued):
		c.transaction.enqueue(call)
	case spec.TouchesData() && !call.MayWait():
		c.pipeline.add(call)
	case spec.Is(command.BeginsTransaction):
		c.transaction.begin(call, c.server.stats.usage)
	case spec.Is(command.RunsTransaction):
		c.exec()
	case spec.Is(command.SetsCaching): // it precedes each read, so a flush here would undo pipelining
		c.pipeline.answer(c.cache.caching(call))
	default:
		c.runAlone(call)
	}
}

// runAlone answers a call that must see the effects of all earlier ones.
func (c *conn) runAlone(call command.Call) {
	if !c.pipeline.flush() {
		return
	}
	switch {
	case call.Spec.Is(command.Blocking) && call.Spec.HasHandler():
		c.blockOnKeys(call)
	case call.Spec.Is(command.Blocking):
		c.blockOnReplicas(call)
	default:
		began := time.Now()
		value := runHandler(c, call, "")
		c.recorder.record([]command.Call{call}, []reply.Value{value}, time.Since(began))
		c.countRegistered()
		c.out.Answer(value)
	}
}

// blockOnKeys serves a command such as BLPOP or XREAD BLOCK.
func (c *conn) blockOnKeys(call command.Call) {
	c.waiter.block(call.Spec, session.WaitMemory(call), func(ctx, waiting context.Context) reply.Value {
		return c.session.block(ctx, call, waiting.Done())
	})
	c.cache.afterBlocked(call)
}

// blockOnReplicas serves WAIT and WAITAOF.
func (c *conn) blockOnReplicas(call command.Call) {
	r, err := parseWait(call.Args[1:])
	if err != nil {
		c.publish(call.Spec)
		c.out.Answer(reply.Err(err))
		return
	}
	c.waiter.block(call.Spec, 0, func(ctx, waiting context.Context) reply.Value {
		ctx, cancel := notify.Either(ctx, waiting)
		defer cancel()
		return r.await(ctx, c.server.node)
	})
}

// isHTTP recognises a web request. A web page can make a browser send one to any port, and the
// lines of its body would run as inline commands.
func isHTTP(name string) bool {
	return strings.EqualFold(name, "POST") || strings.EqualFold(name, "Host:")
}

func (c *conn) dropHTTP() {
	c.pipeline.flush()
	c.server.warnOfHTTP.Do(func() {
		c.server.cfg.Logger.Warn("dropped an HTTP request to the Redis port; further ones are dropped silently",
			"client", c.client.socket.RemoteAddr())
	})
	c.out.End()
}
