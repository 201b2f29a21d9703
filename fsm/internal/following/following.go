// Package following holds the state of following mode, in which the cluster is a replica of a Redis: it takes
// writes only from tenure import, and deletes nothing of its own accord.
//
// The tool speaks Redis's protocol of replication, and the cluster knows nothing of it. The tool sends the
// source's writes as numbered transactions. The cluster applies each number once, and stores the source's
// offset in the same step. So the tool may send a transaction again whenever it is in doubt, and a later run of
// the tool knows where to go on.
package following

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// The limits on what the state holds.
const (
	MaxID      = 64  // bytes of a run's ID, a replication ID, or a request's token
	MaxName    = 256 // bytes of a source's address or name
	MaxReason  = 1024
	MaxSources = 1000
)

// A Mode says whether the cluster follows a source, or how it ceased to. The numbers are part of the format.
type Mode uint8

// The modes.
const (
	Off Mode = iota
	On
	CutOver
	Aborted
)

func (m Mode) String() string { return [...]string{"off", "following", "cut-over", "aborted"}[m] }

// State is that of the present import, or of the latest. It may be copied, as its slice is never changed in place.
type State struct {
	Mode Mode
	From string // the address that the operator gave
	Run  string // identifies the process that may write
	// Serial is the number of that run's last applied transaction, and AppliedAt its time.
	Serial    int64
	AppliedAt int64
	// Sources has one item for each master that is followed.
	Sources []Source
	// Failure, unless it is empty, tells of a write that failed here. The keys then differ from the source's.
	Failure string
	Request Request
}

// A Source is a position in the replication stream of one master.
type Source struct {
	Name   string
	ID     string // the replication ID, or empty until the master's snapshot has been loaded
	Offset int64
	DB     int // that the stream has selected
}

// IsOn reports whether the cluster follows a source.
func (s *State) IsOn() bool { return s.Mode == On }

// Begin enters the mode, or gives it to another run. A repeat changes nothing, even after the mode has ended.
func (s *State) Begin(run, from string) {
	if run == s.Run {
		return
	}
	if !s.IsOn() {
		*s = State{Mode: On}
	}
	s.Run, s.From, s.Serial = strings.Clone(run), strings.Clone(from), 0
}

// Abort ends the mode, and reports whether it was on.
func (s *State) Abort() bool {
	if !s.IsOn() {
		return false
	}
	s.Mode, s.Request = Aborted, Request{}
	return true
}

// CheckRun fails unless the mode is on, and belongs to that run.
func (s *State) CheckRun(run string) error {
	switch {
	case !s.IsOn():
		return reply.NotFollowing.Errorf("the cluster is not following a source: its mode is %s", s.Mode)
	case run != s.Run:
		return reply.NotFollowing.Errorf("another run of tenure import has taken over")
	}
	return nil
}

// IsCopying reports whether the snapshot of some source has yet to be loaded.
func (s *State) IsCopying() bool {
	return len(s.Sources) == 0 || slices.ContainsFunc(s.Sources, func(source Source) bool { return source.ID == "" })
}

// A Summary is what an operator is shown of the state. It is empty unless the mode is on.
type Summary struct {
	From string
	// Stage is "copying" until every snapshot has been loaded, then "following", or "diverged" after a write has failed.
	Stage     string
	AppliedAt int64 // of the latest transaction, in Unix milliseconds; 0 before the first
}

// Summary summarises the state.
func (s *State) Summary() Summary {
	switch {
	case !s.IsOn():
		return Summary{}
	case s.Failure != "":
		return Summary{s.From, "diverged", s.AppliedAt}
	case s.IsCopying():
		return Summary{s.From, "copying", s.AppliedAt}
	}
	return Summary{s.From, "following", s.AppliedAt}
}
