package protocol

import (
	"context"
	"io"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/directory"
	"github.com/tenuredb/tenure/protocol/session"
	"github.com/tenuredb/tenure/raftnode"
)

// A Node is the member of a cluster that a [Server] speaks for. Its methods are
// called concurrently.
type Node interface {
	// Do runs calls that all have a handler, in database db. It answers at least the
	// first, in order, and gives failures as error replies; the caller asks again
	// for the rest. It may go on reading calls after it has returned.
	Do(ctx context.Context, s *session.Session, db int, calls []command.Call) []reply.Value
	// Block runs a Blocking command, and waits as it says. Ending ctx means that the
	// client has left; closing release ends the wait like a timeout.
	Block(ctx context.Context, s *session.Session, db int, call command.Call, release <-chan struct{}) reply.Value

	// SetSubscribers names who hears what is published. Sync returns once the audience has
	// been given all that was published before; its error begins with a reply code.
	SetSubscribers(session.Subscribers)
	Sync(ctx context.Context) error
	// Directory returns the node's count of the cluster's subscriptions.
	Directory() *directory.Directory

	// SetTracker names who hears of changed keys, if anyone. Identify returns the number by
	// which a change names a session. Horizon returns a log index that later reads will see.
	SetTracker(session.Tracker)
	Identify(s *session.Session) uint64
	Horizon(ctx context.Context) uint64

	// These wait for a condition, and return what they have when ctx ends.
	AwaitLeaderInfo(ctx context.Context, ready func(raftnode.LeaderInfo) bool) raftnode.LeaderInfo
	AwaitCopies(ctx context.Context, enough func(raftnode.Copies) bool) raftnode.Copies

	// Status, Stats and Digest answer from what the node has, without a leader.
	Status() raftnode.Status
	Stats() fsm.Stats
	Digest() string
	BlockedClients() int

	// Ready reports whether the node has caught up with a leader. Users returns its copy of
	// the users, and AwaitUsers the next after known, or whichever when ctx ends.
	Ready() bool
	Users() *acl.Users
	AwaitUsers(ctx context.Context, known *acl.Users) *acl.Users

	// MemberStats asks the members about their data, and returns the answers by ID.
	MemberStats(ctx context.Context) map[string]raftnode.MemberStats

	// Snapshot takes a snapshot and waits for it.
	Snapshot() error

	// SkewClock makes the node's wall clock read that far from true.
	SkewClock(time.Duration)
	// SetActiveExpire resumes or stops the node's issuing of delete entries.
	SetActiveExpire(bool)

	// The errors of these begin with their reply code.
	KillScript(ctx context.Context) error
	StepDown(ctx context.Context) error
	TrustClock(ctx context.Context) error
	RewindClock(ctx context.Context) error
	Remove(ctx context.Context, name string) error
	TransferLead(ctx context.Context, name string) (leader string, err error)
	Freeze(ctx context.Context) (writeBackup func(io.Writer) error, err error)
}
