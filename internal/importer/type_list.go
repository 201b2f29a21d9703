package importer

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// readItems is the readStep for a list. It reads by index, and a push or pop at the head shifts every
// index. To detect that, each page begins with the last item of the previous page. If that item is
// different, the copy starts again.
func readItems(ctx context.Context, tx redis.Pipeliner, k *keyCopy) func() error {
	overlap := k.page[max(0, len(k.page)-1):]
	start := int64(k.cursor)
	cmd := tx.LRange(ctx, k.name, start-int64(len(overlap)), start+int64(k.count)-1)
	return func() error {
		items := cmd.Val()
		if len(overlap) > 0 && (len(items) == 0 || items[0] != overlap[0].value) {
			return errChanged
		}
		items = items[len(overlap):]
		k.page = make([]element, len(items))
		for i, item := range items {
			k.page[i] = element{value: item, deadline: never}
		}
		k.cursor += uint64(len(items))
		k.done = len(items) < k.count
		return nil
	}
}

func addItems(key string, items []element) []command {
	c := command{"RPUSH", key}
	for _, item := range items {
		c = append(c, item.value)
	}
	return []command{c}
}
