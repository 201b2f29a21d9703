package rdb

import (
	"cmp"
	"strconv"
)

// An Element is one part of a list, a set, a sorted set or a hash.
type Element struct {
	Name     string  // an element of a list, a member, or a field
	Value    string  // of a field
	Score    float64 // of a sorted set's member; never NaN
	Deadline int64   // of a field, in Unix milliseconds, or 0 for none
}

// MaxDeadline is the latest deadline of a field that Redis loads.
const MaxDeadline = 1<<48 - 1

// Unknown stands for a count that cannot be told, or the time of what has yet to happen.
const Unknown = -1

// An ID names an entry of a stream.
type ID struct {
	Ms, Seq uint64
}

func (id ID) compare(to ID) int {
	return cmp.Or(cmp.Compare(id.Ms, to.Ms), cmp.Compare(id.Seq, to.Seq))
}

// String gives the form "ms-seq".
func (id ID) String() string {
	return strconv.FormatUint(id.Ms, 10) + "-" + strconv.FormatUint(id.Seq, 10)
}

// An Entry is an entry of a stream.
type Entry struct {
	ID     ID
	Fields []string // at least one, each followed by its value
}

// A StreamHeader is a stream's counters.
type StreamHeader struct {
	Length     int64
	FirstID    ID // zero if there is no entry
	LastID     ID // which no entry exceeds
	MaxDeleted ID
	Added      int64 // entries ever
}

// impliedRead returns the [Group.Read] that Redis works out for a layout without counters.
func (h StreamHeader) impliedRead(delivered ID) int64 {
	switch {
	case h.Length == 0 || delivered.compare(h.FirstID) < 0:
		return 0
	case delivered == h.LastID:
		return h.Length
	case delivered == h.FirstID:
		return 1
	}
	return Unknown
}

// A Group is a consumer group.
type Group struct {
	Name      string
	Delivered ID    // the group is handed the entries above it
	Read      int64 // how many of the entries ever added that makes, or Unknown
}

// A Pending entry was delivered to a group, and has not been acknowledged.
type Pending struct {
	ID          ID
	DeliveredAt int64 // Unix milliseconds, or 0 if it is nacked
	Deliveries  int64
}

// A Consumer is a member of a group. Its times are Unix milliseconds.
type Consumer struct {
	Name   string
	Seen   int64
	Active int64 // or Unknown
}

// ReceiptLimits are the settings of a stream's idempotent appends.
type ReceiptLimits struct {
	Duration int64 // in seconds
	MaxSize  int64 // for one producer
}

// defaultReceiptLimits are those that Redis gives a stream whose layout has none.
var defaultReceiptLimits = ReceiptLimits{Duration: 100, MaxSize: 100}

// A Receipt says which entry was appended for a message of an idempotent producer.
type Receipt struct {
	Producer, Message string
	ID                ID
}

// ReceiptCounts are the counters of a stream's idempotent appends.
type ReceiptCounts struct {
	Added, Duplicates int64
}

// A Visitor is given the parts of a value, as they are read. An error stops the decoder. A string may share its memory
// with a whole packed block, so copy one that is to be kept.
type Visitor interface {
	// Text is the one part of a string.
	Text(string) error
	// Element is called at least once for a list, a set, a sorted set or a hash.
	Element(Element) error

	// The parts of a stream come in the order of the methods below. What an older layout lacks is filled
	// in as Redis does it.

	// Entry is called in the order of IDs. The slice of fields is valid only during the call.
	Entry(Entry) error
	StreamHeader(StreamHeader) error

	// Group begins each group. Its pending entries follow, then each consumer with the IDs that it owns, and then
	// the IDs that XNACK has left without a consumer, in the order in which they are to be claimed.
	Group(Group) error
	Pending(Pending) error
	Consumer(Consumer) error
	Owned(ID) error
	Nacked(ID) error

	// These three are called only for the layouts of Redis 8.6 and later.
	ReceiptLimits(ReceiptLimits) error
	Receipt(Receipt) error
	ReceiptCounts(ReceiptCounts) error
}
