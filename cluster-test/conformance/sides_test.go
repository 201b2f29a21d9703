package conformance

import (
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A side is one of the two servers of the differential test.
type side struct {
	main, second session
	heard        func() reply.Value
}

func newSide(on target) side { return side{main: on.open(), second: on.open(), heard: on.listen()} }

// newWallClocked returns a state machine that keeps up with Redis's clock.
func newWallClocked(p protocol) *machine {
	m := newMachine(0, p)
	m.clock = func() int64 { return time.Now().UnixMilli() }
	return m
}

// A scout is a state machine that repeats whatever changes Tenure, so that a call can
// be tried beforehand.
type scout struct {
	main, second *machineConn
	history      []string // as in a transcript
	unheard      bool     // there may be messages that nobody has asked for
}

// follow returns a side that tells a new scout of its changes.
func follow(tenure side, p protocol) (side, *scout) {
	m := newWallClocked(p)
	s := &scout{main: m.connect(), second: m.connect()}
	return side{
		main:   scouted{tenure.main, s, s.main, "> "},
		second: scouted{tenure.second, s, s.second, "2> "},
		heard: func() reply.Value {
			if !s.unheard { // to ask takes a log entry
				return reply.Map()
			}
			s.unheard = false
			return tenure.heard()
		},
	}, s
}

type scouted struct {
	session
	scout  *scout
	double *machineConn
	prompt string
}

func (s scouted) do(args ...string) reply.Value {
	call, err := command.Parse(args)
	if s.double.queuing || err == nil && (call.IsLogged() || call.Spec.Name == "multi") {
		s.double.do(args...)
		s.scout.history = append(s.scout.history, s.prompt+showCommand(args))
		s.scout.unheard = true
	}
	return s.session.do(args...)
}

// try returns what a write would answer, and whether it would put a deadline within
// safeDistance.
func (s *scout) try(call command.Call) (answer reply.Value, nearsDeadline bool) {
	trial := s.main.fork()
	answer = trial.run(call)
	return answer, trial.Machine.Progress().Overdue(trial.Now + safeDistance.Milliseconds())
}

// mend makes the scout's set the same as Tenure's after SPOP, as their seeds differ.
func (s *scout) mend(o outcome) {
	if strings.EqualFold(o.args[0], "spop") && !o.got.IsError() {
		s.main.do(slices.Concat([]string{"SADD", o.args[1]}, bulksIn(o.tenure.do("SMEMBERS", o.args[1])))...)
		s.main.do(slices.Concat([]string{"SREM", o.args[1]}, bulksIn(o.got))...)
	}
}

// A wrapping is a way to send a call. It returns the call's own reply.
type wrapping struct {
	name     string
	scripted bool
	send     func(s session, args []string) reply.Value
}

var bare = wrapping{name: "bare", send: func(s session, args []string) reply.Value { return s.do(args...) }}

var inMulti = wrapping{name: "inside MULTI", send: func(s session, args []string) reply.Value {
	begun, queued, result := s.do("MULTI"), s.do(args...), s.do("EXEC")
	if show(begun) == "OK" && show(queued) == "QUEUED" && result.Kind == reply.KindArray && len(result.Items) == 1 {
		return result.Items[0]
	}
	return reply.Errorf("%s, then %s, then %s", show(begun), show(queued), show(result))
}}

// inScript sends a call through redis.call or redis.pcall, after setresp.
func inScript(function string, version protocol) wrapping {
	source := "redis.setresp(" + show(reply.Int(int(version))) + ") return redis." + function + "(unpack(ARGV))"
	return wrapping{name: "inside " + source, scripted: true, send: func(s session, args []string) reply.Value {
		return s.do(slices.Concat([]string{"EVAL", source, "0"}, args)...)
	}}
}
