// Package fsm is Tenure's deterministic state machine.
//
// A [Machine] turns a log of entries into data. An [Entry] holds everything that
// its outcome depends on: the time, the limits, and each command's database and
// seed. So the same log gives the same state on every node and at every replay.
// The package touches no clock, network, file or unseeded randomness.
//
// State time is the highest time that any entry has carried. A write turns its TTL
// into a deadline against state time, and that number is all that is stored.
//
// Each node wraps its clients' writes in a [Batch] with a rising [BatchID]. The machine
// applies a mark at most once, so a node may resend a batch whose fate it does not
// know.
package fsm
