package following

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// A Step describes one transaction of the source's writes.
type Step struct {
	Run    string
	Serial int64
	// Sources, unless it is nil, begins a new copy from the masters of those names.
	Sources []string
	// At, unless it is nil, is where one master's stream stands after the writes.
	At *Source
}

// Admit reports whether the writes of a step are to be applied. It reports false if they have been already.
func (s *State) Admit(step Step) (bool, error) {
	if err := s.CheckRun(step.Run); err != nil {
		return false, err
	}
	isNext := step.Serial == s.Serial+1
	switch {
	case s.Failure != "" && (step.Sources == nil || !isNext):
		return false, s.errFailure()
	case step.Serial <= s.Serial:
		return false, nil
	case !isNext:
		return false, reply.Sequence.Errorf("the next transaction is number %d, not %d", s.Serial+1, step.Serial)
	case step.At != nil && !s.willHave(step, step.At.Name):
		return false, reply.Generic.Errorf("no source has the name %q", step.At.Name)
	}
	return true, nil
}

func (s *State) willHave(step Step, name string) bool {
	if step.Sources != nil {
		return slices.Contains(step.Sources, name)
	}
	return s.indexOf(name) >= 0
}

func (s *State) indexOf(name string) int {
	return slices.IndexFunc(s.Sources, func(source Source) bool { return source.Name == name })
}

// Advance records a step that was admitted, and whose writes have all been applied.
func (s *State) Advance(step Step, now int64) {
	s.Serial, s.AppliedAt = step.Serial, now
	if step.Sources != nil {
		s.Sources, s.Failure = make([]Source, len(step.Sources)), ""
		for i, name := range step.Sources {
			s.Sources[i].Name = strings.Clone(name)
		}
	}
	if at := step.At; at != nil {
		s.Sources = slices.Clone(s.Sources)
		source := &s.Sources[s.indexOf(at.Name)]
		source.ID, source.Offset, source.DB = strings.Clone(at.ID), at.Offset, at.DB
	}
}

// Fail records a step of which only some writes were applied, and returns its reply. No position describes the keys
// from then on.
func (s *State) Fail(step Step, why string) error {
	s.Serial, s.Sources, s.Failure = step.Serial, nil, strings.Clone(why[:min(len(why), MaxReason)])
	return s.errFailure()
}

func (s *State) errFailure() error { return reply.Diverged.Errorf("%s", s.Failure) }
