package inspect

import (
	"context"

	"github.com/redis/go-redis/v9"
)

var leasesPart = part{"leases", "all leases"}

// Leases returns one page of the leases that are held. They have no index, so this is a scan.
func Leases(ctx context.Context, conn *redis.Conn, q LeasesQuery) (LeasesResult, error) {
	s, err := resumeScan(q.Cursor, "type", "lease")
	if err != nil {
		return LeasesResult{}, err
	}
	r, err := openDatabase(ctx, conn, q.DB)
	if err != nil {
		return LeasesResult{}, err
	}
	var leases []Lease
	for {
		names, more := s.next(r, len(leases), pageItems)
		if !more {
			return LeasesResult{Now: r.now, Leases: leases, Cursor: s.nextCursor(), Progress: s.progress(), Denied: r.denied}, r.err
		}
		leases = append(leases, r.leases(names, leasesPart)...)
	}
}

// leases returns those that are still held.
func (r *reader) leases(keys []string, of part) (held []Lease) {
	requests := make([]request, len(keys))
	for i, key := range keys {
		requests[i] = r.queue("lease|get", key)
	}
	for i, key := range keys {
		lease, _ := r.reply(requests[i], of)
		if lease.isNil() {
			continue
		}
		if held == nil {
			r.learnTime("", key)
		}
		held = append(held, Lease{nameOf(key), textOf(lease.item(0).text(), maxNameBytes), lease.item(1).integer(), lease.item(2).integer()})
	}
	return held
}
