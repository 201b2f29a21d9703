package protocol

import (
	"context"
	"net"
	"sync"
)

// A lifecycle is a server's goroutines, and the stages by which they stop.
type lifecycle struct {
	// stopping ends when Shutdown begins.
	stopping context.Context
	stop     context.CancelFunc
	// ctx is the context of every request to the node. It ends when Shutdown returns.
	ctx    context.Context
	cancel context.CancelFunc

	// tasks counts Serve, the goroutines that it starts, and those of BGSAVE. Only a task may add another.
	tasks   sync.WaitGroup
	stopped chan struct{} // is closed once Shutdown has begun and no task is left

	mu        sync.Mutex     // orders the start of Serve and that of Shutdown
	listeners []net.Listener // set once, by Serve
}

func newLifecycle() *lifecycle {
	l := &lifecycle{stopped: make(chan struct{})}
	l.stopping, l.stop = context.WithCancel(context.Background())
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

// beginServing counts the caller as a task. It reports false instead if Shutdown has begun.
func (l *lifecycle) beginServing(listeners []net.Listener) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping.Err() != nil {
		return false
	}
	l.listeners = listeners
	l.tasks.Add(1)
	return true
}

// beginStopping ends stopping and closes the listeners. It reports whether this call was the first.
func (l *lifecycle) beginStopping() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopping.Err() != nil {
		return false
	}
	l.stop()
	closeAll(l.listeners)
	go func() {
		l.tasks.Wait()
		close(l.stopped)
	}()
	return true
}

// listening returns the listeners. An observer may ask before Serve has set them.
func (l *lifecycle) listening() []net.Listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listeners
}

// tcpPort returns the port on which the server listens, or 0 if it has none.
func (l *lifecycle) tcpPort() int {
	for _, ln := range l.listening() {
		if addr, ok := ln.Addr().(*net.TCPAddr); ok {
			return addr.Port
		}
	}
	return 0
}

func closeAll(listeners []net.Listener) {
	for _, ln := range listeners {
		ln.Close()
	}
}
