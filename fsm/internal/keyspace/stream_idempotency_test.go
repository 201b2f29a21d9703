package keyspace

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A receiptModel is the stream at the key "k", beside the receipts that it must hold, in the order of adding.
type receiptModel struct {
	ks       *Keyspace
	settings Idempotency
	want     []Receipt
}

func (m *receiptModel) at(now int64) Stream { return Stream{m.ks.Write(now), "k"} }

func (m *receiptModel) hasExpired(r Receipt, now int64) bool {
	return int64(r.ID.Ms)+1000*m.settings.Duration <= now
}

func (m *receiptModel) add(r Receipt, now int64) {
	m.at(now).AddReceipt(r)
	m.want = append(slices.DeleteFunc(m.want, func(old Receipt) bool { return old.Producer == r.Producer && old.Message == r.Message }), r)
	var own []int
	for i, old := range m.want {
		if old.Producer == r.Producer {
			own = append(own, i)
		}
	}
	if int64(len(own)) > m.settings.MaxSize {
		m.want = slices.Delete(m.want, own[0], own[0]+1)
	}
}

func (m *receiptModel) check(t *testing.T, now int64) {
	t.Helper()
	s, producers := m.at(now), map[string]bool{}
	bytes := plainStream{}.bytes() + elementOverhead
	var live []Receipt
	for _, r := range m.want {
		bytes += elementOverhead + receiptOverhead + len(r.Producer) + len(r.Message)
		id, found := s.Receipt(r.Producer, r.Message)
		if found == m.hasExpired(r, now) || found && id != r.ID {
			t.Fatalf("at %d, receipt %v is found as %s, %t", now, r, id, found)
		}
		if found {
			live, producers[r.Producer] = append(live, r), true
		}
	}
	slices.SortStableFunc(live, func(a, b Receipt) int { return strings.Compare(a.Producer, b.Producer) })
	if got := slices.Collect(s.Receipts()); !slices.Equal(got, live) {
		t.Fatalf("at %d the receipts are\n%v, want\n%v", now, got, live)
	}
	if s.CountReceipts() != len(live) || s.CountProducers() != len(producers) || s.Idempotency() != m.settings || m.ks.Bytes() != bytes {
		t.Fatalf("%d receipts of %d producers in %d bytes are counted as %d, %d and %d",
			len(live), len(producers), bytes, s.CountReceipts(), s.CountProducers(), m.ks.Bytes())
	}
}

func TestReceiptsAndTheirCopiesFollowTheModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	models := []*receiptModel{{ks: New(), settings: Idempotency{Duration: 2, MaxSize: 40}}}
	models[0].at(1).Create()
	models[0].at(1).SetIdempotency(models[0].settings)
	const end = 6000
	for now := int64(1000); now < end; now++ {
		m := models[max(rng.IntN(len(models)), rng.IntN(2)*(len(models)-1))]
		id := StreamID{uint64(now - rng.Int64N(2)*rng.Int64N(999)), 0}
		m.add(Receipt{strconv.Itoa(rng.IntN(2) * rng.IntN(200)), strconv.Itoa(rng.IntN(100)), id}, now)
		switch {
		case now%500 == 0:
			m.check(t, now)
			models = append(models, &receiptModel{m.ks.Fork(), m.settings, slices.Clone(m.want)})
			if now%1000 == 0 {
				models[len(models)-1].ks = throughSnapshot(t, m.ks)
			}
		case now%300 == 0:
			m.at(now).DropExpiredReceipts(len(m.want))
			m.want = slices.DeleteFunc(m.want, func(r Receipt) bool { return m.hasExpired(r, now) })
		case now%1111 == 0:
			m.settings.Added++
			m.settings.MaxSize = cmp.Or(rng.Int64N(2)*rng.Int64N(9), m.settings.MaxSize)
			if m.settings.MaxSize != m.at(now).Idempotency().MaxSize {
				m.want = nil
			}
			m.at(now).SetIdempotency(m.settings)
		}
	}
	for _, m := range models {
		m.check(t, end)
	}
}
