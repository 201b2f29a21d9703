package keyspace

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A randomWriter writes to a few keys of every type. Its time stands still, so nothing expires.
type randomWriter struct {
	*rand.Rand
	ks    *Keyspace
	tx    *Tx
	scale int // about the most elements in a key
}

func newRandomWriter(seed uint64, scale int) *randomWriter {
	return &randomWriter{Rand: rand.New(rand.NewPCG(seed, 0)), ks: New(), scale: scale}
}

func (w *randomWriter) name() string { return strconv.Itoa(w.IntN(w.scale)) }

func (w *randomWriter) value() string {
	if w.IntN(20) == 0 {
		return strings.Repeat(w.name(), w.IntN(1+20000/w.scale))
	}
	return w.name()
}

func (w *randomWriter) deadline() Deadline {
	if w.IntN(2) == 0 {
		return Never
	}
	return At(10 + w.Int64N(1000))
}

// write makes that many series of writes, each to one key.
func (w *randomWriter) write(series int) {
	writes := []func(key string){w.writeShort, w.writeLong, w.writeHash, w.writeList, w.writeSet, w.writeSortedSet, w.writeStream, w.writeProtected}
	for range series {
		w.tx = w.ks.Write(1)
		kind := w.IntN(len(writes))
		key, other := fmt.Sprint(kind, ":", w.IntN(2)), fmt.Sprint(kind, ":", w.IntN(2))
		switch w.IntN(20) {
		case 0:
			w.tx.Delete(key)
		case 1:
			if key != other && w.tx.PeekType(key) != 0 {
				w.tx.Copy(key, 0, other)
			}
		case 2:
			w.tx.SetTimers(key, Timers{w.deadline(), w.deadline(), w.deadline()})
		case 3:
			w.tx.Delete("any")
			writes[kind]("any")
		default:
			for range 1 + w.IntN([]int{3, 30, w.scale}[w.IntN(3)]) {
				writes[kind](key)
			}
		}
	}
}

func (w *randomWriter) writeShort(key string) {
	switch key += w.name(); w.IntN(5) {
	case 0:
		w.tx.Delete(key)
	case 1:
		w.tx.SetTimers(key, Timers{w.deadline(), w.deadline(), w.deadline()})
	default:
		w.tx.SetString(key, w.value(), w.deadline())
	}
}

func (w *randomWriter) writeLong(key string) {
	item, _ := w.tx.Lookup(key)
	switch w.IntN(200) {
	case 0:
		w.tx.SetValue(key, strings.Repeat("x", w.IntN(100*w.scale)))
	case 1:
		w.tx.PatchString(key, w.IntN(200*w.scale), "far")
	default:
		w.tx.PatchString(key, min(w.IntN(2*item.Value.Len()+1), item.Value.Len()), w.value())
	}
}

func (w *randomWriter) writeHash(key string) {
	if h := (Hash{w.tx, key}); w.IntN(4) == 0 {
		h.Delete(w.name())
	} else {
		h.Set(w.name(), w.value(), w.deadline())
	}
}

func (w *randomWriter) writeList(key string) {
	l, end := List{w.tx, key}, End(w.IntN(2))
	switch op := w.IntN(500); {
	case op < 300 || l.Len() == 0:
		l.Push(end, w.value())
	case op < 440:
		l.Pop(end, 1)
	case op < 460:
		l.Set(w.IntN(l.Len()), w.value())
	case op < 480:
		l.insert(w.IntN(l.Len()), w.value())
	case op < 499:
		l.Remove(w.name(), end, 2)
	default:
		l.Pop(end, w.IntN(l.Len()))
	}
}

func (w *randomWriter) writeSet(key string) {
	if s := (Set{memberKey{w.tx, key}}); w.IntN(2) == 0 {
		s.Add(w.name())
	} else {
		w.writeMember(s.memberKey)
	}
}

func (w *randomWriter) writeSortedSet(key string) {
	scores := []float64{0, math.Copysign(0, -1), 1, w.NormFloat64()}
	if z := (SortedSet{memberKey{w.tx, key}}); w.IntN(2) == 0 {
		z.Put(w.name(), scores[w.IntN(len(scores))])
	} else {
		w.writeMember(z.memberKey)
	}
}

// writeMember gives deadlines to the members of only one key of each type.
func (w *randomWriter) writeMember(k memberKey) {
	if w.IntN(3) == 0 {
		k.Remove(w.name())
	} else if strings.HasSuffix(k.key, "0") {
		k.SetDeadline(w.name(), w.deadline())
	}
}

func (w *randomWriter) writeProtected(key string) {
	if w.IntN(2) == 0 {
		w.tx.PutLease(key, Lease{w.name(), 1 + w.Int64N(9)}, At(100))
	} else {
		w.tx.PutOnceRecord(key, OnceRecord{w.name(), w.value()}, At(100))
	}
}

func (w *randomWriter) writeStream(key string) {
	s := Stream{w.tx, key}
	id := StreamID{1 + w.Uint64N(s.LastID().Ms+1), 0}
	switch op := w.IntN(200); {
	case op < 70 || !s.Exists():
		s.Append(StreamID{s.LastID().Ms + 1, 0}, []string{"field", w.value()})
	case op < 80:
		s.Delete(id)
	case op < 82:
		s.Trim(min(s.Len(), w.IntN(20)))
	case op < 100:
		s.AddReceipt(Receipt{strconv.Itoa(w.IntN(3)), w.name(), id})
	case op < 101:
		s.SetIdempotency(Idempotency{Duration: 100, MaxSize: 1 + 50*w.Int64N(2), Added: w.Int64N(9)})
	default:
		name := strconv.Itoa(w.IntN(3))
		s.CreateGroup(name, Cursor{})
		g, _ := s.Group(name)
		w.writeGroup(g, id)
	}
}

func (w *randomWriter) writeGroup(g Group, id StreamID) {
	consumer := strconv.Itoa(w.IntN(4))
	switch op := w.IntN(200); {
	case op < 1:
		g.Destroy()
	case op < 5:
		g.See(consumer)
		g.DeleteConsumer(consumer)
	case op < 20:
		g.SetCursor(Cursor{id, w.Int64N(9)})
	case op < 30:
		g.See(consumer)
		g.Activate(consumer)
	case op < 70:
		g.Release(id)
	case op < 80:
		g.Enqueue(Pending{ID: id, DeliveredAt: Unknown})
	default:
		g.See(consumer)
		g.Enqueue(Pending{ID: id, Consumer: consumer, DeliveredAt: w.Int64N(3), Deliveries: w.Int64N(3)})
	}
}
