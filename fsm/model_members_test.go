package fsm_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// modelCrowd fills a small set or sorted set so nearly that the third of modelFields makes it large.
var modelCrowd = modelBulk[:126]

var modelSets = modelFamily{
	name: "set members", count: []string{"SCARD"}, list: []string{"SMEMBERS"}, ttl: "SPTTL",
	steps: slices.Concat(modelDeadlineSteps("S"), []modelTemplate{
		{8, "SADD K F|F:F"},
		{20, "SADDEX K ||||MNX|MXX |PXAT:T|PXAT:T|PXAT:T|KEEPTTL MEMBERS F|F:F"},
		{5, "SADDEX K |PXAT:T|PXAT:T MEMBERS CROWD:f:g|CROWD:f:g:h|CROWD:f:g:h"},
		{4, "SREM K F|F:F|f:g:h|CROWD"},
		{5, "SMOVE K L|L|K F"},
		{4, "SPOP K ||0|1|2|100|200"},
		{3, "SINTERSTORE|SUNIONSTORE|SDIFFSTORE K K K"},
		{6, "SCARD:K|SMEMBERS:K|SISMEMBER:K:F|SMISMEMBER:K:F:F|SSCAN:K:0:COUNT:20"},
		{3, "SRANDMEMBER K |2|-20|200"},
		{5, "SINTER|SUNION|SDIFF K K"},
		{2, "SINTERCARD 2 K K |LIMIT:2"},
	}),
}

var modelSortedSets = modelFamily{
	name: "sorted set members", count: []string{"ZCARD"}, list: []string{"ZRANGE", "0", "-1", "WITHSCORES"}, ttl: "ZPTTL",
	steps: slices.Concat(modelDeadlineSteps("Z"), []modelTemplate{
		{12, "ZPEXPIREAT K T MEMBERS F|F:F"},
		{24, "ZADD K ||||NX|XX|GT|LT V:F|V:F:V:F|1:f:1:g:1:h"},
		{5, "ZADD K 1=CROWD:V:f:V:g|1=CROWD:V:f:V:g:V:h|1=CROWD:1:f:1:g:1:h"},
		{3, "ZINCRBY K V F"},
		{3, "ZREM K F|F:F|f:g:h|CROWD"},
		{2, "ZPOPMIN|ZPOPMAX K ||2|126"},
		{2, "BZPOPMIN|BZPOPMAX K K 0"},
		{2, "ZMPOP|BZMPOP:0 2 K K MIN|MAX |COUNT:2"},
		{1, "ZREMRANGEBYRANK K 0|1|-2 0|1|-1"},
		{1, "ZREMRANGEBYSCORE K 1|(1|20 1|20|+inf"},
		{1, "ZREMRANGEBYLEX K -|[f|(f [g|+"},
		{1, "ZRANGESTORE K K 0:1|1:-1|(1:+inf:BYSCORE"},
		{3, "ZUNIONSTORE|ZINTERSTORE|ZDIFFSTORE K 2 K K"},
		{2, "SADDEX K |PXAT:T|PXAT:T MEMBERS F|F:F"}, // a set may stand in for a sorted one
		{4, "ZCARD:K|ZSCORE:K:F|ZMSCORE:K:F:F|ZSCAN:K:0:COUNT:20"},
		{4, "ZRANK|ZREVRANK K F"},
		{2, "ZRANDMEMBER K |2|-20|200"},
		{3, "ZRANGE|ZREVRANGE K 0|1|-2 0|1|-1 |WITHSCORES"},
		{2, "ZRANGE K +inf|20 1|(1 BYSCORE REV |LIMIT:1:2"},
		{2, "ZCOUNT|ZRANGEBYSCORE K 1|(1|20 1|20|+inf"},
		{1, "ZREVRANGEBYSCORE K 20|+inf 1|(1 |LIMIT:1:2"},
		{2, "ZLEXCOUNT|ZRANGEBYLEX K -|[f|(f [g|+"},
		{1, "ZREVRANGEBYLEX K [g|+ -|[f|(f |LIMIT:1:2"},
		{4, "ZUNION|ZINTER|ZDIFF 2:K:K|6:K:a:a:a:a:a WITHSCORES"},
		{1, "ZINTERCARD 2 K K |LIMIT:2"},
	}),
}

// modelDeadlineSteps has the commands on deadlines whose names begin with a letter.
func modelDeadlineSteps(letter string) []modelTemplate {
	steps := []modelTemplate{
		{10, "tick"},
		{12, "?PEXPIREAT K T ||NX|XX|GT|LT MEMBERS F|F:F|f:g:h|CROWD"},
		{3, "?PEXPIRE K 0|1|2 ||NX|XX|GT|LT MEMBERS F|F:F"},
		{1, "?EXPIRE:K:0|?EXPIRE:K:1|?EXPIREAT:K:1|?EXPIREAT:K:2 MEMBERS F"},
		{3, "?PERSIST K MEMBERS F|F:F|CROWD"},
		{3, "?TTL|?PTTL|?EXPIRETIME|?PEXPIRETIME K MEMBERS F F"},
	}
	for i := range steps {
		steps[i].template = strings.ReplaceAll(steps[i].template, "?", letter)
	}
	return steps
}

// TestModel leaves to chance what a command meets. Here every command on members meets
// overdue ones, in either storage, with state time behind them and past them.
func TestModelMeetsOverdueMembersWithEveryCommand(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	const examples = 12
	met := map[*command.Spec]bool{}
	for _, family := range []modelFamily{modelSets, modelSortedSets} {
		for _, large := range []bool{false, true} {
			w, overdue := family.backlog(t, large)
			for _, step := range family.steps {
				names, rest, _ := strings.Cut(step.template, " ")
				for name := range strings.SplitSeq(names, "|") {
					steps := modelStepOf([]string{name + " " + rest})
					for seed := range examples {
						if args := steps.Example(seed); args[0] != "tick" {
							w.fork().meet(t, args, overdue, seed%2 == 0)
							met[command.Lookup(args[0])] = true
						}
					}
				}
			}
		}
	}
	// A later command need not be in the model, as TestOverdueElementsMakeNoDifference covers it.
	for _, spec := range command.All() {
		if (spec.Group == command.GroupSet || spec.Group == command.GroupSortedSet) && spec.Since <= versions.Bounds && !met[spec] {
			t.Errorf("%s is not among the model's steps", spec.Name)
		}
	}
}

// backlog returns a world in which both keys have members that are overdue, and their number.
func (f modelFamily) backlog(t *testing.T, large bool) (w *modelWorld, overdue uint64) {
	t.Helper()
	w = newModelWorld(f)
	add, expire, crowd, encoding := "SADD K f g h", "SPEXPIREAT", " CROWD", "hashtable"
	if f.name == modelSortedSets.name {
		add, expire, crowd, encoding = "ZADD K 1 f 20 g 300 h", "ZPEXPIREAT", " 1=CROWD", "skiplist"
	}
	if !large {
		crowd, encoding = "", "listpack"
	}
	do := func(line string) { w.check(t, w.expand(strings.Fields(line))...) }
	for _, key := range modelKeys {
		do(strings.Replace(add, "K", key, 1) + crowd)
		if got := w.Do("OBJECT", "ENCODING", key).Text; got != encoding {
			t.Fatalf("%s is a %s, want a %s", key, got, encoding)
		}
	}
	do(expire + " a now+1 MEMBERS f bulk0 bulk7")
	do(expire + " a now+2 MEMBERS g")
	do(expire + " b now+1 MEMBERS g h CROWD")
	w.tick()
	w.tick()
	if large {
		return w, 5 + uint64(len(modelCrowd))
	}
	return w, 3
}

// meet runs one step, and then checks that it has left each overdue member to expire once.
func (w *modelWorld) meet(t *testing.T, step []string, overdue uint64, settle bool) {
	t.Helper()
	if settle {
		w.check(t, "DEL", "other")
	}
	w.check(t, w.expand(step)...)
	w.auditStorage(t)
	// A STORE command replaces a key, with all that is in it.
	if got := w.Machine.Stats(w.Now).Expired.Elements; got != overdue && !strings.HasSuffix(step[0], "STORE") {
		t.Fatalf("after %s, %d members have expired, want %d", step, got, overdue)
	}
}

// checkPicks is check for a command that picks at random.
func (w *modelWorld) checkPicks(t rapid.TB, args []string) {
	answer, keys := w.Do(args...), w.store[w.DB]
	members, ok := keys.open(args[1], modelKindOf(args[0]))
	if !ok || answer.IsError() {
		if ok || answer.Text != modelWrongType.Text {
			t.Fatalf("at %d in database %d, %s gave %q", w.Now, w.DB, args, answer.Text)
		}
		return
	}
	count, picks := 1, answer.Items
	if len(args) > 2 {
		count, _ = strconv.Atoi(args[2])
	} else if answer.Kind != reply.KindNull {
		picks = []reply.Value{answer}
	}
	want, distinct := min(count, len(members)), map[string]bool{}
	if count < 0 {
		want = -count * min(len(members), 1)
	}
	for _, pick := range picks {
		if !members.has(pick.Text) || distinct[pick.Text] && count > 0 {
			t.Fatalf("at %d in database %d, %s picked %q", w.Now, w.DB, args, pick.Text)
		}
		if distinct[pick.Text] = true; args[0] == "SPOP" {
			delete(members, pick.Text)
		}
	}
	if keys.tidy(); len(picks) != want {
		t.Fatalf("at %d in database %d, %s picked %d members, want %d", w.Now, w.DB, args, len(picks), want)
	}
}
