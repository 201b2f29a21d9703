package fsm

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/executor"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// readBudget is the size of replies after which a query stops, which bounds how much a
// connection has to send at one time.
const readBudget = 1 << 20

// Why [Machine.Answer] may give no reply.
var (
	ErrLong       = keyspace.ErrLong
	ErrUnsettled  = keyspace.ErrUnsettled
	ErrRenewalDue = executor.ErrRenewalDue
	ErrFrozen     = executor.ErrFrozen
)

// A Moment is a reading of the leader's clock.
type Moment struct {
	Time int64  // Unix milliseconds
	Era  uint64 // how often an operator has set cluster time back; times of different eras do not compare
}

// A Query is a pipeline of commands that write nothing.
type Query struct {
	Pipeline
	// At is the time at which the query reads, unless state time is later.
	At Moment
	// Stale lets the query hide what is overdue at that time, whatever the era, although a later entry
	// may show it renewed.
	Stale  bool
	Limits command.Limits
	// Cancelled, unless it is nil, is called now and then. An error from it ends the query.
	Cancelled func() error
	// Counted, unless it is nil, is given the hits and misses so far after each reply. The machine then does not count them.
	Counted func(Lookups)
}

// Answer runs a query on one view of the state. It answers the calls from the first on, until their
// work together would pass the given work. Writes to this machine wait meanwhile.
//
// It fails with [ErrLong] if the first call alone takes more work.
//
// It fails with [ErrUnsettled] if the first call depends on a deadline between state time and the
// query's time. The item looks expired, but a renewal may be on its way through the log, or the next
// leader's clock may be behind. The caller must try again once state time has caught up; nothing can
// then bring the item back.
//
// It fails with [ErrRenewalDue] if the first call must renew a key, unless the query is stale. The caller must
// send that call through the log.
//
// It fails with [ErrFrozen] if the first call must wait for a move of slots, unless the query is stale.
func (m *Machine) Answer(q Query, work command.Work) ([]reply.Value, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	settled, now := m.time, q.At.Time
	if q.Stale {
		settled = max(now, m.time)
	} else if q.At.Era != m.era {
		now = m.time
	}
	x := executor.New(m.keys.Read(settled, now), m.shared)
	x.Limits, x.ClusterVersion = q.Limits, m.clusterVersion
	x.Select(q.DB)
	x.ActAs(q.User)
	x.TouchMode, x.SkipRenewals = q.Touch, q.Stale

	replies := make([]reply.Value, 0, len(q.Calls))
	var lookups Lookups // of the calls that are answered
	for i, size := 0, 0; i < len(q.Calls) && size < readBudget && x.Meter.Spent < work; i++ {
		if !q.Stale && x.MustWait(q.Calls[i]) {
			if i == 0 {
				return nil, ErrFrozen
			}
			break
		}
		x.Prefetch(q.Calls, i)
		value, err := x.RunWithin(q.Calls[i], q.Seed+uint64(i), executor.Quota{Work: work - x.Meter.Spent, Cancelled: q.Cancelled})
		if err != nil && i == 0 {
			return nil, err
		}
		if err != nil {
			break
		}
		replies = append(replies, value)
		size, lookups = size+value.Size(), x.Lookups()
		if q.Counted != nil {
			q.Counted(lookups)
		}
	}
	if q.Counted == nil {
		m.reads.Count(lookups)
	}
	m.reads.share(x.UsesToShare())
	return replies, nil
}

// IsRenewalDue reports whether a query of the pipeline, at now, would fail with [ErrRenewalDue].
func (m *Machine) IsRenewalDue(p Pipeline, now int64) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	tx, call := m.keys.Read(m.time, now), p.Calls[0]
	tx.Select(p.DB)
	return call.Renews(p.Touch) && slices.ContainsFunc(call.Keys(), func(key string) bool {
		_, due := m.shared.ActivePolicies()[p.DB].Renewal(tx, key)
		return due
	})
}

// FindsNothing is [command.Call.FindsNothing] in database db, at state time.
func (m *Machine) FindsNothing(db int, call command.Call) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	tx := m.keys.Read(m.time, m.time)
	tx.Select(db)
	if s := m.shared.Shard; s != nil && (db != 0 || slices.ContainsFunc(call.Keys(), func(key string) bool { return !s.Serves(key) })) {
		return false // it would be told to go elsewhere
	}
	return call.FindsNothing(tx)
}
