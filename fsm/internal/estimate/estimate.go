// Package estimate bounds the work of a log entry without running it, from the costs that the
// command table states. The leader uses the bound to decide whether an entry needs a rehearsal.
package estimate

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/feed"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/store"
)

// unknownWork stands for work that cannot be told without running the call. It is more than any
// budget, and yet millions of it can be added up.
const unknownWork keyspace.Work = 1 << 40

// An Estimate is the most work that a call can take, beyond what is in proportion to its arguments.
type Estimate struct {
	// Work is a bound whether or not the calls before this one run.
	Work keyspace.Work
	// Added is a tighter bound that holds only if they all run, as an element is removed only
	// once.
	Added keyspace.Work
	// Feeding is the part of Work and of Added that is for passing what is overdue to feeds.
	Feeding keyspace.Work
	// Loose is set if the call may well take far less.
	Loose bool

	// Largest is the Work of a transaction's costliest call.
	Largest keyspace.Work
	// Pass is the work of going once through each key that a transaction names, as the keys are now.
	Pass keyspace.Work
}

// An Estimator works out the [Estimate] of each call of an entry from the stated costs, without
// running any. It looks at the keys as they are before the entry, and allows for what the
// earlier calls may have added to them.
type Estimator struct {
	keys   *keyspace.Tx
	shared *store.Shared
	// overdue is set if a call may meet something that has yet to be fed.
	overdue bool
	// lost is set once a call may have resized keys in ways that cannot be followed.
	lost bool
	// named has the keys on whose sizes some call's work depends.
	named map[string]*trackedKey
	// passes has each key's share of the running transaction's Pass.
	passes map[string]keyspace.Work
}

// A trackedKey follows a key through an entry.
type trackedKey struct {
	seen bool
	db   int
	// alone is the key's state if any of the earlier calls may be left out, and inTurn its state if
	// they all run.
	alone, inTurn command.KeyState
}

// New returns an Estimator. keys must read at the time of the entry.
func New(keys *keyspace.Tx, shared *store.Shared) *Estimator {
	return &Estimator{keys: keys, shared: shared, overdue: shared.HasFeeds() && keys.HasOverdue()}
}

// Prepare must be given every call of the entry before the first is estimated.
func (e *Estimator) Prepare(call command.Call) { e.prepare(call, call.Records() > 0) }

// prepare is Prepare for a call whose reply ONCE may store.
func (e *Estimator) prepare(call command.Call, stored bool) {
	for g := call.Guard; g != nil; g = g.Next {
		e.Prepare(g.Call())
	}
	c := call.Cost()
	switch {
	case call.Ran():
	case call.IsTransaction():
		for _, queued := range call.Body.Calls {
			e.prepare(queued, stored || queued.Records() > 0)
		}
	case c.DependsOnData() || stored:
		if e.named == nil {
			e.named = map[string]*trackedKey{}
		}
		for _, key := range keysOrNone(call) {
			if (c.OnKey != nil || stored) && e.named[key] == nil {
				e.named[key] = new(trackedKey)
			}
		}
	}
}

// AllLight reports whether the calls that were prepared all have an Estimate of nothing.
func (e *Estimator) AllLight() bool { return e.named == nil && !e.overdue }

// Select names the database of the calls that follow.
func (e *Estimator) Select(db int) { e.keys.Select(db) }

// Estimate returns the estimate of a call. It must be given the calls in the order of the entry.
func (e *Estimator) Estimate(call command.Call) (total Estimate) {
	records := call.Records()
	if !call.IsTransaction() {
		return e.estimateGuarded(call, records)
	}
	defer e.Select(e.keys.Selected())
	e.passes = map[string]keyspace.Work{}
	for _, queued := range call.Body.Calls {
		one := e.estimateGuarded(queued, records+queued.Records())
		total.add(one)
		total.Largest = max(total.Largest, one.Work)
	}
	for _, pass := range e.passes {
		total.Pass = addWork(total.Pass, pass)
	}
	e.passes = nil
	return total
}

// estimateGuarded is estimate for a command with its guards, whose reply may go into so many records of ONCE.
func (e *Estimator) estimateGuarded(call command.Call, records int) (total Estimate) {
	for g := call.Guard; g != nil; g = g.Next {
		total.add(e.estimate(g.Call()))
	}
	if call.IsBareGuard() || call.Ran() {
		return total
	}
	total.add(e.estimate(call))
	if records > 0 {
		work, added := e.onKeys(call, command.StoringReply)
		total.add(Estimate{Work: work.Times(records), Added: added.Times(records), Loose: true})
	}
	return total
}

func (est *Estimate) add(other Estimate) {
	est.Work, est.Added, est.Feeding = addWork(est.Work, other.Work), addWork(est.Added, other.Added), addWork(est.Feeding, other.Feeding)
	est.Loose = est.Loose || other.Loose
}

// addWork adds without overflowing. A sum of several unknowns stays larger than a single one.
func addWork(a, b keyspace.Work) keyspace.Work { return min(a+b, 4*unknownWork) }

func (e *Estimator) estimate(call command.Call) (est Estimate) {
	c := call.Cost()
	switch {
	case c.OnDatabase:
		est.Work, est.Added = unknownWork, unknownWork
		size := e.keys.DatabaseSize()
		e.notePass("", command.PassWork(size))
	case c.OnKey != nil:
		est.Work, est.Added = e.onKeys(call, c)
	case c.Resizes && e.passes != nil:
		for _, key := range keysOrNone(call) {
			e.notePass(key, command.PassWork(e.keys.Size(key)))
		}
	}
	est.Feeding = e.feeding(call, c)
	est.Work, est.Added = addWork(est.Work, est.Feeding), addWork(est.Added, est.Feeding)
	est.Loose = est.Work > 0 && (!c.Tight || e.lost || est.Feeding > 0)
	e.follow(call, c)
	return est
}

// keysOrNone returns the keys of a call. For a call without keys it returns the key "", so that its
// cost is still counted.
func keysOrNone(c command.Call) []string {
	keys := c.Spec.KeysIn(c.Args)
	if len(keys) == 0 {
		return []string{""}
	}
	return keys
}

// onKeys returns the Work and Added of a call whose cost lies in the keys that it names.
func (e *Estimator) onKeys(call command.Call, c *command.Cost) (work, added keyspace.Work) {
	const lookingUp = 4 * keyspace.EditWork // for a key, whatever its size
	work = keyspace.StepWork.Times(len(call.Args)) + keyspace.CopyWork(2*call.Size())
	added = work
	keys, args := keysOrNone(call), command.Args(call.Args[1:])
	if len(keys) > 1 && args.Size() > manyArguments {
		args = args[len(args)-1:] // each key's cost would read them all
		e.lost = true
	}
	for _, name := range keys {
		key := e.track(name)
		alone := key.alone
		onKey := min(c.OnKey(args, &alone), unknownWork)
		e.notePass(name, onKey)
		work = addWork(work, lookingUp+onKey)
		added = addWork(added, lookingUp+min(c.OnKey(args, &key.inTurn), unknownWork))
	}
	if e.lost {
		return unknownWork, unknownWork
	}
	return min(work, unknownWork), min(added, unknownWork)
}

// track returns what is known of a key that was prepared.
func (e *Estimator) track(name string) *trackedKey {
	key := e.named[name]
	if !key.seen {
		state := command.KeyState{Size: e.keys.Size(name)}
		*key = trackedKey{seen: true, db: e.keys.Selected(), alone: state, inTurn: state}
	}
	e.lost = e.lost || key.db != e.keys.Selected()
	return key
}

func (e *Estimator) notePass(key string, work keyspace.Work) {
	if e.passes != nil {
		e.passes[key] = max(e.passes[key], work)
	}
}

// follow allows for what a call may add to its keys.
func (e *Estimator) follow(call command.Call, c *command.Cost) {
	if c.Resizes {
		e.lost = true
		if call.Spec.Is(command.SelectsDB) {
			db, _ := command.ParseDatabase(call.Args[1])
			e.Select(db)
		}
	}
	if !call.Spec.Is(command.Write) || len(e.named) == 0 {
		return
	}
	keys := call.Spec.KeysIn(call.Args)
	elements, bytes := len(call.Args), call.Size()
	if c.Pads != nil {
		bytes += c.Pads(call.Args[1:])
	}
	for _, name := range keys {
		if e.named[name] == nil {
			continue
		}
		key := e.track(name)
		key.alone.Grow(elements, bytes)
		key.inTurn.Grow(elements, bytes)
	}
}

// feeding returns the work that a call may have with what is overdue and has to be fed.
func (e *Estimator) feeding(call command.Call, c *command.Cost) (work keyspace.Work) {
	switch {
	case c.ChangesPolicies, c.Flushes && (e.keys.HasOverdue() || e.lost):
		return unknownWork
	case !e.overdue || !call.Spec.IsLogged():
		return 0
	}
	// A key that moves may come to a feed, or overwrite a key that has one.
	// MOVE, which has one key, and COPY with options may take it to another database.
	leavesDatabase := call.Spec.Keys.Last == 1 || len(call.Args) > 3
	if c.Moves && leavesDatabase {
		return unknownWork
	}
	keys := call.Spec.KeysIn(call.Args)
	for _, key := range keys {
		switch {
		case e.lost && (c.Moves || e.shared.Policies.FeedsAnywhere(key)):
			return unknownWork
		case c.Moves || e.shared.Policies[e.keys.Selected()].Of(key).HasFeed:
			work = addWork(work, feed.MaxWork(key, e.keys.Size(key)))
		}
	}
	return work
}

// manyArguments is the size of arguments past which a call with several keys is not estimated.
const manyArguments = 4096
