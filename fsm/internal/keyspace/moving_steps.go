package keyspace

import (
	"math"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/slots"
)

// The source of a move calls Gather, Freeze and then Release. The target calls Stage, LoadStaged and then TakeStaged.
// Each must call Sweep until it is done, after Gather, TakeStaged and Rejoin.

// Gather begins to pass the keys of some slots to a table of their own. There must be no such table.
func (tx *Tx) Gather(moving slots.Set) {
	tx.setMoving(&movingKeys{db: new(database), slots: &moving, stage: gathering})
}

// Freeze stops the expiry and the eviction of the gathered keys.
func (tx *Tx) Freeze() { tx.ks.moving.stage = frozen }

// Thaw undoes Freeze.
func (tx *Tx) Thaw() { tx.ks.moving.stage = gathered }

// Rejoin undoes Gather, however far that has come.
func (tx *Tx) Rejoin() { tx.ks.moving.stage = merging }

// Release drops the frozen keys. They have not ended, so there are no events. The watches in their slots fail.
func (tx *Tx) Release() {
	ws, released := &tx.ks.watches, tx.ks.moving.slots
	tx.Spend(StepWork.Times(ws.byKey.Len()))
	all := watchesFrom(ws.byKey, watch{}, func(watch) bool { return true })
	ws.invalidate(slices.DeleteFunc(all, func(w watch) bool { return !released.HasKey(w.key) }))
	tx.setMoving(nil)
	tx.observer.Swapped()
	tx.effects.Restored()
}

// Stage makes an empty table for the keys of another shard's slots. It takes the place of any staged keys.
func (tx *Tx) Stage(moving slots.Set) {
	tx.setMoving(&movingKeys{db: new(database), slots: &moving, stage: staged, to: sweepEnd})
}

// LoadStaged applies a batch of [Keyspace.EncodeChanges] to the staged keys. After an error they must be dropped.
func (tx *Tx) LoadStaged(batch string) error {
	tx.mustWrite()
	view := tx.ks.Moving()
	err := view.ApplyChanges(batch, tx.now, tx.ks.moving.slots.HasKey)
	tx.ks.moving.db = view.dbs[0]
	return err
}

// DropStaged discards the staged keys.
func (tx *Tx) DropStaged() { tx.setMoving(nil) }

// TakeStaged makes the staged keys part of database 0.
func (tx *Tx) TakeStaged() {
	tx.ks.moving.stage = merging
	tx.forgetLookups()
	tx.effects.Restored()
}

func (tx *Tx) setMoving(m *movingKeys) {
	tx.mustWrite()
	tx.ks.moving = m
	tx.forgetLookups()
}

// Sweep passes some keys between the two tables, and reports whether there are more to pass.
func (tx *Tx) Sweep() (more bool) {
	tx.mustWrite()
	defer tx.forgetLookups()
	m, main := tx.ks.moving, tx.ks.dbs[0]
	switch {
	case m.stage == gathering:
		m.to = tx.pass(main, m.db, m.to, m.slots.HasKey)
		if m.to == sweepEnd {
			m.stage = gathered
		}
		return m.stage == gathering
	case main.keys.Len() == 0:
		tx.ks.dbs[0], m.from = m.db, sweepEnd
	default:
		m.from = tx.pass(m.db, main, m.from, func(string) bool { return true })
	}
	if m.from == sweepEnd {
		tx.ks.moving = nil
	}
	return tx.ks.moving != nil
}

// pass takes one step of a sweep, from a sweepPosition on, and returns the one at which the next step begins.
func (tx *Tx) pass(from, to *database, start uint64, belongs func(key string) bool) (next uint64) {
	passing := make([]entry, 0, min(from.keys.Len(), sweepPasses))
	next = sweepEnd
	visits, last := 0, start
	from.keys.Ascend(start<<1, func(p place) bool {
		at := sweepPosition(p.pos())
		if at != last && (visits >= sweepVisits || len(passing) >= sweepPasses) {
			next = at
			return false
		}
		// A long name takes as long to hash as many short ones.
		name := p.name()
		visits, last = visits+1+len(name)/128, at
		if belongs(name) {
			ent := p.entry()
			ent.use = p.slot().lastUse()
			passing = append(passing, ent)
		}
		return true
	})
	tx.Spend(StepWork.Times(visits) + 2*EditWork.Times(len(passing)))
	for i := range passing {
		ent := &passing[i]
		ent.spot = from.keys.Locate(ent.pos)
		from.remove(ent, ent.indexed())
		ent.spot = to.keys.Locate(ent.pos)
		to.insert(ent)
	}
	return next
}

// EncodeMoving writes the table of moving keys, if there is one. Like [Keyspace.Encode], it uses that up.
func (ks *Keyspace) EncodeMoving(w *wire.ChunkWriter) {
	m := ks.moving
	b := wire.AppendBool(nil, m != nil)
	if m == nil {
		w.Record(b)
		return
	}
	b = wire.AppendUint(wire.AppendUint(append(m.slots.Append(b), byte(m.stage)), m.from), m.to)
	w.Record(wire.AppendSize(b, m.db.keys.Len()))
	ks.Moving().EncodeKeys(w)
}

// DecodeWithMoving reads what EncodeMoving and then Encode wrote.
func DecodeWithMoving(stream *wire.ChunkReader) (*Keyspace, error) {
	r := stream.Expect()
	if !r.Bool() {
		return Decode(stream)
	}
	m := &movingKeys{slots: new(slots.ReadSet(r)), stage: movingStage(r.Size(int(merging))), from: r.Uint(), to: r.Uint()}
	view, err := DecodeKeys(stream, r.Size(math.MaxInt))
	if err != nil {
		return nil, err
	}
	ks, err := Decode(stream)
	if err != nil {
		return nil, err
	}
	m.db, ks.moving = view.dbs[0], m
	return ks, nil
}
