package fsm_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/internal/luatest"
)

// A shape is one way for keys and arguments to be costly.
type shape struct {
	name     string
	prefix   string // of the keys, which the letter of their type follows
	elements int
	padding  int // bytes in each element, and in V
	overdue  bool
	repeats  int
}

var shapes = []shape{
	{name: "many elements", prefix: "many:", elements: 2000, repeats: 1},
	{name: "repeated arguments", prefix: "small:", elements: 512, repeats: 300},
	{name: "large values", prefix: "large:", elements: 4, padding: 64 << 10, repeats: 2},
	{name: "a long name under MAX", prefix: "max:" + strings.Repeat("k", 64<<10), elements: 200, repeats: 3},
	{name: "a long name under IDLE", prefix: "idle:" + strings.Repeat("k", 64<<10), elements: 20, repeats: 3},
	{name: "much that is overdue", prefix: "overdue:", elements: 2000, overdue: true, repeats: 2},
	{name: "much to feed", prefix: "fed:", elements: 3000, overdue: true, repeats: 2},
}

func (s shape) member(i int) string { return strconv.Itoa(i) + strings.Repeat("m", s.padding) }

// fill makes the shape's keys. If it is overdue, so is all but a tenth of their elements.
func (s shape) fill(d *fsmtest.Driver) {
	var members, fields, scored, due []string
	for i := range s.elements {
		m := s.member(i)
		members, fields, scored = append(members, m), append(fields, m, m), append(scored, strconv.Itoa(i), m)
		if s.overdue && i%10 != 0 {
			due = append(due, m)
		}
	}
	run := func(head string, rest ...string) {
		words := strings.Fields(head)
		words[1] = s.prefix + words[1]
		d.Do(append(words, rest...)...)
	}
	run("SETRANGE S 500000 x")
	run("PFADD P", members...)
	run("HSET H", fields...)
	run("RPUSH L", slices.Repeat(members[:1], s.elements)...)
	run("SADD T", members...)
	run("ZADD Z", scored...)
	run("XADD X 1", fields...)
	for i, m := range members[:min(len(members), 500)] {
		run("XADD X", strconv.Itoa(i+2), m, m)
	}
	for _, group := range []string{"idle", "busy"} {
		d.Do("XGROUP", "CREATE", s.prefix+"X", group, "0")
	}
	d.Do("XREADGROUP", "GROUP", "busy", "c", "STREAMS", s.prefix+"X", ">")
	if s.overdue {
		for _, head := range []string{"HPEXPIRE H 1 FIELDS", "SPEXPIRE T 1 MEMBERS", "ZPEXPIRE Z 1 MEMBERS"} {
			run(head+" "+strconv.Itoa(len(due)), due...)
		}
		run("PEXPIRE S 1")
		run("PEXPIRE L 1")
	}
}

// costlyData has the keys of a shape, with others that are overdue or watched.
func costlyData(s shape) *fsmtest.Driver {
	d := fsmtest.New(start)
	if !s.overdue || s.prefix == "fed:" {
		do(d, "EXPIRY POLICY SET idle: IDLE 50000 LIFETIME 99999", "EXPIRY POLICY SET max: MAX 99999999", "EXPIRY POLICY SET fed: FEED out WITHVALUES")
	}
	s.fill(d)
	loadCostlyLibrary(d)
	others, watched := []string{"MSETEX", "500"}, []string{"WATCH"}
	for i := range 500 {
		others, watched = append(others, fmt.Sprint("other:", i), "v"), append(watched, fmt.Sprint("watched:", i))
	}
	if s.overdue {
		others = append(others, "PX", "1")
	}
	d.Do(others...)
	d.Conn = 9
	d.Do(watched...)
	d.Do("LEASE", "ACQUIRE", "lease", "owner", "99999")
	d.Advance(time.Second)
	d.Commit(fsm.Entry{})
	return d
}

// expand yields the calls that an example stands for.
func (s shape) expand(example string) iter.Seq[command.Call] {
	types := "K"
	if slices.Contains(strings.Fields(example), "K") {
		types = "SHLTZX"
	}
	return func(yield func(command.Call) bool) {
		for _, each := range types {
			var args []string
			var from int
			for word := range strings.FieldsSeq(example) {
				switch word {
				case "(":
					from = len(args)
				case ")":
					args = append(args, slices.Repeat(args[from:], s.repeats-1)...)
				default:
					args = append(args, s.word(word, string(each)))
				}
			}
			if !yield(parse(args)) {
				return
			}
		}
	}
}

func (s shape) word(word, each string) string {
	switch word {
	case "S", "H", "L", "T", "Z", "X", "D", "P":
		return s.prefix + word
	case "K":
		return s.prefix + each
	case "M":
		return s.member(0)
	case "V":
		return s.member(-1)
	case "I":
		return "2"
	case "LIBRARY":
		return costlyLibrary()
	case "LIBRARIES":
		return rdb.EncodeFunctions([]string{costlyLibrary()})
	case "N":
		return strconv.Itoa(s.repeats)
	}
	return word
}

// examples yields at least one for every command that has a handler.
func examples() iter.Seq[string] {
	all := strings.FieldsFunc(costExamples+bitCostExamples+functionCostExamples, func(r rune) bool { return r == ';' || r == '\n' })
	for _, spec := range unlisted(all) {
		all = append(all, fsmtest.Example(spec))
	}
	return slices.Values(all)
}

func entryOf(d *fsmtest.Driver, calls ...command.Call) fsm.Entry {
	id := d.Machine.LastBatch(fsmtest.Node)
	id.Seq++
	return fsm.Entry{Term: 1, Time: d.Now, Limits: d.Limits, Batches: []fsm.Batch{{ID: id, Pipelines: []fsm.Pipeline{{Calls: calls}}}}}
}

// argumentWork is what any command may take for its arguments alone.
func argumentWork(call command.Call) command.Work {
	return command.Work(10_000 + 5000*len(call.Args) + call.Size())
}

func allocated(run func()) command.Work {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return command.Work(after.TotalAlloc - before.TotalAlloc)
}

// luaRunner is the real interpreter.
type luaRunner struct{ *lua.Engine }

func (r luaRunner) Run(s command.Script) (reply.Value, error) {
	return r.Engine.Run(context.Background(), s)
}

var interpreter = sync.OnceValue(func() luaRunner {
	return luaRunner{luatest.NewEngine()}
})

// TestEveryCommandKeepsToItsCost walks the command table. It shows that the meter sees all that
// a command allocates, that the stated cost covers what the meter sees, and that a command
// can be stopped. The tests of plans and of readers show what follows from that.
func TestEveryCommandKeepsToItsCost(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	succeeded := map[*command.Spec]bool{}
	for _, s := range shapes {
		d := costlyData(s)
		for example := range examples() {
			for call := range s.expand(example) {
				c := costCheck{t, d, call, fmt.Sprintf("%s with %s (%.12s)", strings.TrimSpace(example), s.name, call.Args[len(call.Args)/2])}
				value, work := c.alone()
				succeeded[call.Spec] = succeeded[call.Spec] || !value.IsError()
				for g := range call.Guard.All() {
					succeeded[g.Spec] = succeeded[g.Spec] || !value.IsError()
				}
				if !call.IsLogged() {
					c.stoppedRead()
				}
				if !call.Spec.Is(command.NoScript) && !call.Spec.Is(command.OnShards) { // the data is not a shard's
					c.inTransaction()
					c.fromLua(work)
				}
			}
		}
	}
	for _, name := range []string{ // their examples are refusals
		"object|idletime", "object|freq", "evalsha", "evalsha_ro", "backup|commit", "import|apply", "import|request", "import|refuse", "import|finish",
		"shard|step",
	} {
		succeeded[command.Lookup(name)] = true
	}
	for _, spec := range fsmtest.Specs() {
		if spec.HasHandler() && !succeeded[spec] {
			t.Errorf("%q never succeeds: give the command's row another Example", fsmtest.Example(spec))
		}
	}
}

// A costCheck is of one call, on data that it never changes.
type costCheck struct {
	t    *testing.T
	d    *fsmtest.Driver
	call command.Call
	name string
}

func (c costCheck) atMost(what string, got, limit command.Work) {
	c.t.Helper()
	if got > limit {
		c.t.Errorf("%s: %s is %d, past %d. Is the cost in its row too low? See fsm/command/cost.go", c.name, what, got, limit)
	}
}

func (c costCheck) plan(e fsm.Entry, interrupted func() error) fsm.Entry {
	c.t.Helper()
	planned, err := c.d.Machine.Rehearse(e, command.Rehearsal{Runner: interpreter(), Cancelled: interrupted})
	if err != nil {
		c.t.Fatal(err)
	}
	return planned
}

// bytesPerWork bounds allocation by work. Copying is the step that allocates most.
const bytesPerWork, fixedBytes = 8, 128 << 10

func (c costCheck) alone() (value reply.Value, work command.Work) {
	c.t.Helper()
	e := entryOf(c.d, c.call)
	if c.call.AwaitsScript() {
		e = c.plan(e, nil)
	}
	var answers []fsm.Answer
	bytes := allocated(func() { answers, work, _ = c.d.Machine.Measure(e) })
	c.atMost("the work", work, c.d.Machine.Estimate(e)+argumentWork(c.call))
	c.atMost("the allocation", bytes, bytesPerWork*(work+command.Work(c.call.Size()))+fixedBytes)
	if answers[0].Deferred != command.NotDeferred {
		return reply.Null(), work
	}
	return answers[0].Replies[0], work
}

func (c costCheck) stoppedRead() {
	c.t.Helper()
	const quota = 50_000
	q := fsm.Query{Pipeline: fsm.Pipeline{Calls: []command.Call{c.call}}, At: fsm.Moment{Time: c.d.Now}, Limits: c.d.Limits}
	bytes := allocated(func() { _, _ = c.d.Machine.Answer(q, quota) })
	c.atMost("the allocation of a short read", bytes, 4*quota+fixedBytes+command.Work(c.call.Size()))
}

func (c costCheck) inTransaction() {
	c.t.Helper()
	const times = 2
	e := entryOf(c.d, command.Transaction(slices.Repeat([]command.Call{c.call}, times)))
	_, work, _ := c.d.Machine.Measure(e)
	c.atMost("the work of a transaction", work, c.d.Machine.Estimate(e)+times*argumentWork(c.call))
}

var errTimeIsUp = errors.New("ERR time is up")

// fromLua lets the script's time run out at once if the call is long. Then nothing may be left of it.
func (c costCheck) fromLua(workAlone command.Work) {
	c.t.Helper()
	const long = 200_000
	script := parse(append([]string{"EVAL", "return redis.pcall(unpack(ARGV))", "0"}, c.call.Redacted()...))
	answers, work, _ := c.d.Machine.Measure(c.plan(entryOf(c.d, script), func() error {
		if workAlone > long {
			return errTimeIsUp
		}
		return nil
	}))
	replies := answers[0].Replies
	stopped := answers[0].Deferred == command.UntilDeletes || replies[0].Text == errTimeIsUp.Error()
	if stopped != (workAlone > long) {
		c.t.Errorf("%s: with %d of work, a script answers %.80q", c.name, workAlone, text(replies))
	}
	c.atMost("the work that a script leaves", work, long)
}

// BenchmarkUncountedWork reports the call that takes most time for the work that it counts.
// A unit of work is meant to be about a nanosecond.
func BenchmarkUncountedWork(b *testing.B) {
	for _, s := range shapes {
		s.repeats *= 20
		d := costlyData(s)
		b.Run(s.name, func(b *testing.B) {
			worst, which := 0.0, ""
			for b.Loop() {
				for example := range examples() {
					for call := range s.expand(example) {
						if ratio := timePerWork(d, call); ratio > worst {
							worst, which = ratio, example
						}
					}
				}
			}
			b.ReportMetric(worst, "worst-ns/work")
			b.Log(which)
		})
	}
}

func timePerWork(d *fsmtest.Driver, call command.Call) float64 {
	const noise = 100_000
	if call.AwaitsScript() {
		return 0 // it has a limit of time
	}
	best := time.Hour
	var work command.Work
	for range 3 {
		began := time.Now()
		_, work, _ = d.Machine.Measure(entryOf(d, call))
		best = min(best, time.Since(began))
	}
	return float64(best) / float64(work+command.Work(call.Size()+200*len(call.Args))+noise)
}
