package fsm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A follower is a cluster in following mode, and the run of the tool that feeds it.
type follower struct {
	*fsmtest.Driver
	t      *testing.T
	serial int
}

// newFollower runs some commands on an empty cluster, and then begins to follow.
func newFollower(t *testing.T, before ...string) *follower {
	t.Helper()
	f := &follower{Driver: fsmtest.New(start), t: t}
	do(f.Driver, append(before, "IMPORT BEGIN run old:6379 FORCE")...)
	expect(t, "the first transaction", f.send("SOURCES 1 main AT main id 0 0"), "OK")
	return f
}

// send sends the next transaction, whose head ends with options.
func (f *follower) send(options string, writes ...string) string {
	f.serial++
	return do(f.Driver, strings.Join(append([]string{fmt.Sprint("EXEC IMPORT APPLY run ", f.serial, " ", options)}, writes...), " | "))
}

// source applies writes, which must succeed.
func (f *follower) source(writes ...string) {
	f.t.Helper()
	expect(f.t, fmt.Sprint(writes), f.send("", writes...), "OK")
}

func (f *follower) cutOver() {
	f.t.Helper()
	expect(f.t, "the cut-over", do(f.Driver, "IMPORT REQUEST token 100", fmt.Sprint("IMPORT FINISH run ", f.serial, " token")), "OK OK")
}

// code returns the first word of a reply.
func code(reply string) string { return strings.Fields(reply)[0] }

func TestWhileFollowingClientsChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "log")
		m, w := replay(newLog(seed, 60)), newWorkload(seed)
		m.SetMembers(m.Progress().Index+1, []string{"n1"})
		apply := func(e fsm.Entry, calls ...command.Call) {
			id := m.LastBatch("n1")
			id.Seq++
			e.Term, e.Base, e.Limits = 1, 0, limits
			e.Batches = []fsm.Batch{{ID: id, Pipelines: []fsm.Pipeline{{Calls: calls}}}}
			m.Apply(m.Progress().Index+1, 1, rehearsed(m, e), nobody)
		}
		apply(fsm.Entry{}, parse(strings.Fields("IMPORT BEGIN run old:6379 FORCE")))
		if !m.Progress().Following {
			t.Skip("the log has taken away the default user's rights")
		}
		w.index, w.now = 100, m.Progress().Time
		before := m.Digest()
		for range 40 {
			call := w.call()
			apply(w.entry(), call) // with the entry's deletes and victims
			if m.Digest() != before {
				t.Fatalf("the keys changed in the entry of %q", call.Args)
			}
		}
	})
}

func TestWhileFollowingEveryWriteGetsReadOnly(t *testing.T) {
	f := newFollower(t)
	for _, spec := range fsmtest.Specs() {
		if !spec.Is(command.Write) || !spec.HasHandler() || spec.Is(command.Scripted) {
			continue
		}
		line := fsmtest.Fill(fsmtest.Example(spec), map[string]string{"I": "1-1"})
		expect(t, line, code(do(f.Driver, line)), "READONLY")
	}
	f.Runner = plainRunner{}
	f.source("SET k 1")
	expect(t, "a transaction", strings.HasPrefix(do(f.Driver, "EXEC GET k | INCR k"), "EXECABORT Transaction discarded because of: READONLY "), true)
	expect(t, "a script", strings.Contains(do(f.Driver, "EVAL INCR,k 0"), "READONLY"), true)
	expect(t, "reads", do(f.Driver, "GET k", "WATCH k", "EXEC GET k"), "1 OK [1]")
	f.cutOver()
	expect(t, "after the cut-over", do(f.Driver, "INCR k"), "2")
}

func TestOnlyTheSourceDeletes(t *testing.T) {
	f := newFollower(t)
	soon := start + 10
	f.source(fmt.Sprint("SET k 5 PXAT ", soon), fmt.Sprint("HSETEX h PXAT ", soon, " FIELDS 2 f 1 g 2"), fmt.Sprint("SET left v PXAT ", soon))
	f.Advance(time.Second)
	f.Commit(fsm.Entry{DeleteBudget: fsm.Budget{Items: 100, Bytes: 1 << 20}})
	expect(t, "reads", do(f.Driver, "GET k", "WATCH k", "HGETALL h", "DBSIZE"), "nil OK [] 0")
	expect(t, "a deadline for the leader", f.Machine.Progress().HasDeadline, false)
	expect(t, "lateness", f.Machine.Stats(f.Now).Lateness, 0)

	// The source made these before the deadline.
	f.source("INCR k", "PERSIST k", "HINCRBY h f 1", "HPERSIST h FIELDS 1 f", fmt.Sprint("SET late 1 PXAT ", soon), "INCR late", "PERSIST late")
	expect(t, "what the source renewed", do(f.Driver, "GET k", "HGETALL h", "GET late"), "6 [f 2] 2")
	expect(t, "expiries while following", f.Machine.Progress().Expired, 0)

	f.cutOver()
	f.DeleteOverdue()
	expect(t, "expiries after the cut-over", f.Machine.Progress().Expired, 2)
}

func TestPoliciesRestWhileFollowing(t *testing.T) {
	f := newFollower(t, "EXPIRY POLICY SET a DEFAULT 10 MAX 20 FEED feed", "EXPIRY POLICY SET s IDLE 50")
	f.source("SET a1 v", fmt.Sprint("SET a2 v PXAT ", start+1000), "SET a3 v", fmt.Sprint("PEXPIREAT a3 ", start+2000, " LT"), "SET s v")
	f.Advance(10 * time.Millisecond)
	expect(t, "deadlines", do(f.Driver, "PTTL a1", "PTTL a2", "PTTL a3", "GET s", "PTTL s"), "-1 990 1990 v -1")
	expect(t, "a key in the place of a feed", code(f.send("", "SET feed v")), "DIVERGED")
	expect(t, "after an abort", do(f.Driver, "IMPORT ABORT", "SET a4 v", "PTTL a4"), "1 OK 10")
}

func TestNothingIsEvictedWhileFollowing(t *testing.T) {
	f := newFollower(t)
	f.MaxMemory, f.Policy = 1000, eviction.AllKeysLRU
	f.source("SETRANGE a 2000 x", "SET b v")
	expect(t, "entries that evict", f.Evict(), 0)
	expect(t, "a write past maxmemory", code(f.send("", "SET c v")), "EXECABORT")
	f.serial--
	f.source("DEL b")
	expect(t, "keys", do(f.Driver, "KEYS *"), "[a]")
	f.cutOver()
	f.Evict()
	expect(t, "keys after the cut-over", do(f.Driver, "KEYS *"), "[]")
}

func TestEachTransactionAppliesOnce(t *testing.T) {
	f := newFollower(t)
	for _, step := range []struct{ line, want string }{
		{"EXEC IMPORT APPLY run 2 AT main id 20 3 | INCR n | SELECT 3 | INCR n", "OK"},
		{"EXEC IMPORT APPLY run 2 AT main id 20 3 | INCR n", "OK"},
		{"EXEC IMPORT APPLY run 4 AT main id 40 3 | INCR n", "SEQUENCE"},
		{"EXEC IMPORT APPLY run 3 AT other id 30 3 | INCR n", "ERR"},
		{"EXEC IMPORT APPLY run 3 AT main id 30 16 | INCR n", "ERR"},
		{"EXEC IMPORT APPLY run 3 SOURCES 2 a a | INCR n", "ERR"},
		{"EXEC IMPORT APPLY run 3 SOURCES 2 a | INCR n", "ERR"},
		{"EXEC IMPORT APPLY run 3 | INCR n | ONCE o 5 INCR n", "ERR"},
		{"EXEC IMPORT APPLY run 3 | INCR n | IMPORT ABORT", "ERR"},
		{"EXEC INCR n | IMPORT APPLY run 3", "EXECABORT"},
		{"IMPORT APPLY run 3", "ERR"},
		{"IMPORT BEGIN next elsewhere:6379", "OTHERSOURCE"},
		{"IMPORT BEGIN next old:6379", "[mode"},
		{"EXEC IMPORT APPLY run 3 | INCR n", "NOTFOLLOWING"},
		{"EXEC IMPORT APPLY next 1 | INCR n", "OK"},
		{"IMPORT BEGIN next old:6379", "[mode"},
		{"EXEC IMPORT APPLY next 1 | INCR n", "OK"},
	} {
		expect(t, step.line, code(do(f.Driver, step.line)), step.want)
		f.Machine = restore(t, fsm.New(), snapshot(f.Machine.Fork()))
	}
	expect(t, "the counter", do(f.Driver, "GET n"), "2")
	expect(t, "the status", do(f.Driver, "IMPORT STATUS"), fmt.Sprint(
		`[mode following from old:6379 run next serial 1 failure "" sources [[main id 20 3]] request "" refused "" refusal "" applied-at `, start, "]"))
}

func TestAFailedWriteBarsTheCutOverUntilANewCopy(t *testing.T) {
	f := newFollower(t)
	const failure = `DIVERGED LPUSH on the key "k" in db 0 failed: WRONGTYPE Operation against a key holding the wrong kind of value`
	expect(t, "the write", f.send("AT main id 9 0", "SET k v", "LPUSH k v"), failure)
	f.serial--
	expect(t, "its repeat", f.send("AT main id 9 0", "SET k v", "LPUSH k v"), failure)
	expect(t, "the next", f.send("AT main id 10 0"), failure)
	expect(t, "the stage", f.Machine.Stats(0).Import.Stage, "diverged")
	do(f.Driver, "IMPORT REQUEST token 100")
	expect(t, "the cut-over", code(do(f.Driver, "IMPORT FINISH run 2 token")), "NOTREADY")

	f.serial--
	expect(t, "a new copy", f.send("SOURCES 2 a b AT a id 1 0", "FLUSHALL"), "OK")
	expect(t, "the cut-over with one source of two", do(f.Driver, "IMPORT FINISH run 3 token"), "NOTREADY the copy is not finished")
	expect(t, "the other source", f.send("AT b id 1 0"), "OK")
	f.cutOver()
}

func TestACutOverNeedsAnOpenRequest(t *testing.T) {
	f := newFollower(t)
	finish := func(what, serialAndToken, want string) {
		t.Helper()
		expect(t, what, code(do(f.Driver, "IMPORT FINISH run "+serialAndToken)), want)
	}
	finish("without a request", "1 a", "NOTREADY")
	do(f.Driver, "IMPORT REQUEST a 100")
	finish("with a transaction on its way", "2 a", "NOTREADY")
	finish("with another token", "1 b", "NOTREADY")
	f.Advance(100 * time.Millisecond)
	finish("too late", "1 a", "NOTREADY")
	do(f.Driver, "IMPORT REQUEST b 100", "IMPORT REFUSE run b busy", "IMPORT REQUEST b 100")
	finish("after a refusal", "1 b", "NOTREADY")
	expect(t, "the refusal", strings.Contains(do(f.Driver, "IMPORT STATUS"), `request "" refused b refusal busy`), true)
	do(f.Driver, "IMPORT REQUEST c 100", "IMPORT REFUSE run b busy")
	finish("with a new request", "1 c", "OK")
	finish("a repeat", "1 c", "OK")
	expect(t, "a late repeat of BEGIN", strings.HasPrefix(do(f.Driver, "IMPORT BEGIN run old:6379"), "[mode cut-over"), true)
	expect(t, "a late transaction", code(f.send("", "SET k v")), "NOTFOLLOWING")
	expect(t, "a new run", do(f.Driver, "SET k v", "IMPORT BEGIN next old:6379", "IMPORT ABORT"), "OK NOTEMPTY the cluster holds keys 0")
}

func TestFollowingNeedsItsClusterVersion(t *testing.T) {
	d := fsmtest.NewAt(start, versions.Caching)
	expect(t, "the reply", do(d, "IMPORT BEGIN run old:6379"), "ERR 'import|begin' needs cluster version 8: upgrade every node first")
}

func TestATakeoverDoesNotEnterTheModeAgain(t *testing.T) {
	f := newFollower(t)
	expect(t, "another source", code(do(f.Driver, "IMPORT BEGIN second other:6379 TAKEOVER")), "OTHERSOURCE")
	expect(t, "by force", code(do(f.Driver, "IMPORT BEGIN second other:6379 FORCE TAKEOVER")), "[mode")
	expect(t, "an unknown option", do(f.Driver, "IMPORT BEGIN third other:6379 FORCE NOW"), "ERR syntax error")
	do(f.Driver, "IMPORT ABORT")
	expect(t, "a late repeat", strings.HasPrefix(do(f.Driver, "IMPORT BEGIN second other:6379 FORCE TAKEOVER"), "[mode aborted"), true)
	expect(t, "after the abort", code(do(f.Driver, "IMPORT BEGIN third other:6379 FORCE TAKEOVER")), "NOTFOLLOWING")
	expect(t, "a client's write", do(f.Driver, "SET k v"), "OK")
}
