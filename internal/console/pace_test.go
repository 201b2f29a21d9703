package console

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestScansTakeHalfOfTheTimeHoweverManyPagesAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const pages, steps, step = 5, 10, 20 * time.Millisecond
		l, began := newScanLane(), time.Now()
		var scanning sync.WaitGroup
		for range pages {
			scanning.Go(func() {
				for range steps {
					leave, _ := l.enter(t.Context())
					time.Sleep(step)
					leave()
				}
			})
		}
		scanning.Wait()
		if got, want := time.Since(began), (2*pages*steps-1)*step; got != want {
			t.Errorf("the scans took %v, want %v", got, want)
		}
	})
}

func TestARequestThatGetsNoSlotIsToldSo(t *testing.T) {
	l := newLane(1)
	leave, _ := l.enter(t.Context())
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := l.enter(ended); !errors.Is(err, errBusy) {
		t.Errorf("in a full lane: %v", err)
	}
	leave()
	if _, err := l.enter(t.Context()); err != nil {
		t.Errorf("in a free lane: %v", err)
	}
}
