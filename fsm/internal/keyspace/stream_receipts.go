package keyspace

import (
	"cmp"
	"strings"
)

// A storedReceipt is never changed, so forks may share it.
type storedReceipt struct {
	Receipt
	serial uint64 // higher than that of its producer's earlier receipts
}

func (r *storedReceipt) compareName(to *storedReceipt) int {
	return cmp.Or(strings.Compare(r.Producer, to.Producer), strings.Compare(r.Message, to.Message))
}

func (r *storedReceipt) compareSerial(to *storedReceipt) int {
	return cmp.Or(strings.Compare(r.Producer, to.Producer), cmp.Compare(r.serial, to.serial))
}

func (r *storedReceipt) compareID(to *storedReceipt) int {
	if r.ID != to.ID {
		return r.ID.Compare(to.ID)
	}
	return r.compareSerial(to)
}

// A receiptIndex is a stream's receipts in one order.
type receiptIndex struct {
	rope[*storedReceipt]
	compare func(r, to *storedReceipt) int
}

// seek returns the index at which r is, or would be.
func (x *receiptIndex) seek(r *storedReceipt) (i int, found bool) {
	i = x.search(func(at *storedReceipt) bool { return x.compare(at, r) >= 0 })
	return i, i < x.len() && x.compare(x.at(i), r) == 0
}

// receipts is the part of a [streamLog] that only a stream with idempotent producers has.
type receipts struct {
	Idempotency
	byName, bySerial, byID receiptIndex
	bytes                  int
}

func newReceipts(settings Idempotency) *receipts {
	return &receipts{
		Idempotency: settings,
		byName:      receiptIndex{newRope[*storedReceipt](), (*storedReceipt).compareName},
		bySerial:    receiptIndex{newRope[*storedReceipt](), (*storedReceipt).compareSerial},
		byID:        receiptIndex{newRope[*storedReceipt](), (*storedReceipt).compareID},
	}
}

// noReceipts stands in for those of a stream that has never had any. It is never changed.
var noReceipts = newReceipts(defaultIdempotency)

func (rs *receipts) indexes() [3]*receiptIndex {
	return [...]*receiptIndex{&rs.byName, &rs.bySerial, &rs.byID}
}

func (rs *receipts) clone() *receipts {
	c := *rs
	for _, x := range c.indexes() {
		x.rope = x.fork()
	}
	return &c
}

func (rs *receipts) add(r Receipt, serial uint64) {
	stored := &storedReceipt{Receipt{strings.Clone(r.Producer), strings.Clone(r.Message), r.ID}, serial}
	for _, x := range rs.indexes() {
		i, _ := x.seek(stored)
		x.insert(i, stored)
	}
	rs.bytes += r.size()
}

func (rs *receipts) drop(r *storedReceipt) {
	for _, x := range rs.indexes() {
		i, _ := x.seek(r)
		x.cut(i, i+1)
	}
	rs.bytes -= r.size()
}

// find returns a receipt, expired or not, or nil.
func (rs *receipts) find(producer, message string) *storedReceipt {
	if i, found := rs.byName.seek(&storedReceipt{Receipt: Receipt{Producer: producer, Message: message}}); found {
		return rs.byName.at(i)
	}
	return nil
}

// span returns where a producer's receipts begin and end in bySerial.
func (rs *receipts) span(producer string) (from, to int) {
	return rs.bySerial.search(func(r *storedReceipt) bool { return r.Producer >= producer }),
		rs.bySerial.search(func(r *storedReceipt) bool { return r.Producer > producer })
}

func (rs *receipts) isLive(r *storedReceipt, now int64) bool {
	cutoff := now - 1000*rs.Duration
	return cutoff < 0 || r.ID.Ms > uint64(cutoff)
}

func (rs *receipts) countExpired(now int64) int {
	return rs.byID.search(func(r *storedReceipt) bool { return rs.isLive(r, now) })
}
