package simulation

import (
	"fmt"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/cluster-test/internal/promises"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A sharedWorkload is one of those that real processes get too: locks, ONCE or sessions.
type sharedWorkload struct {
	promises.Workload
	tally   *tally
	replies []reply.Value // to its last read
}

func (w *sharedWorkload) newClients() (steps []func(*client)) {
	for _, role := range w.Roles() {
		steps = append(steps, func(c *client) {
			if _, err := role.Step(promises.Client{Node: c.machine.name, Random: c.random, Call: c.call}); err != nil {
				c.violate(legalHistory, "%s on %s: %v", role.Name, c.machine, err)
			}
		})
	}
	return steps
}

func (w *sharedWorkload) readAll(readers []*client) error {
	w.replies = nil
	for _, args := range resptest.Split(w.LastRead()...) {
		v, err := readers[0].read(args...)
		if err != nil {
			return err
		}
		w.replies = append(w.replies, v)
	}
	return nil
}

func (w *sharedWorkload) check(string) error {
	counts, err := w.Check(w.replies)
	w.tally.addFeats(counts)
	return err
}

// call is [promises.Client.Call]. It does with a transaction or a blocking command what a connection would.
func (c *client) call(commands ...[]string) (reply.Value, history.Outcome, error) {
	if !c.connect() {
		return reply.Value{}, promises.Unsent, nil
	}
	var a answer
	switch first := commands[0]; {
	case first[0] == "MULTI":
		a = c.transact(commands[1 : len(commands)-1]...)
	case mustParse(first).Spec.Is(command.Blocking):
		a = c.block(first...)
	default:
		a = c.pipeline(first)[0]
	}
	if a.outcome == history.Done && a.reply.IsError() && !promises.Expected(a.reply) {
		return a.reply, a.outcome, fmt.Errorf("%q: %s", commands, a.reply.Text)
	}
	return a.reply, a.outcome, nil
}
