package importer

import (
	"context"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// A deadline is a reply to PEXPIRETIME: a time in Unix milliseconds, or one of the two values below.
type deadline int64

const (
	never deadline = -1 // it has no deadline
	gone  deadline = -2 // it does not exist
)

func (d deadline) String() string { return strconv.FormatInt(int64(d), 10) }

// A deadlineReader queues in tx the commands that find a key's deadline. Call answer after tx has run.
type deadlineReader func(ctx context.Context, tx redis.Pipeliner, key string) (answer func() deadline)

func (f features) deadlineReader() deadlineReader {
	if f.absoluteDeadlines {
		return askDeadline
	}
	return deriveDeadline
}

func askDeadline(ctx context.Context, tx redis.Pipeliner, key string) func() deadline {
	at := queueInt(ctx, tx, "PEXPIRETIME", key)
	return func() deadline { return deadline(at.Val()) }
}

// deriveDeadline is the deadlineReader for Redis 6, which has no PEXPIRETIME. It adds PTTL to TIME.
//
// The clock of Redis 6 keeps running within a transaction, so the sum is too low if a new millisecond
// begins between the two commands. It therefore asks twice and takes the greater sum, which is exact
// unless Redis stalled for a millisecond.
func deriveDeadline(ctx context.Context, tx redis.Pipeliner, key string) func() deadline {
	time1, ttl1 := tx.Time(ctx), queueInt(ctx, tx, "PTTL", key)
	time2, ttl2 := tx.Time(ctx), queueInt(ctx, tx, "PTTL", key)
	return func() deadline {
		return bestDeadline(ttlSample{time1.Val(), ttl1.Val()}, ttlSample{time2.Val(), ttl2.Val()})
	}
}

// A ttlSample holds the replies to TIME and to the PTTL that followed it.
type ttlSample struct {
	before time.Time
	ttl    int64
}

func bestDeadline(a, b ttlSample) deadline {
	least := min(a.ttl, b.ttl)
	switch {
	case least < 0:
		return deadline(least)
	case least == 0: // PTTL also gives 0 for a deadline that has passed during the transaction
		return gone
	}
	return deadline(max(a.before.UnixMilli()+a.ttl, b.before.UnixMilli()+b.ttl))
}

// queueInt queues a command that replies with an integer. It is used for times too, because go-redis's
// own methods return those as a Duration, which cannot reach past the year 2262.
func queueInt(ctx context.Context, pipe redis.Pipeliner, args ...any) *redis.IntCmd {
	cmd := redis.NewIntCmd(ctx, args...)
	_ = pipe.Process(ctx, cmd) // queuing cannot fail
	return cmd
}
