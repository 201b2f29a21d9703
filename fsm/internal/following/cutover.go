package following

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// MaxRequestMillis is the longest that a request lasts without being repeated.
const MaxRequestMillis = 10_000

// A Request asks for the cut-over. Only the run that follows the source can tell whether all writes have come, so
// the process that wants the cut-over posts a request, and that run answers it. A request soon ends unless it is
// repeated, so that it cannot outlast its process and surprise a later run.
type Request struct {
	Token   string
	Until   int64 // Unix milliseconds
	Refused bool
	Refusal string // the reason
}

// IsOpen reports whether the request awaits an answer.
func (r Request) IsOpen(now int64) bool { return !r.Refused && now < r.Until }

// Ask posts a request in the place of any other, or changes how long it lasts.
func (s *State) Ask(token string, until int64) error {
	if err := s.CheckRun(s.Run); err != nil {
		return err
	}
	if token != s.Request.Token {
		s.Request = Request{Token: strings.Clone(token)}
	}
	s.Request.Until = until
	return nil
}

// Refuse answers a request, unless another has taken its place.
func (s *State) Refuse(run, token, why string) error {
	err := s.CheckRun(run)
	if err == nil && token == s.Request.Token {
		s.Request.Refused, s.Request.Refusal = true, strings.Clone(why[:min(len(why), MaxReason)])
	}
	return err
}

// Finish grants a request, and ends the mode. Serial is the number of the run's last transaction.
func (s *State) Finish(run string, serial int64, token string, now int64) error {
	if s.Mode == CutOver && run == s.Run {
		return nil
	}
	if err := s.CheckRun(run); err != nil {
		return err
	}
	switch {
	case s.Failure != "":
		return reply.NotReady.Errorf("the keys differ from the source's: %s", s.Failure)
	case s.IsCopying():
		return reply.NotReady.Errorf("the copy is not finished")
	case serial != s.Serial:
		return reply.NotReady.Errorf("the last applied transaction is number %d, not %d", s.Serial, serial)
	case token != s.Request.Token || !s.Request.IsOpen(now):
		return reply.NotReady.Errorf("that request for a cut-over has ended")
	}
	s.Mode, s.Request = CutOver, Request{}
	return nil
}
