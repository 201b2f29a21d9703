// Package wire lists the calls that nodes make to each other, besides Raft's.
//
// Nodes of different releases make them during an upgrade. A field may be added if
// its zero value means what older nodes do; none may change its meaning.
package wire

import (
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/versions"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/raftnode/internal/clock"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
)

// The calls that any member answers.
var (
	Poll = peer.Method[Nothing, Report]{Name: "Poll"}
	// Term returns the member's current term.
	Term = peer.Method[Nothing, uint64]{Name: "Term"}
	// Holds reports whether the member has synced the log up to a ticket's index.
	Holds = peer.Method[Ticket, bool]{Name: "Holds"}
	// Count is apart from Poll, as it may have to wait for an entry to be applied.
	Count = peer.Method[Nothing, MemberStats]{Name: "Count"}
	// Read answers a prefix of a pipeline, as encoded replies. The answer is empty if
	// the member is not far enough along, or the replies are too large to send.
	Read = peer.Method[ReadRequest, []byte]{Name: "Read", Lane: peer.Bulk}
	// Subscriptions returns changes to the member's pub/sub subscriptions. It has a lane of its
	// own, as its answers may be large and SUBSCRIBE waits for them. Earlier releases lack it.
	Subscriptions = peer.Method[directory.Request, directory.Update]{Name: "Subscriptions", Lane: peer.Subscriptions}
)

// The calls that only the leader answers.
var (
	// Write takes an encoded batch.
	Write = peer.Method[[]byte, Receipt]{Name: "Write", Lane: peer.Bulk}
	// Confirm issues a ticket, or the zero Ticket.
	Confirm = peer.Method[Vouch, Ticket]{Name: "Confirm"}
	// Settle makes state time reach a ticket's. It returns the ticket with the index
	// at which it has, or the zero Ticket.
	Settle = peer.Method[Ticket, Ticket]{Name: "Settle"}
	// Order returns "" if the order was carried out, or an error reply.
	Order = peer.Method[Command, string]{Name: "Order"}
	// Change is Order for who is a member, or who leads.
	Change = peer.Method[Motion, string]{Name: "Change"}
)

// Nothing is the argument of a call that needs none.
type Nothing struct{}

// A Report is a member's answer to a poll.
type Report struct {
	Version versions.Version // the highest cluster version that it supports
	Clock   clock.Reading
	Applied uint64
	Leads   uint64 // the term in which it serves as leader, or 0
	Ready   bool
	Unfit   bool // to lead: it is short of disk, or shutting down
	Contact Contact
	Self    peer.Endpoint // as it asks the others to dial it
	Members []peer.ID     // if it leads

	LowDisk    bool
	OutOfSpace bool              // it leads with a low disk, and nobody can take over
	WriteTime  time.Duration     // of its disk, or 0 for unknown
	Settings   map[string]string // that all members should share
}

// A MemberStats counts a member's data.
type MemberStats struct {
	Applied uint64 `json:"-"`
	Keys    int    `json:"keys"`
	// Overdue counts the keys that are past their deadline, and those with an element that is.
	Overdue int   `json:"overdue"`
	Bytes   int64 `json:"bytes"`
}

// A Contact is where clients reach a member, as host:port.
type Contact struct {
	Clients  string
	Sentinel string // empty if it has no such port
}

// A Vouch tells the leader the asking member's term, read after the reads arrived for
// which it asks. That is one voice of the quorum, without another round trip.
type Vouch struct {
	From peer.ID
	Term uint64
}

// A Ticket lets reads run that arrived before it was asked for: on any state that has
// reached Index, at that moment.
type Ticket struct {
	Term, Index uint64
	At          fsm.Moment
}

// A ReadRequest is a ticket, and an encoded batch of one pipeline.
type ReadRequest struct {
	Ticket Ticket
	Batch  []byte
}

// Fate is what the leader knows about a batch.
type Fate uint8

// The fates.
const (
	Unknown Fate = iota // it may be applied or not
	Refused             // this attempt will never be applied
	Applied             // by this attempt or an earlier one
)

// A Receipt answers a Write.
type Receipt struct {
	Fate   Fate
	Reason string // of a refusal
	// TooLarge is set with a refusal that a resend would only repeat: the batch does not fit on the disk.
	TooLarge bool
	// Index is at or after the entry that applied the batch.
	Index uint64
	// Replies are encoded. They are missing if an earlier attempt was applied, or if
	// they are too large to send. The origin then takes them from its own apply.
	Replies []byte
}

// A Command is an operator's order to the leader.
type Command string

// The orders.
const (
	StepDown    Command = "step-down"
	TrustClock  Command = "trust-clock"
	RewindClock Command = "rewind-clock"
	KillScript  Command = "kill-script"
)

// A Motion asks the leader for one of these.
type Motion struct {
	Admit  peer.Endpoint
	Remove string // a name
	Lead   string // a name
}

// AskAgain answers a Motion that is for the next leader to carry out.
const AskAgain = "AGAIN"
