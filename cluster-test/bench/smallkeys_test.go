package bench

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// smallKeys is a dataset of strings, each with a value and a deadline of its own. A write
// appends a mark, so a value shows whether any write was lost or applied twice.
type smallKeys struct {
	firstDeadline int64          // in Unix milliseconds
	marks         []atomic.Int32 // the acknowledged writes of each key
}

const mark = "+"

func loadSmallKeys(d deployment) *smallKeys {
	k := &smallKeys{time.Now().Add(time.Hour).UnixMilli(), make([]atomic.Int32, *keyCount)}
	d.load(*keyCount, func(i int) []string {
		return []string{"SET", key(i), k.firstValue(i), "PXAT", strconv.FormatInt(k.deadline(i), 10)}
	})
	return k
}

func (*smallKeys) firstValue(i int) string { return fmt.Sprintf("%0*d", len(value), i) }

func (k *smallKeys) deadline(i int) int64 { return k.firstDeadline + int64(i) }

func (k *smallKeys) write(ctx context.Context, client *goredis.ClusterClient, n int) error {
	i := scattered(n)
	err := client.Append(ctx, key(i), mark).Err()
	if err == nil {
		k.marks[i].Add(1)
	}
	return err
}

// read takes a key that was written a moment ago, which is the most likely to be stale.
func (k *smallKeys) read(ctx context.Context, client *goredis.ClusterClient, n int) error {
	const lag = 50 // writes
	i := scattered(max(0, n-lag))
	acknowledged := k.marks[i].Load()
	got, err := client.Get(ctx, key(i)).Result()
	if err != nil && !errors.Is(err, goredis.Nil) {
		return err
	}
	_, err = k.surplus(i, got, acknowledged)
	return err
}

// surplus returns how many marks a value has beyond the acknowledged ones.
func (k *smallKeys) surplus(i int, got string, acknowledged int32) (int, error) {
	want := k.firstValue(i) + strings.Repeat(mark, int(acknowledged))
	rest, found := strings.CutPrefix(got, want)
	if !found || strings.Trim(rest, mark) != "" {
		return 0, fmt.Errorf("%w: %s is %q, want %q", errWrongData, key(i), got, want)
	}
	return len(rest), nil
}

// check reads the value and the deadline of every key. It returns how many writes took effect unacknowledged.
func (k *smallKeys) check(d deployment) (surplus int) {
	const pipeline = 1000
	d.expectKeys(d.leader, *keyCount)
	conn := d.dial(d.leader)
	for from := 0; from < *keyCount; from += pipeline {
		to := min(from+pipeline, *keyCount)
		var commands [][]string
		for i := from; i < to; i++ {
			commands = append(commands, []string{"GET", key(i)}, []string{"PEXPIRETIME", key(i)})
		}
		replies, err := conn.Pipeline(commands...)
		must(d.b, err)
		for i := from; i < to; i, replies = i+1, replies[2:] {
			extra, err := k.surplus(i, replies[0].Text, k.marks[i].Load())
			must(d.b, err)
			surplus += extra
			if replies[1].Int != k.deadline(i) {
				d.b.Fatalf("the deadline of %s is %d, want %d", key(i), replies[1].Int, k.deadline(i))
			}
		}
	}
	return surplus
}
