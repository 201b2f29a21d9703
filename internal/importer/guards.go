package importer

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// guards describes the keys that hold a cluster's promise to its clients, by the names that TYPE gives
// them. No command can make a copy of one. Replacing one would free a lock that is held, or let a request
// run twice.
var guards = map[string]string{"lease": "a lease", "once": "a ONCE record"}

const errGuarded skipError = "the target has a lease or a ONCE record of that name"

// isGuarded reports whether the target refused to replace a key. SET and RENAME replace any type but a guard.
func isGuarded(err error) bool { return rediserr.KindOf(err) == rediserr.WrongType }

// spareGuards sets errGuarded on each collection whose name is that of a guard on the target. It has to ask,
// because a small collection's replacement begins with DEL, which a guard does not refuse.
func (t target) spareGuards(ctx context.Context, keys []*keyCopy) error {
	pipe := t.client.Pipeline()
	types := map[*keyCopy]*redis.StatusCmd{}
	for _, k := range keys {
		if k.err == nil && !k.dataType.scalar && t.limits.check(transaction{{"TYPE", k.name}}) == nil {
			types[k] = pipe.Type(ctx, k.name)
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return targetError(err)
	}
	for k, typeName := range types {
		if guards[typeName.Val()] != "" {
			k.err = errGuarded
		}
	}
	return nil
}
