package inspect

import (
	"fmt"
	"testing"
	"time"
)

func TestPoliciesFeedsAndTheNextExpiries(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("EXPIRY POLICY SET app:a: DEFAULT 10 FEED app:feed WITHVALUES MAXLEN 500", "EXPIRY POLICY SET app:b: FEED app:feed",
			fmt.Sprintf("EXPIRY POLICY SET lock: MAX %d NOEVICT FEED unused", int64(1<<53+1)),
			"XGROUP CREATE app:feed mailers 0 MKSTREAM", "MSET app:a:1 v app:a:2 v app:a:3 v")
		for n.do("XLEN", "app:feed").integer() < 3 {
			time.Sleep(10 * time.Millisecond)
		}
		read := n.do("XREADGROUP", "GROUP", "mailers", "m1", "COUNT", "1", "STREAMS", "app:feed", ">").field("app:feed").item(0).item(0).text()
		n.run("HSETEX hash PXAT 4102444800000 FIELDS 1 f v", fmt.Sprint("SET key v PXAT ", far))

		feed := Feed{
			Name: plain("app:feed"), Length: 3, Bytes: n.do("MEMORY", "USAGE", "app:feed").integer(),
			Groups: []Group{{Name: plain("mailers"), Consumers: 1, Pending: 1, Lag: new(int64(2)), LastDelivered: read}},
		}
		want(t, call(n.visit(), Policies, PoliciesQuery{}), PoliciesResult{
			Now: n.Status().Time,
			Policies: []Policy{
				{Prefix: plain("app:a:"), Pattern: "app:a:*", DefaultMS: 10, Feed: &feed.Name, WithValues: true, MaxLen: 500},
				{Prefix: plain("app:b:"), Pattern: "app:b:*", Feed: &feed.Name},
				{Prefix: plain("lock:"), Pattern: "lock:*", MaxMS: 1<<53 + 1, NoEvict: true, Feed: new(plain("unused"))},
			},
			Feeds: []Feed{feed, {Name: plain("unused")}},
			Next:  []Upcoming{{plain("hash"), "hash", new(plain("f")), 4102444800000}, {plain("key"), "string", nil, far}},
		})

		got := call(n.visit("~app:* +@read"), Policies, PoliciesQuery{})
		want(t, got.Feeds, []Feed{feed})
		want(t, got.Next, nil)
		wantDenied(t, got.Denied, "feeds %R~*", "held +info", "next %R~*")
	})
}

func TestSlowlog(t *testing.T) {
	onNode(t, func(n *testNode) {
		t := n.t
		n.run("CLIENT SETNAME app", "CONFIG SET slowlog-log-slower-than 0", "GET \xff")
		got := call(n.visit(), Slowlog, SlowlogQuery{})
		want(t, got.Entries[0].Args, []Text{plain("GET"), {Escaped: `\xff`, Length: 1}})
		want(t, got.Entries[0].ClientName, plain("app"))
		want(t, got.Entries[0].Time, got.Now/1000*1000)
		want(t, got.ThresholdUsec, new(int64(0)))

		got = call(n.visit("~* +@read"), Slowlog, SlowlogQuery{})
		want(t, got.Entries, nil)
		want(t, got.Denied, []Denial{{"entries", "+slowlog|get", "To see the slow log, this user needs the right +slowlog|get."}})
	})
}
