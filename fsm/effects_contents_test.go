package fsm_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/export"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// copyFor returns the file that a replica would load.
func copyFor(t *testing.T, m *fsm.Machine, reader rdb.Release) []byte {
	t.Helper()
	var file bytes.Buffer
	if _, err := m.WriteRDB(&file, export.Options{Reader: reader, ForReplica: true, Strict: true}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// A comparison lists what must be the same on a master and its replica. It reads RDB files, because no command shows
// what is overdue.
type comparison struct {
	// deliveryTimes is set unless the replica's clock is behind, as it then takes its own time for them.
	deliveryTimes bool
	// receiptsAt is the latest of the two clocks. Each side drops the receipts that have expired by its own.
	receiptsAt int64
	// withoutAcked is set for a replica that lacks XTRIM ACKED, and so may have 0-1 for a MaxDeleted of 0-0.
	withoutAcked bool
}

// check fails with the first few lines that only one of the files has.
func (c comparison) check(t *testing.T, master, replica []byte) {
	t.Helper()
	want, got := c.lines(t, master), c.lines(t, replica)
	if slices.Equal(want, got) {
		return
	}
	onlyIn := func(a, b []string) []string {
		a = slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) })
		return a[:min(len(a), 5)]
	}
	t.Fatalf("only the master has %.200q\nonly the replica has %.200q", onlyIn(want, got), onlyIn(got, want))
}

func (c comparison) lines(t *testing.T, data []byte) []string {
	t.Helper()
	file := rdb.OpenFile(bytes.NewReader(data), rdb.Limits{String: 1 << 20, Block: 1 << 20, Width: 1 << 10})
	l := lister{comparison: c}
	for r, ok := file.Next(); ok; r, ok = file.Next() {
		switch r.Kind {
		case rdb.LibraryRecord:
			l.lines = append(l.lines, r.Text)
		case rdb.KeyRecord:
			l.key, l.kind, l.place = fmt.Sprint(r.DB, " ", r.Name, ": "), r.Type.Kind(), 0
			if err := file.Value(&l); err != nil {
				t.Fatal(err)
			}
			_ = l.note("kind", l.kind, "until", r.Deadline)
		default:
		}
	}
	if err := file.Err(); err != nil {
		t.Fatal(err)
	}
	slices.Sort(l.lines)
	return l.lines
}

// A lister makes a line of each part of a value.
type lister struct {
	comparison
	lines []string

	key             string
	kind            rdb.Kind
	place           int // among the parts whose order matters
	duration        int64
	group, consumer string
}

func (l *lister) note(parts ...any) error {
	l.lines = append(l.lines, l.key+fmt.Sprintln(parts...))
	return nil
}

func (l *lister) Text(text string) error  { return l.note(text) }
func (l *lister) Entry(e rdb.Entry) error { return l.note("entry", e) }
func (l *lister) Owned(id rdb.ID) error   { return l.note(l.group, l.consumer, "owns", id) }

func (l *lister) Element(e rdb.Element) error {
	if l.kind == rdb.KindList {
		l.place++
	}
	return l.note(l.place, e.Name, e.Value, e.Score, e.Deadline)
}

func (l *lister) StreamHeader(h rdb.StreamHeader) error {
	if l.withoutAcked && h.MaxDeleted == (rdb.ID{Seq: 1}) {
		h.MaxDeleted = rdb.ID{}
	}
	return l.note("length", h.Length, "last", h.LastID, "deleted", h.MaxDeleted, "added", h.Added)
}

func (l *lister) Group(g rdb.Group) error {
	l.group = g.Name
	return l.note("group", g.Name, g.Delivered, g.Read)
}

func (l *lister) Pending(p rdb.Pending) error {
	if !l.deliveryTimes {
		p.DeliveredAt = 0
	}
	return l.note(l.group, "pending", p)
}

func (l *lister) Consumer(c rdb.Consumer) error {
	l.consumer = c.Name
	return l.note(l.group, "consumer", c.Name)
}

func (l *lister) Nacked(id rdb.ID) error {
	l.place++
	return l.note(l.group, "nacked", l.place, id)
}

func (l *lister) ReceiptLimits(limits rdb.ReceiptLimits) error {
	if l.duration = limits.Duration; limits == (rdb.ReceiptLimits{Duration: 100, MaxSize: 100}) {
		return nil // not every layout states the defaults
	}
	return l.note("limits", limits)
}

func (l *lister) Receipt(r rdb.Receipt) error {
	if int64(r.ID.Ms)+1000*l.duration <= l.receiptsAt {
		return nil
	}
	return l.note("receipt", r)
}

// ReceiptCounts are statistics. A replica never hears of a duplicate.
func (l *lister) ReceiptCounts(rdb.ReceiptCounts) error { return nil }
