package inspect

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"
)

const maxSlowEntries = 128

// Slowlog returns the node's slow log. It needs no leader.
func Slowlog(ctx context.Context, conn *redis.Conn, _ SlowlogQuery) (SlowlogResult, error) {
	const parameter = "slowlog-log-slower-than"
	r := newReader(ctx, conn)
	result := SlowlogResult{Now: r.now}
	entries, ok := r.ask(part{"entries", "the slow log"}, "slowlog|get", strconv.Itoa(maxSlowEntries))
	for _, e := range entries.items() {
		entry := SlowEntry{
			ID: e.item(0).integer(), Time: e.item(1).integer() * 1000, Usec: e.item(2).integer(),
			Client: e.item(4).text(), ClientName: textOf(e.item(5).text(), maxNameBytes),
		}
		for _, arg := range e.item(3).items() {
			entry.Args = append(entry.Args, textOf(arg.text(), maxNameBytes))
		}
		result.Entries = append(result.Entries, entry)
	}
	if ok {
		config, _ := r.ask(part{"threshold_usec", "the slow log's threshold"}, "config|get", parameter)
		threshold, err := strconv.ParseInt(config.field(parameter).text(), 10, 64)
		if err == nil {
			result.ThresholdUsec = &threshold
		}
	}
	result.Denied = r.denied
	return result, r.err
}
