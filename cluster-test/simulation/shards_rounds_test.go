package simulation

import (
	"fmt"

	"github.com/tenuredb/tenure/cluster-test/internal/promises"
)

// Each workload keeps to the slot of a hash tag, as its commands have several keys.
const (
	registersTag = "{registers}"
	queueTag     = "{queue}"
	bankTag      = "{bank}"
	promisesTag  = "{promises}" // tokens and times are in order only within a slot, so all rounds use the same
	watchTag     = "{watch}"
	bigKeyTag    = "{big}"
	feedTag      = "{feed}"
)

// fedTags are those of the keys that expire into the feed, besides the homes.
var fedTags = []string{"{fed1}", "{fed2}"}

var workloadTags = append([]string{registersTag, queueTag, bankTag, promisesTag, watchTag, bigKeyTag, feedTag}, fedTags...)

// A tour is rounds of workloads on a fleet.
type tour struct {
	*fleet
	seats  []*machine // each has a set of clients
	shared promises.Run
	played [][]workload // by round
}

func newTour(f *fleet, seats ...*machine) *tour {
	f.must("EXPIRY", "POLICY", "SET", fedPrefix, "FEED", feedTag)
	return &tour{fleet: f, seats: seats}
}

func (t *tour) newWorkloads() []workload {
	round := fmt.Sprint(len(t.played), ":")
	workloads := []workload{
		newRegisters(registersTag + round), newQueue(queueTag + round), newBank(bankTag + round),
		newWatchers(watchTag + round), newBigKey(t.fleet, bigKeyTag+round, 200), newFeed(t.fleet, round),
	}
	for _, w := range t.shared.Round(promisesTag + round) {
		workloads = append(workloads, &sharedWorkload{Workload: w, tally: t.tally})
	}
	return workloads
}

// play runs one round. The clients work while harm runs, and until the fleet has been healed and has come to rest.
func (t *tour) play(workloads []workload, harm func()) {
	t.note("round %d", len(t.played))
	clients, stopClients := startClients(workloads, t.seats, t.random, t.client)
	harm()
	t.heal()
	t.awaitRest()
	t.awaitProgress(clients)
	stopClients()

	for _, w := range workloads {
		t.await(progress, func() error { return w.readAll(t.readers()) })
	}
	if t.failed() {
		return
	}
	t.awaitEqualReplicas()
	t.played = append(t.played, workloads)
	// This keeps each move from having more to copy than the last. A flush spares the feed.
	for _, c := range t.shards {
		_, _ = c.readers()[0].read("FLUSHALL") // should it fail, the keys stay
	}
	t.must("DEL", feedTag)
}

// readers returns a new client in each seat.
func (t *tour) readers() (readers []*client) {
	for _, m := range t.seats {
		readers = append(readers, t.client(m))
	}
	return readers
}
