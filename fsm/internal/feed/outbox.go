package feed

import (
	"iter"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// On a shard, the expiries that are held for a feed in another shard are that feed's outbox.

// Count returns how many expiries are held for a feed.
func (h *Held) Count(id ID) int {
	i, found := h.search(id)
	if !found {
		return 0
	}
	return h.queues[i].expiries.Len()
}

// All yields the expiries that are held for a feed that has some, oldest first.
func (h *Held) All(id ID) iter.Seq[Expiry] {
	i, _ := h.search(id)
	return func(yield func(Expiry) bool) {
		h.queues[i].expiries.Scan(func(_ uint64, e heldExpiry) bool { return yield(e.unpack(id)) })
	}
}

// Oldest encodes the first expiries that are held for a feed, until it has that many items or bytes.
func (h *Held) Oldest(id ID, items, bytes int) (encoded []string) {
	i, found := h.search(id)
	if !found {
		return nil
	}
	h.queues[i].expiries.Scan(func(_ uint64, e heldExpiry) bool {
		one := string(wire.AppendString(wire.AppendString(nil, e.key), e.packed))
		encoded, bytes = append(encoded, one), bytes-len(one)
		return len(encoded) < items && bytes > 0
	})
	return encoded
}

// DecodeExpiry reads one of those that Oldest returned.
func DecodeExpiry(encoded string) (Expiry, error) {
	r := wire.NewReader(encoded)
	key, packed := r.Text(), r.Text()
	if err := r.Finish(); err != nil {
		return Expiry{}, err
	}
	e, err := unpackExpiry(packed)
	e.Key = key
	return e, err
}
