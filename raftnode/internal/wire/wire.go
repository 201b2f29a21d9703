// Package wire lists the calls that nodes make to each other, besides Raft's own.
//
// Nodes of different releases make these calls during an upgrade, and gob matches fields by name.
// So a call or a field never changes its name or its meaning. A field may be added if its zero
// value means what older nodes do.
package wire

import (
	"time"
	"unsafe"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/internal/credentials"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// The calls that any member answers.
var (
	// Poll returns the member's health.
	Poll = peer.Method[Nothing, Report]{Name: "Poll"}
	// Term returns the member's current term.
	Term = peer.Method[Nothing, uint64]{Name: "Term"}
	// Leads reports whether the member leads a term.
	Leads = peer.Method[uint64, bool]{Name: "Leads"}
	// Suspects asks whether the member suspects that the leader of a term has failed. The member
	// waits a while for a reason to, before it answers with the zero Suspicion.
	Suspects = peer.Method[uint64, Suspicion]{Name: "Suspects"}
	// Holds reports whether the member has synced the log up to a read index.
	Holds = peer.Method[ReadIndex, bool]{Name: "Holds"}
	// Count returns the size of the member's data. It is apart from Poll, because it may have to
	// wait for an entry to be applied.
	Count = peer.Method[Nothing, MemberStats]{Name: "Count"}
	// Read answers the first calls of a pipeline, as encoded replies. The answer is empty if the
	// member does not reach the read index in time, or the replies are too large to send.
	Read = peer.Method[ReadRequest, []byte]{Name: "Read", Lane: peer.Bulk}
	// Used tells the member which keys the caller's reads have used.
	Used = peer.Method[UsedKeys, Nothing]{Name: "Used", Lane: peer.Uses}
	// KnownUses returns the member's record of the use of each key.
	KnownUses = peer.Method[[]fsm.KeyHash, []eviction.Use]{Name: "KnownUses", Lane: peer.Uses}
)

// The calls that only the leader answers.
var (
	// Write commits an encoded batch.
	Write = peer.Method[[]byte, WriteResult]{Name: "Write", Lane: peer.Bulk}
	// LargeWrite is Write for a large batch, which is the payload.
	LargeWrite = peer.Upload[Nothing, WriteResult]{Name: "Write"}
	// Confirm returns a read index, or the zero ReadIndex if the member does not lead.
	Confirm = peer.Method[TermAck, ReadIndex]{Name: "Confirm"}
	// Settle makes state time reach the time of a read index. It returns the read index with the
	// log index at which that happened, or the zero ReadIndex if the term is over.
	Settle = peer.Method[ReadIndex, ReadIndex]{Name: "Settle"}
	// Admin carries out an operator's command.
	Admin = peer.Method[AdminCommand, Failure]{Name: "Order"}
	// Change changes who is a member, or who leads.
	Change = peer.Method[ChangeRequest, Failure]{Name: "Change"}
)

// Nothing is the argument of a call that needs none.
type Nothing struct{}

// A Report is a member's answer to a poll.
type Report struct {
	Version versions.Version // the highest that it supports and agrees to
	Clock   clock.Reading
	Applied uint64
	Leads   uint64 // the term in which it serves as leader, or 0
	Ready   bool
	Unfit   bool // it should not lead, because it is short of disk or shutting down
	Contact Contact
	Self    peer.Endpoint // where it asks the others to dial it
	Members []peer.ID     // its configuration, if it leads

	LowDisk    bool
	OutOfSpace bool              // it leads with a low disk, and nobody can take over
	WriteTime  time.Duration     // how long its disk takes for a small write, or 0 if unknown
	Settings   map[string]string // those that all members should share

	HoldVersion versions.Version // its --hold-version, or 0
}

// A Suspicion is a voter's report that the leader of Term seems to have failed.
type Suspicion struct {
	Term                uint64
	LastIndex, LastTerm uint64 // of the voter's log
}

// MemberStats counts a member's data.
type MemberStats struct {
	Applied uint64 `json:"-"`
	Keys    int    `json:"keys"`
	// Overdue counts the keys that are past their deadline, and those with an element that is.
	Overdue int   `json:"overdue"`
	Bytes   int64 `json:"bytes"`
	// Disk is nil for a member of an older release.
	Disk *DiskStats `json:"disk,omitempty"`
	// TaggedCredentials are for [credentials.Compare], and never for a client.
	TaggedCredentials []credentials.Status `json:"-"`
}

// DiskStats describes the disk of a member's data directory.
type DiskStats struct {
	FreeBytes int64 `json:"free_bytes"`
	SizeBytes int64 `json:"size_bytes"`
	// MinFreeBytes is the free space below which the member counts its disk as low.
	MinFreeBytes int64 `json:"min_free_bytes"`
	// WriteUsec is how long a small write has lately taken.
	WriteUsec int64 `json:"write_usec"`
}

// A Contact is where clients reach a member, as host:port.
type Contact struct {
	Clients  string
	Sentinel string // empty if it has no such port
}

// A TermAck is the term of a member that asks for a read index, read after its reads arrived.
// The leader counts it toward the quorum, so a cluster of three needs no further round trip.
type TermAck struct {
	From peer.ID
	Term uint64
}

// A ReadIndex is the leader's commit index and time, confirmed by a quorum. A read that arrived
// before it was asked for is linearizable on any state that has reached Index.
type ReadIndex struct {
	Term, Index uint64
	At          fsm.Moment
}

// IsZero reports whether the leader gave no read index.
func (r ReadIndex) IsZero() bool { return r.Term == 0 }

// A ReadRequest asks the leader to answer a follower's read.
type ReadRequest struct {
	Ticket ReadIndex // the one that the follower got for this read
	Batch  []byte    // an encoded batch of one pipeline
	// Counted asks for one more reply after the others: a push of their hits and misses.
	Counted bool
}

// UsedKeys has the hash of a key for each use of it.
type UsedKeys struct {
	Keys []fsm.KeyHash
	// Index is how far the sender has applied the log. A member that is behind it may lack the keys.
	Index uint64
}

// Fate is what the leader knows about a batch.
type Fate uint8

// The fates.
const (
	Unknown Fate = iota // it may be applied or not
	Refused             // this attempt will never be applied
	Applied             // by this attempt or an earlier one
)

// A WriteResult answers a Write.
type WriteResult struct {
	Fate   Fate
	Reason string // why it was refused
	// TooLarge is set if the batch does not fit on the leader's disk, so a resend would be refused too.
	TooLarge bool
	// Index is at or after the entry that applied the batch.
	Index uint64
	// Replies are the encoded answers. They are missing if an earlier attempt was applied, or if
	// they are too large to send. The sender then gets them when it applies the entry itself.
	Replies []byte
}

// An AdminCommand is an operator's command to the leader.
type AdminCommand string

// The admin commands.
const (
	StepDown    AdminCommand = "step-down"
	TrustClock  AdminCommand = "trust-clock"
	RewindClock AdminCommand = "rewind-clock"
	KillScript  AdminCommand = "kill-script"
)

// A ChangeRequest asks the leader for one of these changes.
type ChangeRequest struct {
	Admit  peer.Endpoint // a node to add, or to give a new address
	Remove string        // the name of a member to remove
	Lead   string        // the name of the member that is to lead; see also AnyoneBut
}

// AnyoneBut comes before the name in [ChangeRequest.Lead] to ask for the fittest other voter.
const AnyoneBut = "!"

// AskAgain is the code with which a leader leaves a change to its successor.
const AskAgain reply.Code = "AGAIN"

// A Failure is the text of an error reply, or empty after success.
type Failure string

// FailureOf encodes a [reply.Error], or nil.
func FailureOf(err error) Failure {
	if err == nil {
		return ""
	}
	return Failure(err.Error())
}

// Err reverses FailureOf.
func (f Failure) Err() error {
	if f == "" {
		return nil
	}
	return reply.ParseError(string(f))
}

// AsString returns data as a string, without the copy that would double a large entry.
// Nothing may change data afterwards.
func AsString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
