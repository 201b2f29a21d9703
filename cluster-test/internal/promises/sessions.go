package promises

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

// The policy of the sessions, in milliseconds.
const (
	sessionPrefix = "session:"
	idle          = 250
	lifetime      = 600
)

// sessions is the workload of IDLE and LIFETIME. The clients of all nodes visit the same few sessions, and
// replace each when it has ended.
type sessions struct {
	run    *Run
	prefix string
	begun  atomic.Bool
	// ticks orders the calls and their replies. The simulation's clock may stand still between two.
	ticks atomic.Int64

	mu      sync.Mutex
	keys    []string
	all     []*session
	current [len(habits)]*session
}

// A habit is how the clients treat a session.
type habit struct {
	hash       bool
	overwrites bool
	usedFor    int64 // after that many milliseconds it is only looked at
}

var habits = [...]habit{
	{usedFor: never},
	{usedFor: never, hash: true},
	{usedFor: never, overwrites: true},
	{usedFor: idle / 4},
}

type session struct {
	habit
	key     string
	created int64
	visits  []visit // the first is its creation
}

// A visit is one command on a session.
type visit struct {
	command          string
	called, returned int64 // ticks
	from, to         int64 // it ran between these cluster times
	uses             bool  // it renews the session, if it finds it
	// answered is false for a use that may or may not have renewed the session, or may yet do so.
	answered, found bool
	deadline        int64 // if the reply gave one
}

func newSessions(run *Run, prefix string) *sessions {
	return &sessions{run: run, prefix: sessionPrefix + prefix}
}

func (w *sessions) Roles() []Role      { return []Role{{"session", w.step}} }
func (w *sessions) Keys() []string     { return w.keys }
func (w *sessions) LastRead() []string { return nil }

func (w *sessions) step(c Client) (history.Outcome, error) {
	if !w.begun.Load() {
		_, outcome, err := c.Call(words("EXPIRY POLICY SET", sessionPrefix, "IDLE", idle, "LIFETIME", lifetime))
		if outcome == history.Done && err == nil {
			w.begun.Store(true)
		}
		return Unsent, err
	}
	// Each visit learns the time, and so bounds the next one closely.
	for _, slot := range c.Random.Perm(len(habits))[:2] {
		if outcome, err := w.serve(c, slot); outcome != history.Done || err != nil {
			return outcome, err
		}
	}
	return history.Done, nil
}

func (w *sessions) serve(c Client, slot int) (history.Outcome, error) {
	w.mu.Lock()
	s := w.current[slot]
	w.mu.Unlock()
	if s == nil {
		return w.create(c, slot)
	}
	visits, outcome, err := w.visit(c, s)
	w.mu.Lock()
	defer w.mu.Unlock()
	s.visits = append(s.visits, visits...)
	if outcome == history.Done && err == nil && !visits[0].found && w.current[slot] == s {
		w.current[slot] = nil
	}
	return outcome, err
}

// create leaves a session whose creation is in doubt to itself.
func (w *sessions) create(c Client, slot int) (history.Outcome, error) {
	w.mu.Lock()
	s := &session{habit: habits[slot], key: fmt.Sprint(w.prefix, len(w.keys))}
	w.keys = append(w.keys, s.key)
	w.mu.Unlock()
	// Frameworks state a TTL of their own.
	command := words("SET", s.key, "ada", pick(c.Random, "", "EX 3600"))
	if s.hash {
		command = words("HSET", s.key, "user ada")
	}
	called := w.ticks.Add(1)
	replies, now, outcome, err := w.run.timed(c, command)
	if replies == nil {
		return outcome, err
	}
	s.created = now
	s.visits = []visit{{command: command[0], called: called, returned: w.ticks.Add(1), from: now, to: now, uses: true, answered: true, found: true}}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.all, w.current[slot] = append(w.all, s), s
	return outcome, nil
}

// visit sends one command by itself, so that a read takes the path of reads. Then it asks the log for the time
// and the deadline.
func (w *sessions) visit(c Client, s *session) ([]visit, history.Outcome, error) {
	v := visit{called: w.ticks.Add(1), from: w.run.now.Load(), to: never}
	var command []string
	command, v.uses = s.nextCommand(c, v.from)
	answer, outcome, err := c.Call(command)
	v.command, v.returned = command[0], w.ticks.Add(1)
	switch {
	case err != nil, outcome == Unsent, outcome != history.Done && !v.uses:
		return nil, outcome, err
	case outcome != history.Done:
		return []visit{v}, outcome, nil // even a read that got CLUSTERDOWN may have its renewal in the log
	}
	v.answered, v.found = true, shows(v.command, answer)

	probe := visit{command: "PEXPIRETIME", called: w.ticks.Add(1), answered: true}
	replies, now, outcome, err := w.run.timed(c, words(probe.command, s.key))
	if replies == nil {
		return []visit{v}, outcome, err
	}
	v.to, probe.from, probe.to, probe.returned = now, now, now, w.ticks.Add(1)
	switch deadline := replies[0].Int; deadline {
	case history.Missing:
	case history.NoDeadline:
		probe.found, probe.deadline = true, never
	default:
		probe.found, probe.deadline = true, deadline
	}
	return []visit{v, probe}, outcome, nil
}

func (s *session) nextCommand(c Client, now int64) (command []string, uses bool) {
	switch {
	case now > s.created+s.usedFor || c.Random.IntN(8) == 0:
		return words(pick(c.Random, "TTL", "PTTL", "EXISTS", "TYPE"), s.key), false
	case s.hash:
		return words("HGETALL", s.key), true
	case s.overwrites && c.Random.IntN(2) == 0:
		// Without XX it could create a new session under the same key.
		return words("SET", s.key, "bob XX", pick(c.Random, "", "KEEPTTL", "EX 3600")), true
	}
	return words("GET", s.key), true
}

// shows reports whether a command's reply says that its key exists.
func shows(command string, v reply.Value) bool {
	switch command {
	case "TTL", "PTTL":
		return v.Int != history.Missing
	case "EXISTS":
		return v.Int == 1
	case "TYPE":
		return v.Text != "none"
	case "HGETALL":
		return len(v.Items) > 0
	}
	return !isNull(v)
}
