package simulation

import (
	"context"
	"math/rand/v2"
	"slices"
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
	judge(t, seed, total, func(rep *report, random *rand.Rand) [][]workload {
		r := &run{cluster: newCluster(rep, fork(random)), random: random}
		defer r.cluster.shutDown()
		r.nemesis = newNemesis(fork(random), clusterFaults(), r.cluster)
		r.cluster.found(fork(random))
		for round := 0; round < rounds && !rep.failed(); round++ {
			r.play(round, newWorkloads(r, round))
		}
		return r.played
	})
}

// judge runs play in a bubble, and then checks the workloads that it returns, which are by round. The test
// fails on any violation.
func judge(t *testing.T, seed uint64, total *tally, play func(*report, *rand.Rand) [][]workload) {
	t.Helper()
	var rep *report
	var played [][]workload
	dir := newEvidenceDir(t, seed)
	leaked := inBubble(t, func() {
		rep = newReport(total)
		played = play(rep, rand.New(rand.NewPCG(seed, 0)))
		total.addRun(time.Since(rep.began))
	})
	if len(leaked) > 0 {
		rep.violate(noLeak, "these are left:\n%s", strings.Join(leaked, "\n\n"))
	}
	// The search for an order is bounded in real time, so it runs outside the bubble.
	for round, workloads := range played {
		for _, w := range workloads {
			if err := w.check(dir); err != nil {
				rep.violate(legalHistory, "round %d: %v", round, err)
			}
		}
	}
	rep.publish(t, dir)
}

// startClients gives each machine the clients of the workloads. They work until stop is called.
func startClients(workloads []workload, machines []*machine, random *rand.Rand, newClient func(*machine) *client) (clients []*client, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, m := range machines {
		for _, w := range workloads {
			for _, step := range w.newClients() {
				client := newClient(m)
				client.random = fork(random)
				clients = append(clients, client)
				running.Go(func() { client.repeat(ctx, step) })
			}
		}
	}
	return clients, func() {
		cancel()
		running.Wait()
	}
}

// play runs one round: faults under load, the healing, and the last reads.
func (r *run) play(round int, workloads []workload) {
	c := r.cluster
	c.note("round %d", round)
	// A machine has clients while it joins, and after its removal too.
	clients, stopClients := startClients(workloads, c.machines, r.random, c.client)
	r.nemesis.strike()
	c.heal()
	c.awaitProgress(slices.DeleteFunc(clients, func(client *client) bool { return client.machine.role != member }))
	stopClients()

	for _, w := range workloads {
		c.await(progress, func() error { return w.readAll(c.readers()) })
	}
	c.awaitEqualDigests()
	r.deleteSharedKeys(workloads)
	if !c.failed() {
		r.played = append(r.played, workloads)
	}
}
