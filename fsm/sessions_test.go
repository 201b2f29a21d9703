package fsm_test

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// A sessionModel is the rule of the manual for one key: it ends at the earliest of three deadlines.
type sessionModel struct {
	exists                 bool
	stated, idle, lifetime int64
}

const modelIdle, modelLifetime, noDeadline = 300, 1000, math.MaxInt64

func (m sessionModel) deadline() int64 { return min(m.stated, m.idle, m.lifetime) }

func (m sessionModel) afterWrite(now int64, renews bool) sessionModel {
	if !m.exists {
		return sessionModel{true, noDeadline, now + modelIdle, now + modelLifetime}
	}
	if renews {
		m.idle = now + modelIdle
	}
	return m
}

func (m sessionModel) afterRead(now int64, renews bool) sessionModel {
	renewed := m.afterWrite(now, renews)
	if m.exists && renewed.deadline()-m.deadline() >= modelIdle/100 {
		return renewed
	}
	return m
}

func TestASessionEndsAtTheEarliestOfItsDeadlines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, m := fsmtest.New(start), sessionModel{}
		d.Runner = plainRunner{}
		do(d, fmt.Sprint("EXPIRY POLICY SET s IDLE ", modelIdle, " LIFETIME ", modelLifetime))
		// With its timers, a value of the second length no longer fits in a page.
		value := func() string { return strings.Repeat("v", rapid.SampledFrom([]int{1, 240, 2000}).Draw(t, "length")) }
		write := func(lines ...string) {
			do(d, lines...)
			m = m.afterWrite(d.Now, d.Touch != command.TouchNone)
		}
		t.Repeat(map[string]func(*rapid.T){
			"wait": func(t *rapid.T) {
				d.Now += rapid.SampledFrom([]int64{1, 2, 3, 100, 299, 300, 301}).Draw(t, "ms")
				m.exists = m.exists && m.deadline() >= d.Now
			},
			"change the client": func(t *rapid.T) { d.Touch = command.Touch(rapid.IntRange(0, 2).Draw(t, "touch")) },
			"read": func(t *rapid.T) {
				do(d, rapid.SampledFrom([]string{"GET s", "GETRANGE s 0 0", "EXEC STRLEN s", "EVAL_RO GET,s 0"}).Draw(t, "read"))
				m = m.afterRead(d.Now, d.Touch == command.TouchAll)
			},
			"append": func(*rapid.T) { write("APPEND s " + value()) },
			"overwrite": func(t *rapid.T) {
				write(rapid.SampledFrom([]string{"SET s " + value(), "EXEC SET other v | RENAME other s"}).Draw(t, "how"))
				m.stated = noDeadline
			},
			"state a deadline": func(t *rapid.T) {
				ttl := rapid.SampledFrom([]int64{50, 400, 5000}).Draw(t, "ttl")
				write(fmt.Sprint("SET s ", value(), " PX ", ttl))
				m.stated = d.Now + ttl
			},
			"delete":         func(*rapid.T) { do(d, "DEL s"); m.exists = false },
			"delete overdue": func(*rapid.T) { d.DeleteOverdue() },
			"restart":        func(t *rapid.T) { d.Machine = restore(t, fsm.New(), snapshot(d.Machine)) },
			"": func(t *rapid.T) {
				want := "-2"
				if m.exists {
					want = strconv.FormatInt(m.deadline(), 10)
				}
				if got := do(d, "PEXPIRETIME s"); got != want {
					t.Fatalf("at %d the deadline is %s, want %s", d.Now, got, want)
				}
			},
		})
	})
}

func idleSession(t *testing.T) *fsmtest.Driver {
	t.Helper()
	d := fsmtest.New(start)
	expect(t, "the session", do(d, "EXPIRY POLICY SET s IDLE 1000", "SET s v"), "OK OK")
	d.Now += 500
	return d
}

func TestAQueryStopsAtTheReadThatMustRenew(t *testing.T) {
	d := idleSession(t)
	answer := func(stale bool, lines ...string) (string, bool) {
		replies, err := d.Machine.Answer(fsm.Query{Pipeline: pipeline(lines...), At: fsm.Moment{Time: d.Now}, Stale: stale}, command.Unlimited)
		return text(replies), errors.Is(err, fsm.ErrRenewalDue)
	}
	got, due := answer(false, "PTTL s", "GET s", "PTTL s")
	expect(t, "the reads before it", fmt.Sprint(got, " ", due), "500 false")
	_, due = answer(false, "GET s")
	expect(t, "the read itself is stopped", due, true)
	got, _ = answer(true, "GET s", "TOUCH s")
	expect(t, "stale reads", got, "v 1")
}

func TestARenewalIsNoWrite(t *testing.T) {
	d := idleSession(t)
	do(d, "CONFIG SET notify-keyspace-events AKE")
	d.MaxMemory = 1
	d.Machine.ReportChanges(true)
	d.Applied = func(out fsm.Outcome) {
		expect(t, "invalidations and events", len(out.Notices.Changes.Keys)+len(out.Notices.Messages), 0)
	}
	expect(t, "past maxmemory", do(d, "GET s", "PTTL s"), "v 1000")
}

func TestALateRenewalRevivesNothing(t *testing.T) {
	d := idleSession(t)
	d.Now += 501
	d.Run(command.Renewal(pipeline("GET s").Calls))
	expect(t, "the key", do(d, "EXISTS s"), "0")
}

func TestADeniedReadRenewsNothing(t *testing.T) {
	d := idleSession(t)
	do(d, "ACL SETUSER ada on ~* +pttl")
	d.User = d.Machine.Users().Named("ada").ID
	d.Run(command.Renewal(pipeline("GET s").Calls))
	do(d, "GET s")
	expect(t, "the time left", do(d, "PTTL s"), "500")
}

func TestOnlyTouchRenewsForAClientThatTouchesNothing(t *testing.T) {
	d := idleSession(t)
	d.Touch = command.TouchNone
	expect(t, "the time left", do(d, "GET s", "EXPIRE s 9", "PTTL s", "TOUCH s", "PTTL s"), "v 1 500 1 1000")
}
