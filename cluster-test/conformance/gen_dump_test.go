package conformance

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
)

var dumpGenerators = generators{
	"dump": {args: func(g *gen) { g.oneOf("a", "b", "h", "i", "l", "s", "z", "x", "x", "y") }, compare: restoresAlike},
	"restore": {
		args: func(g *gen) {
			g.anyKey()
			unit := g.pick("", "", "PX", "PXAT")
			if unit == "" {
				g.add("0")
			} else {
				g.time(unit)
			}
			g.add(smallPayload(g))
			if unit == "PXAT" {
				g.add("ABSTTL")
			}
			g.options(func() { g.add("REPLACE") }, func() { g.add("REPLACE") },
				func() { g.add("IDLETIME"); g.integer() }, func() { g.add("FREQ"); g.oneOf("0", "255", "256") })
		},
		// Redis lets such a TTL overflow, and takes it for one that has passed.
		avoid: func(args []string) bool {
			ttl, _ := strconv.ParseInt(args[min(2, len(args)-1)], 10, 64)
			return ttl > math.MaxInt64/2 && !slices.Contains(args, "ABSTTL")
		},
	},
}

// smallPayload returns a string or a collection that the generators of its type can work on.
func smallPayload(g *gen) string {
	c := rdb.Collection{Kind: rdb.Kind(g.between(int(rdb.KindString), int(rdb.KindHash)))}
	var elements []rdb.Element
	for _, name := range []string{"f", "g", "10", ""}[g.IntN(4):] {
		e := rdb.Element{Name: name, Value: g.pick("v", "7"), Score: 1}
		if c.Kind == rdb.KindHash && g.chance(30) {
			e.Deadline, c.FirstDeadline = commonDeadline, commonDeadline
		}
		elements = append(elements, e)
	}
	c.Elements = rdb.Items[rdb.Element]{Len: len(elements), All: slices.Values(elements)}
	var value rdb.Value = c
	if c.Kind == rdb.KindString {
		value = rdb.String{Len: 1, Chunks: slices.Values([]string{g.pick("v", "7")})}
	}
	var payload strings.Builder
	_ = rdb.WritePayload(&payload, value, rdb.Redis88) // it would leave a payload that both servers refuse
	return payload.String()
}

// restoresAlike judges DUMP. The payloads differ, so each server restores the other's, and that is
// compared with the other's own copy of the key.
func restoresAlike(o outcome) error {
	if o.got.Kind == reply.KindNull || o.want.Kind == reply.KindNull {
		return identical(o)
	}
	r := &round{protocol: o.protocol, tenure: side{main: o.tenure}, redis: side{main: o.redis}}
	const copied = "restored"
	cross := func(from, to session, payload string) error {
		defer r.ask("DEL", copied)
		from.do("COPY", o.args[1], copied)
		from.do("PERSIST", copied)
		if got := to.do("RESTORE", copied, "0", payload); got.IsError() {
			return fmt.Errorf("RESTORE of %.300q: %s", payload, got.Text)
		}
		return r.compareKey(copied, 0)
	}
	return cmp.Or(cross(o.tenure, o.redis, o.got.Text), cross(o.redis, o.tenure, o.want.Text))
}

// TestRoundTrips is for the values that the differential test does not reach: large ones, with any text and any score.
func TestRoundTrips(t *testing.T) {
	t.Parallel()
	redis := startRedis(t).connect(t, resp2)
	mustOK(t, redis, "CONFIG", "SET", "sanitize-dump-payload", "yes")
	r := &round{protocol: resp2, tenure: side{main: newWallClocked(resp2).open()}, redis: side{main: redis}}
	for i := range cmp.Or(*rounds, 36) {
		g := &gen{Rand: rand.New(rand.NewPCG(*seed, uint64(i)))}
		r.ask("DEL", "k")
		for _, args := range largeValue(g, i%6, []int{1, 5, 40, 127, 130, 520}[i/6%6]) {
			r.ask(args...)
		}
		if err := cmp.Or(r.compareKey("k", 0), r.ask("DUMP", "k").judge(restoresAlike)); err != nil {
			t.Errorf("with -seed %d, in round %d, %v", *seed, i, err)
		}
	}
}

// largeValue returns the commands that fill the key k with one of the six types.
func largeValue(g *gen, kind, size int) (commands [][]string) {
	longest := min([]int{3, 60, 300, 5000}[g.IntN(4)], 40_000/size)
	text := func() string {
		if g.chance(40) {
			return strconv.FormatInt(int64(g.Uint64())>>g.IntN(64), 10)
		}
		return strings.Repeat(string([]byte{byte(g.IntN(256)), 'a', byte(g.IntN(4))}), g.IntN(longest)/3)
	}
	add := func(args ...string) { commands = append(commands, args) }
	for i := range size {
		switch name, id := text(), fmt.Sprintf("%d-%d", 1+i/3*1000, i%3); rdb.Kind(kind + 1) {
		case rdb.KindString:
			add("APPEND", "k", name)
		case rdb.KindList:
			add("RPUSH", "k", name)
		case rdb.KindSet:
			add("SADD", "k", name)
		case rdb.KindSortedSet:
			add("ZADD", "k", fmt.Sprint(math.Float64frombits(g.Uint64())), name)
		case rdb.KindHash:
			add("HSET", "k", name, text())
			if g.chance(30) {
				add("HPEXPIREAT", "k", strconv.Itoa(commonDeadline+g.IntN(100_000)), "FIELDS", "1", name)
			}
		case rdb.KindStream:
			add(append([]string{"XADD", "k", id, g.pick("f", "f", "f", name), text()}, []string{"g", text()}[:2*g.IntN(2)]...)...)
			if i == 0 {
				add("XGROUP", "CREATE", "k", "g", "0")
			}
			add("XREADGROUP", "GROUP", "g", g.pick("ada", "bob", "7"), "STREAMS", "k", ">")
			add([][]string{{"XDEL", "k", id}, {"XACK", "k", "g", id}, {"XNACK", "k", "g", "FAIL", "IDS", "1", id}, {"XLEN", "k"}}[g.IntN(4)]...)
		}
	}
	return commands
}
