package budget

import (
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

const limit = 100 * Allowance

// A client is a Holder with its account.
type client struct {
	*Account
	rank    Rank
	stalled time.Duration
	gone    bool
}

func (c *client) Rank() Rank             { return c.rank }
func (c *client) Stalled() time.Duration { return c.stalled }
func (c *client) Evict()                 { c.gone = true }

// open returns a client that is counted for a percentage of the limit.
func open(p *Pool, rank Rank, stalled time.Duration, kind Kind, percent int) *client {
	c := &client{rank: rank, stalled: stalled}
	c.Account = p.Open(c)
	c.Add(kind, Allowance+percent*limit/100)
	return c
}

func TestWhoIsEvicted(t *testing.T) {
	type holding struct {
		rank    Rank
		stalled time.Duration
		kind    Kind
		percent int
		gone    bool
	}
	for name, holdings := range map[string][]holding{
		"nobody within the limit":      {{Ordinary, 0, State, 50, false}, {Ordinary, 0, State, 50, false}},
		"the largest":                  {{Ordinary, 0, State, 60, true}, {Ordinary, 0, State, 50, false}},
		"a stalled one before that":    {{Ordinary, time.Second, Output, 45, true}, {Ordinary, 0, Output, 60, false}},
		"an unauthenticated one first": {{Unauthenticated, 0, Command, 10, true}, {Ordinary, 0, State, 95, false}},
		"a protected one last":         {{Protected, 0, State, 90, false}, {Ordinary, 0, State, 20, true}},
		"not for one command":          {{Ordinary, 0, State, 90, false}, {Ordinary, 0, Command, 500, false}},
		"nor for one typed reply":      {{Ordinary, 0, State, 90, false}, {Ordinary, 0, Reply, 500, false}},
		"not the exempt one":           {{Ordinary, 0, Command, 500, false}, {Ordinary, 0, State, 101, true}},
		"the second large command":     {{Ordinary, 0, Command, 500, false}, {Ordinary, 0, Command, 200, true}},
		"the first, if it stalls":      {{Ordinary, 2 * time.Second, Command, 500, true}, {Ordinary, 0, Command, 200, false}},
		"one that has stalled, alone":  {{Ordinary, MaxStall, Command, 200, true}},
		"input, which is no command":   {{Ordinary, 0, Input, 101, true}},
	} {
		t.Run(name, func(t *testing.T) {
			p := NewPool(limit)
			var clients []*client
			for _, h := range holdings {
				clients = append(clients, open(p, h.rank, h.stalled, h.kind, h.percent))
			}
			for i, c := range clients {
				if c.gone != holdings[i].gone {
					t.Errorf("client %d: evicted is %v", i, c.gone)
				}
			}
		})
	}
}

func TestOutputIsExemptForOneReplyUntilItsClientStalls(t *testing.T) {
	p := NewPool(limit)
	reader, hoarder := open(p, Ordinary, 0, State, 0), open(p, Ordinary, 0, State, 0)
	hoarder.Expect(limit)
	hoarder.Add(Output, 3*limit)
	reader.Expect(3 * limit)
	reader.Add(Output, 3*limit)
	p.Review()
	if reader.gone || !hoarder.gone {
		t.Fatalf("evicted: the reader %v, the hoarder %v", reader.gone, hoarder.gone)
	}
	reader.stalled = MaxStall
	p.Review()
	if !reader.gone {
		t.Error("a stalled reader is still exempt")
	}
}

func TestInputWaitsForTheMemoryOfTheEvicted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(limit)
		evicted, next := open(p, Ordinary, 0, State, 90), open(p, Ordinary, 0, State, 20)
		waits := true
		go func() {
			next.AwaitRoom()
			waits = false
		}()
		synctest.Wait()
		if !waits {
			t.Fatal("it did not wait")
		}
		evicted.Close()
	})
}

func TestInputGoesOnOnceThereIsRoom(t *testing.T) {
	for name, makeRoom := range map[string]func(evicted, other *client, pinned *Shared){
		"the evicted gives some back": func(evicted, _ *client, _ *Shared) { evicted.Add(State, -limit/5) },
		"another gives some back":     func(_, other *client, _ *Shared) { other.Add(State, -limit/5) },
		"a shared value is unpinned":  func(_, other *client, pinned *Shared) { other.Unpin(pinned) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := NewPool(limit)
				evicted, other := open(p, Ordinary, 0, State, 70), open(p, Ordinary, 0, State, 20)
				defer evicted.Close()
				pinned := NewShared(limit / 5)
				other.Pin(pinned)
				waits := true
				go func() {
					other.AwaitRoom()
					waits = false
				}()
				synctest.Wait()
				if !waits {
					t.Fatal("it did not wait")
				}
				makeRoom(evicted, other, pinned)
				synctest.Wait()
				if waits {
					t.Error("it waits for the evicted connection to close")
				}
			})
		})
	}
}

func TestIdleChargeCountsOnlyWhileIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := NewPool(limit).Common()
		charge := a.ChargeWhenIdle(time.Minute, 7)
		expect := func(after time.Duration, want int64) {
			t.Helper()
			time.Sleep(after)
			if a.Held() != want {
				t.Errorf("%d bytes are held, want %d", a.Held(), want)
			}
		}
		expect(59*time.Second, 0)
		expect(2*time.Second, 7)
		charge.Postpone()
		expect(59*time.Second, 0)
		expect(2*time.Second, 7)
		charge.Cancel()
		expect(time.Hour, 0)
	})
}

func TestTheTotalNeverPassesTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := NewPool(limit)
		clients, pins := make([]*client, 5), make([][]*Shared, 5)
		shared := []*Shared{NewShared(limit / 10), NewShared(limit / 2)}
		leave := func(i int) {
			for _, s := range pins[i] {
				clients[i].Unpin(s)
			}
			clients[i].Close()
			clients[i], pins[i] = open(p, Ordinary, 0, State, 0), nil
		}
		for i := range clients {
			clients[i] = open(p, Ordinary, 0, State, 0)
		}
		who := rapid.IntRange(0, len(clients)-1)
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				clients[who.Draw(t, "who")].Add(State, rapid.IntRange(0, limit/2).Draw(t, "bytes"))
			},
			"pin": func(t *rapid.T) {
				i, s := who.Draw(t, "who"), rapid.SampledFrom(shared).Draw(t, "what")
				clients[i].Pin(s)
				pins[i] = append(pins[i], s)
			},
			"leave": func(t *rapid.T) { leave(who.Draw(t, "who")) },
			"": func(t *rapid.T) {
				for i := 0; i < len(clients); i++ {
					if clients[i].gone {
						leave(i)
						i = -1 // its leaving may have evicted another
					}
				}
				if p.Used() > limit {
					t.Fatalf("%d bytes are used, of %d", p.Used(), limit)
				}
			},
		})
		for i := range clients {
			leave(i)
		}
		if p.Used() != 0 || p.leaving.Load() != 0 {
			t.Fatalf("%d bytes are left, and %d leaving", p.Used(), p.leaving.Load())
		}
	})
}
