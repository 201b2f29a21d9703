package promises

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
)

// locks is the workload of leases. Their holders append to a ledger under FENCED, in time or too late.
type locks struct {
	run     *Run
	leases  []string
	ledger  string
	serial  atomic.Int64
	resends backlog[*tenure] // whose ACQUIRE is in doubt

	mu      sync.Mutex
	tenures []*tenure
}

// A tenure is one owner's hold on a lease.
type tenure struct {
	key, owner string
	ms         int64 // of its ACQUIRE and of every RENEW, so its deadline never falls
	floor      int64 // the highest token that any client had before this one asked
	token      int64
	waited     bool
	// resent means that an earlier ACQUIRE is in doubt. That one may renew the lease at any time.
	resent bool
	acts   []act // of which only the last may be other than Done
}

// An act is something that an owner did after it was given its token.
type act struct {
	verb    verb
	outcome history.Outcome
	held    bool // by the reply, the token held the lease

	form   form   // of a write
	serial string // of a write

	// A renewal or a release also tells when it ran, and what LEASE GET said just before.
	at, holder, deadline int64
}

type verb string

const (
	write   verb = "write"
	renew   verb = "renewal"
	release verb = "release"
)

const appendScript = `return redis.call('XADD', KEYS[1], '*', 'serial', ARGV[1])`

func newLocks(run *Run, prefix string) *locks {
	return &locks{run: run, leases: []string{prefix + "lock1", prefix + "lock2"}, ledger: prefix + "fenced"}
}

func (l *locks) Roles() []Role      { return []Role{{"lock", l.step}} }
func (l *locks) Keys() []string     { return append([]string{l.ledger}, l.leases...) }
func (l *locks) LastRead() []string { return []string{"XRANGE " + l.ledger + " - +"} }

func (l *locks) step(c Client) (history.Outcome, error) {
	t, resent := l.resends.take(c.Node)
	if !resent {
		key := pick(c.Random, l.leases[0], l.leases[0], l.leases[1])
		longest := cmp.Or(l.run.LongLease.Milliseconds(), 120)
		t = &tenure{key: key, owner: fmt.Sprint("owner", l.serial.Add(1)), ms: pick(c.Random, 10, 40, 40, longest), floor: l.run.token.Load()}
	}
	outcome, err := l.acquire(c, t)
	if outcome != history.Done || err != nil {
		if inDoubt(outcome) || resent && outcome != Taken {
			t.resent = true
			l.resends.put(t, c.Node)
		}
		return outcome, err
	}
	l.run.token.raise(t.token)
	err = l.hold(c, t)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tenures = append(l.tenures, t)
	return outcome, err
}

// acquire tries once, waits, or does one after the other.
func (l *locks) acquire(c Client, t *tenure) (history.Outcome, error) {
	// The short wait races with the release, and the long one spans elections.
	block := pick(c.Random, "BLOCK 10", "BLOCK 400", "BLOCK 400")
	for i, option := range pick(c.Random, []string{""}, []string{block}, []string{"", block}, []string{"", block}) {
		command := words("LEASE ACQUIRE", t.key, t.owner, t.ms, option)
		v, outcome, err := c.Call(command)
		switch {
		case outcome != history.Done || err != nil:
			return outcome, err
		case v.Kind == reply.KindInt:
			t.token, t.waited = v.Int, i > 0
			return outcome, nil
		case !isNull(v):
			return outcome, unexpected(command, v)
		}
	}
	return Taken, nil
}

// hold follows a plan, until that ends or the cluster fails to answer.
func (l *locks) hold(c Client, t *tenure) error {
	const stall verb = "stall"
	plan := pick(c.Random,
		[]verb{write, release},
		[]verb{write, write, release},
		[]verb{write, renew, write, release},
		[]verb{write, release, write},
		[]verb{write, stall, write, release},
		[]verb{stall, write, renew, write, release},
		[]verb{renew, stall, write, write, release},
		[]verb{write}, // as if the holder had died
	)
	for _, next := range plan {
		a := act{verb: next}
		var err error
		switch next {
		case stall:
			// Some wake just before the deadline, and most after it.
			time.Sleep(time.Duration(t.ms-5+c.Random.Int64N(25)) * time.Millisecond)
			continue
		case write:
			err = l.write(c, t, &a)
		default:
			err = l.renewOrRelease(c, t, &a)
		}
		t.acts = append(t.acts, a)
		if a.outcome != history.Done || err != nil {
			return err
		}
	}
	return nil
}

func (l *locks) write(c Client, t *tenure, a *act) (err error) {
	a.form, a.serial = pick(c.Random, forms...), fmt.Sprint(l.serial.Add(1))
	guard, add := words("FENCED", t.key, t.token), words("XADD", l.ledger, "* serial", a.serial)
	var commands [][]string
	switch a.form {
	case plain:
		commands = [][]string{slices.Concat(guard, add)}
	case scripted:
		commands = [][]string{append(guard, "EVAL", appendScript, "1", l.ledger, a.serial)}
	case multi:
		commands = transaction(guard, add)
	}
	var v reply.Value
	if v, a.outcome, err = c.Call(commands...); a.outcome != history.Done || err != nil || v.Code() == stale {
		return err
	}
	a.held = true
	id := v
	if a.form == multi && len(v.Items) == 2 && v.Items[0].Text == "OK" {
		id = v.Items[1]
	}
	if id.Kind != reply.KindBulk {
		return unexpected(commands, v)
	}
	return nil
}

func (l *locks) renewOrRelease(c Client, t *tenure, a *act) (err error) {
	command := words("LEASE RELEASE", t.key, t.owner)
	if a.verb == renew {
		command = words("LEASE RENEW", t.key, t.owner, t.ms)
	}
	var replies []reply.Value
	if replies, a.at, a.outcome, err = l.run.timed(c, words("LEASE GET", t.key), command); replies == nil {
		return err
	}
	var want int64 // which a null has too
	if lease := replies[0].Items; len(lease) == 3 {
		a.holder, a.deadline = lease[1].Int, lease[2].Int
		switch {
		case lease[0].Text != t.owner:
		case a.verb == renew:
			want = a.holder
		default:
			want = 1
		}
	}
	a.held = a.holder == t.token
	if replies[1].Int != want || a.held && want == 0 {
		return unexpected([][]string{words("LEASE GET", t.key), command}, reply.Array(replies...))
	}
	return nil
}
