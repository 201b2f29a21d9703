package importer

import (
	"context"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// readFields is the readStep that adds values and deadlines to a page of field names. It reads both in
// one transaction. Otherwise a value that was meant to expire could be paired with the deadline of the
// value that has replaced it.
func readFields(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	names := make([]string, len(k.page))
	for i, field := range k.page {
		names[i] = field.name
	}
	values := tx.HMGet(ctx, k.name, names...)
	deadlines := tx.HPExpireTime(ctx, k.name, names...)
	return func() error {
		return k.completePage(deadlines.Val(), func(i int) (string, bool) {
			value, exists := values.Val()[i].(string)
			return value, exists
		})
	}
}

// addFields returns one command for each run of fields that share a deadline, so the fields keep their order.
func addFields(key string, fields []element) (commands []command) {
	for d, run := range runsByDeadline(fields) {
		c := command{"HSET", key}
		if d != never {
			c = command{"HSETEX", key, "PXAT", d.String(), "FIELDS", strconv.Itoa(len(run))}
		}
		for _, f := range run {
			c = append(c, f.name, f.value)
		}
		commands = append(commands, c)
	}
	return commands
}
