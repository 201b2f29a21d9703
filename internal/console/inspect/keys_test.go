package inspect

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/internal/rediserr"
)

// search follows the cursor to its end, and returns the names in order.
func search(v *visitor, q KeysQuery, most cost) (names []string) {
	v.t.Helper()
	for progress := 0.0; progress < 1; {
		page := call(v, Keys, q)
		v.wantCost(most)
		if page.Progress <= progress || (page.Cursor == "") != (page.Progress == 1) || len(page.Keys) > 2*pageItems {
			v.t.Fatalf("after %v, a page of %d has the progress %v and the cursor %q", progress, len(page.Keys), page.Progress, page.Cursor)
		}
		names, q.Cursor, progress = append(names, namesOf(page.Keys)...), page.Cursor, page.Progress
	}
	slices.Sort(names)
	return names
}

var ordinaryPage = cost{600, 32 << 10, 16 << 10}

func TestSearch(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.fill("MSET", 500, "k:%d v")
		n.run("HSET h:1 f v", fmt.Sprint("PEXPIREAT h:1 ", far), "SADD s:1 m", "SELECT 3", "SET elsewhere v")
		v := n.visit()
		all := search(v, KeysQuery{}, ordinaryPage)
		want(t, len(slices.Compact(slices.Clone(all))), 502)
		want(t, len(all), 502)
		want(t, search(v, KeysQuery{Pattern: " ?:1\n"}, ordinaryPage), []string{"h:1", "k:1", "s:1"})
		want(t, search(v, KeysQuery{Type: "set"}, ordinaryPage), []string{"s:1"})
		want(t, search(v, KeysQuery{Attr: "volatile"}, ordinaryPage), []string{"h:1"})
		want(t, search(v, KeysQuery{DB: 3}, ordinaryPage), []string{"elsewhere"})
		want(t, search(v, KeysQuery{DB: 4}, ordinaryPage), nil)

		atOnce := cost{5, 200, 200}
		want(t, search(v, KeysQuery{Pattern: "k:77"}, atOnce), []string{"k:77"})
		for _, q := range []KeysQuery{{Pattern: "k:"}, {Pattern: "k:7", Type: "hash"}, {Pattern: "k:7", Attr: "volatile"}, {Pattern: "h:1", Attr: "permanent"}} {
			want(t, search(v, q, atOnce), nil)
		}
		n.run("SELECT 0")
		want(t, call(v, Keys, KeysQuery{Pattern: "h:1"}), KeysResult{
			Now: n.Status().Time, Progress: 1,
			Keys: []KeySummary{{Name: plain("h:1"), Type: "hash", Bytes: n.do("MEMORY", "USAGE", "h:1").integer(), Deadline: far}},
		})
	})
}

func TestHostileNamesAreListedFoundAndOpened(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		for name := range hostileNames {
			n.do("SET", name, name)
		}
		v := n.visit()
		want(t, search(v, KeysQuery{}, ordinaryPage), slices.Sorted(maps.Values(hostileNames)))
		want(t, search(v, KeysQuery{Pattern: `*\u{202E}*`}, ordinaryPage), []string{`exe.\u{202e}gpj\u{2066}`})
		want(t, search(v, KeysQuery{Pattern: `[\xf8-\xff]*`}, ordinaryPage), []string{`\xff\xc3(\xed\xa0\x80`})
		for name, shown := range hostileNames {
			if name != "" {
				want(t, search(v, KeysQuery{Pattern: shown}, ordinaryPage), []string{shown})
			}
			want(t, call(v, Key, KeyQuery{Name: Text{Escaped: shown}}).String, new(nameOf(name)))
		}
	})
}

func TestLongNamesAreFetchedFewAtATimeAndCanBeOpened(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		const size = maxScanBytes
		for i := range 4 {
			n.do("SET", strings.Repeat("*", size-1)+fmt.Sprint(i), fmt.Sprint(i), "EX", "100")
		}
		v, oneName := n.visit(), cost{10, 4*size + 1000, size + 8000}
		var values []string
		for q := (KeysQuery{}); len(values) < 4; {
			page := call(v, Keys, q)
			v.wantCost(oneName)
			q.Cursor = page.Cursor
			name := page.Keys[0].Name
			want(t, name, Text{Escaped: strings.Repeat("*", maxNameBytes), Length: size, Cut: true, Hash: name.Hash})
			values = append(values, call(v, Key, KeyQuery{Name: name}).String.Escaped)
			name.Hash++
			want(t, call(v, Key, KeyQuery{Name: name}).Type, noType)
		}
		want(t, slices.Sorted(slices.Values(values)), []string{"0", "1", "2", "3"})

		want(t, call(v, new(Survey).Step, SurveyQuery{}).Scanned, 1)
		v.wantCost(oneName)
		want(t, len(call(v, Policies, PoliciesQuery{}).Next), 1)
		v.wantCost(oneName)
	})
}

func TestAPageEndsThoughItHasFoundNothing(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.fill("MSET", maxExamined*5/4, "%d v")
		v, fruitless := n.visit(), cost{12, 1000, 1000}
		keys := call(v, Keys, KeysQuery{Pattern: "x*"})
		v.wantCost(fruitless)
		leases := call(v, Leases, LeasesQuery{})
		v.wantCost(fruitless)
		if keys.Cursor == "" || keys.Cursor != leases.Cursor || keys.Progress < 0.79 || keys.Progress > 0.81 {
			t.Errorf("it found %+v and %+v", keys, leases)
		}
		want(t, call(v, Leases, LeasesQuery{Cursor: leases.Cursor}).Progress, 1)

		v = n.visit("~app:* +@read")
		keys = call(v, Keys, KeysQuery{})
		v.wantCost(cost{2*maxScanned + 12, 256 << 10, 256 << 10})
		if len(keys.Keys) > 0 || keys.Cursor == "" {
			t.Errorf("a user with no keys got %+v", keys)
		}
	})
}

func TestLeases(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		token := n.do("LEASE", "ACQUIRE", "app:lock", "w\xff", "30000").integer()
		deadline := n.do("PEXPIRETIME", "app:lock").integer()
		n.run("LEASE ACQUIRE secret:lock w 30000", "LEASE ACQUIRE app:ended w 10", "SET app:string v")
		time.Sleep(10 * time.Millisecond)
		want(t, len(call(n.visit(), Leases, LeasesQuery{}).Leases), 2)

		held := Lease{plain("app:lock"), Text{Escaped: `w\xff`, Length: 2}, token, deadline}
		v := n.visit("~app:* +@read")
		got := call(v, Leases, LeasesQuery{})
		want(t, got.Leases, []Lease{held})
		wantDenied(t, got.Denied, "leases %R~*")
		want(t, call(v, Key, KeyQuery{Name: held.Key}).Lease, &held)
	})
}

func TestARestrictedUserSeesItsOwnKeys(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("SET app:a 1 EX 100", "SET secret:a 2", "SET drop:a 3")
		v := n.visit("~app:* %W~drop:* +@read")
		want(t, search(v, KeysQuery{}, ordinaryPage), []string{"app:a"})
		want(t, call(v, Keys, KeysQuery{}).Denied, []Denial{{"keys", "%R~*", "To see all keys, this user needs the right to read more keys, such as %R~*."}})
		want(t, call(v, Keys, KeysQuery{Pattern: "secret:a"}), call(v, Keys, KeysQuery{Pattern: "secret:missing"}))
		own := call(v, Key, KeyQuery{Name: plain("app:a")})
		want(t, own.String, new(plain("1")))
		wantDenied(t, own.Denied)

		for _, name := range []string{"secret:a", "secret:missing", "drop:a"} {
			_, err := Key(t.Context(), v.conn, KeyQuery{Name: plain(name)})
			want(t, rediserr.KindOf(err), rediserr.KeyDenied)
			want(t, err.Error(), "This user needs a rule that lets it read the key, such as %R~*.")
		}
		_, err := Keys(t.Context(), v.conn, KeysQuery{DB: 1})
		want(t, rediserr.KindOf(err), rediserr.CommandDenied)

		v = n.visit("~app:* +@read -scan -memory")
		wantDenied(t, call(v, Keys, KeysQuery{}).Denied, "keys +scan")
		found := call(v, Keys, KeysQuery{Pattern: "app:a"})
		want(t, found.Keys, []KeySummary{{Name: plain("app:a"), Type: "string", Deadline: own.Deadline}})
		wantDenied(t, found.Denied, "bytes +memory|usage")

		unread := call(n.visit("~app:* +@read -getrange"), Key, KeyQuery{Name: plain("app:a")})
		want(t, unread.KeySummary, own.KeySummary)
		wantDenied(t, unread.Denied, "value +getrange")

		// Nothing shows which of the names this user may access.
		want(t, call(n.visit("~app:* +scan"), Keys, KeysQuery{}).Keys, nil)
	})
}

func TestAUserWithoutTIMELearnsClusterTimeFromADeadline(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("SET key v EX 100", "SADDEX set EX 100 MEMBERS 1 m")
		v := n.visit("~* +@read")
		for family, args := range map[string][]string{"": {"key"}, "s": {"set", "members", "1", "m"}} {
			r := newReader(t.Context(), v.conn)
			r.now = 0
			r.learnTime(family, args...)
			want(t, r.now, n.Status().Time)
		}
	})
}

func TestBadQueries(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("SET string v", "HSET hash f v", "RPUSH list a", "XADD stream * f v")
		conn := n.visit().conn
		check := func(q string, err error) {
			if !errors.Is(err, ErrQuery) {
				t.Errorf("%.100s: %v", q, err)
			}
		}
		for _, q := range []KeysQuery{
			{DB: -1}, {DB: 16}, {Type: "tree"}, {Attr: "p"}, {Cursor: "-1"}, {Pattern: strings.Repeat("?", 2000)}, {Pattern: strings.Repeat("a", 9000)},
		} {
			_, err := Keys(t.Context(), conn, q)
			check(fmt.Sprint(q), err)
		}
		for key, cursor := range map[string]string{"string": "string:18446744073709551615", "hash": "hash:x", "list": "list:-1", "stream": "stream:1", "none": "7"} {
			_, err := Key(t.Context(), conn, KeyQuery{Name: plain(key), Cursor: cursor})
			check(cursor, err)
		}
		_, err := Cluster(t.Context(), conn, ClusterQuery{History: "{"})
		check("history", err)
	})
}
