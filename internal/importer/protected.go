package importer

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// protectedTypes describes the keys that hold a cluster's promise to its clients, by the names that TYPE gives
// them. No command can make a copy of one. Replacing one would free a lock that is held, or let a request
// run twice.
var protectedTypes = map[string]string{"lease": "a lease", "once": "a ONCE record"}

const errProtected skipError = "the target has a lease or a ONCE record of that name"

// isProtected reports whether the target refused to replace a key. SET and RENAME replace any other type.
func isProtected(err error) bool { return rediserr.KindOf(err) == rediserr.WrongType }

// spareProtected sets errProtected on each collection whose name is that of a protected key on the target. It has to ask,
// because a small collection's replacement begins with DEL, which such a key does not refuse.
func (t target) spareProtected(ctx context.Context, keys []*keyCopy) error {
	pipe := t.client.Pipeline()
	types := map[*keyCopy]*redis.StatusCmd{}
	for _, k := range keys {
		if k.err == nil && !k.dataType.scalar && t.limits.check(transaction{{"TYPE", k.name}}) == nil {
			types[k] = pipe.Type(ctx, k.name)
		}
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return t.blame(err)
	}
	for k, typeName := range types {
		if protectedTypes[typeName.Val()] != "" {
			k.err = errProtected
		}
	}
	return nil
}
