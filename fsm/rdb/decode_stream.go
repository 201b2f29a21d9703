package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A stream's entries are in nodes. Each is a base ID and a listpack. The listpack begins with the numbers of live and
// of deleted entries, a counted list of field names, and a 0. Each entry then has flags, the two differences
// of its ID from the base, its contents, and a count of those items.
const (
	entryDeleted = 1
	// entrySameFields says that the contents are only the values for the node's field names. Without it, they are
	// a count, and then fields with values.
	entrySameFields = 2
)

const rawIDSize = 16

// A streamReader reads a stream. Each of its layouts adds to the one with the next lower number.
type streamReader struct {
	*Decoder
	layout Type
	to     Visitor

	seen   StreamHeader // as the entries so far give it
	names  []string     // of the node
	fields []string     // of the entry
}

func (r *streamReader) stream() {
	r.repeat(r.node)
	header := r.header()
	pass(r.Decoder, r.to.StreamHeader, header)
	r.afterHeader(header)
}

func (r *streamReader) afterHeader(header StreamHeader) {
	r.repeat(func() { r.group(header) })
	if r.layout >= typeStreamReceipts {
		r.receipts()
	}
}

func (r *streamReader) node() {
	key := r.Text()
	if len(key) != rawIDSize {
		r.fail(errors.New("a stream's node does not begin with an ID"))
		r.Text()
		return
	}
	base, b := parseRawID([]byte(key)), r.block(listpack)
	live, deleted := b.integer(), b.integer()
	r.names = r.texts(b, r.names, r.width(b.integer()))
	if b.integer() != 0 {
		b.fail("has no end to its field names")
	}
	for b.more() {
		if r.entry(b, base) {
			live--
		} else {
			deleted--
		}
	}
	if live != 0 || deleted != 0 {
		b.fail("does not have the number of entries that it states")
	}
}

// width checks a number of fields.
func (r *streamReader) width(fields int64) int {
	switch {
	case fields < 1:
		r.fail(errors.New("a stream's entry has no fields"))
	case fields > int64(r.limits.Width/2):
		r.decline(fmt.Errorf("an entry of %d fields is %w of %d", fields, ErrLimit, r.limits.Width/2))
	default:
		return int(fields)
	}
	return 0
}

// texts reads count items, in the place of those in buffer.
func (r *streamReader) texts(b *block, buffer []string, count int) []string {
	clear(buffer) // or they would keep earlier blocks in memory
	for buffer = buffer[:0]; len(buffer) < count && r.wanted(); {
		buffer = append(buffer, b.text())
	}
	return buffer
}

// entry reads one, and reports whether it is live.
func (r *streamReader) entry(b *block, base ID) bool {
	start := b.count
	flags := b.integer()
	id := ID{base.Ms + uint64(b.integer()), base.Seq + uint64(b.integer())}
	if flags&entrySameFields == 0 {
		r.fields = r.texts(b, r.fields, 2*r.width(b.integer()))
	} else {
		r.fields = r.texts(b, r.fields, 0)
		for i := 0; i < len(r.names) && r.wanted(); i++ {
			r.fields = append(r.fields, r.names[i], b.text())
		}
	}
	items := int64(b.count - start)
	if b.integer() != items {
		b.fail("has an entry without the number of items that it states")
	}
	if flags&entryDeleted != 0 {
		return false
	}
	if id.compare(r.seen.LastID) <= 0 {
		r.fail(fmt.Errorf("entry %s is out of order", id))
	}
	if r.seen.Length == 0 {
		r.seen.FirstID = id
	}
	r.seen.Length, r.seen.LastID = r.seen.Length+1, id
	pass(r.Decoder, r.to.Entry, Entry{id, r.fields})
	return true
}

// statedHeader reads the counters, and does not compare them with the entries.
func (r *streamReader) statedHeader() StreamHeader {
	h := StreamHeader{Length: r.count(), LastID: r.id()}
	h.Added = h.Length
	if r.layout >= typeStreamCounters {
		h.FirstID, h.MaxDeleted, h.Added = r.id(), r.id(), r.count()
	}
	return h
}

func (r *streamReader) header() StreamHeader {
	h := r.statedHeader()
	h.FirstID = r.seen.FirstID // Redis does not always keep its own up to date
	switch {
	case h.Length != r.seen.Length || h.Added < h.Length:
		r.fail(fmt.Errorf("a stream of %d entries states a length of %d, and %d entries added", r.seen.Length, h.Length, h.Added))
	case h.LastID.compare(r.seen.LastID) < 0 || h.LastID.compare(h.MaxDeleted) < 0: // XSETID has allowed that
		r.decline(fmt.Errorf("a stream has had entries after its last ID, %s", h.LastID))
	}
	return h
}

func (r *streamReader) group(header StreamHeader) {
	g := Group{Name: r.Text(), Delivered: r.id()}
	if r.layout >= typeStreamCounters {
		g.Read = r.atLeast(Unknown, int64(r.Length()))
	} else {
		g.Read = header.impliedRead(g.Delivered)
	}
	pass(r.Decoder, r.to.Group, g)
	r.repeat(func() {
		pass(r.Decoder, r.to.Pending, Pending{ID: r.rawID(), DeliveredAt: r.atLeast(0, r.Millis()), Deliveries: r.count()})
	})
	r.repeat(r.consumer)
	if r.layout >= typeStreamNacks {
		r.repeat(func() { pass(r.Decoder, r.to.Nacked, r.rawID()) })
	}
}

func (r *streamReader) consumer() {
	c := Consumer{Name: r.Text(), Seen: r.atLeast(0, r.Millis())}
	c.Active = c.Seen
	if r.layout >= typeStreamActive {
		c.Active = r.atLeast(Unknown, r.Millis())
	}
	pass(r.Decoder, r.to.Consumer, c)
	r.repeat(func() { pass(r.Decoder, r.to.Owned, r.rawID()) })
}

func (r *streamReader) receipts() {
	pass(r.Decoder, r.to.ReceiptLimits, ReceiptLimits{Duration: r.count(), MaxSize: r.count()})
	r.repeat(func() {
		producer := r.Text()
		r.repeat(func() { pass(r.Decoder, r.to.Receipt, Receipt{producer, r.Text(), r.id()}) })
	})
	pass(r.Decoder, r.to.ReceiptCounts, ReceiptCounts{Added: r.count(), Duplicates: r.count()})
}

func (r *streamReader) count() int64 { return r.atLeast(0, int64(r.Length())) }

func (r *streamReader) atLeast(least, n int64) int64 {
	if n < least {
		r.fail(fmt.Errorf("a stream has a count or a time of %d", n))
	}
	return n
}

// id reads an ID as two lengths, and rawID as sixteen bytes.
func (r *streamReader) id() ID    { return ID{r.Length(), r.Length()} }
func (r *streamReader) rawID() ID { return parseRawID(r.begin(rawIDSize)) }

func parseRawID(b []byte) ID { return ID{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])} }
