package fsm_test

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// plainRunner runs scripts such as "SET,k,1;INCR,k", and answers with every reply. The
// step STOP stops the script. One that begins with "!" does not compile. A library has a header such as
// "#!lua name=a", and then one script, which is its function "a".
type plainRunner struct{}

func (plainRunner) Compile(_, source string) error {
	if strings.HasPrefix(source, "!") {
		return errors.New("ERR uncompiled")
	}
	return nil
}

func (plainRunner) Run(s command.Script) (reply.Value, error) {
	if library, ok := strings.CutPrefix(s.Source, "#!lua name="); ok {
		var name string
		name, s.Source, _ = strings.Cut(library, "\n")
		if s.Registry != nil {
			return reply.Null(), s.Registry.Add(plainFunction(name))
		}
	}
	var replies []reply.Value
	for step := range strings.SplitSeq(s.Source, ";") {
		if step == "STOP" {
			return reply.Value{}, errors.New("STOPPED")
		}
		value, err := s.Call(strings.Split(step, ","), s.ReadOnly)
		if err != nil {
			return reply.Value{}, err
		}
		replies = append(replies, value)
	}
	return reply.Array(replies...), nil
}

func rehearse(m *fsm.Machine, e fsm.Entry) fsm.Entry {
	e, err := m.Rehearse(e, command.Rehearsal{Runner: plainRunner{}})
	if err != nil {
		panic(err)
	}
	return e
}

// perform rehearses and applies one entry, and returns its replies as text.
func (n *node) perform(lines ...string) string {
	return text(repliesOf(n.apply(rehearse(n.Machine, n.entry(start, lines...)))[0]))
}

func (n *node) caches(source string) bool {
	return n.read(start, "SCRIPT EXISTS "+command.ScriptSHA(source)) == "[1]"
}

func TestScriptsSeeAllBeforeThemInTheEntry(t *testing.T) {
	n := newNode(t)
	got := n.perform("EVAL INCR,k;GET,k 0", "INCR k", "EVALSHA "+command.ScriptSHA("INCR,k;GET,k")+" 0", "EXEC INCR k | EVAL GET,k 0")
	expect(t, "replies", got, "[1 1] 2 [3 3] [4 [4]]")
	expect(t, "the key", n.read(start, "GET k"), "4")
}

func TestStoppedScriptLeavesNoTrace(t *testing.T) {
	const count, stopped = "EVAL INCR,k 0", "EVAL INCRBY,k,100;SET,watched,v;PUBLISH,news,x;SELECT,1;STOP 0"
	for name, c := range map[string]struct {
		lines       []string
		want, count string
	}{
		"alone":              {[]string{stopped}, "STOPPED", "nil"},
		"between two others": {[]string{count, stopped, count}, "[1] STOPPED [2]", "2"},
		"twice":              {[]string{stopped, count, stopped, count}, "STOPPED [1] STOPPED [2]", "2"},
		"inside EXEC":        {[]string{"EXEC INCR k | " + stopped + " | " + count}, "[1 STOPPED [2]]", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.speak(start, n2, 1, "WATCH watched")
			out := record{entry: rehearse(n.Machine, n.entry(start, c.lines...)).Encode()}.outcome(n.Machine, everyone)
			expect(t, "replies", text(repliesOf(out.Results[0])), c.want)
			expect(t, "messages", len(out.Notices.Messages), 0)
			expect(t, "the data", n.read(start, "GET k", "GET watched"), c.count+" nil")
			expect(t, "the watch", n.speak(start, n2, 1, "EXEC"), held)
		})
	}
}

func TestScriptThatWritesTooMuchChangesNothing(t *testing.T) {
	n := newNode(t)
	const source = "SET,a,123456789;SET,b,123456789;SET,c,123456789"
	n.perform("SCRIPT LOAD " + source)
	e := n.entry(start, "EVALSHA "+command.ScriptSHA(source)+" 0")
	e.Limits.Command = 47
	got := text(repliesOf(n.apply(rehearse(n.Machine, e))[0]))
	expect(t, "the reply", got, "ERR the script's writes are larger than the limit of 47 bytes: it changed nothing")
	expect(t, "keys", n.read(start, "DBSIZE"), "0")
}

func TestOutcomeReplaysWithoutARunner(t *testing.T) {
	d := fsmtest.New(start)
	d.Runner = plainRunner{}
	// What the script was told must be what the log does, random picks and all.
	told := d.Do("EVAL", "SADD,s,a,b,c,d,e,f,g,h;SRANDMEMBER,s;SPOP,s,4;SELECT,1;SET,k,v,PX,50;SELECT,0;SMEMBERS,s", "0")
	expect(t, "the set", text(d.Do("SMEMBERS", "s").Items), text(told.Items[6].Items))

	replica := fsmtest.New(start).Machine
	expect(t, "the reply", text(repliesOf(fsmtest.Replay(replica, d.Log, 1)[0])), text([]reply.Value{told}))
	sameState(t, "replayed", replica, d.Machine)
	expect(t, "the digest", replica.Digest(), d.Machine.Digest())
}

func TestRehearsalHoldsOnlyOnItsBase(t *testing.T) {
	n := newNode(t)
	stale := rehearse(n.Machine, n.entry(start, "EVAL INCR,k 0"))
	n.speak(start, n2, 1, "SET k 10")
	expect(t, "the status", n.apply(stale)[0].Status, fsm.Refused)
	expect(t, "the key", n.read(start, "GET k"), "10")
	expect(t, "cached", n.caches("INCR,k"), false)
}

func TestRehearsalChangesNeitherEntryNorMachine(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET k 1", "WATCH k")
	e := n.entry(start+5, "EVAL INCR,k 0", "EXEC", "EXEC EVAL INCR,k 0")
	encoded, state := e.Encode(), snapshot(n.Machine)
	expect(t, "the copy awaits scripts", rehearse(n.Machine, e).AwaitsScripts(), false)
	expect(t, "the entry is unchanged", bytes.Equal(e.Encode(), encoded), true)
	expect(t, "the machine is unchanged", bytes.Equal(snapshot(n.Machine), state), true)
}

func TestScriptCacheSurvivesASnapshot(t *testing.T) {
	n := newNode(t)
	n.perform("SCRIPT LOAD INCR,loaded", "EVAL INCR,run 0", "EVAL !bad 0")
	n.Machine = restore(t, fsm.New(), snapshot(n.Machine))
	expect(t, "what does not compile is cached", n.caches("!bad"), false)
	expect(t, "replies", n.perform("EVALSHA "+command.ScriptSHA("INCR,loaded")+" 0", "EVALSHA "+command.ScriptSHA("INCR,run")+" 0"), "[1] [2]")
	n.write(start, "SCRIPT FLUSH")
	expect(t, "cached after a flush", n.caches("INCR,run"), false)
}

func TestScriptCacheDropsItsOldest(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	for name, c := range map[string]struct{ fits, size, perEntry int }{
		"by number": {fits: 10_000, size: 8, perEntry: 10_000},
		"by bytes":  {fits: 16, size: 4 << 20, perEntry: 2},
	} {
		t.Run(name, func(t *testing.T) {
			source := func(i int) string { return strconv.Itoa(10_000+i) + strings.Repeat("x", c.size-5) }
			n := newNode(t)
			var lines []string
			for i := range c.fits {
				if lines = append(lines, "SCRIPT LOAD "+source(i)); len(lines) == c.perEntry {
					n.perform(lines...)
					lines = nil
				}
			}
			n.Machine = restore(t, fsm.New(), snapshot(n.Machine)) // the order must outlive it
			expect(t, "the oldest, at the bound", n.caches(source(0)), true)
			n.perform("SCRIPT LOAD " + source(c.fits))
			for i, want := range map[int]bool{0: false, 1: true, c.fits: true} {
				expect(t, "script "+strconv.Itoa(i), n.caches(source(i)), want)
			}
		})
	}
}
