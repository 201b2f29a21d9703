package importer

import (
	"errors"
	"fmt"
)

// A Key is a key that is being read through a [Database].
type Key struct {
	copy   *keyCopy
	master int
}

// A State says how the reading of a key has gone so far.
type State int

// The states. Only a key that is Present has a deadline and elements.
const (
	Present    State = iota
	Absent           // it does not exist, or no longer does
	Changed          // it changed between two reads, so that what was read is of no use
	Unreadable       // for the reason that [Key.Reason] gives
)

// Name returns the key's name.
func (k Key) Name() string { return k.copy.name }

// Type returns the reply to TYPE. It is empty if the user may not access the key.
func (k Key) Type() string { return k.copy.typeName }

// IsProtected reports whether the key is a lease or a ONCE record.
func (k Key) IsProtected() bool { return protectedTypes[k.copy.typeName] != "" }

// IsUnsupported reports whether the key is of a type that Tenure does not have.
func (k Key) IsUnsupported() bool {
	return k.State() == Unreadable && k.copy.dataType == nil && k.Type() != "" && !k.IsProtected()
}

// HasNamedElements reports whether the key is a hash, a set or a sorted set, and so suits [Database.LookUp].
func (k Key) HasNamedElements() bool { return k.copy.dataType != nil && k.copy.dataType.lookUp != nil }

// Length returns how many bytes a string had when it was probed, or how many elements or entries another key had.
func (k Key) Length() int { return k.copy.length }

// State returns the key's state.
func (k Key) State() State {
	switch {
	case k.copy.err == nil:
		return Present
	case errors.Is(k.copy.err, errVanished):
		return Absent
	case errors.Is(k.copy.err, errChanged):
		return Changed
	}
	return Unreadable
}

// Reason says why the key is Unreadable. An import skips the key for the same reason.
func (k Key) Reason() string { return k.copy.err.Error() }

// Omitted says what an import would leave out of the key, if anything.
func (k Key) Omitted() string { return k.copy.omitted }

// Deadline returns the deadline as of the latest page, in Unix milliseconds, or 0 if there is none.
func (k Key) Deadline() int64 { return k.copy.deadline.millis() }

// Stop spares [Database.Read] the key's remaining pages.
func (k Key) Stop() { k.copy.done = true }

// Page returns the elements of the latest page. A field or a member may be in more than one page.
func (k Key) Page() []Element {
	page := make([]Element, 0, len(k.copy.page))
	for _, e := range k.copy.page {
		if e.part != nil {
			page = append(page, e.part.show()...)
		} else {
			page = append(page, Element{Name: e.name, Value: e.value, Deadline: e.deadline.millis()})
		}
	}
	return page
}

func (d deadline) millis() int64 { return max(0, int64(d)) }

// An Element is a piece of a string, an item of a list, a field, a member, or a part of a stream.
type Element struct {
	Part     Part
	Name     string   // of a field, a member, a group or a consumer; or an entry's ID
	Value    string   // a piece, an item, a field's value, a score as the server wrote it, or the numbers of a stream's part
	Words    []string // an entry's fields and values, or the group and the consumer to which a part belongs
	Deadline int64    // of a field or a member, in Unix milliseconds, or 0 for none
}

// A Part says which part of a key an element is.
type Part int

// The parts. A stream has all but the first, and another key has only the first.
const (
	Contents Part = iota
	Entries
	LastID
	Counters // of the entries that were added and deleted
	Settings // of XCFGSET, unless they are the defaults
	Groups
	GroupCounters // entries-read
	Consumers
	Pending    // with their owners
	Deliveries // how often each pending entry was delivered; when that was is left out
	Parts      // how many there are
)

func (streamStart) show() []Element   { return nil }
func (streamReceipt) show() []Element { return nil }

func (h streamHeader) show() []Element {
	return []Element{{Part: LastID, Value: h.lastID.String()}, {Part: Counters, Value: fmt.Sprint(h.added, h.maxDeleted)}}
}

func (s streamSettings) show() []Element {
	return []Element{{Part: Settings, Value: fmt.Sprint(s.duration, s.maxSize)}}
}

func (e streamEntry) show() []Element {
	return []Element{{Part: Entries, Name: e.id.String(), Words: e.fields}}
}

func (g streamGroup) show() []Element {
	return []Element{{Part: Groups, Name: g.name, Value: g.delivered.String()}, {Part: GroupCounters, Name: g.name, Value: decimal(g.read)}}
}

func (c streamConsumer) show() []Element {
	return []Element{{Part: Consumers, Name: c.name, Words: []string{c.group}}}
}

func (p pendingEntry) show() []Element {
	return []Element{
		{Part: Pending, Name: p.id.String(), Value: fmt.Sprint(p.nacked), Words: []string{p.group, p.consumer}},
		{Part: Deliveries, Name: p.id.String(), Value: decimal(p.deliveries), Words: []string{p.group}},
	}
}
