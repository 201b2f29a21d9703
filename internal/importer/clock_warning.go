package importer

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// ClockWarning returns a warning if the clocks of a source and a target differ, and "" if they agree or cannot be read.
func ClockWarning(ctx context.Context, from, to redis.Options) string {
	var readings [2]clockReading
	for i, o := range []redis.Options{from, to} {
		client := connect(ctx, o, 0)
		defer client.Close()
		client.Ping(ctx) // so that the time to connect does not widen the margin
		var err error
		readings[i], err = readClock(ctx, client)
		if err != nil {
			return ""
		}
	}
	warning, _ := compareClocks(readings[0], readings[1])
	return warning
}
