package keyspace

import (
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Type is the kind of value that a key holds. The zero Type is that of a missing key.
type Type uint8

// The types. Their numbers are part of the snapshot format.
const (
	TypeString    Type = 1
	TypeHash      Type = 2
	TypeList      Type = 3
	TypeSet       Type = 4
	TypeSortedSet Type = 5
	TypeStream    Type = 6
	TypeLease     Type = 7
	TypeOnce      Type = 8
)

// types describes each of them. Together with the [collection] interface, a row is all that the
// commands on keys, expiry, feeds, events, snapshots, backups and the digest know of a type.
var types = [...]dataType{
	0:             {name: "none"},
	TypeString:    {name: "string"},
	TypeHash:      hashType,
	TypeList:      listType,
	TypeSet:       setType,
	TypeSortedSet: sortedSetType,
	TypeStream:    streamType,
	TypeLease:     leaseType,
	TypeOnce:      onceType,
}

// A dataType describes a type of collection.
type dataType struct {
	name string // for TYPE
	// smallEncoding and largeEncoding are for OBJECT ENCODING. They name what Redis would use.
	smallEncoding, largeEncoding string
	// since is the cluster version that introduced the type, if not the first.
	since versions.Version
	// create returns empty storage: the kind for few elements, or for many.
	create  func(large bool) collection
	payload Payload
	// skip reads past one encoded element, so that another core can load it. A type may leave it nil.
	skip func(*wire.Reader)
	// emitAdd tells a replica of an element of a [Draft], and emitDrop of one that is gone, if elements can expire.
	emitAdd  func(effects.Recorder, effects.Key, Element)
	emitDrop func(effects.Recorder, effects.Key, string)

	// sequence is set if equal elements in another order make another value, as in a list.
	sequence bool
	// awaited is set if clients can block until a key of this type exists.
	awaited bool
	// awaitedGone is set if the end of a key of this type may end a client's wait.
	awaitedGone bool
	// protected is set if only the type's own commands may change a key or its deadline. DEL may remove it.
	protected bool
	// wrapsDeadlines is set if the storage is a [memberStore], which a [timedMembers] wraps to give
	// the members deadlines.
	wrapsDeadlines bool

	// expiredEvent is the keyspace event for elements that expire, if they can. eventClass is the
	// letter in notify-keyspace-events that turns it on.
	expiredEvent string
	eventClass   byte
}

// A Payload says which part of an [Element] a type uses besides the name.
type Payload uint8

// The payloads.
const (
	NoPayload Payload = iota
	ValuePayload
	ScorePayload
	FieldsPayload
)

// String returns the name that the TYPE command gives.
func (t Type) String() string { return types[t].name }

// IsKnown reports whether t is the zero Type or one of this release's.
func (t Type) IsKnown() bool { return int(t) < len(types) }

// Payload returns what the type's elements hold besides a name.
func (t Type) Payload() Payload { return types[t].payload }

// IsAwaited reports whether clients can block until a key of this type exists.
func (t Type) IsAwaited() bool { return types[t].awaited }

// IsProtected reports whether policies, and the writes that take keys of any type, must leave such a key alone.
func (t Type) IsProtected() bool { return types[t].protected }

// ExpiredEvent returns the keyspace event for elements that expire, and the letter of its class.
func (t Type) ExpiredEvent() (event string, class byte) {
	return types[t].expiredEvent, types[t].eventClass
}

// encoding is empty for a string, whose encoding depends on its text.
func (t Type) encoding(large bool) string {
	if large {
		return types[t].largeEncoding
	}
	return types[t].smallEncoding
}

// newCollection returns empty storage, or nil if t is not a type of collection.
func newCollection(t Type, large bool) collection {
	if !t.IsKnown() || types[t].create == nil {
		return nil
	}
	return types[t].create(large)
}
