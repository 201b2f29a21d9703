package console

import (
	"context"
	"net/http"
	"time"
)

const (
	loginsAtOnce   = 4
	requestsAtOnce = 4
	// longestRest follows a scan that spent its time waiting for a leader, rather than working.
	longestRest = 500 * time.Millisecond
)

var errBusy = refusal{http.StatusTooManyRequests, "The console is busy with other requests. Try again in a moment."}

// A lane bounds how many requests of one kind run at a time, however many pages are open. The others wait in order.
type lane struct {
	slots chan struct{}
	// rests makes a slot stay taken after each request, for as long again.
	rests bool
}

func newLane(atOnce int) *lane { return &lane{slots: make(chan struct{}, atOnce)} }

// newScanLane returns the lane of requests that walk the keys, which a page sends one after another.
// Together they take at most half of the time.
func newScanLane() *lane { return &lane{slots: make(chan struct{}, 1), rests: true} }

// enter waits for a slot, which the caller must then leave.
func (l *lane) enter(ctx context.Context) (leave func(), err error) {
	select {
	case l.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, errBusy
	}
	release := func() { <-l.slots }
	if !l.rests {
		return release, nil
	}
	began := time.Now()
	return func() { time.AfterFunc(min(time.Since(began), longestRest), release) }, nil
}
