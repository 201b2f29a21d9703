package inspect

import (
	"context"
	"errors"

	"github.com/redis/go-redis/v9"
)

// Cluster describes the cluster as the node sees it. It needs no leader.
func Cluster(context.Context, *redis.Conn, ClusterQuery) (ClusterResult, error) {
	return ClusterResult{}, errors.ErrUnsupported
}

// A Survey scans a database in steps. The zero value is ready. It is not safe for concurrent use.
type Survey struct{}

// Step scans a few thousand more keys, unless the survey is complete, and returns the totals so far.
func (*Survey) Step(context.Context, *redis.Conn, SurveyQuery) (SurveyResult, error) {
	return SurveyResult{}, errors.ErrUnsupported
}

// Policies lists a database's policies, the backlog of its feeds, and its next expiries.
func Policies(context.Context, *redis.Conn, PoliciesQuery) (PoliciesResult, error) {
	return PoliciesResult{}, errors.ErrUnsupported
}

// Leases returns one page of the leases that are held.
func Leases(context.Context, *redis.Conn, LeasesQuery) (LeasesResult, error) {
	return LeasesResult{}, errors.ErrUnsupported
}

// Keys returns one page of a search.
func Keys(context.Context, *redis.Conn, KeysQuery) (KeysResult, error) {
	return KeysResult{}, errors.ErrUnsupported
}

// Key describes a key, and returns one page of its value.
func Key(context.Context, *redis.Conn, KeyQuery) (KeyResult, error) {
	return KeyResult{}, errors.ErrUnsupported
}

// Slowlog returns the node's slow log.
func Slowlog(context.Context, *redis.Conn, SlowlogQuery) (SlowlogResult, error) {
	return SlowlogResult{}, errors.ErrUnsupported
}
