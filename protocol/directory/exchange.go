package directory

import (
	"context"
	"time"
)

const (
	// heartbeat is how long a node holds a Request for which it has no change.
	heartbeat = 200 * time.Millisecond
	// retryPause is the wait before an unreachable member is asked again.
	retryPause = 100 * time.Millisecond
	// maxUpdateBytes bounds an Update: it takes no further change once its topics are this large.
	maxUpdateBytes = 256 << 10
)

// Cursor, Request, Update, Change and Topic travel between nodes by gob, so the names of their
// fields are part of the peer protocol.

// A Cursor says how much of a node's table a reader has. The zero Cursor is an empty copy.
type Cursor struct {
	// Boot is random for each start of the node, whose numbering of changes then begins anew.
	Boot uint64
	// Version is the number of the last change that the reader has.
	Version uint64
	// Began is the node's latest version when the reader began with an empty copy. The reader
	// need not hear of topics that had ended by then.
	Began uint64
}

// A Request asks a node for the changes to its table.
type Request struct {
	From  string // the reader's member ID
	After Cursor
}

// An Update answers a Request.
type Update struct {
	// Reset tells the reader to empty its copy first.
	Reset   bool
	Changes []Change
	Cursor  Cursor
	// Complete is set unless further changes are waiting.
	Complete bool
}

// A Change gives a topic's new number of subscribers.
type Change struct {
	Topic       Topic
	Subscribers int
}

// Peers reaches the other members. Its methods are called concurrently.
type Peers interface {
	// Members returns the IDs of the other members. It is called for every PUBLISH, so it should
	// not allocate. The Directory never changes the slice.
	Members() []string
	// Ask has a member run [Directory.Serve].
	Ask(ctx context.Context, member string, req Request) (Update, error)
}
