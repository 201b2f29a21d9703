package contract

import (
	"context"
	"time"
)

// OneForEachShard has a name for each of three shards with equal shares.
var OneForEachShard = []string{"a", "b", "c"}

// A Cluster exercises a library's cluster client, which has the type C.
type Cluster[C any] struct {
	Connect func(addr string) (C, error)
	Checks  []Check[C]
	Leases  []Check[C]
	Set     func(ctx context.Context, client C, key, value string, ttl time.Duration) error
}

// Run runs the mode that args name, and reports false if that is not one of the cluster client's.
func (c Cluster[C]) Run(args []string) bool {
	switch {
	case len(args) == 2 && args[0] == "cluster":
		check(Must(c.Connect(args[1])), c.Checks)
	case len(args) == 2 && args[0] == "cluster-leases":
		check(Must(c.Connect(args[1])), c.Leases)
	case len(args) == 3 && args[0] == "cluster-writes":
		write(Must(c.Connect(args[1])), c.Set, args[2])
	default:
		return false
	}
	return true
}
