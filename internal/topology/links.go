package topology

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/source"
	"github.com/tenuredb/tenure/protocol/sharding"
)

// KeepAliveInterval is half of the shortest --client-timeout.
const KeepAliveInterval = 500 * time.Millisecond

var errShardsChanged = errors.New("a shard has been added or removed meanwhile. Try again")

// A Link is one connection to a shard. It is kept alive while the tool waits for other shards.
type Link struct {
	Shard

	mu   sync.Mutex // is held while conn is in use
	conn *redis.Conn
}

// Use calls use with the connection, which is not kept alive meanwhile.
func (l *Link) Use(use func(*redis.Conn) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return use(l.conn)
}

// Do sends one command.
func (l *Link) Do(ctx context.Context, args ...any) *redis.Cmd {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn.Do(ctx, args...)
}

func (l *Link) keepAlive(ctx context.Context) {
	for notify.Sleep(ctx, KeepAliveInterval) {
		if l.mu.TryLock() {
			l.conn.Ping(ctx) // a refusal does as well, and the next command finds a lost connection
			l.mu.Unlock()
		}
	}
}

// Links are a link to each shard, in the order of the shards.
type Links []*Link

// WithLinks connects to every shard, and calls use. If ctx ends, the connections are closed.
func (c Cluster) WithLinks(ctx context.Context, use func(Links) error) error {
	var pingers sync.WaitGroup
	defer pingers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var links Links
	for _, shard := range c.Shards {
		client, disconnect := source.Connect(ctx, shard.Options)
		defer disconnect()
		link := &Link{Shard: shard, conn: client.Conn()}
		if err := c.checkMember(ctx, link, shard.Name); err != nil {
			return shard.Blame(fmt.Errorf("%s: %w", shard.Options.Addr, err))
		}
		pingers.Go(func() { link.keepAlive(ctx) })
		links = append(links, link)
	}
	return use(links)
}

// Each calls use with all links at once, and returns the errors with the names of their shards.
func (links Links) Each(use func(*Link) error) error {
	errs := make([]error, len(links))
	var users sync.WaitGroup
	for i, link := range links {
		users.Go(func() { errs[i] = link.Blame(use(link)) })
	}
	users.Wait()
	return errors.Join(errs...)
}

// Refresh asks the shards about themselves again, and puts the answers into the links. It fails unless each slot has one
// owner, so call it while no slot can change hands.
func (links Links) Refresh(ctx context.Context) error {
	report, err := list(ctx, links[0])
	if err != nil {
		return err
	}
	if !slices.EqualFunc(report.Shards, links, func(now sharding.ShardReport, then *Link) bool { return now.Name == then.Name }) {
		return errShardsChanged
	}
	var now Cluster
	for i, link := range links {
		link.ShardReport = report.Shards[i]
		now.Shards = append(now.Shards, link.Shard)
	}
	return now.checkPartition()
}
