package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
)

// A client talks to the node of one machine, and reconnects when that has restarted. With shards it
// follows MOVED instead; see [router].
type client struct {
	*report
	machine   *machine
	random    *rand.Rand
	succeeded atomic.Bool
	router    *router // nil without shards

	// The connection. Its process is nil while there is none.
	process *process
	node    *session.Node
	session *session.Session
}

func (c *cluster) client(m *machine) *client { return &client{report: c.report, machine: m} }

// An answer is what a client learned about one command.
type answer struct {
	reply   reply.Value // unless the outcome is Lost
	outcome history.Outcome
	at      time.Time
}

func (a answer) isMoved() bool { return a.reply.Code() == reply.Moved }

// repeat runs the step, whenever the node is up, until ctx ends.
func (c *client) repeat(ctx context.Context, step func(*client)) {
	for ctx.Err() == nil {
		if c.connect() {
			step(c)
		}
		// The pause bounds the history, and makes clients overlap in ever new ways.
		time.Sleep(between(c.random, time.Millisecond, 150*time.Millisecond))
	}
}

// connect reports whether the client has a connection, which it opens if need be. A client notices
// that one has broken only by a command that is Lost.
func (c *client) connect() bool {
	if c.process != nil {
		return true
	}
	if c.router != nil {
		return c.router.connectToAny(c)
	}
	p := c.machine.running()
	node := p.serving()
	if node == nil {
		return false
	}
	c.process, c.node, c.session = p, node, new(session.Session)
	return true
}

// pipeline sends commands together, and returns an answer for each. The client must be connected.
func (c *client) pipeline(commands ...[]string) []answer {
	return c.exchange(mustParseAll(commands), c.do)
}

// transact sends commands as a transaction. The client must be connected.
func (c *client) transact(commands ...[]string) answer {
	return c.exchange([]command.Call{command.Transaction(mustParseAll(commands))}, c.do)[0]
}

func (c *client) do(calls []command.Call) []reply.Value {
	return c.node.Do(c.process.ctx, c.session, 0, calls)
}

// block sends a blocking command. The client must be connected.
func (c *client) block(args ...string) answer {
	return c.exchange([]command.Call{mustParse(args)}, func(rest []command.Call) []reply.Value {
		return []reply.Value{c.node.Block(c.process.ctx, c.session, 0, rest[0], nil)}
	})[0]
}

// read sends one command, and fails unless that is done.
func (c *client) read(args ...string) (reply.Value, error) {
	if !c.connect() {
		return reply.Value{}, fmt.Errorf("%s is down", c.machine)
	}
	a := c.pipeline(args)[0]
	if a.outcome != history.Done || a.reply.IsError() {
		return reply.Value{}, fmt.Errorf("%s on %s is %s: %s", args[0], c.machine, a.outcome, a.reply.Text)
	}
	return a.reply, nil
}

// exchange is exchangeHere, but follows MOVED.
func (c *client) exchange(calls []command.Call, send func(rest []command.Call) []reply.Value) []answer {
	if c.router != nil {
		return c.router.exchange(c, calls, send)
	}
	return c.exchangeHere(calls, send)
}

// exchangeHere calls send until every call has its reply, or the connection breaks. After a MOVED it sends no more,
// and the rest get that answer too.
func (c *client) exchangeHere(calls []command.Call, send func(rest []command.Call) []reply.Value) []answer {
	first := calls[0].Spec
	writes := first.Is(command.Write) && !first.Is(command.Blocking)
	if writes {
		defer c.traffic.beginWrite()()
	}
	var answers []answer
	for len(answers) < len(calls) && c.process.serving() != nil {
		replies := send(calls[len(answers):])
		if !c.process.alive() {
			break // these replies were never sent
		}
		for _, v := range replies {
			answers = append(answers, answer{v, history.OutcomeOf(v), time.Now()})
		}
		if last := answers[len(answers)-1]; last.isMoved() {
			answers = append(answers, slices.Repeat([]answer{last}, len(calls)-len(answers))...)
		}
	}
	for len(answers) < len(calls) {
		answers, c.process = append(answers, answer{outcome: history.Lost, at: time.Now()}), nil
	}
	for _, a := range answers {
		if !a.isMoved() {
			c.tally.addOutcome(a.outcome)
		}
	}
	if answers[0].outcome == history.Done {
		c.succeeded.Store(true)
		if writes {
			c.traffic.noteAcknowledgement()
		}
	}
	return answers
}

func mustParseAll(commands [][]string) []command.Call {
	calls := make([]command.Call, len(commands))
	for i, args := range commands {
		calls[i] = mustParse(args)
	}
	return calls
}

func mustParse(args []string) command.Call {
	call, err := command.Parse(args)
	if err != nil {
		panic(err) // a mistake in a workload
	}
	return call
}
