package costly

import (
	"errors"
	"time"

	"github.com/tenuredb/tenure/internal/resptest"
)

// BystanderKey is the only key that a Bystander writes.
const BystanderKey = "bystander"

// A Bystander is another client, which makes one small write after another.
type Bystander struct {
	stop, stopped chan struct{}
	worst         time.Duration
	err           error
}

// StartBystander returns at once.
func StartBystander(addr string) *Bystander {
	b := &Bystander{stop: make(chan struct{}), stopped: make(chan struct{})}
	go func() {
		defer close(b.stopped)
		b.err = b.run(addr)
	}()
	return b
}

// Stop returns the longest wait for a reply, and the error that ended the writes early, if any.
func (b *Bystander) Stop() (worst time.Duration, err error) {
	close(b.stop)
	<-b.stopped
	return b.worst, b.err
}

func (b *Bystander) run(addr string) error {
	conn, err := resptest.Dial(addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	for {
		began := time.Now()
		v, err := conn.Do("INCR", BystanderKey)
		if err != nil {
			return err
		} else if v.IsError() {
			return errors.New(v.Text)
		}
		b.worst = max(b.worst, time.Since(began))
		select {
		case <-b.stop:
			return nil
		case <-time.After(time.Millisecond):
		}
	}
}
