package rdb_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// A collector keeps the parts of a value, both as lines of text and in a form that can be written again.
type collector struct {
	kind  rdb.Kind
	lines []string

	text     string
	elements []rdb.Element
	entries  []rdb.Entry
	groups   []*collectedGroup
	receipts []rdb.Receipt
	stream   rdb.Stream // its counters and settings
}

type collectedGroup struct {
	rdb.Group
	pending   []rdb.Pending
	consumers []rdb.Consumer
	owned     [][]rdb.ID
	nacked    []rdb.ID
}

func collect(payload string) (*collector, error) {
	c := new(collector)
	return c, rdb.ReadPayload(payload, roomy, func(kind rdb.Kind) rdb.Visitor {
		c.kind = kind
		return c
	})
}

func (c *collector) note(format string, args ...any) error {
	c.lines = append(c.lines, fmt.Sprintf(format, args...))
	return nil
}

func elementLine(e rdb.Element) string {
	return fmt.Sprintf("%q %q %v %d", e.Name, e.Value, e.Score, e.Deadline)
}

func (c *collector) group() *collectedGroup { return c.groups[len(c.groups)-1] }

func (c *collector) Text(text string) error {
	c.text = text
	return c.note("%q", text)
}

func (c *collector) Element(e rdb.Element) error {
	c.elements = append(c.elements, e)
	return c.note("%s", elementLine(e))
}

func (c *collector) Entry(e rdb.Entry) error {
	c.entries = append(c.entries, rdb.Entry{ID: e.ID, Fields: slices.Clone(e.Fields)})
	return c.note("entry %s %q", e.ID, e.Fields)
}

func (c *collector) StreamHeader(h rdb.StreamHeader) error {
	c.stream.Header = h
	return c.note("header %v", h)
}

func (c *collector) Group(g rdb.Group) error {
	c.groups = append(c.groups, &collectedGroup{Group: g})
	return c.note("group %v", g)
}

func (c *collector) Pending(p rdb.Pending) error {
	c.group().pending = append(c.group().pending, p)
	return c.note("pending %v", p)
}

func (c *collector) Consumer(consumer rdb.Consumer) error {
	g := c.group()
	g.consumers, g.owned = append(g.consumers, consumer), append(g.owned, nil)
	return c.note("consumer %v", consumer)
}

func (c *collector) Owned(id rdb.ID) error {
	owned := &c.group().owned[len(c.group().owned)-1]
	*owned = append(*owned, id)
	return c.note("owned %s", id)
}

func (c *collector) Nacked(id rdb.ID) error {
	c.group().nacked = append(c.group().nacked, id)
	return c.note("nacked %s", id)
}

// ReceiptLimits and ReceiptCounts make no line of the defaults, which not every layout states.
func (c *collector) ReceiptLimits(l rdb.ReceiptLimits) error {
	c.stream.ReceiptLimits = l
	if l == (rdb.ReceiptLimits{Duration: 100, MaxSize: 100}) || l == (rdb.ReceiptLimits{}) {
		return nil
	}
	return c.note("limits %v", l)
}

func (c *collector) Receipt(r rdb.Receipt) error {
	c.receipts = append(c.receipts, r)
	return c.note("receipt %v", r)
}

func (c *collector) ReceiptCounts(counts rdb.ReceiptCounts) error {
	c.stream.ReceiptCounts = counts
	if counts == (rdb.ReceiptCounts{}) {
		return nil
	}
	return c.note("counts %v", counts)
}

func items[T any](all []T) rdb.Items[T] { return rdb.Items[T]{Len: len(all), All: slices.Values(all)} }

func (c *collector) value() rdb.Value {
	switch c.kind {
	case rdb.KindString:
		half := len(c.text) / 2
		return rdb.String{Len: len(c.text), Chunks: slices.Values([]string{c.text[:half], c.text[half:]})}
	case rdb.KindStream:
		var groups []rdb.StreamGroup
		for _, g := range c.groups {
			var consumers []rdb.StreamConsumer
			for i, consumer := range g.consumers {
				consumers = append(consumers, rdb.StreamConsumer{Consumer: consumer, Owned: items(g.owned[i])})
			}
			groups = append(groups, rdb.StreamGroup{Group: g.Group, Pending: items(g.pending), Consumers: items(consumers), Nacked: items(g.nacked)})
		}
		s := c.stream
		s.Entries, s.Groups, s.Receipts = slices.Values(c.entries), items(groups), items(c.receipts)
		return s
	default:
		collection := rdb.Collection{Kind: c.kind, Elements: items(c.elements)}
		for _, e := range c.elements {
			if e.Deadline != 0 && (collection.FirstDeadline == 0 || e.Deadline < collection.FirstDeadline) {
				collection.FirstDeadline = e.Deadline
			}
		}
		return collection
	}
}

// String gives the lines, sorted unless their order is part of the value.
func (c *collector) String() string {
	if c.kind == rdb.KindList || c.kind == rdb.KindStream {
		return strings.Join(c.lines, "\n")
	}
	return strings.Join(slices.Sorted(slices.Values(c.lines)), "\n")
}

func payloadFor(v rdb.Value, reader rdb.Version) (string, error) {
	var payload strings.Builder
	err := rdb.WritePayload(&payload, v, reader)
	return payload.String(), err
}

func versionOf(payload string) rdb.Version { return rdb.Version(payload[len(payload)-10]) }
