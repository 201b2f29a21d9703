package source

import (
	"cmp"
	"fmt"
	"slices"
)

// A Keyspace is what INFO says of a server's keys.
type Keyspace struct {
	Databases []int // that have keys, in order
	Keys      int64 // in all of them
}

// ParseKeyspace reads the section of INFO of that name. If it cannot read a line, it still returns what the others say.
func ParseKeyspace(section map[string]string) (k Keyspace, failure error) {
	for name, counts := range section {
		var db int
		var keys int64
		if _, err := fmt.Sscanf(name+":"+counts, "db%d:keys=%d", &db, &keys); err != nil {
			failure = cmp.Or(failure, fmt.Errorf("its INFO has %q for %q: %w", counts, name, err))
			continue
		}
		k.Databases, k.Keys = append(k.Databases, db), k.Keys+keys
	}
	slices.Sort(k.Databases)
	return k, failure
}
