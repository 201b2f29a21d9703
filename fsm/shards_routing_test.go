package fsm_test

import (
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/fsm/slots"
)

// The key a is in slot 15495, and b in slot 3300.

func TestAShardRunsOnlyWhatIsForItsSlots(t *testing.T) {
	shards := newShards(t, 2, start)
	moveSlots(shards[0], shards[1], slotsOf("a"))
	s := shards[0]
	for line, want := range map[string]string{
		"SET b 1":                     "OK",
		"MSET {b}1 1 {b}2 2":          "OK",
		"GET a":                       "MOVED 15495 s2:6379",
		"SET a 1":                     "MOVED 15495 s2:6379",
		"WATCH a":                     "MOVED 15495 s2:6379",
		"SPUBLISH a hello":            "MOVED 15495 s2:6379",
		"EVAL GET,b 1 a":              "MOVED 15495 s2:6379",
		"EXEC GET a | EVAL GET,b 1 a": "MOVED 15495 s2:6379",
		"ONCE {a}once 100 INCR a":     "MOVED 15495 s2:6379",
		"MGET b c":                    "CROSSSLOT",
		"EXEC SET b 1 | SET c 1":      "CROSSSLOT",
		"ONCE once 100 INCR b":        "CROSSSLOT",
		"EVAL SET,c,1 1 b":            "[OK]",
		"EVAL SET,a,1 1 b":            "[ERR Script attempted to access a non local key",
		"EXEC SELECT 0":               "[OK]",
		"EXEC SELECT 1":               "[ERR SELECT is not allowed in cluster mode",
		"MOVE b 1":                    "ERR MOVE is not allowed",
		"SWAPDB 0 1":                  "ERR SWAPDB is not allowed",
		"COPY b {b}3 DB 1":            "ERR Copying to another database",
		"SORT {b}list BY weight*":     "ERR BY option of SORT denied in Cluster mode",
		"SORT_RO {b}list GET *{b}":    "ERR GET option of SORT denied in Cluster mode",
		"SORT {b}list BY {b}* GET #":  "[]",
	} {
		s.says(line, want)
	}
	s.DB = 3 // as on a connection from before the cluster was sharded
	s.says("SET b 1", "ERR the cluster has been sharded")
}

func TestCommandsWaitWhileTheirSlotChangesItsOwner(t *testing.T) {
	shards := newShards(t, 2, start)
	source, target := shards[0], shards[1]
	source.says("SET a 1", "OK")
	m := beginMove(source, target, slotsOf("a"))
	m.copyChanges()
	source.says("INCR a", "2")
	target.says("GET a", "MOVED 15495 s1:6379")
	target.says("DBSIZE", "0")

	m.freezeAndPrepare()
	for _, line := range []string{"GET a", "INCR a", "EXEC GET a", "EVAL GET,b 1 a", "EVAL INCR,a 0", "ONCE {a}once 100 INCR a"} {
		source.waits(line)
		target.waits(line)
	}
	source.waits("EVAL SET,b,1;INCR,a 0")
	source.waits("FLUSHALL")
	target.waits("FLUSHALL")
	source.waits("EXPIRY POLICY SET a MAX 1")
	source.says("GET b", "nil")
	source.says("DBSIZE", "1")

	m.handOver()
	source.says("GET a", "MOVED 15495 s2:6379")
	source.says("DBSIZE", "0")
	target.says("GET a", "2")
}

func TestAReleaseBreaksTheWatchesInItsSlots(t *testing.T) {
	shards := newShards(t, 2, start)
	s := shards[0]
	for conn, key := range []string{"a", "b"} {
		s.Conn = uint64(conn + 1)
		s.says("WATCH "+key, "OK")
	}
	moveSlots(shards[0], shards[1], slotsOf("a"))
	shards[1].says("SET a changed", "OK")
	moveSlots(shards[1], shards[0], slotsOf("a"))
	s.says("EXEC SET b 1", "[OK]")
	s.Conn = 1
	s.says("EXEC SET a 1", "nil")
}

func TestOnlyTheFirstShardChangesWhatAllShare(t *testing.T) {
	shards := newShards(t, 2, start)
	for _, line := range []string{
		"ACL SETUSER ada on", "EXPIRY POLICY SET b MAX 500", "CONFIG SET notify-keyspace-events Ex maxmemory 1gb", "LEASE RAISE 99999999",
	} {
		shards[1].says(line, "ERR the cluster has just been sharded")
		revision := shards[0].state().Revision
		shards[0].says(line, "")
		expect(t, line+": the revision", shards[0].state().Revision, revision+1)
	}
	moveSlots(shards[0], shards[1], slotsOf("a", "b"))
	updateAll(shards)
	s := shards[1]
	s.says("EXEC SET b 1 | PTTL b", "[OK 500]")
	s.says("LEASE ACQUIRE a me 100", "100000000")
	s.says("CONFIG GET notify-keyspace-events", "[notify-keyspace-events xE]")
	expect(t, "maxmemory", s.Machine.Progress().Memory.MaxMemory, 1<<30)
	expect(t, "the user's ID", s.Machine.Users().Named("ada").ID, shards[0].Machine.Users().Named("ada").ID)
}

func TestWhatCannotBecomeAShard(t *testing.T) {
	first := newShards(t, 1, start)[0]
	first.must(&shard.Enlist{Shard: shard.Shard{Group: "second"}})
	adoption := first.Machine.Adoption()
	adoption.To = 2
	for line, mayBeFirst := range map[string]bool{
		"SET k v": true, "EXPIRY POLICY SET k MAX 1": true, "ACL SETUSER ada": true,
		"EXEC SELECT 2 | SET k v": false, "EXEC SELECT 2 | EXPIRY POLICY SET k MAX 1": false,
		"IMPORT BEGIN r old:6379": false, "BACKUP LOAD id 0 TEN": false,
	} {
		s := testShard{fsmtest.New(start), t}
		s.says(line, "")
		s.refuses(&adoption, reply.Generic)
		expect(t, line+": it becomes the first shard", !s.step(&shard.Init{Cluster: "other"}).IsError(), mayBeFirst)
		s.refuses(&adoption, reply.Generic)
	}
}

func TestAShardRestoresOnlyItsOwnKeys(t *testing.T) {
	backupWith := func(key string) string {
		d := fsmtest.New(start)
		d.Do("SET", key, "restored")
		return backupOf(d.Machine)
	}
	shards := newShards(t, 2, start)
	s := shards[1]
	m := beginMove(shards[0], s, slotsOf("a"))
	expect(t, "during a move", s.Do("BACKUP", "LOAD", "id", "0", backupWith("a")).Code(), reply.Busy)
	m.freezeAndPrepare()
	m.handOver()
	s.sweep()

	expect(t, "another shard's key", s.Do("BACKUP", "LOAD", "id", "0", backupWith("b")).Code(), reply.Generic)
	expect(t, "its own key", s.Do("BACKUP", "LOAD", "id", "0", backupWith("a")).Code(), "")
	s.refuses(s.begin(1, slotsOf("a")), reply.Busy)
	s.says("BACKUP COMMIT id", "OK")
	s.says("GET a", "restored")
}

func TestAShardReportsItsOwnShareOfARestore(t *testing.T) {
	whole, shards := fsmtest.New(start), newShards(t, 2, start)
	do(whole, "MSET a 1 b 2 f 3")
	moveSlots(shards[0], shards[1], slotsOf("a"))
	parts, err := splitBackup(backupOf(whole.Machine), []slots.Set{shards[0].state().Owned, shards[1].state().Owned})
	expect(t, "the error", err, nil)
	for i, want := range []int{2, 1} {
		var got int
		shards[i].Do("BACKUP", "LOAD", "id", "0", parts[i])
		shards[i].Applied = func(out fsm.Outcome) { got = out.Notices.Restore.Keys }
		shards[i].says("BACKUP COMMIT id", "OK")
		expect(t, "the keys in the notice", got, want)
	}
}
