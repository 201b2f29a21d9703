package psync

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/internal/source"
)

const (
	// readingInterval is how often a master that sends relative TTLs is asked for its time and its offset.
	readingInterval = 100 * time.Millisecond
	// maxReadings bounds how many are kept. Beyond that, every other one is dropped.
	maxReadings = 4096
	// lookupsPerTime is how many PTTLs share the TIME that follows them.
	lookupsPerTime = 16
)

// A reading says that a master's stream ended at an offset, at some moment between two times by its clock.
// Times are in Unix milliseconds.
type reading struct{ before, offset, after int64 }

// A masterClock turns relative TTLs into the deadlines that the master has given their keys.
//
// The stream does not say when a command ran, and may be minutes behind. So the clock asks the master
// for each key's deadline. That of a key which has been written again since is not the one that is wanted, but
// the stream will replace it too. Readings give the earliest and the latest moment at which a command can have run.
// If the key's deadline does not fit them, or the key is gone, the latest counts, so that nothing expires early.
type masterClock struct {
	client *redis.Client

	mu       sync.Mutex
	readings []reading // by their offsets
}

// keepReading takes readings until ctx ends. One that fails only leaves the others further apart.
func (c *masterClock) keepReading(ctx context.Context) {
	for more := true; more; more = notify.Sleep(ctx, readingInterval) {
		_ = c.read(ctx, c.client.Pipeline())
	}
}

// read runs a pipeline, with a reading at its end. The errors of the earlier commands stay in them.
func (c *masterClock) read(ctx context.Context, pipe redis.Pipeliner) error {
	before, info, after := pipe.Time(ctx), pipe.InfoMap(ctx, "replication"), pipe.Time(ctx)
	_, pipeErr := pipe.Exec(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	offset, err := strconv.ParseInt(info.Item("Replication", "master_repl_offset"), 10, 64)
	if err != nil || before.Err() != nil || after.Err() != nil {
		return source.Classify(fmt.Errorf("asking for its TIME and INFO, to make its TTLs absolute: %w",
			cmp.Or(before.Err(), info.Err(), after.Err(), pipeErr, err)))
	}
	c.add(reading{before.Val().UnixMilli(), offset, after.Val().UnixMilli()})
	return nil
}

func (c *masterClock) add(r reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at, found := c.search(r.offset)
	if found { // the stream has stood still, so its next command is later still, and its last no later
		c.readings[at].before = max(c.readings[at].before, r.before)
		return
	}
	c.readings = slices.Insert(c.readings, at, r)
	if len(c.readings) > maxReadings {
		kept := c.readings[:0]
		for i := 0; i < len(c.readings); i += 2 { // their number is odd, so the last stays
			kept = append(kept, c.readings[i])
		}
		c.readings = kept
	}
}

func (c *masterClock) search(offset int64) (at int, found bool) {
	return slices.BinarySearchFunc(c.readings, offset, func(r reading, offset int64) int { return cmp.Compare(r.offset, offset) })
}

// resolve sets the argument of each TTL. They are in the order of the stream.
func (c *masterClock) resolve(ctx context.Context, ttls []relativeTTL) error {
	pipe := c.client.Pipeline()
	left := make([]*redis.Cmd, len(ttls))
	selects := map[int]*redis.StatusCmd{}
	var times []*redis.TimeCmd
	for i, ttl := range ttls {
		if i == 0 || ttl.db != ttls[i-1].db {
			selects[ttl.db] = pipe.Select(ctx, ttl.db)
		}
		left[i] = pipe.Do(ctx, "PTTL", ttl.key)
		if (i+1)%lookupsPerTime == 0 || i+1 == len(ttls) {
			times = append(times, pipe.Time(ctx))
		}
	}
	if err := c.read(ctx, pipe); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, ttl := range ttls {
		var present int64
		millis, err := left[i].Int64()
		if err == nil && millis >= 0 && !ttl.moved && selects[ttl.db].Err() == nil {
			present = times[i/lookupsPerTime].Val().UnixMilli() + millis
		}
		*ttl.arg = strconv.FormatInt(c.deadline(ttl, present), 10)
	}
	passed, _ := c.search(ttls[len(ttls)-1].offset)
	c.readings = c.readings[max(passed-1, 0):]
	return nil
}

// deadline chooses a TTL's deadline. present is the one that its key has now, or 0.
func (c *masterClock) deadline(ttl relativeTTL, present int64) int64 {
	at, _ := c.search(ttl.offset)
	var earliest int64
	if at > 0 {
		earliest = c.readings[at-1].before
	}
	latest := c.readings[min(at, len(c.readings)-1)].after
	if present == 0 || present-ttl.millis < earliest {
		return latest + ttl.millis
	}
	return min(present, latest+ttl.millis)
}
