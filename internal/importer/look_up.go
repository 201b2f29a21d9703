package importer

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// lookUpValues returns a dataType.lookUp for a server without deadlines on elements. name is HMGET or ZMSCORE.
func lookUpValues(name string) readStep {
	return lookUpBy(name, func(reply any) (string, bool) {
		value, exists := reply.(string)
		return value, exists
	})
}

// lookUpMembers is the same for a set.
var lookUpMembers = lookUpBy("SMISMEMBER", func(reply any) (string, bool) { return "", reply == int64(1) })

func lookUpBy(name string, parse func(reply any) (value string, exists bool)) readStep {
	return func(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
		cmd := tx.Do(ctx, withNames(k.page, name, k.name)...)
		return func() error {
			replies, _ := cmd.Val().([]any)
			return k.completePage(slices.Repeat([]int64{int64(never)}, len(replies)), func(i int) (string, bool) { return parse(replies[i]) })
		}
	}
}
