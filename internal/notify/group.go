package notify

import "sync"

// A Group owns goroutines that may outlast those who start them. Unlike a [sync.WaitGroup], it may be asked for another
// while its owner waits. The zero Group is ready for use.
type Group struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// Go runs f on a goroutine of its own, unless Close has been called.
func (g *Group) Go(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.running.Go(f)
	}
}

// Close returns when the goroutines have ended. It does not make them end.
func (g *Group) Close() {
	g.mu.Lock()
	g.closed = true
	g.mu.Unlock()
	g.running.Wait()
}
