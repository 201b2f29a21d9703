package clustertest

import (
	"fmt"
	"testing"
)

func TestImportNamesTheSourcesLeasesAndOnceRecords(t *testing.T) {
	t.Parallel()
	from, to := loneNode(t), loneNode(t)
	openSession(t, from.Addr).lines("LEASE ACQUIRE lock owner 1000000", "ONCE request 1000000 INCR counter")
	startImport(t, from.Addr, to.Addr).expect(1,
		`not copied: db 0, key "lock": it is a lease, which cannot be copied`,
		`not copied: db 0, key "request": it is a ONCE record, which cannot be copied`,
		"1 copied, 0 expired or deleted meanwhile, 2 not copied")
	to.Expect("KEYS *", "[counter]")
}

func TestImportReplacesNoLeaseOrOnceRecordOfTheTarget(t *testing.T) {
	t.Parallel()
	const reason = "the target has a lease or a ONCE record of that name"
	from, to := importSource(t), loneNode(t)
	source, target := openSession(t, from), openSession(t, to.Addr)
	sizes := []string{"string", "small", "large"}
	for _, kind := range []string{"lease", "once", "free"} {
		source.lines("SET "+kind+":string v", "HSET "+kind+":small f v")
		source.all(numbered("RPUSH "+kind+":large", severalPages, "%d"))
	}
	says := []string{"3 copied, 0 expired or deleted meanwhile, 6 not copied"}
	for _, size := range sizes {
		target.lines("LEASE ACQUIRE lease:"+size+" owner 1000000", "ONCE once:"+size+" 1000000 DEL nothing")
		says = append(says, fmt.Sprintf(`key "lease:%s": %s`, size, reason), fmt.Sprintf(`key "once:%s": %s`, size, reason))
	}
	startImport(t, from, to.Addr).expect(1, says...)
	for _, size := range sizes {
		to.Expect("TYPE lease:"+size, "lease")
		to.Expect("TYPE once:"+size, "once")
	}
	to.Expect("EXISTS free:string free:small free:large", "3")
	to.Expect("DBSIZE", "9")

	t.Log("the lease is taken while a large key is being built")
	target.lines("FLUSHALL")
	source.all([]string{"FLUSHALL"}, numbered("RPUSH k", severalPages, "%d"))
	stop := holdUp(t, to.Addr, "RENAME", 1)
	run := startImport(t, from, stop.addr)
	stop.meanwhile(func() { target.lines("LEASE ACQUIRE k owner 1000000") })
	run.expect(1, `key "k": `+reason)
	to.Expect("TYPE k", "lease")
	to.Expect("KEYS *", "[k]")
}
