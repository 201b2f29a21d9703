package target

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/rediserr"
	"github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/internal/topology"
)

const (
	// memberDialTimeout is short, because behind a proxy no member may be reachable at its own address.
	memberDialTimeout = time.Second
	// After each failure in an outage, the wait grows by retryStep, up to longestRetryWait.
	retryStep        = 10 * time.Millisecond
	longestRetryWait = 500 * time.Millisecond
)

var errOtherCluster = errors.New("it is not a node of the same Tenure cluster")

// A shard is one Raft group of the target. A target that is not sharded has one, without a name or slots.
// Any goroutine may use it.
type shard struct {
	name   string
	slots  slots.Set
	id     string // its raft_cluster_id
	limits limits
	given  redis.Options // the operator's
	outage notify.Value[error]

	mu      sync.Mutex
	addrs   []string // the first is that at which it was examined, and the others are its members'
	current int      // the address to use
}

func (s *shard) blame(err error) error { return topology.Blame(s.name, err) }

// setMembers gives the addresses that the members advertise.
func (s *shard) setMembers(addrs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	inUse, first := s.addrs[s.current], s.addrs[0]
	s.addrs = append(s.addrs[:1], slices.DeleteFunc(addrs, func(addr string) bool { return addr == first })...)
	s.current = max(0, slices.Index(s.addrs, inUse))
}

// route returns the options for the address to use.
func (s *shard) route() *redis.Options {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := source.OptionsAt(s.given, s.addrs[s.current])
	if s.current > 0 {
		o.DialTimeout = memberDialTimeout
	}
	return &o
}

// failOver moves on from an address that has failed, and waits for a time that grows with the failures in a row.
func (s *shard) failOver(ctx context.Context, from string, failures int) error {
	s.mu.Lock()
	if s.addrs[s.current] == from { // another connection may have moved on already
		s.current = (s.current + 1) % len(s.addrs)
	}
	s.mu.Unlock()
	notify.Sleep(ctx, min(time.Duration(failures)*retryStep, longestRetryWait))
	return ctx.Err()
}

// isOutage reports whether the command may succeed if it is sent again, to any node of its shard. No slot moves while
// a shard follows, so MOVED can only come from a node that is far behind.
func isOutage(err error) bool {
	kind := rediserr.KindOf(err)
	return kind == rediserr.NoReply || kind == rediserr.Unavailable || kind == rediserr.Uncertain || kind == rediserr.Redirected
}
