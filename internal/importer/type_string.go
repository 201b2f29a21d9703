package importer

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// readString returns the readStep for a string. The string may have grown since the probe, so the step
// reads at most one byte more than the target accepts. That is enough for the key to be skipped.
func readString(target limits) readStep {
	return func(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
		value := tx.GetRange(ctx, k.name, 0, int64(target.stringSize))
		return func() error {
			k.page = []element{{value: value.Val(), deadline: never}}
			k.done = true
			return nil
		}
	}
}

// readStringInPages is the readStep for a string that need not be held in memory all at once.
func readStringInPages(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	value := tx.GetRange(ctx, k.name, int64(k.cursor), int64(k.cursor)+pageBytes-1)
	return func() error {
		k.page = []element{{value: value.Val(), deadline: never}}
		k.cursor += pageBytes
		k.done = len(value.Val()) < pageBytes
		return nil
	}
}

func addString(key string, value []element) []command {
	return []command{setString(key, value, never)}
}

func setString(key string, value []element, d deadline) command {
	if d == never {
		return command{"SET", key, value[0].value}
	}
	return command{"SET", key, value[0].value, "PXAT", d.String()}
}
