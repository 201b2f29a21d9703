package linger

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// These tests run on a simulated clock, and compare a sender that lingers with one that doesn't.

// A sender sends batches whose round trips take a fixed time.
type sender struct {
	pacer    *Pacer
	requests chan chan struct{}

	mu      sync.Mutex
	served  int
	latency time.Duration // of all together
}

func (s *sender) run(ctx context.Context, trip time.Duration, lingers bool) {
	for {
		var batch []chan struct{}
		for len(batch) == 0 || len(s.requests) > 0 {
			select {
			case done := <-s.requests:
				batch = append(batch, done)
			case <-ctx.Done():
				return
			}
		}
		if time.Sleep(trip); lingers {
			s.pacer.Expect(len(batch), len(s.requests), trip)
		}
		for _, done := range batch {
			close(done)
		}
		s.pacer.Wait(ctx)
	}
}

func (s *sender) ride() {
	began, done := time.Now(), make(chan struct{})
	s.requests <- done
	s.pacer.Arrive()
	<-done
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served, s.latency = s.served+1, s.latency+time.Since(began)
}

// latencyRatio is the mean latency of a load with lingering, over that without.
func latencyRatio(t *testing.T, trip time.Duration, load func(*sender, *sync.WaitGroup)) float64 {
	t.Helper()
	mean := func(lingers bool) (mean float64) {
		synctest.Test(t, func(t *testing.T) {
			s := &sender{pacer: New(), requests: make(chan chan struct{}, 1000)}
			ctx, stop := context.WithCancel(t.Context())
			var trips, clients sync.WaitGroup
			trips.Go(func() { s.run(ctx, trip, lingers) })
			load(s, &clients)
			clients.Wait()
			stop()
			trips.Wait()
			mean = float64(s.latency) / float64(s.served)
		})
		return mean
	}
	return mean(true) / mean(false)
}

func prompt(count int) func(*sender, *sync.WaitGroup) {
	return func(s *sender, clients *sync.WaitGroup) {
		for i := range count {
			clients.Go(func() {
				rng := rand.New(rand.NewPCG(uint64(i), 1))
				for range 300 {
					time.Sleep(time.Duration(1 + rng.Int64N(int64(200*time.Microsecond))))
					s.ride()
				}
			})
		}
	}
}

func TestPromptClientsShareOneBatch(t *testing.T) {
	for _, count := range []int{2, 5, 50} {
		if ratio := latencyRatio(t, time.Millisecond, prompt(count)); ratio > 0.7 {
			t.Errorf("%d clients wait %.2f times as long as without lingering", count, ratio)
		}
	}
}

func TestLoneClientNeverWaits(t *testing.T) {
	if ratio := latencyRatio(t, time.Millisecond, prompt(1)); ratio != 1 {
		t.Errorf("it waits %v times as long as without lingering", ratio)
	}
}

func TestPromptClientIsNotHeldToTheRhythmOfASlowOne(t *testing.T) {
	ratio := latencyRatio(t, time.Millisecond, func(s *sender, clients *sync.WaitGroup) {
		for _, pause := range []time.Duration{10 * time.Microsecond, 3 * time.Millisecond} {
			clients.Go(func() {
				for began := time.Now(); time.Since(began) < 5*time.Second; time.Sleep(pause) {
					s.ride()
				}
			})
		}
	})
	if ratio > 1.01 {
		t.Errorf("they wait %.3f times as long as without lingering", ratio)
	}
}

func TestIrregularArrivalsAreNotSlowed(t *testing.T) {
	for _, trip := range []time.Duration{200 * time.Microsecond, time.Millisecond, 10 * time.Millisecond} {
		for _, perTrip := range []float64{0.03, 0.1, 0.3, 1, 3, 10} {
			t.Run(fmt.Sprintf("%v in %v", perTrip, trip), func(t *testing.T) {
				ratio := latencyRatio(t, trip, func(s *sender, clients *sync.WaitGroup) {
					rng := rand.New(rand.NewPCG(1, 1))
					for range int(8000 * max(1, perTrip/3)) {
						time.Sleep(time.Duration(rng.ExpFloat64() * float64(trip) / perTrip))
						clients.Go(s.ride)
					}
				})
				if ratio > 1.01 {
					t.Errorf("they wait %.3f times as long as without lingering", ratio)
				}
			})
		}
	}
}
