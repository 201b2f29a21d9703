package bench

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

func expiring(name string, deadline time.Time) []string {
	return []string{"SET", name, value, "PXAT", strconv.FormatInt(deadline.UnixMilli(), 10)}
}

// BenchmarkMassExpiry gives a million keys one deadline, while two clients read and write another.
func BenchmarkMassExpiry(b *testing.B) {
	const loading = 30 * time.Second
	var rows []string
	for _, s := range []subject{redis, tenure} {
		s.with(b, "deletion", func(d deployment) {
			deadline := time.Now().Add(loading)
			d.load(million, func(i int) []string { return expiring(key(i), deadline) })
			if time.Until(deadline) < 0 {
				d.b.Fatalf("loading took more than %v", loading)
			}
			time.Sleep(time.Until(deadline) + 2*time.Millisecond)

			ctx, stop := context.WithCancel(d.b.Context())
			defer stop()
			var others errgroup.Group
			var reads, writes []time.Duration
			reader, writer := d.dial(d.leader), d.dial(d.leader)
			others.Go(func() error { return probe(ctx, reader, &reads, "GET", "other") })
			others.Go(func() error { return probe(ctx, writer, &writes, "SET", "other", value) })
			visible := d.do(d.follower, "DBSIZE").Int
			if got := d.do(d.follower, "GET", key(million/2)); got.Kind != reply.KindNull {
				d.b.Fatalf("a key is still there: %s", resptest.Format(got))
			}
			await(d.b, "the deletions", func() bool { return d.number(d.leader, "expired_keys") >= million })
			took := time.Since(deadline)
			stop()
			if err := others.Wait(); err != nil {
				d.b.Fatal(err)
			}
			rows = append(rows, fmt.Sprintf("%s | %d | %.1f | %.1f | %.1f", s.system, visible, took.Seconds(),
				milliseconds(percentile(reads, 99)), milliseconds(percentile(writes, 99))))
		})
	}
	printTable(" | DBSIZE at the deadline | All deleted after, s | Others' GET p99, ms | Others' SET p99, ms", rows)
}

// probe times a command, a millisecond after each reply.
func probe(ctx context.Context, conn *resptest.Conn, times *[]time.Duration, args ...string) error {
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		began := time.Now()
		if v, err := conn.Do(args...); err != nil {
			return err
		} else if v.IsError() {
			return fmt.Errorf("%s: %s", args[0], v.Text)
		}
		*times = append(*times, time.Since(began))
	}
	return nil
}
