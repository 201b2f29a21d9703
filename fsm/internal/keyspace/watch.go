package keyspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/btree"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// A Client is one connection to the current boot of one node.
type Client struct {
	Node string
	Conn uint64
}

// A watch is a client's interest in a key.
type watch struct {
	Client
	db  int
	key string
	// until is the last moment at which the watch holds: the earliest deadline in the key when the
	// watch began. So an expiry breaks the watch at once, and the later deletion need not touch it. A
	// write sets until to 0.
	//
	// It leaves out the deadlines that IDLE and LIFETIME give, because a renewal sets those without a
	// write. The watches on a key with timers are broken when it is deleted, or found overdue.
	until Deadline
}

func (w watch) compareClient(o watch) int {
	return cmp.Or(strings.Compare(w.Node, o.Node), cmp.Compare(w.Conn, o.Conn))
}

func (w watch) compareKey(o watch) int {
	return cmp.Or(cmp.Compare(w.db, o.db), strings.Compare(w.key, o.key))
}

type watches struct {
	byClient *btree.BTreeG[watch]
	byKey    *btree.BTreeG[watch] // those that no write has broken yet
	bytes    int                  // of their keys
}

func newWatches() watches {
	return watches{
		byClient: newTree(func(a, b watch) bool { return cmp.Or(a.compareClient(b), a.compareKey(b)) < 0 }),
		byKey:    newTree(func(a, b watch) bool { return cmp.Or(a.compareKey(b), a.compareClient(b)) < 0 }),
	}
}

func (ws *watches) add(w watch) {
	ws.bytes += len(w.key)
	ws.byClient.Set(w)
	if w.until != 0 {
		ws.byKey.Set(w)
	}
}

// watchesFrom returns the watches from pivot on, for as long as belongs reports true.
func watchesFrom(tree *btree.BTreeG[watch], pivot watch, belongs func(watch) bool) (found []watch) {
	tree.Ascend(pivot, func(w watch) bool {
		ok := belongs(w)
		if ok {
			found = append(found, w)
		}
		return ok
	})
	return found
}

func (ws *watches) drop(found []watch) {
	for _, w := range found {
		ws.bytes -= len(w.key)
		ws.byClient.Delete(w)
		ws.byKey.Delete(w)
	}
}

// Watches counts the watches of all clients, and the bytes of their keys.
func (tx *Tx) Watches() (count, bytes int) { return tx.ks.watches.byClient.Len(), tx.ks.watches.bytes }

// Watch makes a client watch a key, unless it does already.
func (tx *Tx) Watch(c Client, key string) {
	tx.mustBeWritable()
	w := watch{Client: c, db: tx.db, key: key, until: Never}
	if _, ok := tx.ks.watches.byClient.Get(w); ok {
		return
	}
	if ent := tx.live(key); ent.exists() {
		w.until = ent.timers().Stated
		if elements, ok := ent.coll().(expiring); ok {
			w.until = min(w.until, elements.nextDeadline(tx.expiryTime))
		}
	}
	w.key = strings.Clone(key)
	tx.ks.watches.add(w)
	tx.touched = false
}

// Unwatch ends a client's watches, and reports whether they all still held.
func (tx *Tx) Unwatch(c Client) (held bool) {
	tx.mustBeWritable()
	found := watchesFrom(tx.ks.watches.byClient, watch{Client: c}, func(w watch) bool { return w.Client == c })
	tx.ks.watches.drop(found)
	for _, w := range found {
		if w.until.Passed(tx.expiryTime) || tx.timersRanOut(w.db, w.key) {
			return false
		}
	}
	return true
}

// timersRanOut reports whether a key has timers, and awaits deletion.
func (tx *Tx) timersRanOut(db int, key string) bool {
	keys := tx.ks.partWith(db, key)
	if keys.withTimers == 0 {
		return false
	}
	ent := keys.keys.Get(key)
	return ent.hasTimers() && ent.deadline.Passed(tx.expiryTime)
}

// DropWatches ends the watches of a node's clients, when it restarts or leaves.
func (ks *Keyspace) DropWatches(node string) {
	ks.watches.drop(watchesFrom(ks.watches.byClient, watch{Client: Client{Node: node}}, func(w watch) bool { return w.Node == node }))
}

// BreakExpiredWatches keeps the watches that have run out at now from holding again,
// should time go back.
func (ks *Keyspace) BreakExpiredWatches(now int64) {
	all := watchesFrom(ks.watches.byKey, watch{}, func(watch) bool { return true })
	ks.watches.invalidate(slices.DeleteFunc(all, func(w watch) bool { return !w.until.Passed(now) }))
}

// Touch breaks the watches on a key, for a write that Redis counts although it leaves
// the key as it was.
func (tx *Tx) Touch(key string) {
	tx.mustWrite()
	tx.touch(key)
}

// touch is written, for a key that is neither new nor overwritten.
func (tx *Tx) touch(key string) { tx.written(key, false) }

// written breaks the watches on a key of the selected database, and reports the write.
func (tx *Tx) written(key string, fresh bool) {
	tx.observer.Written(key)
	tx.recordWrite(key)
	if tx.hook != nil {
		tx.hook.Written(tx.db, key, fresh)
	}
	again := tx.touched && tx.touchedDB == tx.db && tx.touchedKey == key
	tx.touched, tx.touchedDB, tx.touchedKey = true, tx.db, key
	if !again {
		tx.breakWatches(key)
	}
}

func (tx *Tx) breakWatches(key string) {
	if ws := &tx.ks.watches; ws.byKey.Len() > 0 {
		pivot := watch{db: tx.db, key: key}
		ws.invalidate(watchesFrom(ws.byKey, pivot, func(w watch) bool { return w.compareKey(pivot) == 0 }))
	}
}

// breakWatchesOnKeysOf breaks the watches in database db on the keys that exist in database holder.
func (tx *Tx) breakWatchesOnKeysOf(db, holder int) {
	defer tx.Select(tx.db)
	tx.Select(holder)
	ws := &tx.ks.watches
	tx.Spend(StepWork.Times(ws.byKey.Len()))
	for _, w := range watchesFrom(ws.byKey, watch{db: db}, func(w watch) bool { return w.db == db }) {
		if ent := tx.stored(w.key); ent.exists() && (!ent.end().Passed(tx.expiryTime) || ent.hasTimers()) {
			ws.invalidate([]watch{w})
		}
	}
}

func (ws *watches) invalidate(found []watch) {
	for _, w := range found {
		ws.byKey.Delete(w)
		w.until = 0
		ws.byClient.Set(w)
	}
}

func (w watch) append(b []byte) []byte {
	b = wire.AppendUint(wire.AppendString(b, w.Node), w.Conn)
	return appendDeadline(wire.AppendString(wire.AppendSize(b, w.db), w.key), w.until)
}

func readWatch(r *wire.Reader) watch {
	client := Client{Node: strings.Clone(r.Text()), Conn: r.Uint()}
	return watch{Client: client, db: r.Size(Databases - 1), key: strings.Clone(r.Text()), until: readDeadline(r)}
}
