package inspect

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/internal/lifetimes"
)

var ordinaryStep = cost{3*maxScanned + 30, 384 << 10, 192 << 10}

func finish(v *visitor, s *Survey) (result SurveyResult) {
	v.t.Helper()
	for !result.Complete {
		result = call(v, s.Step, SurveyQuery{})
		v.wantCost(ordinaryStep)
	}
	return result
}

func TestSurvey(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.fill("MSET", 30, "user:%02d v")
		n.run("SET s*:1 v EX 20", "SET s*:2 v EX 25", "SET s*:3 v", fmt.Sprint("SET old v PXAT ", far), "HSETEX big EX 5 FIELDS 1 f "+strings.Repeat("x", 9000))
		bytes := func(key string) int64 { return n.do("MEMORY", "USAGE", key).integer() }
		user, s, old, big := bytes("user:00"), bytes("s*:1"), bytes("old"), bytes("big")
		got := finish(n.visit(), new(Survey))

		want(t, []int64{got.Scanned, got.Total, int64(got.Scale)}, []int64{35, 35, 1})
		want(t, got.All, Tally{35, 30*user + 3*s + old + big, 32, 30*user + s + big})
		want(t, slices.DeleteFunc(got.Timeline, func(r Range) bool { return r.Keys == 0 }), []Range{{30000, "30 s", 2, 2 * s}, {0, "longer", 1, old}})
		rows := []Prefix{
			{Prefix: plain("user:"), Pattern: "user:*", Tally: Tally{30, 30 * user, 30, 30 * user}},
			{Prefix: plain("s*:"), Pattern: `s\*:*`, Tally: Tally{3, 3 * s, 1, s}},
			{Others: true, Tally: Tally{2, old + big, 1, big}},
		}
		want(t, got.Prefixes, rows)
		want(t, got.NeverExpire, rows)
		want(t, got.Biggest[0], KeySummary{Name: plain("big"), Type: "hash", Bytes: big})
		if len(got.Biggest) != rankedKeys || got.LFU || got.Hottest != nil || got.Denied != nil {
			t.Errorf("it found %+v", got)
		}
	})
}

func TestHottestKeys(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0")
		n.fill("MSET", 100, "k%d v")
		n.run("GET k7", "GET k7", "GET k7", "GET k42", "GET k42")
		got := finish(n.visit("~* +@read"), new(Survey))
		want(t, namesOf(got.Hottest)[:2], []string{"k7", "k42"})
		want(t, got.Hottest[0].Frequency, n.do("OBJECT", "FREQ", "k7").integer())
		wantDenied(t, finish(n.visit("~* +@read -object"), new(Survey)).Denied, "hottest +object|freq")
	})
}

func TestAPartOfASurveyIsAFairSample(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		// In the order of names, or of creation, the first step would see only one prefix.
		n.fill("MSET", 4500, "a:%d v")
		n.fill("MSET", 1500, "b:%d v")
		v, s := n.visit(), new(Survey)
		first := call(v, s.Step, SurveyQuery{})
		if first.Complete || first.Scanned != maxScanned || first.Total != 6000 {
			t.Errorf("the first step scanned %d of %d", first.Scanned, first.Total)
		}
		for i, keys := range []float64{4500, 1500} {
			estimate := float64(first.Prefixes[i].Keys) * first.Scale
			if math.Abs(estimate-keys) > keys/10 {
				t.Errorf("%v keys are taken for %v", keys, estimate)
			}
		}
		if total := call(n.visit("~* +@read -dbsize"), new(Survey).Step, SurveyQuery{}).Total; total < 5500 || total > 6500 {
			t.Errorf("without DBSIZE, 6000 keys are taken for %d", total)
		}

		// A step that breaks off leaves no key counted twice, and none out.
		broken, scans := n.visit(), 0
		broken.before = func(first string) {
			if first == "scan" {
				scans++
			} else if scans == 4 {
				broken.before = nil
				broken.do("QUIT")
			}
		}
		if _, err := s.Step(t.Context(), broken.conn, SurveyQuery{}); err == nil {
			t.Error("a step on a closed connection succeeded")
		}
		last := finish(v, s)
		want(t, []int64{last.Scanned, last.Prefixes[0].Keys, last.Prefixes[1].Keys}, []int64{6000, 4500, 1500})

		want(t, call(v, s.Step, SurveyQuery{}), last)
		v.wantCost(cost{2, 100, 100})
		want(t, call(v, s.Step, SurveyQuery{Restart: true}).Scanned, maxScanned)
		other := call(v, s.Step, SurveyQuery{DB: 1})
		if !other.Complete || other.Scanned != 0 || other.Prefixes != nil {
			t.Errorf("an empty database has %+v", other)
		}
	})
}

func TestARestrictedUsersSurvey(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.fill("MSET", 20, "app:%d v secret:%[1]d v")
		got := finish(n.visit("~app:* +@read"), new(Survey))
		want(t, []int64{got.Scanned, got.All.Keys}, []int64{40, 20})
		wantDenied(t, got.Denied, "keys %R~*")
		if strings.Contains(fmt.Sprint(got), "secret") {
			t.Errorf("it shows %+v", got)
		}

		got = finish(n.visit("~app:* +scan +pexpiretime"), new(Survey))
		want(t, got.Prefixes, []Prefix{{Prefix: plain("app:"), Pattern: "app:*", Tally: Tally{Keys: 20, PermanentKeys: 20}}})
		want(t, got.Biggest, nil)
		wantDenied(t, finish(n.visit("~* +get"), new(Survey)).Denied, "keys +scan")
	})
}

func TestASurveyStaysWithinItsMemory(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // for what the first has only moved out of pools
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	bytes := func(k KeySummary) int64 { return k.Bytes }
	s := &Survey{prefixes: lifetimes.Prefixes{Limit: keptPrefixes}, biggest: ranking{by: bytes}, hottest: ranking{by: bytes}}
	for i := range 3000 {
		part := strings.Repeat("p", 63) + ":"
		name := fmt.Sprintf("%063d:", i) + part + part + strings.Repeat("\xff", 4000)
		s.prefixes.Add(name, lifetimes.Tally{Keys: 1})
		if i%100 == 0 {
			key := foundKey{name: strings.Repeat("\xff", 100_000), KeySummary: KeySummary{Bytes: int64(i)}}
			s.biggest.offer(key)
			s.hottest.offer(key)
		}
	}
	if grown := heap() - before; grown > 1<<20 {
		t.Errorf("it takes %d bytes", grown)
	}
	runtime.KeepAlive(s)
}
