package fsm_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// fed returns the entries of the stream "out", each as its fields.
func fed(d *fsmtest.Driver) (entries []map[string]string) {
	for _, entry := range d.Do("XRANGE", "out", "-", "+").Items {
		fields := map[string]string{}
		for pair := range slices.Chunk(entry.Items[1].Items, 2) {
			fields[pair[0].Text] = pair[1].Text
		}
		entries = append(entries, fields)
	}
	return entries
}

func newFed(prefix string) *fsmtest.Driver {
	d := fsmtest.New(start)
	d.Do("EXPIRY", "POLICY", "SET", prefix, "FEED", "out", "WITHVALUES")
	return d
}

// Delete entries that come at once give a feed that plainly has everything. Every command
// must give the same when they come late, in part or never.
func TestTheFeedDoesNotDependOnWhoDeletes(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	for seed := range uint64(6) {
		w, prompt, late := newWorkload(seed), newFed(""), newFed("")
		both := func(do func(d *fsmtest.Driver)) { do(prompt); do(late) }
		for range 5000 {
			w.now += w.Int64N(4) / 3
			call, db := parse(w.expand(w.pick(templates...))), []int{0, 0, 0, 0, 1}[w.IntN(5)]
			if w.oneIn(100) {
				call = parse(w.expand("EXPIRY POLICY SET prefix " + w.pick("", "FEED out WITHVALUES", "FEED out WITHVALUES")))
			} else if !call.Spec.Is(command.Write) || call.Spec.Is(command.Admin) || call.AwaitsScript() {
				continue
			}
			both(func(d *fsmtest.Driver) { d.Now, d.DB = w.now, db })
			if prompt.DeleteOverdue(); w.oneIn(100) {
				late.Commit(fsm.Entry{DeleteBudget: fsm.Budget{Items: 1 + w.IntN(5), Bytes: 1000}})
			}
			both(func(d *fsmtest.Driver) { d.Run(call) })
		}
		both(func(d *fsmtest.Driver) { d.DB = 0; d.DeleteOverdue() })
		want := unordered(t, fed(prompt))
		if diff := cmp.Diff(want, unordered(t, fed(late))); diff != "" || len(want) < 20 {
			t.Fatalf("seed %d gives %d entries (-prompt +late):\n%.3000s", seed, len(want), diff)
		}
	}
}

// unordered hides the order of entries, and within a collection, which follows its storage.
func unordered(t *testing.T, entries []map[string]string) (texts []string) {
	t.Helper()
	for _, e := range entries {
		if _, element := e["field"]; !element && e["type"] != "string" {
			if !json.Valid([]byte(e["value"])) {
				t.Fatalf("%q is not JSON", e)
			}
			e["value"] = fmt.Sprint(slices.Sorted(strings.SplitSeq(strings.Trim(e["value"], "[]{}"), ",")))
		}
		texts = append(texts, fmt.Sprint(e))
	}
	slices.Sort(texts)
	return texts
}

func TestTheValueOfACollectionIsBoundedJSON(t *testing.T) {
	const limit = 1 << 20
	fits := strings.Repeat("x", limit-len(`["a",""]`))
	for _, c := range []struct {
		elements        []string
		value, remarked string
	}{
		{[]string{"é\"\\\n\x00<", ""}, `["é\"\\\u000a\u0000<",""]`, ""},
		{[]string{"a", "\xff"}, `["YQ==","/w=="]`, "base64"},
		{[]string{"a", fits}, `["a","` + fits + `"]`, ""},
		{[]string{"a", fits + "x", "b"}, `["a"]`, "1"},
		{[]string{"a", strings.Repeat("\xff", limit)}, `["a"]`, "1"},
		{[]string{strings.Repeat("\n", limit/2)}, `[]`, "1"},
		{[]string{"\xff", fits[:limit*7/8]}, `["/w=="]`, "base641"},
	} {
		d := newFed("")
		d.Do(append([]string{"RPUSH", "l"}, c.elements...)...)
		do(d, "PEXPIRE l 1")
		d.Advance(time.Second)
		d.DeleteOverdue()
		if e := fed(d)[0]; e["value"] != c.value || e["encoding"]+e["truncated"] != c.remarked {
			t.Errorf("%.20q gives %.40q, want %.40q with %q", c.elements, e, c.value, c.remarked)
		}
	}
}

func TestTheFeedCutsALongKeyOnlyForItsFields(t *testing.T) {
	d, key := newFed(""), strings.Repeat("k", 5000)
	do(d, "HSETEX "+key+" PX 1 FIELDS 1 f v", "HSET "+key+" g w", "PEXPIRE "+key+" 2")
	d.Advance(time.Second)
	d.DeleteOverdue()
	want := []map[string]string{
		{"key": key[:4096], "key-length": "5000", "type": "hash", "deadline": "1001", "field": "f", "value": "v"},
		{"key": key, "type": "hash", "deadline": "1002", "value": `{"g":"w"}`},
	}
	if diff := cmp.Diff(want, fed(d)); diff != "" {
		t.Error(diff)
	}
}

func TestADeleteEntryCountsWhatItFeeds(t *testing.T) {
	d := newFed("")
	for _, key := range []string{"a", "b", "c"} {
		do(d, "RPUSH "+key+" "+strings.Repeat("x", 600), "PEXPIRE "+key+" 1")
	}
	d.Advance(time.Second)
	d.Commit(fsm.Entry{DeleteBudget: fsm.Budget{Items: 100, Bytes: 1000}})
	expect(t, "entries within a budget of 1000 bytes", len(fed(d)), 2)
}

func TestTheFeedIgnoresMaxMemory(t *testing.T) {
	d := newFed("")
	do(d, "SET kept v", "SET k v PX 1")
	d.MaxMemory = 1
	d.Advance(time.Second)
	d.DeleteOverdue()
	expect(t, "a write and the feed", do(d, "SET other v")[:3]+do(d, "XLEN out"), "OOM1")
}

func TestARestoreBringsPoliciesAndFeedsWhatHasExpiredSince(t *testing.T) {
	source, d := newFed("k"), fsmtest.New(start+100)
	do(source, "SET k v PX 50")
	do(d, "EXPIRY POLICY SET other DEFAULT 5")
	stage(d, backupOf(source.Machine), 7, func() { d.Machine = restore(t, fsm.New(), snapshot(d.Machine.Fork())) })
	expect(t, "the restore", do(d, "BACKUP COMMIT id", "EXPIRY POLICY LIST"), "OK "+do(source, "EXPIRY POLICY LIST"))
	d.DeleteOverdue()
	expect(t, "the feed", fmt.Sprint(fed(d)), "[map[deadline:1050 key:k type:string value:v]]")
}

func TestAFeedMayPassTheLastIDThatAClientCanGiveIt(t *testing.T) {
	source, d := newFed("k"), fsmtest.New(start+1000)
	do(source, "XADD out 9223372036854775807-18446744073709551615 f v", "SET k v PX 1")
	source.Advance(time.Second)
	source.DeleteOverdue()
	expect(t, "another policy for it", do(source, "XLEN out", "EXPIRY POLICY SET l FEED out"), "2 OK")
	stage(d, backupOf(source.Machine), 1000, func() {})
	expect(t, "its restore", do(d, "BACKUP COMMIT id", "XLEN out"), "OK 2")
}

func TestPoliciesAreBounded(t *testing.T) {
	d := fsmtest.New(start)
	for i := range 256 {
		do(d, fmt.Sprint("EXPIRY POLICY SET ", i))
	}
	expect(t, "one more, and a change", do(d, "EXPIRY POLICY SET more", "EXPIRY POLICY SET 7 MAX 1"), "ERR a database may have at most 256 policies OK")
	expect(t, "a long prefix", do(d, "EXPIRY POLICY SET "+strings.Repeat("p", 1025)), "ERR a prefix, and the name of a feed, may have at most 1024 bytes")
}

func TestOnlyAnAdministratorOfAllKeysSetsPolicies(t *testing.T) {
	for rules, want := range map[string]string{
		"~* +@all":         "OK 1 [] []",
		"~* +@all -@admin": "NOPERM NOPERM [] []",
		"~mine* +@all":     "NOPERM NOPERM [] NOPERM",
		"%W~* +@all":       "NOPERM 0 [] NOPERM",
	} {
		d := fsmtest.New(start)
		do(d, "ACL SETUSER ada on "+rules)
		d.User = 2
		var got []string
		for _, line := range []string{"POLICY SET p FEED mine WITHVALUES", "POLICY DEL p", "POLICY LIST", "NEXT"} {
			got = append(got, strings.Fields(do(d, "EXPIRY "+line))[0])
		}
		expect(t, rules, strings.Join(got, " "), want)
	}
}

// EXPIRY NEXT foretells the feed, whatever the backlog.
func TestWhatFallsDueNextIsWhatIsFedNext(t *testing.T) {
	w, d, foretold := newWorkload(1), newFed(""), 0
	for range 300 {
		w.now += w.Int64N(6)
		d.Now = w.now
		for range 12 {
			call := parse(w.plain())
			if call.Spec.Name != "swapdb" && !call.AwaitsScript() {
				d.Run(call)
			}
		}
		d.Now += w.Int64N(3)
		w.now = d.Now
		count := 1 + w.IntN(20)
		next := d.Do("EXPIRY", "NEXT", "COUNT", fmt.Sprint(count)).Items

		future := *d
		future.Machine, future.Log = d.Machine.Fork(), slices.Clone(d.Log)
		future.DeleteOverdue()
		do(&future, "DEL out")
		future.Advance(24 * time.Hour)
		future.DeleteOverdue()
		entries := fed(&future)
		expect(t, "how many are listed", len(next), min(count, len(entries)))
		for i, item := range next {
			// Ties may be broken otherwise.
			listed := text(item.Items)
			describes := func(e map[string]string) bool {
				return e["key"] == item.Items[1].Text && e["deadline"] == entries[i]["deadline"] &&
					strings.HasSuffix(strings.TrimSuffix(listed, " field "+e["field"]), " type "+e["type"]+" deadline "+e["deadline"])
			}
			if foretold++; !slices.ContainsFunc(entries, describes) {
				t.Fatalf("item %d is %s, but the feed has %v", i, listed, entries[i])
			}
		}
	}
	expect(t, "it has listed enough to tell", foretold > 300, true)
}
