// Package notify lets goroutines wait for each other's changes, until a context ends.
package notify

import (
	"context"
	"sync"
	"time"
)

// A Value is a variable whose changes can be waited for. The zero Value is ready for use.
type Value[T any] struct {
	mu      sync.Mutex
	value   T
	changed chan struct{} // nil while nobody waits
}

// Load returns the value.
func (v *Value[T]) Load() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.value
}

// Store sets the value, and wakes all who wait.
func (v *Value[T]) Store(value T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.value = value
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
}

// Await returns the value as soon as it satisfies ready, or as it is when ctx ends.
// It calls ready with the Value's lock held.
func (v *Value[T]) Await(ctx context.Context, ready func(T) bool) (T, error) {
	for {
		v.mu.Lock()
		value := v.value
		if ready(value) {
			v.mu.Unlock()
			return value, nil
		}
		if v.changed == nil {
			v.changed = make(chan struct{})
		}
		changed := v.changed
		v.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}

// A Signal wakes the one goroutine that receives from it. Signals that it has yet to receive
// count as one, so sending never blocks.
type Signal chan struct{}

// NewSignal returns a Signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send wakes the receiver.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep waits for d. It reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Either returns a context that ends as soon as a or b does.
func Either(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(a)
	stop := context.AfterFunc(b, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
