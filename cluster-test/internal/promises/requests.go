package promises

import (
	"crypto/sha1"
	"fmt"
	"slices"
	"sync"

	"github.com/tenuredb/tenure/cluster-test/internal/history"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// requests is the workload of ONCE. Each request appends its key to a ledger, and is answered with its place
// there. It goes from node to node until it has a reply, and sometimes beyond.
type requests struct {
	prefix, ledger string
	resends        backlog[*request]

	mu  sync.Mutex
	all []*request
}

type request struct {
	key      string
	form     form
	script   string
	attempts []attempt // in the order in which they ended
}

// An attempt is one sending of a request.
type attempt struct {
	node     string
	outcome  history.Outcome
	fellBack bool   // from EVALSHA to EVAL
	reply    string // if Done
	place    int64  // in the ledger, from 1, by the reply
}

const (
	// rememberMs outlasts any round.
	rememberMs = 3600_000
	// requestScript has a number that differs from run to run in its reply. The comment makes a new script of it.
	requestScript = `return {redis.call('TIME')[2], redis.call('RPUSH', KEYS[1], ARGV[1])} -- `
)

func newRequests(prefix string) *requests {
	return &requests{prefix: prefix, ledger: prefix + "requests"}
}

func (w *requests) Roles() []Role      { return []Role{{"ONCE", w.step}} }
func (w *requests) LastRead() []string { return []string{"LRANGE " + w.ledger + " 0 -1"} }

func (w *requests) Keys() []string {
	keys := []string{w.ledger}
	for _, r := range w.all {
		keys = append(keys, r.key)
	}
	return keys
}

func (w *requests) step(c Client) (history.Outcome, error) {
	r, resent := w.resends.take(c.Node)
	if !resent {
		r = w.newRequest(c)
	}
	// An impatient client tries another node while its first attempt may still be under way.
	impatient := !resent && c.Random.IntN(6) == 0
	if impatient {
		w.resends.put(r, c.Node)
	}
	a, err := w.send(c, r)
	w.mu.Lock()
	defer w.mu.Unlock()
	r.attempts = append(r.attempts, a)
	switch {
	case impatient, a.outcome == Unsent && !resent:
	case a.outcome != history.Done, c.Random.IntN(5) == 0:
		w.resends.put(r, c.Node)
	}
	return a.outcome, err
}

func (w *requests) newRequest(c Client) *request {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := &request{
		key: fmt.Sprint(w.prefix, "once", len(w.all)), form: pick(c.Random, forms...),
		script: fmt.Sprint(requestScript, w.prefix, c.Random.IntN(3)),
	}
	w.all = append(w.all, r)
	return r
}

func (w *requests) send(c Client, r *request) (a attempt, err error) {
	a.node = c.Node
	guard, push := words("ONCE", r.key, rememberMs), words("RPUSH", w.ledger, r.key)
	script := func(verb, body string) []string {
		return slices.Concat(guard, []string{verb, body, "1", w.ledger, r.key})
	}
	var v reply.Value
	switch r.form {
	case plain:
		v, a.outcome, err = c.Call(slices.Concat(guard, push))
	case multi:
		v, a.outcome, err = c.Call(transaction(guard, words("LLEN", w.ledger), push)...)
	case scripted:
		// A request that began as EVALSHA may be resent as EVAL, and the other way round.
		if c.Random.IntN(4) > 0 {
			v, a.outcome, err = c.Call(script("EVALSHA", fmt.Sprintf("%x", sha1.Sum([]byte(r.script)))))
			if a.fellBack = v.Code() == noScript; !a.fellBack {
				break
			}
		}
		v, a.outcome, err = c.Call(script("EVAL", r.script))
	}
	if a.outcome != history.Done || err != nil {
		return a, err
	}
	if hasError(v) {
		return a, unexpected(guard, v)
	}
	a.reply, a.place = resptest.Format(v), v.Int
	if len(v.Items) > 0 {
		a.place = v.Items[len(v.Items)-1].Int
	}
	return a, nil
}
