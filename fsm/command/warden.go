package command

import "github.com/tenuredb/tenure/fsm/internal/keyspace"

// A warden notes what the running command does under policies, and enforce acts on that
// once it is done. So no handler needs to know of DEFAULT or FEED, and none finds a key
// changed behind its back.
type warden struct {
	policies  *policies
	writes    []governedWrite
	persisted bool // the command has asked for its key to have no deadline
	expiries  []feedEntry
}

type governedWrite struct {
	db     int
	key    string
	fresh  bool
	policy *policy
}

func (w *warden) Written(db int, key string, fresh bool) {
	if n := len(w.writes); n > 0 && w.writes[n-1].db == db && w.writes[n-1].key == key {
		w.writes[n-1].fresh = w.writes[n-1].fresh || fresh
	} else if p := w.policies[db].of(key); p.maxTTL > 0 || p.defaultTTL > 0 && fresh {
		w.writes = append(w.writes, governedWrite{db, key, fresh, p})
	}
}

func (w *warden) Follows(db int, key string) bool { return w.policies[db].of(key).fed }

func (w *warden) Record(e keyspace.Expiry) (bytes int) {
	p := w.policies[e.DB].of(e.Key)
	fed := newFedExpiry(e, p)
	fields := fed.fields()
	w.expiries = append(w.expiries, feedEntry{fed, p.feed, fields})
	return fields.size()
}

// policies returns those of the selected database.
func (tx *Tx) policies() *rulebook { return &tx.shared.policies[tx.Selected()] }

func (tx *Tx) policyOf(key string) *policy { return tx.policies().of(key) }

func (tx *Tx) setPolicies(ps *policies) {
	tx.shared.policies = ps
	tx.heed(ps)
}

// heed spares the keyspace the warden's questions while there are no policies.
func (tx *Tx) heed(ps *policies) {
	if tx.warden.policies = ps; ps == noPolicies {
		tx.Appoint(nil)
	} else {
		tx.Appoint(&tx.warden)
	}
}

// enforce gives the keys that were written the deadlines that their policies ask for, and
// appends what has expired to the feeds.
func (tx *Tx) enforce() {
	w := &tx.warden
	if len(w.writes) > 0 || len(w.expiries) > 0 {
		selected := tx.Selected()
		for _, write := range w.writes { // not those that this adds
			tx.Select(write.db)
			tx.govern(write)
		}
		tx.feed(w.expiries)
		tx.Select(selected)
		clear(w.expiries) // they keep what has expired in memory
		w.writes, w.expiries = w.writes[:0], w.expiries[:0]
	}
	w.persisted = false
}

func (tx *Tx) govern(w governedWrite) {
	item, ok := tx.Lookup(w.key)
	deadline, p := item.Deadline, w.policy
	if w.fresh && deadline == keyspace.Never && p.defaultTTL > 0 && !tx.warden.persisted {
		deadline = after(tx.Now(), p.defaultTTL)
	}
	if deadline = p.cut(deadline, tx.Now()); !ok || deadline == item.Deadline {
		return
	}
	// A fresh key that came with a deadline has had its event.
	if tx.SetDeadline(w.key, deadline); !w.fresh || item.Deadline == keyspace.Never {
		tx.notifyDeadline(w.key, deadline)
	}
}
