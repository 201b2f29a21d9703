package simulation

import (
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/session"
)

// maxRedirects is how often a client follows MOVED for one command. After that, the command counts as refused.
const maxRedirects = 5

// A router makes a client follow MOVED. It keeps no map of slots: the client stays with a node until that sends it on.
//
// MOVED names a shard's leader, but every node serves. So a client goes to the machine in its own seat of that shard,
// and to the named one only if that is down.
type router struct {
	fleet *fleet
	seat  int
	// sessions stand for the connections, which stay open while the client is elsewhere.
	sessions map[*process]*session.Session
}

// client returns one whose seat is that of a machine.
func (f *fleet) client(m *machine) *client {
	_, seat := f.find(m.clientAddr())
	return &client{report: f.report, machine: m, router: &router{fleet: f, seat: seat, sessions: map[*process]*session.Session{}}}
}

// connectToAny connects a client to some node that is up, in its own seat if it can.
func (r *router) connectToAny(c *client) bool {
	var seated, all []*machine
	for _, s := range r.fleet.shards {
		seated, all = append(seated, s.machines[r.seat]), append(all, s.machines...)
	}
	return r.connectToFirst(c, slices.Concat(seated, all)...)
}

func (r *router) connectToFirst(c *client, machines ...*machine) bool {
	for _, m := range machines {
		p := m.running()
		node := p.serving()
		if node == nil {
			continue
		}
		if r.sessions[p] == nil {
			r.sessions[p] = new(session.Session)
		}
		c.process, c.node, c.session = p, node, r.sessions[p]
		return true
	}
	return false
}

// exchange sends calls, which must be of one slot. It sends those that get MOVED again, to the shard that is named.
func (r *router) exchange(c *client, calls []command.Call, send func(rest []command.Call) []reply.Value) []answer {
	answers := c.exchangeHere(calls, send)
	for redirects := range maxRedirects {
		first := slices.IndexFunc(answers, answer.isMoved)
		if first < 0 {
			break
		}
		if slices.ContainsFunc(answers[first:], func(a answer) bool { return !a.isMoved() }) {
			c.violate(legalHistory, "in one round trip, a command of the same slot was not redirected after one that was: %+v", answers)
		}
		time.Sleep(time.Duration(redirects) * time.Millisecond) // the node that sent it back may be a little behind
		if !r.follow(c, answers[first].reply) {
			break
		}
		answers = append(answers[:first], c.exchangeHere(calls[first:], send)...)
	}
	return answers
}

// follow connects a client to the shard that a MOVED names.
func (r *router) follow(c *client, moved reply.Value) bool {
	words := strings.Fields(moved.Text)
	owner, named := r.fleet.find(words[len(words)-1])
	if owner == nil {
		c.violate(legalHistory, "%q names no node", moved.Text)
		return false
	}
	c.tally.addEffect(redirected)
	return r.connectToFirst(c, owner.machines[r.seat], owner.machines[named])
}
