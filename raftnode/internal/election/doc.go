// Package election replaces a failed leader sooner than hashicorp/raft would.
//
// The library campaigns when a randomised timer fires, and wins only if the timers of a majority have
// fired too. That takes two or three election timeouts. This package runs a pre-vote of its own instead:
//
//  1. Each voter's [Detector] suspects the leader when that has been silent for one election timeout. It
//     suspects sooner if the leader's connections have all closed, and a new dial is refused.
//  2. A voter that suspects the leader asks the other voters whether they do too, in the same term.
//  3. If a majority does, the [Campaigner] of the one with the most up-to-date log has Raft campaign at once.
//
// None of this bears on safety, because the campaign is an ordinary Raft election. If it does not take
// place or fails, the library's timers still run. That is how a cluster fails over when too many of its
// members are of a release that does not answer the question.
//
// A [Recorder] tells the operator why each election began.
package election
