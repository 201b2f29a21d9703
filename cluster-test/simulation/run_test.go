package simulation

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/promises"
)

const roundsPerRun = 8

// A run is the simulation of one seed.
type run struct {
	cluster *cluster
	nemesis *nemesis
	random  *rand.Rand
	shared  promises.Run
	played  [][]workload // by round
}

// simulate plays one seed, and adds what happened to the tally.
func simulate(t *testing.T, seed uint64, total *tally) {
	t.Helper()
	simulateRounds(t, seed, total, roundsPerRun, (*run).newWorkloads)
}

// simulateRounds is simulate with other workloads.
func simulateRounds(t *testing.T, seed uint64, total *tally, rounds int, newWorkloads func(r *run, round int) []workload) {
	t.Helper()
	var r run
	var rep *report
	dir := newEvidenceDir(t, seed)
	leaked := inBubble(t, func() {
		rep, r.random = newReport(total), rand.New(rand.NewPCG(seed, 0))
		r.cluster = newCluster(rep, fork(r.random))
		r.nemesis = newNemesis(r.cluster, fork(r.random))
		r.cluster.found(fork(r.random))
		for round := 0; round < rounds && !rep.failed(); round++ {
			r.play(round, newWorkloads(&r, round))
		}
		r.cluster.shutDown()
		total.addRun(time.Since(rep.began))
	})
	if len(leaked) > 0 {
		rep.violate(noLeak, "these are left:\n%s", strings.Join(leaked, "\n\n"))
	}
	// The search for an order is bounded in real time, so it runs outside the bubble.
	for round, workloads := range r.played {
		for _, w := range workloads {
			if err := w.check(dir); err != nil {
				rep.violate(legalHistory, "round %d: %v", round, err)
			}
		}
	}
	rep.publish(t, dir)
}

// play runs one round: faults under load, the healing, and the last reads.
func (r *run) play(round int, workloads []workload) {
	c := r.cluster
	c.note("round %d", round)
	ctx, stopClients := context.WithCancel(context.Background())
	var running sync.WaitGroup
	var clients []*client
	// A machine has clients while it joins, and after its removal too.
	for _, m := range c.machines {
		for _, w := range workloads {
			for _, step := range w.newClients() {
				client := &client{report: c.report, machine: m, random: fork(r.random)}
				clients = append(clients, client)
				running.Go(func() { client.repeat(ctx, step) })
			}
		}
	}
	r.nemesis.strike()
	c.heal()
	c.awaitProgress(clients)
	stopClients()
	running.Wait()

	for _, w := range workloads {
		c.await(progress, func() error { return w.readAll(c.readers()) })
	}
	c.awaitEqualDigests()
	r.deleteSharedKeys(workloads)
	if !c.failed() {
		r.played = append(r.played, workloads)
	}
}
