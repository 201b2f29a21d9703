package importer

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxListed is the most groups in a stream, and the most consumers in a group, that can be copied.
	// There is a limit because no command lists them in pages.
	maxListed = 100_000
	// maxStreamName is the length in bytes of the longest name that Tenure allows a group or a consumer.
	maxStreamName = 4096
)

// A streamReader reads the parts of one stream in the order that streamPart describes. It is a state
// machine that takes one step in each transaction.
//
// It reads the header and the groups' positions at one moment, and reads no entry that was added after
// that moment. So it finishes however fast the stream grows. The copy is also consistent: for each
// group, every copied entry is either not yet delivered, or pending, or truly acknowledged.
type streamReader struct {
	decoder
	next   readStep
	header streamHeader
	groups []listedGroup // those not yet finished; the first is being read
	unread idRange       // of that group's pending list, or of the entries once no group is left
	// count is how many entries to ask for at once. keyCopy.count cannot serve, because it adapts to
	// the size of all the parts, and the others are small however large the entries are.
	count    int
	receipts receiptsWanted
}

// A listedGroup is a group with the numbers of its consumers and pending entries.
type listedGroup struct {
	streamGroup
	consumers, pending int64
}

// readStream returns the readStep for a stream. It adds the parts from one step of the streamReader to the
// page. It asks for another step while the page has room, so that a small stream fits in one page, and
// is written in the same transaction as other small keys.
func readStream(receipts receiptsWanted) readStep {
	return func(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
		if k.stream == nil {
			k.stream = &streamReader{count: k.count, receipts: receipts}
			k.stream.next = k.stream.readHeader
		}
		if !k.more {
			k.page = nil
		}
		collect := k.stream.next(ctx, tx, k)
		return func() error {
			err := collect()
			if k.stream.failed {
				return skipError("the source describes it in a form that is not Redis's")
			}
			k.more = !k.done && len(k.page) < k.count && sizeOf(k.page) < pageBytes
			return err
		}
	}
}

func (k *keyCopy) addPart(part streamPart) { k.page = append(k.page, element{part: part}) }

// readHeader is the first step. If the stream has groups, the next step reads the header again with them.
func (r *streamReader) readHeader(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	info := tx.Do(ctx, "XINFO", "STREAM", k.name)
	return func() error {
		stream := r.record(info.Val())
		groups := r.number(stream["groups"])
		switch {
		case groups > maxListed:
			return skipError(fmt.Sprintf("it has more than %d groups", maxListed))
		case groups > 0:
			r.next = r.readHeaderAndGroups
			return nil
		}
		return r.begin(k, stream)
	}
}

func (r *streamReader) readHeaderAndGroups(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	info := tx.Do(ctx, "XINFO", "STREAM", k.name)
	groups := tx.Do(ctx, "XINFO", "GROUPS", k.name)
	return func() error {
		for _, item := range r.list(groups.Val()) {
			group := r.record(item)
			g := streamGroup{r.text(group["name"]), r.id(group["last-delivered-id"]), unknown}
			if read := group["entries-read"]; read != nil {
				g.read = r.number(read)
			}
			r.groups = append(r.groups, listedGroup{g, r.number(group["consumers"]), r.number(group["pending"])})
		}
		return r.begin(k, r.record(info.Val()))
	}
}

// begin takes the header from a reply to XINFO STREAM, and moves on to the first group. Redis 6 does not
// report how many entries were ever added. The stream's length is used then, as Redis 7 does when it
// loads a file from Redis 6.
func (r *streamReader) begin(k *keyCopy, stream map[string]any) error {
	r.header = streamHeader{lastID: r.id(stream["last-generated-id"]), added: r.number(stream["length"])}
	if added := stream["entries-added"]; added != nil {
		r.header.added = max(r.header.added, r.number(added))
		r.header.maxDeleted = r.id(stream["max-deleted-entry-id"])
	}
	if r.header.lastID.before(r.header.maxDeleted) {
		return skipError("its last ID is below that of an entry that was deleted from it")
	}
	k.addPart(streamStart{r.header.added})
	if stream["idmp-duration"] != nil { // since Redis 8.6
		return r.beginIdempotency(k, stream)
	}
	return r.beginGroup(k)
}

// beginGroup moves on to the next group, or to the entries if no group is left.
func (r *streamReader) beginGroup(k *keyCopy) error {
	r.unread = idRange{to: r.header.lastID}
	if len(r.groups) == 0 {
		r.next = r.readEntries
		return nil
	}
	g := r.groups[0]
	if g.consumers > maxListed {
		return skipError(fmt.Sprintf("one of its groups has more than %d consumers", maxListed))
	}
	if r.unread.to.before(g.delivered) { // XSETID may have set the last ID lower than a pending entry's
		r.unread.to = g.delivered
	}
	k.addPart(g.streamGroup)
	r.next = r.readConsumers
	return checkStreamName(g.name)
}

func (r *streamReader) endGroup(k *keyCopy) error {
	r.groups = r.groups[1:]
	return r.beginGroup(k)
}

func checkStreamName(name string) error {
	if len(name) > maxStreamName {
		return skipError(fmt.Sprintf("the name of one of its groups or consumers has more than %d bytes", maxStreamName))
	}
	return nil
}

func (r *streamReader) readConsumers(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	g := r.groups[0]
	consumers := tx.Do(ctx, "XINFO", "CONSUMERS", k.name, g.name)
	return func() error {
		for _, item := range r.list(consumers.Val()) {
			name := r.text(r.record(item)["name"])
			if err := checkStreamName(name); err != nil {
				return err
			}
			k.addPart(streamConsumer{g.name, name})
		}
		if g.pending == 0 {
			return r.endGroup(k)
		}
		r.next = r.readPending
		return nil
	}
}

// readPending reads a page of the current group's pending list. It asks for the first row twice, because
// idleOrigin needs two samples.
func (r *streamReader) readPending(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	group := r.groups[0].name
	count := k.count
	ask := func(n int) (*redis.TimeCmd, *redis.Cmd) {
		return tx.Time(ctx), tx.Do(ctx, "XPENDING", k.name, group, r.unread.from.String(), r.unread.to.String(), n)
	}
	probeTime, probe := ask(1)
	pageTime, page := ask(count)
	return func() error {
		rows := r.list(page.Val())
		if len(rows) == 0 {
			return r.endGroup(k)
		}
		firstIdle := func(reply any) int64 { return r.number(r.row(r.row(reply, 1)[0], 4)[2]) }
		now := idleOrigin(idleSample{probeTime.Val(), firstIdle(probe.Val())}, idleSample{pageTime.Val(), firstIdle(rows)})
		var p pendingEntry
		for _, item := range rows {
			row := r.row(item, 4)
			p = pendingEntry{group: group, id: r.id(row[0]), consumer: r.text(row[1]), deliveries: r.number(row[3])}
			idle := r.number(row[2])
			p.deliveredAt, p.nacked = max(0, now-idle), idle == unknown
			if err := checkStreamName(p.consumer); err != nil {
				return err
			}
			k.addPart(p)
		}
		if len(rows) < count || !r.unread.advancePast(p.id) {
			return r.endGroup(k)
		}
		return nil
	}
}

// An idleSample holds the reply to TIME, and an entry's idle time from the XPENDING that followed it.
type idleSample struct {
	before time.Time
	idle   int64
}

// idleOrigin returns the Unix millisecond at which the source measured the idle time in b. a is an
// earlier sample of the same entry. If the source's clock keeps running within a transaction, that
// millisecond may be later than b's TIME. As in deriveDeadline, the greater of the two estimates is
// exact unless the source stalled.
func idleOrigin(a, b idleSample) int64 {
	return max(a.before.UnixMilli()-a.idle+b.idle, b.before.UnixMilli())
}

func (r *streamReader) readEntries(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	page := tx.Do(ctx, "XRANGE", k.name, r.unread.from.String(), r.unread.to.String(), "COUNT", r.count)
	return func() error {
		rows := r.list(page.Val())
		bytes := 0
		var e streamEntry
		for _, item := range rows {
			row := r.row(item, 2)
			words := r.list(row[1])
			e = streamEntry{r.id(row[0]), make([]string, len(words))}
			for i, word := range words {
				e.fields[i] = r.text(word)
			}
			bytes += e.size()
			k.addPart(e)
		}
		k.done = len(rows) < r.count || !r.unread.advancePast(e.id)
		if k.done {
			k.addPart(r.header)
		}
		r.count = pageCount(len(rows), bytes, min(2*r.count, pageElements))
		return nil
	}
}
