package bench

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// sentinelConfig takes a sentinel's port, and the master's host and port. By default, a sentinel would
// wait 30 s before it takes the master for dead, and 6 minutes after a split vote.
const sentinelConfig = `bind 127.0.0.1
port %s
sentinel monitor bench %s %s 2
sentinel down-after-milliseconds bench 1000
sentinel failover-timeout bench 3000
`

// startSentinels starts three, and returns their addresses once they know of each other and of the replicas.
func (d deployment) startSentinels() (addrs []string) {
	masterHost, masterPort, _ := net.SplitHostPort(d.leader)
	for range 3 {
		addr, config := harness.FreeAddr(d.b), filepath.Join(d.b.TempDir(), "sentinel.conf")
		_, port, _ := net.SplitHostPort(addr)
		must(d.b, os.WriteFile(config, fmt.Appendf(nil, sentinelConfig, port, masterHost, masterPort), 0o600))
		awaitListening(d.b, harness.StartProgram(d.b, harness.RedisTool(d.b, "redis-server"), config, "--sentinel"), addr)
		addrs = append(addrs, addr)
	}
	for _, addr := range addrs {
		await(d.b, "the sentinels to meet", func() bool { return strings.HasSuffix(d.info(addr, "master0"), "slaves=2,sentinels=3") })
	}
	return addrs
}

// sentinelWriter writes with go-redis, which asks the sentinels for the master.
func sentinelWriter(sentinels []string, waitForReplica bool) writer {
	return func(ctx context.Context, acknowledged func()) error {
		logging.Disable()
		client := goredis.NewFailoverClient(&goredis.FailoverOptions{
			MasterName: "bench", SentinelAddrs: sentinels, MaxRetries: -1, DialerRetries: 1,
			DialTimeout: retryAfter, ReadTimeout: retryAfter,
			// After as many failed dials as the pool has places, go-redis tries only once a second.
			PoolSize: 100_000,
		})
		defer client.Close()
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			if writeOnce(ctx, client, waitForReplica) {
				acknowledged()
			}
		}
		return nil
	}
}

func writeOnce(ctx context.Context, client *goredis.Client, waitForReplica bool) (succeeded bool) {
	pipeline := client.Pipeline()
	pipeline.Set(ctx, key(0), value, time.Hour)
	if !waitForReplica {
		_, err := pipeline.Exec(ctx)
		return err == nil
	}
	var wait *goredis.Cmd
	for _, command := range waitForSync(fmt.Sprint(retryAfter.Milliseconds() / 2)) {
		wait = pipeline.Do(ctx, each(command, func(arg string) any { return arg })...)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return false
	}
	synced, err := wait.Int64Slice()
	return err == nil && synced[0] == 1 && synced[1] >= 1
}
