package clustertest

import "testing"

func TestImportFromTenureKeepsTheDeadlinesOfMembers(t *testing.T) {
	t.Parallel()
	from, to := loneNode(t).Addr, loneNode(t)
	source := openSession(t, from)
	source.lines("SADD set a b c", "SEXPIRE set 1000 MEMBERS 2 a c", "ZADD zset 0.1 a inf b 3 c", "ZEXPIRE zset 1000 MEMBERS 1 b")
	source.all(
		numbered("SADD large:set", severalPages, "m%d"), numbered("SEXPIRE large:set 2000 MEMBERS 3000", 3000, "m%d"),
		numbered("ZADD large:zset", severalPages, "%d.5", "m%d"), numbered("ZEXPIRE large:zset 2000 MEMBERS 3000", 3000, "m%d"),
	)
	startImport(t, from, to.Addr).expect(0, "4 copied")
	expectContents(t, to.Addr, contents(t, from))

	t.Log("members change once listed")
	to.Expect("FLUSHALL", "OK")
	source.lines("DEL set large:set large:zset")
	stop := holdUp(t, from, "ZMSCORE", 1)
	run := startImport(t, stop.addr, to.Addr)
	stop.meanwhile(func() { source.lines("ZREM zset a b", "ZADD zset 7 b") })
	run.expect(0, "1 copied")
	expectContents(t, to.Addr, contents(t, from))
}

func TestImportUnderTheTargetsPolicies(t *testing.T) {
	t.Parallel()
	from, to := importSource(t), loneNode(t)
	source, target := openSession(t, from), openSession(t, to.Addr)
	source.lines("SELECT 3", "XADD expired 1-1 from source")
	for _, prefix := range []string{"capped:", "default:", "free:"} {
		source.all(numbered("RPUSH "+prefix+"large", severalPages, "%d"), []string{"RPUSH", prefix + "small", "a"})
	}
	target.lines("SELECT 3", "EXPIRY POLICY SET default: DEFAULT 5000000", "EXPIRY POLICY SET free:", "XADD expired 2-2 from target")
	target.do("EXPIRY", "POLICY", "SET", "", "MAX", "9000000", "FEED", "expired")

	startImport(t, from, to.Addr).expect(1, `db 3: the policy of the prefix ""`, "EXPIRY POLICY SET tenure-import:")
	if keys := target.do("DBSIZE").Int; keys != 1 {
		t.Fatalf("a refused import left %d keys, want only the feed", keys)
	}

	target.lines("EXPIRY POLICY SET tenure-import:")
	startImport(t, from, to.Addr).expect(1, "warning: the target's db 3 has DEFAULT, MAX, IDLE or LIFETIME policies", "6 copied",
		`not copied: db 3, key "expired": the target has an expiry feed of that name`)
	for prefix, want := range map[string]int64{"capped:": 9000, "default:": 5000, "free:": -1} {
		for _, size := range []string{"small", "large"} {
			if got := target.do("TTL", prefix+size).Int; got > want || got < want-100 {
				t.Errorf("%s%s has a TTL of %d, want nearly %d", prefix, size, got, want)
			}
		}
	}
	if feed := target.do("XRANGE", "expired", "-", "+").Items; len(feed) != 1 || feed[0].Items[0].Text != "2-2" {
		t.Errorf("the feed has changed: %v", feed)
	}
}
