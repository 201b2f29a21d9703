package promises

import (
	"slices"
	"sync"
)

// A backlog holds what is to be sent again, through another node than the last time.
type backlog[T any] struct {
	mu      sync.Mutex
	waiting []resend[T]
}

type resend[T any] struct {
	item     T
	lastNode string
}

func (b *backlog[T]) put(item T, lastNode string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, resend[T]{item, lastNode})
}

// take removes the oldest item that the node may send.
func (b *backlog[T]) take(node string) (item T, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.IndexFunc(b.waiting, func(r resend[T]) bool { return r.lastNode != node })
	if i < 0 {
		return item, false
	}
	item = b.waiting[i].item
	b.waiting = slices.Delete(b.waiting, i, i+1)
	return item, true
}
