package keyspace

import (
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Leases and the records of ONCE are the protected types. Each is stored as a collection of one element,
// which never changes.

var (
	leaseType = dataType{
		name: "lease", smallEncoding: "lease", since: versions.LeaseTypes.Since(), protected: true, awaitedGone: true,
		payload: ValuePayload, create: func(bool) collection { return Lease{} },
	}
	onceType = dataType{
		name: "once", smallEncoding: "once", since: versions.LeaseTypes.Since(), protected: true,
		payload: ValuePayload, create: func(bool) collection { return OnceRecord{} },
	}
)

// A Lease is a lock that ends at its key's deadline.
type Lease struct {
	Owner string
	Token int64 // above 0
}

func (l Lease) kind() Type        { return TypeLease }
func (l Lease) len() int          { return oneIf(l.Token != 0) }
func (l Lease) text() int         { return len(l.Owner) }
func (l Lease) large() bool       { return false }
func (l Lease) clone() collection { return l }

// elements is for a feed, which shows the lease as if it were a hash.
func (l Lease) elements() iter.Seq[Element] {
	return slices.Values([]Element{
		{Name: "owner", Value: l.Owner, Deadline: Never},
		{Name: "token", Value: strconv.FormatInt(l.Token, 10), Deadline: Never},
	})
}

func (l Lease) encode(buf []byte, visit func([]byte) bool) {
	visit(wire.AppendSize(wire.AppendString(buf, l.Owner), int(l.Token)))
}

func (Lease) load(r *wire.Reader) collection {
	return Lease{Owner: wire.Clone(r.Text()), Token: int64(r.Size(math.MaxInt))}
}

// A OnceRecord says that a command has run.
type OnceRecord struct {
	Digest string // of the command; not empty
	Reply  string // encoded
}

func (o OnceRecord) kind() Type                  { return TypeOnce }
func (o OnceRecord) len() int                    { return oneIf(o.Digest != "") }
func (o OnceRecord) text() int                   { return len(o.Digest) + len(o.Reply) }
func (o OnceRecord) large() bool                 { return false }
func (o OnceRecord) clone() collection           { return o }
func (o OnceRecord) elements() iter.Seq[Element] { return slices.Values([]Element(nil)) }

func (o OnceRecord) encode(buf []byte, visit func([]byte) bool) {
	visit(wire.AppendString(wire.AppendString(buf, o.Digest), o.Reply))
}

func (OnceRecord) load(r *wire.Reader) collection { return newOnceRecord(r.Text(), r.Text()) }

// newOnceRecord copies both strings into one allocation.
func newOnceRecord(digest, reply string) OnceRecord {
	both := digest + reply
	return OnceRecord{both[:len(digest)], both[len(digest):]}
}

// Lease returns the lease at key, or the zero Lease if there is no key. It fails with ErrWrongType.
func (tx *Tx) Lease(key string) (Lease, error) {
	lease, _ := peek[Lease](tx, key)
	return lease, tx.checkType(key, TypeLease)
}

// PutLease makes key a lease that ends at d, whatever it held.
func (tx *Tx) PutLease(key string, l Lease, d Deadline) {
	tx.putProtected(key, Lease{wire.Clone(l.Owner), l.Token}, d)
}

// OnceRecord returns the record at key, or the zero OnceRecord if there is no key. It fails with ErrWrongType.
func (tx *Tx) OnceRecord(key string) (OnceRecord, error) {
	record, _ := peek[OnceRecord](tx, key)
	return record, tx.checkType(key, TypeOnce)
}

// PutOnceRecord makes key a record that ends at d, whatever it held.
func (tx *Tx) PutOnceRecord(key string, o OnceRecord, d Deadline) {
	tx.putProtected(key, newOnceRecord(o.Digest, o.Reply), d)
}

func (tx *Tx) putProtected(key string, value collection, d Deadline) {
	tx.Delete(key)
	tx.spendOnCopy(value.text())
	tx.create(new(newBoxed(tx.live(key).spot, key, &box{coll: value}, d)))
}

// HasProtected reports whether the selected database may have a key of a protected type.
func (tx *Tx) HasProtected() bool {
	return tx.ks.dbs[tx.db].protected > 0 || tx.ks.moving != nil && tx.ks.moving.db.protected > 0
}

// HoldsLease reports whether a database has a lease that is alive. To find out, it may delete all that is
// overdue there.
func (tx *Tx) HoldsLease(db int) bool {
	if tx.ks.dbs[db].leases > 0 {
		tx.deleteOverdue(db, db+1, math.MaxInt, math.MaxInt)
	}
	return tx.ks.dbs[db].leases > 0
}

// PeekType returns the type of a key, or 0 if there is none. Unlike Lookup, it never deletes an overdue key.
func (tx *Tx) PeekType(key string) Type {
	ent := tx.recall(key)
	if !ent.exists() || tx.gone(ent.end()) {
		return 0
	}
	return ent.kind()
}
