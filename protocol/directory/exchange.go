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
	// maxUpdateBytes is the size of its topics at which an Update takes no further change.
	maxUpdateBytes = 256 << 10
)

// A Cursor says how much of a node's table a reader has. The zero Cursor is none of it.
type Cursor struct {
	// Boot is random for each start of the node, whose numbering of changes then begins anew.
	Boot uint64
	// Version is the number of the last change that the reader has.
	Version uint64
	// Began is the node's latest version when the reader began with an empty copy. It need not
	// hear of topics that had ended by then.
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

// Peers is a node's way to the other members. Its methods are called concurrently.
type Peers interface {
	// Members returns their IDs. It must be quick.
	Members() []string
	// Ask has a member run [Directory.Serve].
	Ask(ctx context.Context, member string, req Request) (Update, error)
}

// A signal wakes all who wait for something to change. Its owner's lock guards it.
type signal struct{ changed chan struct{} }

// next returns a channel that the next call of raise closes.
func (s *signal) next() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *signal) raise() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
