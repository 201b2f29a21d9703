// Package promises has the workloads that the simulation and the test of real processes share. They
// check what leases, ONCE and sessions promise.
//
// The checks allow no error in time, because they never use a client's clock. A transaction goes through
// the log, so TIME in one says exactly when it ran. So do the ID of a stream's entry, and a fencing token.
// Any other command ran between the latest such time known before it was sent and the next one after its reply.
//
// Each [Client] stays with one node. A request moves to another through a backlog that all clients share.
//
// A workload that did nothing would pass its check. So a check also counts the [Feat]s in the history, and a
// test goes on until [Counts.Missing] is empty.
package promises
