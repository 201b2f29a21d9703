package protocol

import (
	"slices"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A pipeline is the calls that will go to the node together, and the replies that the
// connection has made meanwhile, such as QUEUED, which wait for their turn.
type pipeline struct {
	calls []command.Call
	held  []heldReply
	// reach has the subscriber count of each PUBLISH among the calls. It is taken
	// beforehand: afterwards, those who have heard the message may be gone.
	reach []int
}

// A heldReply follows the replies to the first so many calls.
type heldReply struct {
	after int
	value reply.Value
}

// forward adds a call to the pipeline.
func (c *conn) forward(call command.Call) {
	p := &c.pipeline
	p.calls = append(p.calls, call)
	p.reach = c.appendReach(p.reach, call)
	if c.caching != nil {
		c.caching.note(call)
	}
}

// answer gives a reply that does not depend on the pipeline, without cutting it short.
func (c *conn) answer(value reply.Value) {
	if p := &c.pipeline; len(p.calls) > 0 {
		p.held = append(p.held, heldReply{len(p.calls), value})
	} else {
		c.reply(value)
	}
}

// settle runs the pipeline and writes its replies. It reports whether to go on.
func (c *conn) settle() bool {
	p := c.pipeline
	// The node may keep what it is given, so the next calls take other memory.
	c.pipeline = pipeline{calls: p.calls[len(p.calls):]}
	c.pace()
	c.pacePublisher(p.reach)
	c.beforeTracked()
	for done := 0; done < len(p.calls) && c.out.Err() == nil; {
		if c.server.ctx.Err() != nil || c.killed.Load() {
			c.closing = true
			break
		}
		began := time.Now()
		replies := c.server.node.Do(c.server.ctx, &c.session, c.db, slices.Clip(p.calls[done:]))
		if len(replies) == 0 {
			panic("protocol: Node.Do answered no call")
		}
		c.server.commands.Add(uint64(len(replies)))
		c.recordTrip(p.calls[done:done+len(replies)], replies, time.Since(began))
		c.beginReplies(replies)
		for _, value := range replies {
			if len(p.reach) > 0 {
				value, p.reach = withReach(p.calls[done], value, p.reach)
			}
			c.out.Reply(value)
			for done++; len(p.held) > 0 && p.held[0].after == done; p.held = p.held[1:] {
				c.reply(p.held[0].value)
			}
		}
		c.endReplies()
		if done < len(p.calls) {
			c.pace()
		}
	}
	c.afterTracked()
	c.closing = c.closing || c.killed.Load()
	return !c.closing && c.out.Err() == nil
}

// ask runs one call by itself, once the pipeline is settled.
func (c *conn) ask(call command.Call) reply.Value {
	reach := c.appendReach(nil, call)
	c.pacePublisher(reach)
	value := c.server.node.Do(c.server.ctx, &c.session, c.db, []command.Call{call})[0]
	value, _ = withReach(call, value, reach)
	return value
}

// ownCall makes a call that no client sent.
func ownCall(args ...string) command.Call {
	call, err := command.Parse(args)
	if err != nil {
		panic(err) // the arguments are part of the program
	}
	return call
}
