package inspect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
)

func open(v *visitor, name string) KeyResult {
	v.t.Helper()
	return call(v, Key, KeyQuery{Name: plain(name)})
}

// pages follows the cursor to its end.
func pages(v *visitor, name string, most cost) (all []KeyResult) {
	v.t.Helper()
	for q := (KeyQuery{Name: plain(name)}); len(all) == 0 || q.Cursor != ""; q.Cursor = all[len(all)-1].Cursor {
		all = append(all, call(v, Key, q))
		v.wantCost(most)
	}
	return all
}

func TestAKeyOfEachType(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		const at = 4102444800000
		n.run("SET string hello", "HSET hash a 1 b 2", fmt.Sprintf("HPEXPIREAT hash %d FIELDS 1 a", at), "RPUSH list x y",
			"SADD set a b", fmt.Sprintf("SPEXPIREAT set %d MEMBERS 1 b", at), "ZADD zset -inf a 0.1 b 1e30 c", fmt.Sprintf("ZPEXPIREAT zset %d MEMBERS 1 c", at),
			"XADD stream 1-1 z 1 a 2 z 3", "XADD stream "+lastStreamID+" f v", "XGROUP CREATE stream g 0", "XGROUP CREATE empty g 0 MKSTREAM",
			"ONCE once 1000 GET string")
		a, b, c := new(plain("a")), new(plain("b")), new(plain("c"))
		v := n.visit()
		for name, wanted := range map[string]KeyResult{
			"none":   {},
			"string": {Length: 5, String: new(plain("hello"))},
			"hash":   {Length: 2, Elements: []Element{{Name: a, Value: new(plain("1")), Deadline: at}, {Name: b, Value: new(plain("2"))}}},
			"list":   {Length: 2, Elements: []Element{{ID: "0", Value: new(plain("x"))}, {ID: "1", Value: new(plain("y"))}}},
			"set":    {Length: 2, Elements: []Element{{Name: a}, {Name: b, Deadline: at}}},
			"zset":   {Length: 3, Elements: []Element{{ID: "0", Name: a, Score: "-inf"}, {ID: "1", Name: b, Score: "0.1"}, {ID: "2", Name: c, Score: "1e+30", Deadline: at}}},
			"stream": {
				Length: 2, Groups: []Group{{Name: plain("g"), Lag: new(int64(2)), LastDelivered: "0-0"}},
				Elements: []Element{
					{ID: "1-1", Fields: []Field{{plain("z"), plain("1")}, {plain("a"), plain("2")}, {plain("z"), plain("3")}}},
					{ID: lastStreamID, Fields: []Field{{plain("f"), plain("v")}}},
				},
			},
			"once": {Note: "This is a record of ONCE. Only a repeat of its request can get the reply that it holds."},
		} {
			wanted.Now = n.Status().Time
			wanted.KeySummary = KeySummary{
				Name: plain(name), Type: name, Bytes: n.do("MEMORY", "USAGE", name).integer(), Deadline: n.do("PEXPIRETIME", name).deadline(),
			}
			got := open(v, name)
			if name == "hash" || name == "set" {
				slices.SortFunc(got.Elements, func(a, b Element) int { return strings.Compare(a.Name.Escaped, b.Name.Escaped) })
			}
			want(t, got, wanted, cmpopts.IgnoreFields(KeyResult{}, "Expiry"))
		}
		empty := open(v, "empty")
		if empty.Type != "stream" || len(empty.Groups) != 1 || empty.Cursor+empty.Note != "" {
			t.Errorf("an empty stream is %+v", empty)
		}
	})
}

func TestWhyAKeyEnds(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("EXPIRY POLICY SET sess: IDLE 1000 LIFETIME 9000", fmt.Sprint("SET sess:1 v PXAT ", far))
		idle := n.do("PEXPIRETIME", "sess:1").integer()
		want(t, open(n.visit(), "sess:1").Expiry, &Expiry{
			Reason: "idle", Stated: far, Idle: idle, Lifetime: idle + 8000,
			Why:    "It ends at the deadline that IDLE gave it at its last use. A read or a write gives it 1 s from then.",
			Policy: &Policy{Prefix: plain("sess:"), Pattern: "sess:*", IdleMS: 1000, LifetimeMS: 9000},
		})
		got := open(n.visit("~* +@read -expiry|policy|list"), "sess:1")
		want(t, got.Expiry.Policy, &Policy{Prefix: plain("sess:"), Pattern: "sess:*"})
		wantDenied(t, got.Denied, "policy +expiry|policy|list")

		n.run("EXPIRY POLICY SET cache: DEFAULT 1500 MAX 86400000", "SET cache:1 v")
		want(t, open(n.visit(), "cache:1").Expiry.Why, "It ends at the deadline that a command, or DEFAULT 1500 ms, within MAX 24 h gave it. A read does not extend that.")
	})
}

func TestPagesHaveEachElementOnce(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		const count = 250
		for _, padding := range []int{1, 1100} { // the second makes the key larger than a page
			long := strings.Repeat("x", padding)
			n.run("FLUSHALL")
			n.fill("HSET hash", count, "%d "+long)
			n.fill("RPUSH list", count, "%d"+long)
			n.fill("SADD set", count, "%d"+long)
			n.fill("ZADD zset", count, "%d %[1]d"+long)
			for range count {
				n.run("XADD stream * f " + long)
			}
			for _, name := range []string{"hash", "list", "set", "zset", "stream"} {
				seen, total := map[string]bool{}, 0
				all := pages(n.visit(), name, cost{3*pageItems + 12, pageBytes, pageBytes})
				for _, page := range all {
					for _, e := range page.Elements {
						seen[fmt.Sprint(e.ID, e.Name)], total = true, total+1
					}
				}
				if len(seen) != count || total != count || len(all) != 3 {
					t.Errorf("%d pages of the %s have %d elements, of which %d differ", len(all), name, total, len(seen))
				}
			}
		}
	})
}

func TestPagesOfAHashThatHasRealCursors(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.fill("HSET hash", 1000, "%d v")
		var names []string
		for _, page := range pages(n.visit(), "hash", cost{2*pageItems + 12, 16 << 10, 8 << 10}) {
			for _, e := range page.Elements {
				names = append(names, e.Name.Escaped)
			}
		}
		want(t, []int{len(names), len(slices.Compact(slices.Sorted(slices.Values(names))))}, []int{1000, 1000})
	})
}

func TestPagesOfAStringSplitNoCharacter(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		whole := strings.Repeat("東", stringPageBytes) + "\xe6"
		n.do("SET", "k", whole)
		var shown strings.Builder
		for _, page := range pages(n.visit(), "k", cost{10, 1000, stringPageBytes + 1000}) {
			want(t, page.Offset, int64(shown.Len()))
			shown.WriteString(page.String.Escaped)
		}
		want(t, shown.String(), escape(whole))
	})
}

func TestHugeValuesAreBoundedInBytes(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		const size = 2 * pageBytes
		huge := strings.Repeat("x", size)
		n.run("SETRANGE string 33554431 x", "HSET hash small v", "RPUSH list small")
		n.fill("HSET hash", 3, "%d "+huge)
		n.fill("RPUSH list", 3, "%d"+huge)
		n.fill("SADD set", 3, "%d"+huge)
		n.fill("ZADD zset", 3, "1 %d"+huge)
		n.fill("XADD stream 1", 3, "%d "+huge)
		n.fill("XADD stream 2", 150, "%d v")
		v := n.visit()

		want(t, open(v, "string").Length, 32<<20)
		v.wantCost(cost{10, 1000, stringPageBytes + 1000})

		values := map[Text]int{}
		for _, e := range open(v, "hash").Elements {
			values[*e.Value]++
		}
		want(t, values, map[Text]int{plain("v"): 1, {Length: size, Cut: true}: 3})
		v.wantCost(cost{20, 1000, 1000})

		n.fill("HSET wide", 10, "%d "+huge[:maxValueBytes])
		want(t, len(pages(v, "wide", cost{30, 2000, pageBytes + 1000})), 3)

		oneElement := cost{12, size + 1000, size + 1000}
		for _, name := range []string{"set", "zset"} {
			want(t, len(pages(v, name, oneElement)), 3)
		}
		want(t, pages(v, "list", oneElement)[0].Elements[1].Value, &Text{Escaped: "0" + huge[:maxValueBytes-1], Length: size + 1, Cut: true})
		entries := pages(v, "stream", cost{12, 1000, 3*size + 1000})
		want(t, []int{entries[0].Elements[0].MoreFields, entries[1].Elements[0].MoreFields}, []int{2, 50})
	})
}

func TestAKeyThatChangesBetweenTwoCommands(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		v := n.visit()
		// at makes something happen just before the first pipeline that begins with a command.
		at := func(command string, happen func()) {
			v.before = func(first string) {
				if first == command {
					v.before = nil
					happen()
				}
			}
		}
		for _, command := range []string{"hlen", "hscan", "hstrlen", "hget", "hpexpiretime"} {
			n.run("DEL k", "HSET k f v")
			at(command, func() { n.run("SET k new") })
			got := open(v, "k")
			want(t, got.String, new(plain("new")))
			want(t, got.Elements, nil)

			n.run("DEL k", "HSET k f v", "PEXPIRE k 100")
			at(command, func() { time.Sleep(100 * time.Millisecond) })
			want(t, open(v, "k").Type, noType)
		}

		n.run("HSET k f v g w", "HPEXPIRE k 100 FIELDS 1 f")
		at("hget", func() { time.Sleep(100 * time.Millisecond) })
		want(t, open(v, "k").Elements, []Element{{Name: new(plain("g")), Value: new(plain("w"))}})

		restarted := call(v, Key, KeyQuery{Name: plain("k"), Cursor: "list:100"})
		if !restarted.Restarted || len(restarted.Elements) != 1 {
			t.Errorf("with the cursor of another type: %+v", restarted)
		}

		v.before = func(first string) {
			if change := map[string]string{"hlen": "SET k v", "strlen": "HSET k f v"}[first]; change != "" {
				n.run("DEL k", change)
			}
		}
		want(t, open(v, "k").Note, "The key keeps changing its type, so its value could not be read.")

		at("type", func() { n.run("DEL k") })
		want(t, call(v, Keys, KeysQuery{}).Keys, nil)
	})
}

func TestLookingIsNoUse(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0", "EXPIRY POLICY SET k: IDLE 10000",
			"SET k:string v", "HSET k:hash f v", "RPUSH k:list v", "SADD k:set m", "ZADD k:zset 1 m", "XADD k:stream * f v")
		names := []string{"k:string", "k:hash", "k:list", "k:set", "k:zset", "k:stream"}
		traces := func() (all []int64) {
			time.Sleep(time.Second)
			for _, name := range names {
				all = append(all, n.do("PEXPIRETIME", name).integer(), n.do("OBJECT", "FREQ", name).integer())
			}
			return all
		}
		look := func(v *visitor) {
			call(v, Keys, KeysQuery{})
			call(v, new(Survey).Step, SurveyQuery{})
			call(v, Policies, PoliciesQuery{})
			for _, name := range names {
				open(v, name)
			}
		}
		before := traces()
		client := n.clients.dial(t)
		client.do("CLIENT", "NO-TOUCH", "ON")
		for _, v := range []*visitor{n.visit(), n.visit("~* +@read"), client} {
			look(v)
			want(t, traces(), before)
		}

		client.do("CLIENT", "NO-TOUCH", "OFF")
		look(client)
		for i, trace := range traces() {
			if trace <= before[i] {
				t.Errorf("an ordinary client left no trace on %s either", names[i/2])
			}
		}
	})
}
