package clientio

import "time"

// A Relay is a goroutine that sends what arrives in a mailbox, while the connection's own
// goroutine waits for input or is blocked.
type Relay struct {
	out           *Output
	arrived       <-chan struct{}
	send          func()
	stop, stopped chan struct{}
}

// StartRelay calls send after each signal on arrived, with the Output locked, until the Output has
// ended. The caller need not hold the lock.
func (o *Output) StartRelay(arrived <-chan struct{}, send func()) *Relay {
	r := &Relay{o, arrived, send, make(chan struct{}), make(chan struct{})}
	go r.awaitFirst()
	return r
}

// awaitFirst is the goroutine of an idle Relay. Sending grows a stack, so each idle time gets a new one.
func (r *Relay) awaitFirst() {
	select {
	case <-r.arrived:
		r.sendUntilIdle()
		go r.awaitFirst()
	case <-r.stop:
		close(r.stopped)
	}
}

func (r *Relay) sendUntilIdle() {
	ticker := time.NewTicker(IdleAfter)
	defer ticker.Stop()
	r.sendArrived()
	for sent := true; ; {
		select {
		case <-r.arrived:
			r.sendArrived()
			sent = true
		case <-ticker.C:
			if !sent {
				return
			}
			sent = false
		case <-r.stop:
			return
		}
	}
}

func (r *Relay) sendArrived() {
	r.out.Lock()
	defer r.out.Unlock()
	if !r.out.ended {
		r.send()
		_ = r.out.Flush() // if the client is gone, reading fails too
	}
}

// Stop ends the goroutine and waits for it. The caller must not hold the Output's lock.
func (r *Relay) Stop() {
	close(r.stop)
	<-r.stopped
}
