package command

import (
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
)

// UnknownWork stands for work that cannot be told without running the call. It is more than any
// budget, and yet millions of it can be added up.
const UnknownWork Work = 1 << 40

// An Estimate is the most work that a call can take, beyond what is in proportion to its arguments.
type Estimate struct {
	// Work holds whichever of the calls before it run.
	Work Work
	// Added holds only if they all do, as an element is removed only once.
	Added Work
	// Feeding is the part of both that is for feeding what is overdue.
	Feeding Work
	// Loose is set if the call may well take far less.
	Loose bool

	// Largest is the Work of a transaction's costliest call.
	Largest Work
	// Pass is the work of going once through each key that a transaction names, as the keys are now.
	Pass Work
}

// An Estimator works out the [Estimate] of each call of an entry from the stated costs, without
// running any. It looks at the keys as they are before the entry, and allows for what the
// earlier calls may have added to them.
type Estimator struct {
	keys   *keyspace.Tx
	shared *Shared
	// overdue is set if a call may meet something that has yet to be fed.
	overdue bool
	// lost is set once a call may have resized keys in ways that cannot be followed.
	lost bool
	// named has the keys on whose sizes some call's work depends.
	named map[string]*trackedKey
	// passes has each key's share of the running transaction's Pass.
	passes map[string]Work
}

// A keyState is what a key may be like when a call begins.
type keyState struct {
	keyspace.Size
	removal  Work // that has been counted for removing its elements
	textRead bool // a removal has been counted as reading all its text
	replaced bool // a string may be shorter than Bytes
}

// remove returns the work of removing up to count elements, which can happen to each only once.
func (k *keyState) remove(count int, each Work) Work {
	work := max(0, min(each.Times(min(count, k.Elements)), each.Times(k.Elements)-k.removal))
	k.removal += work
	return work
}

// A trackedKey follows a key through an entry.
type trackedKey struct {
	seen bool
	db   int
	// alone is the key if any of the earlier calls may have been left out, and inTurn if none was.
	alone, inTurn keyState
}

// NewEstimator takes a transaction that reads at the time of the entry.
func NewEstimator(keys *keyspace.Tx, shared *Shared) *Estimator {
	return &Estimator{keys: keys, shared: shared, overdue: shared.HasFeeds() && keys.HasOverdue()}
}

// Prepare must be given every call of the entry before the first is estimated.
func (e *Estimator) Prepare(call Call) {
	switch c := call.cost(); {
	case call.IsTransaction():
		for _, queued := range call.Body.Calls {
			e.Prepare(queued)
		}
	case c.dependsOnData():
		if e.named == nil {
			e.named = map[string]*trackedKey{}
		}
		for _, key := range call.keysOrNone() {
			if c.onKey != nil && e.named[key] == nil {
				e.named[key] = new(trackedKey)
			}
		}
	}
}

// AllLight reports whether the calls that were prepared all have an Estimate of nothing.
func (e *Estimator) AllLight() bool { return e.named == nil && !e.overdue }

// Select names the database of the calls that follow.
func (e *Estimator) Select(db int) { e.keys.Select(db) }

// Estimate takes the calls in the order of the entry.
func (e *Estimator) Estimate(call Call) (total Estimate) {
	if !call.IsTransaction() {
		return e.estimate(call)
	}
	defer e.Select(e.keys.Selected())
	e.passes = map[string]Work{}
	for _, queued := range call.Body.Calls {
		one := e.estimate(queued)
		total.Work, total.Added, total.Feeding = addWork(total.Work, one.Work), addWork(total.Added, one.Added), addWork(total.Feeding, one.Feeding)
		total.Loose, total.Largest = total.Loose || one.Loose, max(total.Largest, one.Work)
	}
	for _, pass := range e.passes {
		total.Pass = addWork(total.Pass, pass)
	}
	e.passes = nil
	return total
}

// addWork keeps the sum of many unknowns apart from a single one, and from overflowing.
func addWork(a, b Work) Work { return min(a+b, 4*UnknownWork) }

func (e *Estimator) estimate(call Call) (est Estimate) {
	if call.Ran() {
		return est
	}
	c := call.cost()
	switch {
	case c.onDatabase:
		est.Work, est.Added = UnknownWork, UnknownWork
		size := e.keys.DatabaseSize()
		e.notePass("", combining(nil, &keyState{Size: size}))
	case c.onKey != nil:
		est.Work, est.Added = e.onKeys(call, c)
	case c.resizes && e.passes != nil:
		for _, key := range call.keysOrNone() {
			e.notePass(key, combining(nil, &keyState{Size: e.keys.Size(key)}))
		}
	}
	est.Feeding = e.feeding(call, c)
	est.Work, est.Added = addWork(est.Work, est.Feeding), addWork(est.Added, est.Feeding)
	est.Loose = est.Work > 0 && (!c.tight || e.lost || est.Feeding > 0)
	e.follow(call, c)
	return est
}

// keysOrNone returns the keys of a call. One that has none gives "", so that its cost is still counted.
func (c Call) keysOrNone() []string {
	keys, _ := c.Spec.Keys.In(c.Args)
	if len(keys) == 0 {
		return []string{""}
	}
	return keys
}

// onKeys returns the Work and Added of a call whose cost lies in the keys that it names.
func (e *Estimator) onKeys(call Call, c *cost) (work, added Work) {
	const lookingUp = 4 * keyspace.EditWork // for a key, whatever its size
	work = keyspace.StepWork.Times(len(call.Args)) + keyspace.CopyWork(2*call.Size())
	added = work
	keys, args := call.keysOrNone(), Args(call.Args[1:])
	if len(keys) > 1 && args.size() > manyArguments {
		args = args[len(args)-1:] // each key's cost would read them all
		e.lost = true
	}
	for _, name := range keys {
		key := e.track(name)
		alone := key.alone
		onKey := min(c.onKey(args, &alone), UnknownWork)
		key.alone.Bytes, key.alone.Appendable = alone.Bytes, alone.Appendable && key.alone.Appendable
		e.notePass(name, onKey)
		work = addWork(work, lookingUp+onKey)
		added = addWork(added, lookingUp+min(c.onKey(args, &key.inTurn), UnknownWork))
	}
	if e.lost {
		return UnknownWork, UnknownWork
	}
	return min(work, UnknownWork), min(added, UnknownWork)
}

// track returns what is known of a key that was prepared.
func (e *Estimator) track(name string) *trackedKey {
	key := e.named[name]
	if !key.seen {
		state := keyState{Size: e.keys.Size(name)}
		*key = trackedKey{seen: true, db: e.keys.Selected(), alone: state, inTurn: state}
	}
	e.lost = e.lost || key.db != e.keys.Selected()
	return key
}

func (e *Estimator) notePass(key string, work Work) {
	if e.passes != nil {
		e.passes[key] = max(e.passes[key], work)
	}
}

// follow allows for what a call may add to its keys.
func (e *Estimator) follow(call Call, c *cost) {
	if c.resizes {
		e.lost = true
		if call.Spec.Is(SelectsDB) {
			db, _ := ParseDatabase(call.Args[1])
			e.Select(db)
		}
	}
	if !call.Spec.Is(Write) || c.tight || len(e.named) == 0 { // a tight cost follows its key itself
		return
	}
	keys, _ := call.Spec.Keys.In(call.Args)
	elements, bytes := len(call.Args), call.Size()
	for _, name := range keys {
		if e.named[name] == nil {
			continue
		}
		key := e.track(name)
		for _, state := range []*keyState{&key.alone, &key.inTurn} {
			state.Elements, state.Bytes = state.Elements+elements, state.Bytes+bytes
			state.Widest, state.replaced = max(state.Widest, elements), true
		}
	}
}

// feeding returns the work that a call may have with what is overdue and has to be fed.
func (e *Estimator) feeding(call Call, c *cost) (work Work) {
	switch {
	case c == byReconfiguring, c == bySweeping && (e.overdue || e.lost):
		return UnknownWork
	case !e.overdue || !call.Spec.IsLogged():
		return 0
	}
	// A key that moves may come to a feed, or overwrite a key that has one.
	moves := c == byMoving
	if leavesDatabase := call.Spec.Keys == oneKey || len(call.Args) > 3; moves && leavesDatabase {
		return UnknownWork
	}
	keys, _ := call.Spec.Keys.In(call.Args)
	for _, key := range keys {
		switch {
		case e.lost && (moves || e.shared.policies.feedAnywhere(key)):
			return UnknownWork
		case moves || e.shared.policies[e.keys.Selected()].of(key).fed:
			work = addWork(work, feedingWork(key, e.keys.Size(key)))
		}
	}
	return work
}

// feedingWork is that of feeding all that is overdue in a key.
func feedingWork(key string, size keyspace.Size) Work {
	if size.Overdue == 0 && !size.Expired {
		return 0
	}
	entries := size.Overdue + 1
	bytes := entries*(min(len(key), maxFedKey)+entryLabels) + len(key) + size.Bytes
	if size.Expired {
		const escaped = 6 // bytes of JSON for one of text
		bytes += min(escaped*(size.Bytes+8*size.Elements), maxFedCollection)
	}
	return (keyspace.FeedWork + keyspace.SweepWork + 2*keyspace.EditWork).Times(entries) + keyspace.FeedByteWork.Times(bytes)
}

// entryLabels is at least the bytes of a feed's entry, without its key, field and value.
const entryLabels = 128

// manyArguments is the size of arguments past which a call with several keys is not estimated.
const manyArguments = 4096
