package rdbload

import (
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/rdb"
)

const (
	// maxStreamName is the length of the longest name that Tenure allows a group, a consumer, a producer or a message.
	maxStreamName = 4096
	// manyAdded stands for the count of entries ever added, which caps a group's entries-read, until the real one is set.
	manyAdded = "4611686018427387904"
	// defaultReceiptLimit is the default of both settings of XCFGSET.
	defaultReceiptLimit = 100
)

var errStreamName = fmt.Errorf("the name of one of its groups, consumers, producers or messages is %w of %d bytes", rdb.ErrLimit, maxStreamName)

// A streamWriter writes a stream, once it has read all of it.
//
// XCLAIM, XNACK and XIDMPRECORD need an entry, but the real one may have been deleted. So they come first, while the stream
// is empty, each after a placeholder entry that is then trimmed away. The real entries follow, and last the counters.
//
// Only RESTORE can set the times of a consumer and the counters of idempotent appends. It is used for a stream that has
// either, if that fits in one command of the usual size.
type streamWriter struct {
	out             *output
	groups, entries commandSpool // groups has all that must precede the entries
	pending         pendingList

	header          rdb.StreamHeader
	group, consumer string
	placeholder     rdb.ID // the highest since the stream was last emptied, or zero
	needsRestore    bool
}

func (w *streamWriter) beginStream() {
	w.close()
	w.placeholder, w.needsRestore = rdb.ID{}, false
}

func (w *streamWriter) close() {
	w.groups.reset()
	w.entries.reset()
	w.pending.reset()
}

func (w *streamWriter) finishStream(payload string) {
	out, key, h := w.out, &w.out.key, w.header
	w.removePlaceholders()
	if w.pending.unclaimed != 0 {
		out.refuse(errUnclaimed)
	}
	if w.needsRestore && payload != "" && w.mayRestore(payload) {
		out.send(out.command("RESTORE", key.Name, "0", payload))
		out.sendDeadline()
		return
	}
	if w.groups.count > 0 || h.Length == 0 {
		out.send(out.command("XADD", key.Name, "MAXLEN", "0", "0-1", "", ""))
		out.send(out.command("XSETID", key.Name, "0-0", "ENTRIESADDED", manyAdded))
	}
	if out.wanted() && !out.MeasureOnly {
		w.groups.replay(out)
		w.entries.replay(out)
	}
	out.send(out.command("XSETID", key.Name, h.LastID.String(), "ENTRIESADDED", decimal(h.Added), "MAXDELETEDID", h.MaxDeleted.String()))
	out.sendDeadline()
}

// mayRestore reports whether the target takes a payload. Its limits apply to the value too, once that is expanded.
func (w *streamWriter) mayRestore(payload string) bool {
	const mostExpansion = 88 // of LZF
	key, limits := &w.out.key, w.out.Limits
	size := max(key.Bytes, int64(mostExpansion*len(payload))) + int64(len(key.Name))
	return size <= int64(limits.Command) && key.Elements <= int64(limits.Args)
}

// keep spools a command.
func (w *streamWriter) keep(in *commandSpool, c Command) {
	if w.out.admits(c) && !w.out.MeasureOnly {
		w.out.fail(in.add(c))
	}
}

// prepare keeps a command that must precede the entries.
func (w *streamWriter) prepare(args ...string) { w.keep(&w.groups, w.out.command(args...)) }

// count counts a part, with its names.
func (w *streamWriter) count(names ...string) {
	w.out.key.Elements++
	for _, name := range names {
		w.out.key.Bytes += int64(len(name))
		if len(name) > maxStreamName {
			w.out.refuse(errStreamName)
		}
	}
}

// addPlaceholder leaves the stream with one entry, and returns its ID as text.
func (w *streamWriter) addPlaceholder(id rdb.ID) string {
	if id.Ms < w.placeholder.Ms || id.Ms == w.placeholder.Ms && id.Seq <= w.placeholder.Seq {
		w.removePlaceholders()
	}
	w.placeholder = id
	text := id.String()
	w.prepare("XADD", w.out.key.Name, "MAXLEN", "1", text, "", "")
	return text
}

// removePlaceholders uses XTRIM, because XDEL would record a deleted ID below which the last ID cannot be set.
func (w *streamWriter) removePlaceholders() {
	if w.placeholder != (rdb.ID{}) {
		w.prepare("XTRIM", w.out.key.Name, "MAXLEN", "0")
		w.prepare("XSETID", w.out.key.Name, "0-0")
	}
	w.placeholder = rdb.ID{}
}

func (w *streamWriter) Entry(e rdb.Entry) error {
	out := w.out
	out.key.Elements++
	out.key.Bytes += int64(Command(e.Fields).Size())
	out.buffer = append(out.command("XADD", out.key.Name, e.ID.String()), e.Fields...)
	w.keep(&w.entries, out.buffer)
	return out.err
}

func (w *streamWriter) StreamHeader(h rdb.StreamHeader) error {
	w.header = h
	return nil
}

var errUnclaimed = errors.New("one of its pending entries has no consumer, or has two")

func (w *streamWriter) Group(g rdb.Group) error {
	if w.pending.unclaimed != 0 {
		w.out.refuse(errUnclaimed)
	}
	w.pending.reset()
	w.group = g.Name
	w.count(g.Name)
	w.prepare("XGROUP", "CREATE", w.out.key.Name, g.Name, g.Delivered.String(), "ENTRIESREAD", decimal(g.Read))
	return w.out.err
}

func (w *streamWriter) Pending(p rdb.Pending) error {
	w.count()
	if w.out.MeasureOnly {
		w.pending.unclaimed++
		return nil
	}
	return w.judge(w.pending.add(p))
}

// takePending finds a pending entry of the group.
func (w *streamWriter) takePending(id rdb.ID) (rdb.Pending, error) {
	if w.out.MeasureOnly {
		w.pending.unclaimed--
		return rdb.Pending{ID: id}, nil
	}
	p, err := w.pending.take(id)
	return p, w.judge(err)
}

// judge refuses the key if err is about its data. Any other error ends the load.
func (w *streamWriter) judge(err error) error {
	if errors.Is(err, errDamage) {
		w.out.refuse(err)
	} else {
		w.out.fail(err)
	}
	return w.out.err
}

func (w *streamWriter) Consumer(c rdb.Consumer) error {
	w.consumer, w.needsRestore = c.Name, true
	w.count(c.Name)
	w.prepare("XGROUP", "CREATECONSUMER", w.out.key.Name, w.group, c.Name)
	return w.out.err
}

func (w *streamWriter) Owned(id rdb.ID) error {
	p, err := w.takePending(id)
	if err != nil {
		return err
	}
	w.prepare("XCLAIM", w.out.key.Name, w.group, w.consumer, "0", w.addPlaceholder(id),
		"TIME", decimal(p.DeliveredAt), "RETRYCOUNT", decimal(p.Deliveries), "FORCE", "JUSTID")
	return w.out.err
}

func (w *streamWriter) Nacked(id rdb.ID) error {
	p, err := w.takePending(id)
	if err != nil {
		return err
	}
	w.prepare("XNACK", w.out.key.Name, w.group, "FAIL", "IDS", "1", w.addPlaceholder(id), "RETRYCOUNT", decimal(p.Deliveries), "FORCE")
	return w.out.err
}

func (w *streamWriter) ReceiptLimits(l rdb.ReceiptLimits) error {
	if l.Duration != defaultReceiptLimit || l.MaxSize != defaultReceiptLimit {
		w.prepare("XCFGSET", w.out.key.Name, "IDMP-DURATION", decimal(l.Duration), "IDMP-MAXSIZE", decimal(l.MaxSize))
	}
	return w.out.err
}

func (w *streamWriter) Receipt(r rdb.Receipt) error {
	w.count(r.Producer, r.Message)
	w.prepare("XIDMPRECORD", w.out.key.Name, r.Producer, r.Message, w.addPlaceholder(r.ID))
	return w.out.err
}

func (w *streamWriter) ReceiptCounts(c rdb.ReceiptCounts) error {
	w.needsRestore = w.needsRestore || c != rdb.ReceiptCounts{}
	return nil
}
