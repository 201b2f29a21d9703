package fsm_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// TestModel compares the machine with a modelStore. Few names, deadlines at most
// three milliseconds away and a clock that moves one millisecond at a time make
// commands meet items just before, at and after their deadlines.
func TestModel(t *testing.T) {
	for _, family := range []modelFamily{modelHashes, modelSets, modelSortedSets} {
		script := family.script()
		t.Run(family.name, rapid.MakeCheck(func(t *rapid.T) {
			reaper := []modelReaper{modelRunning, modelPartial, modelHeldBack}[modelUniform(t, 3)]
			t.Log("reaper:", reaper)
			modelRun(t, newModelWorld(family), slices.Concat(slices.Concat(script.Draw(t, "steps")...)...), reaper)
		}))
	}
}

// A modelFamily is the steps for one kind of element, and the commands that audit it.
type modelFamily struct {
	name        string
	steps       []modelTemplate
	count, list []string // a command's name, and what follows the key
	ttl         string
}

// A modelReaper is a way of issuing delete entries.
type modelReaper string

const (
	modelRunning  modelReaper = "running"
	modelPartial  modelReaper = "partial"
	modelHeldBack modelReaper = "held back"
)

const (
	modelStart = 1000
	// modelEverything is more items than a world can hold, but few enough that a
	// reaper which makes no progress fails the test instead of hanging it.
	modelEverything = 10_000
)

func modelRun(t *rapid.T, w *modelWorld, steps [][]string, reaper modelReaper) {
	worlds := []*modelWorld{w}
	frozen := map[*fsm.Machine]string{}
	for _, step := range steps {
		switch step[0] {
		case "tick":
			if w.tick(); reaper == modelRunning {
				w.reapSome(t, modelEverything)
			}
		case "reap":
			if reaper == modelPartial {
				w.reapSome(t, int(modelNumber(step[1])))
			}
		case "select":
			w.DB = 1 - w.DB
		case "freeze":
			fork := w.Machine.Fork()
			frozen[fork] = fork.Digest()
		case "fork":
			worlds = append(worlds, w.fork())
		case "leave":
			w = worlds[(slices.Index(worlds, w)+1)%len(worlds)]
		case "audit":
			w.audit(t, w.family.list)
		default:
			w.check(t, w.expand(step)...)
		}
		// Once state time has caught up, looking disturbs nothing.
		if !w.behind() {
			w.audit(t, w.family.count)
		}
	}
	for _, w := range worlds {
		w.audit(t, w.family.list)
		w.auditStorage(t)
	}
	for fork, digest := range frozen {
		if fork.Digest() != digest {
			t.Fatal("a fork that nobody wrote to has changed")
		}
	}
}

var (
	modelKeys   = []string{"a", "b"}
	modelFields = []string{"f", "g", "h"}
	// modelBulk fills a small hash so nearly that the third of modelFields makes it large.
	modelBulk = func() (names []string) {
		for i := range 510 {
			names = append(names, "bulk"+strconv.Itoa(i))
		}
		return names
	}()
)

// A modelTemplate gives steps, as often as its weight says. Of words joined by "|" one is
// drawn, which may be empty; a ":" joins words that go together. K and L are different
// keys, F is a field or a member, V a value or a score, and T a time. The rest is for expand.
type modelTemplate struct {
	weight   int
	template string
}

// modelKeySteps are part of every family.
var modelKeySteps = []modelTemplate{
	{14, "tick"},
	{6, "reap 0|1|2|3|300"},
	{6, "select|freeze|fork|leave|audit"},
	{7, "SET K V |PXAT:T|PXAT:T|PXAT:T|PXAT:T|KEEPTTL ||NX|XX"},
	{5, "PEXPIREAT K T ||NX|XX|GT|LT"},
	{1, "GETEX K PXAT:T|PERSIST"},
	{4, "INCR|PERSIST|DEL K"},
	{2, "RENAME|RENAMENX K L"},
	{3, "COPY K L DB 0|1 |REPLACE"},
	{2, "MOVE:K:OTHER|SWAPDB:0:1"},
	{4, "GET|EXISTS|PTTL K"},
	{4, "DBSIZE|KEYS:*|SCAN:0:COUNT:1"},
}

var modelHashes = modelFamily{name: "fields", count: []string{"HLEN"}, list: []string{"HGETALL"}, ttl: "HPTTL", steps: []modelTemplate{
	{4, "HSET|HSETNX K F V"},
	{12, "HSETEX K ||||FNX|FXX |PXAT:T|PXAT:T|PXAT:T|KEEPTTL FIELDS F:V|F:V:F:V"},
	{1, "HSETEX K |PXAT:T|PXAT:T FIELDS BULK=1:f:V:g:V|BULK=1:f:V:g:V:h:V"},
	{6, "HPEXPIREAT K T ||NX|XX|GT|LT FIELDS F|F:F|f:g:h|BULK"},
	{2, "HGETEX K |PXAT:T|PERSIST FIELDS F F"},
	{3, "HPERSIST|HGETDEL K FIELDS F|F:F|BULK"},
	{3, "HDEL:K:F|HINCRBY:K:F:1"},
	{2, "HLEN|HGETALL K"},
	{5, "HGET:K:F|HPTTL:K:FIELDS:F:F|HSCAN:K:0:COUNT:100|HRANDFIELD:K:600:WITHVALUES"},
}}

// modelUniform draws a number below n. Rapid's own ranges favour small numbers.
func modelUniform(t *rapid.T, n int) (i int) {
	for range 10 {
		if i *= 2; rapid.Bool().Draw(t, "bit") {
			i++
		}
	}
	return i * n >> 10
}

func modelStepOf(templates []string) *rapid.Generator[[]string] {
	return rapid.Custom(func(t *rapid.T) (args []string) {
		pick := func(from ...string) string { return from[modelUniform(t, len(from))] }
		for choices := range strings.FieldsSeq(pick(templates...)) {
			for word := range strings.FieldsSeq(strings.ReplaceAll(pick(strings.Split(choices, "|")...), ":", " ")) {
				switch word {
				case "K":
					word = pick(modelKeys...)
				case "L":
					word = modelKeys[1-slices.Index(modelKeys, args[1])]
				case "F":
					word = pick(modelFields...)
				case "V":
					word = pick("1", "20", "300")
				case "T":
					word = pick("now-1", "now+0", "now+0", "now+1", "now+1", "now+1", "now+1", "now+2", "now+2", "now+3")
				}
				args = append(args, word)
			}
		}
		return args
	})
}

// script nests its lists because rapid keeps each one short. A failure shrinks by
// leaving steps out.
func (f modelFamily) script() *rapid.Generator[[][][][]string] {
	var templates []string
	for _, step := range slices.Concat(modelKeySteps, f.steps) {
		templates = append(templates, slices.Repeat([]string{step.template}, step.weight)...)
	}
	return rapid.SliceOf(rapid.SliceOf(rapid.SliceOf(modelStepOf(templates))))
}

// A modelWorld is a machine, and what it should hold.
type modelWorld struct {
	fsmtest.Driver
	family modelFamily
	store  modelStore
	// settled is the store as it was at state time, whenever that is before Now.
	settled modelStore
}

func newModelWorld(f modelFamily) *modelWorld {
	empty := modelStore{}
	return &modelWorld{Driver: *fsmtest.New(modelStart), family: f, store: empty.at(modelStart), settled: empty.at(modelStart)}
}

// expand fills in what a step leaves open: times, the other database, modelBulk with or
// without values, modelCrowd with or without scores, and the count after FIELDS or MEMBERS.
func (w *modelWorld) expand(step []string) (args []string) {
	for _, word := range step {
		switch offset, isTime := strings.CutPrefix(word, "now"); {
		case isTime:
			args = append(args, strconv.FormatInt(w.Now+modelNumber(offset), 10))
		case word == "OTHER":
			args = append(args, strconv.Itoa(1-w.DB))
		case word == "BULK":
			args = append(args, modelBulk...)
		case word == "BULK=1":
			for _, name := range modelBulk {
				args = append(args, name, "1")
			}
		case word == "CROWD":
			args = append(args, modelCrowd...)
		case word == "1=CROWD":
			for _, name := range modelCrowd {
				args = append(args, "1", name)
			}
		default:
			args = append(args, word)
		}
	}
	if start := max(slices.Index(args, "FIELDS"), slices.Index(args, "MEMBERS")) + 1; start > 0 {
		count := len(args) - start
		if args[0] == "HSETEX" {
			count /= 2
		}
		args = slices.Insert(args, start, strconv.Itoa(count))
	}
	return args
}

func (w *modelWorld) behind() bool { return w.Machine.Progress().Time < w.Now }

func (w *modelWorld) tick() {
	if !w.behind() {
		w.settled = w.store
	}
	w.Now++
	w.store = w.store.at(w.Now)
}

func (w *modelWorld) fork() *modelWorld {
	fork := *w
	fork.Machine, fork.Log, fork.store = w.Machine.Fork(), slices.Clone(w.Log), w.store.at(w.Now)
	return &fork
}

// reapSome applies a delete entry for that many items, or if 0 for one byte. It
// must spend exactly its budget, unless nothing is left.
func (w *modelWorld) reapSome(t rapid.TB, items int) {
	budget := fsm.Budget{Items: items, Bytes: math.MaxInt32}
	if items == 0 {
		budget, items = fsm.Budget{Items: math.MaxInt32, Bytes: 1}, 1
	}
	before := w.Machine.Stats(w.Now).Expired
	w.Commit(fsm.Entry{DeleteBudget: budget})
	after := w.Machine.Stats(w.Now).Expired
	deleted := int(after.Keys - before.Keys + after.Elements - before.Elements)
	if deleted > items || deleted < items && w.Machine.Progress().Overdue(w.Now) {
		t.Fatalf("a budget of %+v deleted %d items", budget, deleted)
	}
}

// check runs a command on the machine and on the model.
func (w *modelWorld) check(t rapid.TB, args ...string) {
	if args[0] == "SPOP" || strings.HasSuffix(args[0], "RANDMEMBER") {
		w.checkPicks(t, args)
		return
	}
	got := modelFormat(args[0], w.ask(args))
	if want := modelFormat(args[0], w.store.do(w.DB, w.Now, args)); got != want {
		t.Fatalf("at %d in database %d, %.80s\n got %.400s\nwant %.400s", w.Now, w.DB, strings.Join(args, " "), got, want)
	}
	// A read that did not wait for state time must not have seen anything expire
	// since then, as a renewal could still bring it back.
	if w.behind() && command.Lookup(args[0]).Is(command.ReadOnly) {
		if want := modelFormat(args[0], w.settled.do(w.DB, w.Now, args)); got != want {
			t.Fatalf("at %d in database %d, %s did not wait\n got %.400s\nwant %.400s", w.Now, w.DB, args, got, want)
		}
	}
}

// ask runs a command on the machine, and follows a scan to its end.
func (w *modelWorld) ask(args []string) reply.Value {
	if !strings.HasSuffix(args[0], "SCAN") {
		return w.Do(args...)
	}
	var items []reply.Value
	for args, cursor := slices.Clone(args), slices.Index(args, "0"); ; {
		page := w.Do(args...)
		if page.IsError() {
			return page
		}
		items = append(items, page.Items[1].Items...)
		if args[cursor] = page.Items[0].Text; args[cursor] == "0" {
			return reply.Array(items...)
		}
	}
}

// modelUnordered has the commands whose replies have no order, with the length of an item.
var modelUnordered = map[string]int{
	"KEYS": 1, "SCAN": 1, "HGETALL": 2, "HSCAN": 2, "HRANDFIELD": 2,
	"SMEMBERS": 1, "SSCAN": 1, "SINTER": 1, "SUNION": 1, "SDIFF": 1, "ZSCAN": 2,
}

// modelFormat writes a reply to the named command.
func modelFormat(name string, v reply.Value) string {
	switch v.Kind {
	case reply.KindNull, reply.KindNullArray:
		return "nil"
	case reply.KindInt:
		return strconv.FormatInt(v.Int, 10)
	case reply.KindBulk, reply.KindDouble, reply.KindStatus, reply.KindError:
		return `"` + v.Text + `"`
	default:
	}
	var items []string
	width, unordered := modelUnordered[name]
	for group := range slices.Chunk(v.Items, max(width, 1)) {
		item := modelFormat("", group[0])
		if width == 2 {
			item += ":" + modelFormat("", group[1])
		}
		items = append(items, item)
	}
	if unordered {
		slices.Sort(items)
	}
	return "[" + strings.Join(items, " ") + "]"
}

// audit reads every key, and each collection with the given command.
func (w *modelWorld) audit(t *rapid.T, read []string) {
	defer func(db int) { w.DB = db }(w.DB)
	for w.DB = range modelDatabases {
		w.check(t, "DBSIZE")
		w.check(t, "KEYS", "*")
		keys, key := w.store[w.DB], w.Do("RANDOMKEY")
		if !keys.has(key.Text) && (len(keys) > 0 || key.Kind != reply.KindNull) {
			t.Fatalf("at %d in database %d, RANDOMKEY gave %q", w.Now, w.DB, key.Text)
		}
		for _, key := range modelKeys {
			w.check(t, "GET", key)
			w.check(t, "PTTL", key)
			w.check(t, slices.Insert(slices.Clone(read), 1, key)...)
			w.check(t, w.family.ttl, key, modelClause(modelKindOf(w.family.ttl)), "4", "f", "g", "h", modelBulk[0])
		}
	}
}

func modelClause(kind command.Group) string {
	if kind == command.GroupHash {
		return "FIELDS"
	}
	return "MEMBERS"
}

// modelPut returns the command that stores an element, and the one that gives it a deadline.
func modelPut(kind command.Group, key, name, value string) (put []string, expire string) {
	switch kind {
	case command.GroupSet:
		return []string{"SADD", key, name}, "SPEXPIREAT"
	case command.GroupSortedSet:
		return []string{"ZADD", key, value, name}, "ZPEXPIREAT"
	default:
		return []string{"HSET", key, name, value}, "HPEXPIREAT"
	}
}

// auditStorage deletes all that is overdue. What is left, and the next deadline,
// must be those of a machine that was only ever given what is alive.
func (w *modelWorld) auditStorage(t rapid.TB) {
	fresh, next := fsmtest.New(modelStart-1), int64(modelNever)
	deadline := func(item modelItem) string {
		next = min(next, item.deadline)
		return strconv.FormatInt(item.deadline, 10)
	}
	for db, keys := range w.store {
		fresh.DB = db
		for key, item := range keys {
			if item.fields == nil {
				fresh.Do("SET", key, item.value)
			}
			for name, field := range item.fields {
				put, expire := modelPut(item.kind, key, name, field.value)
				if fresh.Do(put...); field.deadline != modelNever {
					fresh.Do(expire, key, deadline(field), modelClause(item.kind), "1", name)
				}
			}
			if item.deadline != modelNever {
				fresh.Do("PEXPIREAT", key, deadline(item))
			}
		}
	}
	w.reapSome(t, modelEverything)
	if w.Machine.Digest() != fresh.Machine.Digest() {
		t.Fatalf("at %d, after deleting all that is overdue, the machine holds other data than the model", w.Now)
	}
	if p := w.Machine.Progress(); p.HasDeadline != (next != modelNever) || p.HasDeadline && p.NextDeadline != next {
		t.Fatalf("at %d, the next deadline is %d (%t), want %d", w.Now, p.NextDeadline, p.HasDeadline, next)
	}
}
