// Package fsm is Tenure's deterministic state machine.
//
// A [Machine] turns a log of entries into data. An [Entry] holds everything that its outcome
// depends on: the time, the limits, and each command's database and seed. So the same log gives
// the same state on every node and at every replay. Nothing in this folder touches a clock, the
// network, a file or unseeded randomness.
//
// State time is the highest time that any entry has carried. A write turns its TTL into a deadline
// against state time, and that number is all that is stored.
//
// # A write
//
// A node wraps its clients' writes in a [Batch] with a rising [BatchID]. The leader puts batches
// into an entry and calls [Machine.Rehearse], which runs the scripts and defers whatever would make
// the entry too slow. Once Raft has committed the entry, every node calls [Machine.Apply]. A batch
// is applied at most once, so a node may resend a batch whose fate it does not know.
//
// # A read
//
// [Machine.Answer] runs a [Query] without the log. It hides what is overdue, and deletes nothing. A read
// that must renew a key under an IDLE policy is turned away, and goes through the log instead.
//
// # An expiry
//
// [Progress] tells the leader the next deadline. When that has passed, the leader proposes an entry
// with a [Budget], and Apply deletes what is still overdue at that entry's time.
//
// # Packages
//
// A call passes down through these:
//
//	internal/executor   checks users and limits, renews keys, and runs transactions, scripts and guards
//	command             the table of commands, and their handlers
//	internal/store      keyspace events, and the enforcing of policies and feeds
//	internal/keyspace   keys, values and deadlines
//
// On a shard, the executor also checks each call against the slots (slots, shard), and internal/steps applies the moves.
//
// Beside the keys, the state has users (acl), settings (internal/settings, internal/policy,
// internal/feed), the nodes that wait for leases (internal/waitlist) and any backup that is being restored (backup). Apply returns replies (reply) and
// notices (events). versions says which formats and behaviours a cluster may use, and
// internal/estimate bounds the work of an entry before it is proposed.
package fsm
