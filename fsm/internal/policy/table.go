package policy

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/wire"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Table has the policies of every database. It is never changed.
type Table [keyspace.Databases]Set

// empty is the only Table without policies, so that IsEmpty costs one comparison.
var empty = new(Table)

// Empty returns the Table without policies.
func Empty() *Table { return empty }

// IsEmpty reports whether no database has a policy.
func (t *Table) IsEmpty() bool { return t == empty }

// With returns a copy in which a database has another list, ordered by prefix.
func (t *Table) With(db int, list []Policy) *Table {
	changed := *t
	changed[db] = newSet(list)
	if !slices.ContainsFunc(changed[:], func(s Set) bool { return len(s.List) > 0 }) {
		return empty
	}
	return &changed
}

// HasFeeds reports whether any policy has a feed.
func (t *Table) HasFeeds() bool {
	return !t.IsEmpty() && slices.ContainsFunc(t[:], func(s Set) bool { return len(s.Feeds) > 0 })
}

// FeedsAnywhere reports whether a key of that name would have a feed in any database.
func (t *Table) FeedsAnywhere(key string) bool {
	for db := range t {
		if t[db].Of(key).HasFeed {
			return true
		}
	}
	return false
}

// Append encodes the table, for a snapshot or a backup of a cluster version.
func (t *Table) Append(b []byte, version versions.Version) []byte {
	for _, set := range t {
		b = wire.AppendSize(b, len(set.List))
		for _, p := range set.List {
			b = p.append(b, version)
		}
	}
	return b
}

func (p *Policy) append(b []byte, version versions.Version) []byte {
	b = wire.AppendString(b, p.Prefix)
	b = wire.AppendUint(wire.AppendUint(b, uint64(p.DefaultTTL)), uint64(p.MaxTTL))
	if version.Has(versions.KeyTimers) {
		b = wire.AppendUint(wire.AppendUint(b, uint64(p.Idle)), uint64(p.Lifetime))
	}
	if version.Has(versions.Eviction) {
		b = wire.AppendBool(b, p.NoEvict)
	}
	b = wire.AppendBool(b, p.HasFeed)
	if p.HasFeed {
		b = wire.AppendUint(wire.AppendBool(wire.AppendString(b, p.Feed), p.WithValues), uint64(p.MaxLen))
	}
	return b
}

// Read decodes what Append wrote. It reports errors through r.
func Read(r *wire.Reader, version versions.Version) *Table {
	t := empty
	for db := range keyspace.Databases {
		list := make([]Policy, r.Size(MaxPolicies))
		for i := range list {
			list[i] = readPolicy(r, version)
			if i > 0 && list[i-1].Prefix >= list[i].Prefix {
				r.Fail(fmt.Errorf("the policy of %.64q is out of order", list[i].Prefix))
			}
		}
		t = t.With(db, list)
	}
	return t
}

func readPolicy(r *wire.Reader, version versions.Version) Policy {
	number := func() int64 { return int64(r.Size(math.MaxInt)) }
	p := Policy{Prefix: strings.Clone(r.Text()), DefaultTTL: number(), MaxTTL: number()}
	if version.Has(versions.KeyTimers) {
		p.Idle, p.Lifetime = number(), number()
	}
	p.NoEvict = version.Has(versions.Eviction) && r.Bool()
	p.HasFeed = r.Bool()
	if p.HasFeed {
		p.Feed, p.WithValues, p.MaxLen = strings.Clone(r.Text()), r.Bool(), number()
	}
	if err := p.Check(); err != nil {
		r.Fail(err)
	}
	return p
}
