package command

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

const errSetKeyCount replyError = "ERR Number of keys can't be greater than number of args"

// A setOperation yields each member of its result once. Its work is at most in proportion
// to the sizes of the sets together.
type setOperation func(tx *Tx, first keyspace.Set, others []keyspace.Set) iter.Seq[string]

// combineSets applies an operation to the sets at keys. A key that is repeated among the
// others changes no result, and is dropped, or a short command could ask for endless work.
func (tx *Tx) combineSets(operation setOperation, keys Args) (iter.Seq[string], error) {
	first, err := tx.Set(keys[0])
	if err != nil {
		return nil, err
	}
	var others []keyspace.Set
	seen := map[string]bool{}
	for _, key := range keys[1:] {
		other, err := tx.Set(key)
		if err != nil {
			return nil, err
		}
		if !seen[key] {
			seen[key], others = true, append(others, other)
		}
	}
	return operation(tx, first, others), nil
}

func setIntersection(_ *Tx, first keyspace.Set, others []keyspace.Set) iter.Seq[string] {
	type sizedSet struct {
		keyspace.Set
		size int
	}
	sets := append(make([]sizedSet, 0, 1+len(others)), sizedSet{first, first.Len()})
	for _, s := range others {
		sets = append(sets, sizedSet{s, s.Len()})
	}
	slices.SortStableFunc(sets, func(a, b sizedSet) int { return cmp.Compare(a.size, b.size) })
	return func(yield func(string) bool) {
		filterInBatches(sets[0].All(), func(batch []string) []string {
			for i := 1; i < len(sets) && len(batch) > 0; i++ {
				batch = slices.DeleteFunc(batch, func(member string) bool { return !sets[i].Has(member) })
			}
			return batch
		}, yield)
	}
}

func setUnion(tx *Tx, first keyspace.Set, others []keyspace.Set) iter.Seq[string] {
	return func(yield func(string) bool) {
		sets := append([]keyspace.Set{first}, others...)
		for _, s := range sets {
			tx.Spend(keyspace.SeekWork.Times(s.Len()))
		}
		seen := make(map[string]bool, first.Len())
		for _, s := range sets {
			for member := range s.All() {
				if !seen[member] && !yield(member) {
					return
				}
				seen[member] = true
			}
		}
	}
}

func setDifference(tx *Tx, first keyspace.Set, others []keyspace.Set) iter.Seq[string] {
	tx.Spend(keyspace.StepWork.Times(first.Len()))
	members := slices.AppendSeq(make([]string, 0, first.Len()), first.All())
	return slices.Values(subtract(tx, members, func(member string) string { return member }, others))
}

// setCombine serves SINTER, SUNION and SDIFF.
func setCombine(operation setOperation) handler {
	return func(tx *Tx, args Args) reply.Value {
		result, err := tx.combineSets(operation, args)
		if err != nil {
			return reply.Err(err)
		}
		return membersReply(slices.Collect(result))
	}
}

// setStore serves their STORE forms. Each is announced under its own name.
func setStore(operation setOperation) handler {
	return func(tx *Tx, args Args) reply.Value {
		result, err := tx.combineSets(operation, args[1:])
		if err != nil {
			return reply.Err(err)
		}
		members := slices.Collect(result)
		return tx.storeResult(args.Key(), keyspace.TypeSet, events.Set, len(members), func() {
			target, _ := tx.Set(args.Key()) // no key, so no wrong type
			countTrue(members, target.Add)
		})
	}
}

// storeResult ends a STORE command. It deletes key, deadline and all, and lets fill put
// the result there, if that has any elements.
func (tx *Tx) storeResult(key string, t keyspace.Type, class events.Classes, elements int, fill func()) reply.Value {
	return tx.storeResultAs(tx.spec.Name, key, t, class, elements, fill)
}

// storeResultAs is storeResult for a command whose event does not have its name.
func (tx *Tx) storeResultAs(event, key string, t keyspace.Type, class events.Classes, elements int, fill func()) reply.Value {
	if elements == 0 {
		tx.deleteKey(key)
		return reply.Int(0)
	}
	tx.Overwrite(key, t, func() {
		tx.Delete(key)
		fill()
	})
	tx.Notify(class, event, key)
	return reply.Int(elements)
}

func parseSetCardinality(args Args) (keys Args, limit int, err error) {
	n, err := parseAtLeast(args[0], 1, errNumKeys)
	if err != nil {
		return nil, 0, err
	}
	if n >= len(args) {
		return nil, 0, errSetKeyCount
	}
	for options := args[1+n:]; len(options) > 0 && err == nil; options = options[2:] {
		if len(options) == 1 || Keyword(options[0]) != "LIMIT" {
			return nil, 0, ErrSyntax
		}
		limit, err = parseAtLeast(options[1], 0, errLimit)
	}
	return args[1 : 1+n], limit, err
}

func sintercard(tx *Tx, args Args) reply.Value {
	keys, limit, err := parseSetCardinality(args)
	if err != nil {
		return reply.Err(err)
	}
	result, err := tx.combineSets(setIntersection, keys)
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(countUpTo(result, limit))
}
