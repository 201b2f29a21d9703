package clientio

// A Relay is a goroutine that sends what arrives in a mailbox, while the connection's own
// goroutine waits for input or is blocked.
type Relay struct{ stop, stopped chan struct{} }

// StartRelay calls send after each signal on arrived, with the Output locked, until the Output has
// ended. The caller need not hold the lock.
func (o *Output) StartRelay(arrived <-chan struct{}, send func()) Relay {
	r := Relay{make(chan struct{}), make(chan struct{})}
	go func() {
		defer close(r.stopped)
		for {
			select {
			case <-arrived:
			case <-r.stop:
				return
			}
			o.Lock()
			if !o.ended {
				send()
				_ = o.Flush() // if the client is gone, reading fails too
			}
			o.Unlock()
		}
	}()
	return r
}

// Stop ends the goroutine and waits for it. The caller must not hold the Output's lock.
func (r Relay) Stop() {
	close(r.stop)
	<-r.stopped
}
