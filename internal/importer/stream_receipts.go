package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// maxDumped is the size in bytes of the largest stream whose idempotent IDs are copied. Only DUMP lists
// them, and its reply holds the whole stream.
const maxDumped = 32 << 20

// receiptsWanted says whether a streamReader reads the idempotent IDs.
type receiptsWanted bool

const withReceipts, withoutReceipts receiptsWanted = true, false

// A streamReceipt is an idempotent ID: it says which entry was added for a producer's message.
type streamReceipt struct {
	producer, message string
	id                streamID
}

func (r streamReceipt) write(key string) []command {
	id := r.id.String()
	return slices.Concat([]command{{"XADD", key, id, "", ""}, {"XIDMPRECORD", key, r.producer, r.message, id}}, removePlaceholders(key))
}

func (r streamReceipt) size() int { return len(r.producer) + len(r.message) }

// beginIdempotency takes the settings of XCFGSET from a reply to XINFO STREAM. It moves on to the idempotent
// IDs if there are any, and otherwise to the first group.
func (r *streamReader) beginIdempotency(k *keyCopy, stream map[string]any) error {
	settings := streamSettings{r.number(stream["idmp-duration"]), r.number(stream["idmp-maxsize"])}
	if settings != defaultStreamSettings {
		k.addPart(settings)
	}
	tracked := r.number(stream["iids-tracked"])
	switch {
	case tracked == 0:
	case cmp.Or(k.bytes, k.length*guessedElementSize) > maxDumped:
		k.omitted = fmt.Sprintf("its idempotent IDs (%d), which are read only from a stream of up to %d MiB. An XADD that repeats one adds its entry again", tracked, maxDumped>>20)
	case r.receipts == withReceipts:
		r.next = r.readReceipts
		return nil
	}
	return r.beginGroup(k)
}

// readReceipts leaves out the receipts of entries that are later than the header, as the copy lacks those entries.
func (r *streamReader) readReceipts(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	dump := tx.Do(ctx, "DUMP", k.name)
	return func() error {
		payload, _ := dump.Val().(string)
		found := &receiptFinder{}
		var kind rdb.Kind
		err := rdb.ReadPayload(payload, rdb.Limits{String: 2 * maxDumped, Block: 2 * maxDumped, Width: maxDumped}, func(k rdb.Kind) rdb.Visitor {
			kind = k
			return found
		})
		switch {
		case err != nil:
			k.omitted = fmt.Sprintf("its idempotent IDs, because its DUMP cannot be read: %v", err)
			found.receipts = nil
		case kind != rdb.KindStream:
			return errChanged
		}
		for _, receipt := range found.receipts {
			if max(len(receipt.producer), len(receipt.message)) > maxStreamName {
				k.omitted = fmt.Sprintf("its idempotent IDs of more than %d bytes, and those of a producer with such a name", maxStreamName)
			} else if !r.header.lastID.before(receipt.id) {
				k.addPart(receipt)
			}
		}
		return r.beginGroup(k)
	}
}

// A receiptFinder is an rdb.Visitor that keeps only the receipts.
type receiptFinder struct{ receipts []streamReceipt }

func (f *receiptFinder) Receipt(r rdb.Receipt) error {
	f.receipts = append(f.receipts, streamReceipt{strings.Clone(r.Producer), strings.Clone(r.Message), streamID{r.ID.Ms, r.ID.Seq}})
	return nil
}

func (*receiptFinder) Text(string) error                     { return nil }
func (*receiptFinder) Element(rdb.Element) error             { return nil }
func (*receiptFinder) Entry(rdb.Entry) error                 { return nil }
func (*receiptFinder) StreamHeader(rdb.StreamHeader) error   { return nil }
func (*receiptFinder) Group(rdb.Group) error                 { return nil }
func (*receiptFinder) Pending(rdb.Pending) error             { return nil }
func (*receiptFinder) Consumer(rdb.Consumer) error           { return nil }
func (*receiptFinder) Owned(rdb.ID) error                    { return nil }
func (*receiptFinder) Nacked(rdb.ID) error                   { return nil }
func (*receiptFinder) ReceiptLimits(rdb.ReceiptLimits) error { return nil }
func (*receiptFinder) ReceiptCounts(rdb.ReceiptCounts) error { return nil }
