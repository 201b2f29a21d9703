package effects

import (
	"cmp"
	"strings"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// The first releases that have what streams gained after 7.0.
var (
	sinceTrimAcked = rdb.Redis.Release(8, 2)
	sinceReceipts  = rdb.Redis.Release(8, 6)
	// Redis 8.6.0 lacks XIDMPRECORD, and would discard the whole transaction. The other way to send a receipt is
	// XADD IDMP, with which a replica drops the entry if the message's last receipt has yet to expire by its own clock.
	sinceRecordedReceipts = rdb.Redis.Release(8, 8)
	sinceNacks            = rdb.Redis.Release(8, 8)
)

// What a reader may lack.
const (
	receipts = "idempotent producers"
	nacks    = "pending entries without a consumer"
)

// CreateStream records a new stream without entries. Only XGROUP can make one.
func (r Recorder) CreateStream(k Key) {
	const group = "tenure"
	r.command(k.DB, "XGROUP", "CREATE", k.Name, group, "0", "MKSTREAM")
	r.DestroyGroup(k, group)
}

// AddEntry records an entry at the end of a stream, which may be new.
func (r Recorder) AddEntry(k Key, id rdb.ID, fields []string) {
	for _, w := range r {
		w.endRun()
		if w.hasRoom(textSize(fields)) {
			w.begin(k.DB, 3+len(fields))
			w.out = appendBulks(appendBulks(w.out, "XADD", k.Name, id.String()), fields...)
		}
	}
}

// DeleteEntry records that an entry was deleted, which may have raised the stream's MaxDeleted.
func (r Recorder) DeleteEntry(k Key, id rdb.ID) {
	for _, w := range r {
		w.join(head{verb: "XDEL", key: k}, id.String())
	}
}

// TrimStream records that a stream kept only that many of its newest entries.
func (r Recorder) TrimStream(k Key, length int) {
	if r.IsOn() {
		r.command(k.DB, "XTRIM", k.Name, "MAXLEN", decimal(length))
	}
}

// TrimAcknowledged records that a stream lost some entries, and kept its counters. They were, in order, all those up to the
// last of them that every group had read and acknowledged.
//
// An older reader has to delete them, which raises its MaxDeleted. That can be put back to any ID but 0-0.
func (r Recorder) TrimAcknowledged(k Key, ids []rdb.ID, h rdb.StreamHeader) {
	last := ids[len(ids)-1]
	h.MaxDeleted = cmp.Or(h.MaxDeleted, rdb.ID{Seq: 1})
	for _, w := range r {
		if w.reader.Has(sinceTrimAcked) {
			w.trimAcknowledged(k, last, h.LastID)
			continue
		}
		only := Recorder{w}
		for _, id := range ids {
			only.DeleteEntry(k, id)
		}
		only.SetStreamHeader(k, h)
	}
}

func (w *writer) trimAcknowledged(k Key, through, lastID rdb.ID) {
	if through == lastID { // which may have no successor
		w.command(k.DB, "XTRIM", k.Name, "MAXLEN", "0", "ACKED")
		return
	}
	next := rdb.ID{Ms: through.Ms, Seq: through.Seq + 1}
	if next.Seq == 0 {
		next.Ms++
	}
	w.command(k.DB, "XTRIM", k.Name, "MINID", next.String(), "ACKED")
}

// SetStreamHeader records a stream's LastID, Added and MaxDeleted.
func (r Recorder) SetStreamHeader(k Key, h rdb.StreamHeader) {
	for _, w := range r {
		args := []string{"XSETID", k.Name, h.LastID.String()}
		if w.reader.Has(redis70) {
			args = append(args, "ENTRIESADDED", decimal(h.Added), "MAXDELETEDID", h.MaxDeleted.String())
		}
		w.command(k.DB, args...)
	}
}

// SetReceiptLimits records other settings for a stream's idempotent producers, which have dropped its receipts.
func (r Recorder) SetReceiptLimits(k Key, to rdb.ReceiptLimits) {
	for _, w := range r {
		if w.require(k, receipts, sinceReceipts) {
			w.command(k.DB, "XCFGSET", k.Name, "IDMP-DURATION", decimal(to.Duration), "IDMP-MAXSIZE", decimal(to.MaxSize))
		}
	}
}

// AddReceipt records the receipt of an entry that exists.
func (r Recorder) AddReceipt(k Key, receipt rdb.Receipt) {
	for _, w := range r {
		if w.require(k, receipts, sinceRecordedReceipts) {
			w.command(k.DB, "XIDMPRECORD", k.Name, receipt.Producer, receipt.Message, receipt.ID.String())
		}
	}
}

// RestoreStream records a whole stream at a key that did not exist. It goes as a payload, because no command
// can make a deleted entry pending.
func (r Recorder) RestoreStream(k Key, s rdb.Stream, deadline int64) {
	for _, w := range r {
		if s.Receipts.Len > 0 {
			w.require(k, receipts, sinceReceipts)
		}
		if _, err := rdb.TypeFor(s, w.reader.Version()); err != nil {
			w.require(k, nacks)
		}
		payload := boundedPayload{w: w}
		if err := rdb.WritePayload(&payload, s, w.reader.Version()); err != nil {
			w.fail(err)
		}
		w.command(k.DB, "RESTORE", k.Name, decimal(deadline), payload.text.String(), "ABSTTL")
	}
}

// A boundedPayload collects a payload for as long as a writer has room for it.
type boundedPayload struct {
	w    *writer
	text strings.Builder
}

func (p *boundedPayload) Write(part []byte) (int, error) {
	if !p.w.hasRoom(p.text.Len() + len(part)) {
		return 0, p.w.err
	}
	return p.text.Write(part)
}
