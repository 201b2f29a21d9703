package conformance

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

var rewrite = flag.Bool("rewrite", false, "write the state machine's answers into the transcripts")

const (
	// virtualEpoch is where the virtual clock starts, in Unix milliseconds.
	virtualEpoch = 1_800_000_000_000
	// longestWait is the time that one case may pass on a real clock.
	longestWait = 250 * time.Millisecond
	// longestStall is the delay that a case must bear. Past it, a request times out.
	longestStall = 5 * time.Second
)

func TestTranscripts(t *testing.T) {
	t.Parallel()
	t.Run("machine", func(t *testing.T) { eachTranscript(t, playOnMachine) })
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		playOnServer(t, startRedis(t))
	})
	t.Run("follower", func(t *testing.T) {
		t.Parallel()
		playOnServer(t, startCluster(t))
	})
}

// A play is one run of a case.
type play struct {
	target
	redis    bool
	deleting bool
	// pass lets time pass.
	pass func(time.Duration)
	// lag bounds how much more time has passed than the case has asked for.
	lag func() time.Duration
}

// A mismatch is a step that got another answer.
type mismatch struct {
	step
	got, want string
}

func (m mismatch) in(file *transcript) string {
	return fmt.Sprintf("%s:%d:\n> %s\n got %s\nwant %s", file.path, m.line, showCommand(m.args), m.got, m.want)
}

// run plays a case. It gives up if time has overtaken a premise.
func (p play) run(s scenario) (wrong []mismatch, overtaken bool) {
	main, second, heard := p.open(), sync.OnceValue(p.open), reply.Null
	if s.listens() {
		heard = p.listen()
	}
	for _, st := range s.steps {
		var got reply.Value
		switch st.prompt {
		case "":
			p.pass(st.wait)
			continue
		case promptEvents:
			got = heard()
		case promptSecond:
			got = second().do(st.args...)
		default:
			got = main.do(st.args...)
		}
		fits := func(answer string) bool { return matches(got, answer, slack(st.args[0], p.lag())) }
		want := st.answer
		if p.redis && st.redis != "" && (!p.deleting || !fits(want)) {
			want = st.redis
		}
		if fits(want) {
			continue
		}
		if st.prompt == promptPremise && p.lag() > longestWait/2 {
			return wrong, true
		}
		wrong = append(wrong, mismatch{st, strings.TrimSpace(show(got)), want})
	}
	return wrong, false
}

// slack is how much lower a command's readings may be for a lag.
func slack(name string, lag time.Duration) int64 {
	switch strings.ToLower(name) {
	case "ttl", "httl":
		return int64((lag + time.Second - 1) / time.Second)
	case "pttl", "hpttl":
		return lag.Milliseconds()
	}
	return 0
}

// matches reports whether got is the answer, or has positive numbers up to slack lower.
func matches(got reply.Value, answer string, slack int64) bool {
	shown := strings.TrimSpace(show(got))
	if list, ok := strings.CutPrefix(answer, "(any order) "); ok {
		return slices.Equal(members(shown), members(list))
	}
	if shown == answer || got.IsError() {
		return shown == answer
	}
	return answer == "*" || slack > 0 && slices.EqualFunc(tokens(shown), tokens(answer), func(got, want string) bool {
		g, gotErr := strconv.ParseInt(got, 10, 64)
		w, wantErr := strconv.ParseInt(want, 10, 64)
		return got == want || gotErr == nil && wantErr == nil && max(w-slack, 0) <= g && g <= w
	})
}

// modes lists the settings of "deleting" under which a case runs.
func (s scenario) modes() []bool {
	if s.waits() > 0 {
		return []bool{false, true}
	}
	return []bool{false}
}

func (s scenario) title(deleting bool) string {
	if deleting {
		return s.name + ", deletes running"
	}
	return s.name
}

func virtualPlay(m *machine, deleting bool) play {
	return play{target: m, deleting: deleting, lag: func() time.Duration { return 0 }, pass: func(d time.Duration) {
		if m.Advance(d); deleting {
			m.DeleteOverdue()
		}
	}}
}

func playOnMachine(t *testing.T, file *transcript) { //nolint:thelper // the body of a test
	for _, s := range file.cases {
		if s.serverOnly {
			continue
		}
		for _, deleting := range s.modes() {
			t.Run(s.title(deleting), func(t *testing.T) {
				wrong, _ := virtualPlay(newMachine(virtualEpoch, resp3), deleting).run(s)
				for _, m := range wrong {
					if *rewrite && !deleting {
						file.correct(m.step, m.got)
					} else if !*rewrite {
						t.Error(m.in(file))
					}
				}
			})
		}
	}
	if *rewrite {
		if err := file.save(); err != nil {
			t.Fatal(err)
		}
	}
}

func playOnServer(t *testing.T, srv server) { //nolint:thelper // the body of a test
	eachTranscript(t, func(t *testing.T, file *transcript) { //nolint:thelper // the body of a test
		for _, s := range file.cases {
			if s.virtualOnly {
				continue
			}
			for _, deleting := range s.modes() {
				t.Run(s.title(deleting), func(t *testing.T) {
					wrong, overtaken := realPlay(t, srv, deleting).run(s)
					for _, m := range wrong {
						t.Error(m.in(file))
					}
					if overtaken {
						t.Skip("a stall has outlasted the case's premise")
					}
				})
			}
		}
	})
}

func realPlay(t *testing.T, srv server, deleting bool) play {
	t.Helper()
	srv.setDeleting(t, deleting)
	reset := [][]string{{"MULTI"}, {"FLUSHALL"}, {"SCRIPT", "FLUSH"}, {"FUNCTION", "FLUSH"}, {"CONFIG", "SET", command.EventsSetting, ""}, {"EXEC"}}
	if got, err := srv.connect(t, resp3).Pipeline(reset...); err != nil || show(got[len(got)-1]) != "[OK OK OK OK]" {
		t.Fatalf("emptying the server: %s, %v", showList(got), err)
	}
	start, asked := time.Now(), time.Duration(0)
	return play{
		target: srv.target(t, resp3), redis: srv.isRedis, deleting: deleting,
		pass: func(d time.Duration) {
			asked += d
			time.Sleep(d + drift(d))
		},
		lag: func() time.Duration { return time.Since(start) + drift(time.Since(start)) - asked },
	}
}

// drift bounds how far a server's measure of an interval may be from the test's. It
// counts whole milliseconds, and a cluster's clock may be steering.
func drift(interval time.Duration) time.Duration { return interval/10 + 2*time.Millisecond }

// A case that passes here depends neither on the date nor on the speed of the machine.
func TestTranscriptsSuitRealClocks(t *testing.T) {
	t.Parallel()
	t.Run("machine", func(t *testing.T) {
		eachTranscript(t, func(t *testing.T, file *transcript) { //nolint:thelper // the body of a test
			for _, s := range file.cases {
				if problem := s.unsuited(file); problem != "" {
					t.Errorf("%q needs longer TTLs or the tag [virtual clock]: %s", s.name, problem)
				}
			}
		})
	})
}

func (s scenario) unsuited(file *transcript) (problem string) {
	const anotherEpoch = 3_000_000_000_123
	switch {
	case s.virtualOnly:
		return ""
	case s.waits() > longestWait:
		return fmt.Sprintf("it waits for %v", s.waits())
	case s.serverOnly:
		return ""
	}
	if wrong, _ := virtualPlay(newMachine(virtualEpoch, resp3), false).run(s); len(wrong) > 0 {
		return "" // TestTranscripts has the say
	}
	for i := range s.steps {
		p := virtualPlay(newMachine(anotherEpoch, resp3), false)
		p.lag = func() time.Duration { return longestStall }
		stalled := scenario{steps: slices.Insert(slices.Clone(s.steps), i, step{wait: longestStall})}
		if wrong, _ := p.run(stalled); len(wrong) > 0 {
			return fmt.Sprintf("after a stall before line %d, %s", s.steps[i].line, wrong[0].in(file))
		}
	}
	return ""
}
