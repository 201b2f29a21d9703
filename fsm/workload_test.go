package fsm_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// TestMain fixes the seed of the property tests, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// templates has every write command, and reads that show order and randomness. See
// workload.expand for the words in lower case.
var templates = withEveryWrite(slices.Concat(streamTemplates, memberTemplates, policyTemplates, leaseTemplates, evictionTemplates, bitTemplates, geoTemplates, dumpTemplates, functionTemplates, []string{
	"SET key value", "SET key value expiry", "SET key value PX ms GET", "SET key value KEEPTTL", "SETNX key value",
	"SETEX key seconds value", "PSETEX key ms value", "GETSET key value", "MSET key value key value", "MSETNX key value key value",
	"MSETEX 2 key value key value expiry", "GETEX key expiry", "GETDEL key", "DELEX key IFNE value", "APPEND key value",
	"APPEND key value", "SETRANGE key ms value", "INCR key", "DECR key", "INCRBY key ms", "DECRBY key ms", "INCRBYFLOAT key 0.1",
	"INCREX key expiry",

	"EXPIRE any seconds condition", "PEXPIRE any ms condition", "EXPIREAT any unix condition", "PEXPIREAT any unixms condition",
	"PERSIST any", "DEL any", "UNLINK any", "RENAME any any", "RENAMENX any any", "COPY any any REPLACE", "COPY hash hash DB db REPLACE",
	"MOVE any db", "SWAPDB db db", "FLUSHDB", "FLUSHALL",

	"HSET hash field value field value", "HMSET hash field value", "HSETNX hash field value", "HINCRBY hash field 1",
	"HINCRBYFLOAT hash field 0.1", "HDEL hash field", "HGETDEL hash fields", "HPERSIST hash fields", "HGETEX hash expiry fields",
	"HSETEX hash expiry pairs", "HSETEX hash expiry pairs", "HSETEX hash KEEPTTL pairs", "HEXPIRE hash seconds condition fields",
	"HPEXPIRE hash ms condition fields", "HEXPIREAT hash unix condition fields", "HPEXPIREAT hash unixms condition fields",

	"LPUSH list values", "RPUSH list values", "RPUSH list values", "LPUSHX list value", "RPUSHX list value", "LPOP list", "RPOP list field",
	"LINSERT list BEFORE member value", "LSET list 0 value", "LREM list -1 member", "LTRIM list 1 -1", "RPOPLPUSH list list",
	"LMOVE list list LEFT RIGHT", "LMPOP 2 list list RIGHT COUNT 2", "BLPOP list list 0", "BRPOP list 1", "BRPOPLPUSH list list 0",
	"BLMOVE list list RIGHT RIGHT 0", "BLMPOP 0 1 list LEFT",

	"SADD set values", "SADD set values", "SREM set member", "SPOP set", "SPOP set field", "SMOVE set set member",
	"SUNIONSTORE set set set", "SINTERSTORE any set set", "SDIFFSTORE set set set",

	"ZADD zset scored", "ZADD zset scored", "ZADD zset GT CH scored", "ZINCRBY zset 0.1 member", "ZREM zset member", "ZPOPMIN zset",
	"ZPOPMAX zset 2", "ZMPOP 2 zset zset MIN", "BZPOPMIN zset 0", "BZPOPMAX zset zset 1", "BZMPOP 0 1 zset MAX COUNT 2",
	"ZREMRANGEBYRANK zset 0 1", "ZREMRANGEBYSCORE zset (1 2", "ZREMRANGEBYLEX zset [1 (2", "ZRANGESTORE zset zset 1 -1",
	"ZUNIONSTORE zset 2 zset set WEIGHTS 0.1 3", "ZINTERSTORE any 2 zset zset AGGREGATE MAX", "ZDIFFSTORE zset 2 zset set",

	"WATCH any key", "WATCH hash list", "WATCH set zset", "UNWATCH", "EXEC command | command | command", "EXEC SELECT db | command",
	"EXEC command | EVAL script 0", "EVAL script 0", "EVAL script 0", "EVAL_RO script 0", "SCRIPT LOAD " + knownScript,
	"EVALSHA " + command.ScriptSHA(knownScript) + " 0", "SCRIPT FLUSH", "PUBLISH news value", "CONFIG SET notify-keyspace-events letters",
	"ACL SETUSER user rule rule", "ACL SETUSER user on ~* &* +@all rule", "ACL DELUSER user",

	"LRANGE list 0 -1", "SMEMBERS set", "SRANDMEMBER set -3", "SSCAN set 0", "ZRANGE zset 0 -1 WITHSCORES", "ZRANDMEMBER zset 3",
	"OBJECT ENCODING any", "MEMORY USAGE any",
	"GET key", "PTTL any", "DBSIZE", "KEYS *", "SCAN 0 COUNT 2", "RANDOMKEY", "TIME",
	"HGETALL hash", "HLEN hash", "HSCAN hash 0", "HRANDFIELD hash -3 WITHVALUES", "HRANDFIELD hash 3", "HPTTL hash fields",
}))

// withEveryWrite adds the example of each write that has no template. BACKUP is for restoreStep.
func withEveryWrite(templates []string) []string {
	words := map[string]string{
		"S": "key", "H": "hash", "L": "list", "T": "set", "Z": "zset", "X": "stream", "K": "any", "D": "any",
		"M": "member", "V": "value", "I": "entry",
	}
	for _, spec := range unlisted(templates) {
		if spec.Is(command.Write) && spec.Parent != command.Lookup("backup") {
			templates = append(templates, fsmtest.Fill(fsmtest.Example(spec), words))
		}
	}
	return templates
}

// moreWords has the words that only one family of templates uses.
var moreWords = func() vocabulary {
	all := vocabulary{}
	for _, words := range []vocabulary{streamWords, memberWords, policyWords, leaseWords, bitWords, geoWords, dumpWords, functionWords} {
		maps.Copy(all, words)
	}
	return all
}()

type vocabulary map[string]func(*workload) []string

const knownScript = "INCR,a;SPOP,s;GET,b"

// fullLog is a length of log in which every template has its turn.
const fullLog = 5000

// A workload writes a log in which everything happens: all writes, around their
// deadlines; collections on both sides of their change of storage; transactions and scripts;
// partial reaps; resent batches, skipped entries, rewinds, restarts and changes of membership.
type workload struct {
	*rand.Rand
	now   int64
	index uint64
	seq   uint64
	boot  uint64
	// restored is how much of smallBackup has been sent.
	restored int
	// imported counts the calls of importStep.
	imported int
	// token is that of a lease which was held lately.
	token string
}

func newWorkload(seed uint64) *workload {
	return &workload{Rand: rand.New(rand.NewPCG(seed, 0)), boot: 1, now: 1_800_000_000_990, token: "1"}
}

// newLog returns the log that a seed gives.
func newLog(seed uint64, length int) []record {
	w, leader := newWorkload(seed), fsm.New()
	log := make([]record, length)
	for i := range log {
		if w.index++; i == 0 {
			log[i].members = []string{"n1", "n2", "n3"}
		} else if w.oneIn(40) {
			log[i].members = []string{"n1", w.pick("n2", "n3"), w.pick("n2", "n4")}
		} else {
			log[i].entry = rehearsed(leader, w.entry()).Encode()
		}
		log[i].apply(leader, nobody)
		w.noteToken(leader)
	}
	return log
}

// rehearsed returns an entry as a leader would propose it.
func rehearsed(leader *fsm.Machine, e fsm.Entry) fsm.Entry {
	if e.AwaitsScripts() {
		return rehearse(leader, e)
	}
	return e
}

func (w *workload) oneIn(n int) bool              { return w.IntN(n) == 0 }
func (w *workload) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *workload) entry() fsm.Entry {
	w.now += w.Int64N(4) - 1
	e := fsm.Entry{Term: 1, Time: w.now, Limits: command.DefaultLimits(), Rewind: w.oneIn(20), OverMemory: w.oneIn(30)}
	if w.index > 10 {
		e.ClusterVersion, e.OverMemory = command.LatestVersion(), false
	}
	if w.index > 20 && w.oneIn(20) {
		e.MaxMemory = 1 << w.IntN(18)
		w.addEviction(&e)
	}
	switch w.IntN(40) {
	case 0:
		e.Term = 2
	case 1:
		e.Base = w.index - 1 - w.Uint64N(2)
	case 2:
		e.Limits = command.Limits{String: 8, Command: 30, Args: 5}
	case 3:
		w.now += 1000
	case 4:
		w.boot++
	}
	if w.oneIn(4) {
		e.DeleteBudget = fsm.Budget{Items: 1 << w.IntN(10), Bytes: 1 << w.IntN(14)}
	}
	for range w.IntN(3) {
		w.seq++
		batch := fsm.Batch{ID: fsm.BatchID{Node: w.pick("n1", "n1", "n2", "n3"), Boot: w.boot, Seq: w.seq}}
		if w.oneIn(15) {
			batch.ID.Seq /= 2
		}
		for range 1 + w.IntN(2) {
			p := fsm.Pipeline{Conn: w.Uint64N(2), DB: []int{0, 0, 0, 1, 15}[w.IntN(5)], Seed: w.Uint64()}
			for range 1 + w.IntN(4) {
				p.Calls = append(p.Calls, w.call())
			}
			if w.index > 20 && w.oneIn(6) {
				p.Touch = command.Touch(w.IntN(3))
			}
			switch {
			case w.index > 20 && w.oneIn(8):
				p.User = acl.ID(w.IntN(5))
			case w.index > 20 && w.oneIn(25):
				p.Calls = append(p.Calls, w.restoreStep())
			case w.isImportDue():
				p.Calls = append(p.Calls, w.importStep()...)
			}
			batch.Pipelines = append(batch.Pipelines, p)
		}
		e.Batches = append(e.Batches, batch)
	}
	return e
}

func (w *workload) call() command.Call {
	template := w.pick(templates...)
	call := parse(w.expand(template))
	if strings.Contains(template, "FLUSH") && !w.oneIn(5) || w.index <= 20 && call.CheckVersion(1) != nil {
		return w.call()
	}
	return call
}

// smallBackup has a key of each type.
var smallBackup = sync.OnceValue(func() string {
	d := fsmtest.New(start)
	for _, line := range []string{
		"SET a 1", "HSETEX h PXAT 1800000009000 FIELDS 1 f v", "RPUSH l a b", "SADD s 2 1", "ZADD z 1 a",
		"SPEXPIREAT s 1800000009000 MEMBERS 1 2", "XADD x 1 f v", "EXPIRY POLICY SET restored: DEFAULT 5 FEED x",
	} {
		d.Do(strings.Fields(line)...)
	}
	return backupOf(d.Machine)
})

// restoreStep returns the next of the calls that restore it, over and over.
func (w *workload) restoreStep() command.Call {
	from, rest := w.restored, smallBackup()[w.restored:]
	if rest == "" {
		w.restored = 0
		return parse([]string{"BACKUP", "COMMIT", "id", "FORCE"})
	}
	slice := rest[:min(len(rest), 1+w.IntN(2*len(smallBackup())))]
	w.restored += len(slice)
	return parse([]string{"BACKUP", "LOAD", "id", strconv.Itoa(from), slice})
}

func (w *workload) expand(template string) (args []string) {
	number := func(n int64) { args = append(args, strconv.FormatInt(n, 10)) }
	for word := range strings.FieldsSeq(template) {
		switch word {
		case "key":
			args = append(args, w.pick("a", "b", "c", "a", "b", "c", "h"))
		case "hash":
			args = append(args, w.pick("h", "i", "h", "i", "a"))
		case "list", "set", "zset":
			args = append(args, w.pick(word[:1], word[:1], word[:1], word, word, "c"))
		case "any":
			args = append(args, w.pick("a", "b", "h", "i", "a", "h", "l", "s", "z", ""))
		case "values", "scored":
			args = append(args, w.elements(word == "scored")...)
		case "user":
			args = append(args, w.pick("ada", "bob"))
		case "rule":
			args = append(args, w.pick("on", "nopass", "-@write", "+@hash", "-get", "%R~a", "resetkeys", "(~h +hget)", "#"+acl.HashOf("").String()))
		case "letters":
			args = append(args, w.pick("", "KEA", "AnocKSTIV"))
		case "command":
			args = append(args, w.plain()...)
		case "guardable":
			args = append(args, w.guardable()...)
		case "script":
			args = append(args, w.script())
		case "field", "member":
			number(w.Int64N(6))
		case "value":
			args = append(args, w.pick("1", "7", "v", "", "\x00\xff"))
		case "db":
			args = append(args, w.pick("0", "1", "15"))
		case "condition":
			args = append(args, strings.Fields(w.pick("", "", "NX", "XX", "GT", "LT"))...)
		case "expiry":
			args = append(args, w.expand(w.pick("PX ms", "PX ms", "PXAT unixms", "EX seconds"))...)
		case "ms":
			number(w.Int64N(12))
		case "seconds":
			number(w.Int64N(3))
		case "unixms":
			number(w.now + w.Int64N(12) - 2)
		case "unix":
			number(w.now/1000 + w.Int64N(3))
		case "fields", "pairs":
			args = append(args, w.clause(word == "pairs")...)
		default:
			if expand, ok := moreWords[word]; ok {
				args = append(args, expand(w)...)
			} else {
				args = append(args, word)
			}
		}
	}
	return args
}

// plain returns a command that is no transaction, script or flush.
func (w *workload) plain() []string {
	for {
		template := w.pick(templates...)
		if spec := command.Lookup(strings.Fields(template)[0]); spec.TouchesData() && !spec.Is(command.NoScript) && !strings.Contains(template, "FLUSH") && !strings.Contains(template, "EVAL") {
			return w.expand(template)
		}
	}
}

// script returns a source for plainRunner.
func (w *workload) script() string {
	var steps []string
	for range 1 + w.IntN(3) {
		steps = append(steps, strings.Join(w.plain(), ","))
	}
	return strings.Join(steps, ";") + w.pick("", "", "", ";STOP")
}

// elements returns a few numbers, or now and then more than a small collection holds.
func (w *workload) elements(withScores bool) (args []string) {
	first, count := w.IntN(6), 1+w.IntN(4)
	if w.oneIn(16) {
		count += []int{126, 510}[w.IntN(2)]
	}
	for i := range count {
		if withScores {
			args = append(args, w.pick("1", "1", "2", "-0.5", "inf"))
		}
		args = append(args, strconv.Itoa(first+i))
	}
	return args
}

// clause names a few fields, or now and then about as many as a small hash holds.
func (w *workload) clause(withValues bool) []string {
	first, count := w.IntN(6), 1+w.IntN(3)
	if w.oneIn(12) {
		count += 509
	}
	args := []string{"FIELDS", strconv.Itoa(count)}
	for i := range count {
		if args = append(args, strconv.Itoa(first+i)); withValues {
			args = append(args, "v")
		}
	}
	return args
}

// describe writes the outcome of an entry as text.
func describe(results []fsm.Result) string {
	var b strings.Builder
	for _, r := range results {
		fmt.Fprintln(&b, r.ID, r.Status, r.Answers)
	}
	return b.String()
}

// succeeded returns the names of the commands that a log runs without an error.
func succeeded(log []record) map[string]bool {
	m, names := fsm.New(), map[string]bool{}
	for _, r := range log {
		e, _ := fsm.DecodeEntry(r.entry)
		for i, result := range r.apply(m, everyone) {
			var calls []command.Call
			for _, p := range e.Batches[i].Pipelines {
				calls = append(calls, p.Calls...)
			}
			for j, value := range repliesOf(result) {
				names[calls[j].Spec.Name] = names[calls[j].Spec.Name] || !value.IsError()
				if calls[j].Ran() && calls[j].Body.Libraries != nil { // the log has the same outcome for both
					names["function|load"], names["function|restore"] = true, true
				}
				for g := range calls[j].Guard.All() {
					names[g.Spec.Name] = names[g.Spec.Name] || !value.IsError()
				}
			}
		}
	}
	return names
}

func TestWorkloadRunsEveryWrite(t *testing.T) {
	ran := succeeded(newLog(1, fullLog))
	for _, spec := range fsmtest.Specs() {
		if spec.Is(command.Write) && !ran[spec.Name] && spec.Name != "backup|abort" {
			t.Errorf("%s never succeeds: it needs a template, or another Example", spec.Name)
		}
	}
}
