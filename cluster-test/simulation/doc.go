// Package simulation runs whole clusters in one process, under [testing/synctest]. Raft and the
// nodes are real. The clock is virtual, and the network and the disks are the models in
// internal/simnet and internal/simdisk. Clients call a node's sessions directly, without RESP.
//
// # A run
//
// A run starts a cluster and plays several rounds on it. In each round the workloads' clients work
// on fresh keys, while the nemesis injects faults that overlap. Then the cluster is healed, and
// must make progress. The invariants hold throughout, and each workload checks its history at the end.
//
// # Seeds
//
// A seed repeats the cluster's size and settings, the faults with their order and durations, and
// each client's source of random numbers. It does not repeat the order in which goroutines run,
// Raft's random election timeouts or the nodes' IDs. So another node may lead, and be hit instead,
// and a failure may take several tries of its seed to come back. A failure prints the schedule as
// it happened, and keeps the nodes' logs.
//
//	go test ./cluster-test/simulation                        until every fault and effect has occurred
//	go test ./cluster-test/simulation -v -soak 10m           for that long; prints the counts and the rate
//	go test ./cluster-test/simulation -seed 7 -count 20      one seed, twenty times; -debug-logs adds Raft's log
//	go test ./cluster-test/simulation -v -run Safeguard -safeguards
//
// The last removes one safeguard after another from the source, and shows that the simulation fails.
//
// # Elections
//
// TestElections plays scripted scenarios, each on a healthy cluster. A failed leader must be replaced by one
// election within a bound in virtual time, and a false alarm must cause none. Its -seed moves the moment of the fault.
//
// # Eviction
//
// TestEviction plays a few rounds at maxmemory, in which a cache churns beside a bank whose keys are protected.
//
// # Shards
//
// The tests named TestShards… run a fleet: clusters that share a network, and are the shards of one. Its clients follow
// MOVED, and each workload keeps to the slot of a hash tag. An overseer follows every node's state as a shard. It checks
// that no slot has two owners, and lets a scenario strike at an exact step of a move.
//
//   - TestShardsAtEachStep harms the source or the target in each of several ways, at each step.
//   - TestShardsUnderRandomFaults moves slots at random, under the nemesis. It takes -soak and -seed.
//   - The others are scenarios, in shards_scenarios_test.go, shards_outages_test.go and shards_clocks_test.go.
//
// # Adding to it
//
//   - A fault is a function and a line in the table of one of the faults_*_test.go files.
//   - A workload is a workload_*_test.go file and a line in one newWorkloads or both. One that real processes
//     should get too goes into cluster-test/internal/promises.
//   - An invariant goes into invariants_test.go, and a safeguard into the table of safeguards_test.go.
//
// Virtual time advances only while every goroutine waits on a channel, a timer, a sync.Cond or a
// sync.WaitGroup. If a node holds a sync.Mutex during a sync or a call to a peer, and another
// goroutine waits for that mutex, the run hangs. The stacks that go test -timeout prints show where.
package simulation
