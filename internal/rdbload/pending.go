package rdbload

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"

	"github.com/tenuredb/tenure/fsm/rdb"
)

const (
	// A record is an ID, a time and a count, all big-endian, so that records sort as their IDs do.
	idSize, recordSize = 16, 32
	// pageSize is how much of a pending list is read back at once.
	pageSize = 128 * recordSize
)

// A pendingList keeps a group's pending entries, which a file lists apart from their owners, until those are known.
type pendingList struct {
	spool
	last []byte // the highest ID
	page []byte // the records that were read last; an owner's next entry is often among them
	// unclaimed counts the entries, less those that have been taken.
	unclaimed int64
}

func appendID(b []byte, id rdb.ID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, id.Ms), id.Seq)
}

// errDamage marks the faults of a pending list, as opposed to those of its spool.
var errDamage = errors.New("a stream is damaged")

func (l *pendingList) reset() {
	l.spool.reset()
	l.last, l.page, l.unclaimed = appendID(l.last[:0], rdb.ID{}), l.page[:0], 0
}

func (l *pendingList) add(p rdb.Pending) error {
	id := appendID(make([]byte, 0, idSize), p.ID)
	if bytes.Compare(id, l.last) <= 0 {
		return fmt.Errorf("%w: pending entry %s is out of order", errDamage, p.ID)
	}
	copy(l.last, id)
	l.tail = append(l.tail, id...)
	l.tail = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(l.tail, uint64(p.DeliveredAt)), uint64(p.Deliveries))
	l.unclaimed++
	return l.spill()
}

// take returns the entry with an ID.
func (l *pendingList) take(id rdb.ID) (rdb.Pending, error) {
	wanted := appendID(make([]byte, 0, idSize), id)
	record := l.findInPage(wanted)
	if record == nil {
		if err := l.readPageOf(id); err != nil {
			return rdb.Pending{}, err
		}
		record = l.findInPage(wanted)
	}
	if record == nil {
		return rdb.Pending{}, fmt.Errorf("%w: entry %s has an owner, but is not pending", errDamage, id)
	}
	l.unclaimed--
	return rdb.Pending{
		ID: id, DeliveredAt: int64(binary.BigEndian.Uint64(record[idSize:])), Deliveries: int64(binary.BigEndian.Uint64(record[idSize+8:])),
	}, nil
}

func (l *pendingList) findInPage(id []byte) (record []byte) {
	i, found := sort.Find(len(l.page)/recordSize, func(i int) int { return bytes.Compare(id, l.page[i*recordSize:][:idSize]) })
	if !found {
		return nil
	}
	return l.page[i*recordSize:]
}

// readPageOf reads the last page that does not begin after an ID, or else the first.
func (l *pendingList) readPageOf(id rdb.ID) (err error) {
	wanted, first := appendID(nil, id), make([]byte, idSize)
	laterPages := int((l.size() - 1) / pageSize)
	start := pageSize * int64(sort.Search(laterPages, func(i int) bool {
		if err == nil {
			_, err = l.ReadAt(first, int64(i+1)*pageSize)
		}
		return bytes.Compare(first, wanted) > 0
	}))
	if err != nil {
		return err
	}
	l.page = append(l.page[:0], make([]byte, min(pageSize, l.size()-start))...)
	_, err = l.ReadAt(l.page, start)
	return err
}
