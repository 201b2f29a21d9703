package fsm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// keySize is what a key of numbered("SET x:%05d v") counts for.
const keySize = 97 + len("x:00000") + len("v")

// numbered returns the commands that a format gives for the numbers from 0 up to n.
func numbered(format string, n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf(format, i))
	}
	return lines
}

// inOneEntry runs commands as one pipeline, and counts those that get OOM.
func inOneEntry(d *fsmtest.Driver, lines []string) (refused int) {
	for _, value := range d.Write(pipeline(lines...).Calls...).Replies {
		if strings.HasPrefix(value.Text, "OOM") {
			refused++
		}
	}
	return refused
}

func countKeys(d *fsmtest.Driver, pattern string) int { return len(d.Do("KEYS", pattern).Items) }

func limitTo(d *fsmtest.Driver, bytes int64, policy string) {
	if value := d.Do("CONFIG", "SET", "maxmemory", fmt.Sprint(bytes), "maxmemory-policy", policy); value.IsError() {
		panic(value.Text)
	}
}

// Each group of keys is the one that some policies must evict first.
func TestEachPolicyEvictsItsOwnKind(t *testing.T) {
	const size = 400
	for policy, want := range map[string]string{
		"allkeys-lru": "unread", "allkeys-lfu": "seldom", "allkeys-lrm": "stale",
		"volatile-lru": "unread", "volatile-lfu": "seldom", "volatile-lrm": "stale", "volatile-ttl": "ending",
	} {
		d := fsmtest.New(start)
		limitTo(d, 1<<30, policy)
		step := func(format string, times int, groups ...string) {
			d.Advance(time.Second)
			for _, group := range groups {
				inOneEntry(d, slices.Repeat(numbered(strings.Replace(format, "@", group, 1), size), times))
			}
		}
		if strings.HasPrefix(policy, "volatile") {
			step("SET @:%d v", 1, "lasting")
		}
		step("SET @:%d v EX 9000", 1, "stale")
		step("SET @:%d v EX 9000", 1, "unread")
		step("SET @:%d v EX 100", 1, "ending")
		step("GET @:%d", 2, "unread")
		step("GET @:%d", 2, "stale", "ending")
		step("SET @:%d v EX 9000", 1, "seldom")

		limitTo(d, d.Machine.Progress().Bytes-int64(size/4*keySize), policy)
		d.Evict()
		for _, group := range []string{"stale", "unread", "ending", "seldom"} {
			lost := size - countKeys(d, group+":*")
			if group == want && lost < size/5 || group != want && lost > size/40 {
				t.Errorf("%s evicted %d of the %s keys", policy, lost, group)
			}
		}
		expect(t, policy+": keys without a deadline", countKeys(d, "lasting:*")%size, 0)
	}
}

func TestProtectedKeysOutlastEveryPolicy(t *testing.T) {
	for policy := eviction.NoEviction + 1; policy <= eviction.LastPolicy; policy++ {
		d := fsmtest.New(start)
		do(d, "EXPIRY POLICY SET lock: NOEVICT", "EXPIRY POLICY SET lock:spare: DEFAULT 5000", "EXPIRY POLICY SET fed: FEED feed",
			"SET lock:a v EX 9", "SET lock:spare:a v", "SET fed:a v EX 9", "XADD feed * f v", "LEASE ACQUIRE lease me 9000",
			"ONCE once 9000 SET plain v EX 9")
		limitTo(d, 1, policy.String())
		d.Evict()
		left := d.Do("KEYS", "*").Items
		slices.SortFunc(left, func(a, b reply.Value) int { return strings.Compare(a.Text, b.Text) })
		expect(t, policy.String(), text(left), "fed:a feed lease lock:a once")
		expect(t, policy.String()+": a write", d.Do("SET", "k", "v").Code(), "OOM")

		do(d, "EXPIRY POLICY DEL lock:")
		expect(t, policy.String()+": once its policy has ended", do(d, "DEL none", "EXISTS lock:a"), "0 0")
	}
}

func TestAVictimThatGainsProtectionInItsEntryStays(t *testing.T) {
	for _, line := range []string{"EXPIRY POLICY SET k NOEVICT", "PERSIST k", "CONFIG SET maxmemory-policy noeviction", "CONFIG SET maxmemory 0"} {
		n := newNode(t)
		e := n.entry(start, "SET k v EX 9", line)
		e.ClusterVersion, e.MaxMemory, e.Policy, e.Victims = command.LatestVersion(), 1, eviction.VolatileLRU, []fsm.Victim{{Key: "k"}}
		n.apply(e)
		expect(t, line, n.read(start, "GET k"), "v")
	}
}

func TestAPipelineLargerThanMaxmemory(t *testing.T) {
	const room = 100
	d := fsmtest.New(start)
	do(d, "EXPIRY POLICY SET p: NOEVICT")
	limitTo(d, int64(room*keySize), "allkeys-lru")
	expect(t, "refusals of keys that can be evicted", inOneEntry(d, numbered("SET c:%05d v", 5*room)), 0)
	d.Evict()
	expect(t, "keys afterwards", countKeys(d, "*"), room)

	// As under noeviction, the write that crosses the limit is the last.
	expect(t, "refusals of protected keys", inOneEntry(d, numbered("SET p:%05d v", 5*room)), 4*room-1)
	expect(t, "other keys afterwards", countKeys(d, "c:*"), 0)
}

func TestWritesAtTheLimitNeedNoEntriesOfTheirOwn(t *testing.T) {
	const room = 300
	d := fsmtest.New(start)
	limitTo(d, int64(room*keySize), "allkeys-lru")
	for _, line := range numbered("SET c:%05d v", 3*room) {
		d.Advance(20 * time.Millisecond)
		expect(t, line, do(d, line), "OK")
		expect(t, "further entries", d.Evict(), 0)
	}
	for _, line := range numbered("SET c:%05d w", 3*room)[3*room-50:] {
		do(d, line)
	}
	expect(t, "keys, after some overwrites", countKeys(d, "*"), room)
	expect(t, "evicted", d.Machine.Progress().Evicted, 2*room)
}

func TestLoweringMaxmemoryEvictsInStepsWhileWritesGoOn(t *testing.T) {
	const keys, step = 20_000, 2049
	d := fsmtest.New(start)
	inOneEntry(d, numbered("SET c:%05d v", keys))
	limitTo(d, int64(100*keySize), "allkeys-random")
	before := d.Machine.Progress().Evicted
	d.Applied = func(out fsm.Outcome) {
		if out.Progress.Evicted-before > step {
			t.Errorf("one entry evicted %d keys", out.Progress.Evicted-before)
		}
		before = out.Progress.Evicted
	}
	expect(t, "a write meanwhile", do(d, "SET c:fresh v"), "OK")
	d.Evict()
	expect(t, "keys", countKeys(d, "*"), 100)
}

// The search looks at only some of the keys for each entry.
func TestTheFewKeysThatMayBeEvictedAreFound(t *testing.T) {
	d := fsmtest.New(start)
	inOneEntry(d, slices.Concat(numbered("SET p:%05d v", 50_000), numbered("SET c:%05d v EX 9", 3)))
	limitTo(d, 1, "volatile-lru")
	if entries := d.Evict(); entries > 20 {
		t.Errorf("it took %d entries to find that nothing is left to evict", entries)
	}
	expect(t, "afterwards", do(d, "DBSIZE"), "50000")
	expect(t, "a write", d.Do("SET", "k", "v").Code(), "OOM")
}

func TestWritesWaitIfTheyOutrunEviction(t *testing.T) {
	d := fsmtest.New(start)
	inOneEntry(d, numbered("SET c:%05d v", 30_000))
	limitTo(d, 1, "allkeys-lru")
	evictor := fsm.Evictor{Machine: d.Machine}
	evictor.Plan(&fsm.Entry{})
	expect(t, "after lowering maxmemory", evictor.IsBehind(d.Machine.Progress()), false)
	do(d, "SETRANGE a 20000000 v", "SETRANGE b 20000000 v")
	expect(t, "after large writes", evictor.IsBehind(d.Machine.Progress()), true)
}

func TestAnEvictionIsAWriteToThoseWhoWatch(t *testing.T) {
	d := fsmtest.New(start)
	do(d, "CONFIG SET notify-keyspace-events Eeg", "SET k v", "WATCH k")
	var changed []string
	d.Machine.ReportChanges(true)
	d.Applied = func(out fsm.Outcome) {
		for _, change := range out.Notices.Changes.Keys {
			changed = append(changed, fmt.Sprint(change.Key, change.By))
		}
	}
	limitTo(d, 1, "allkeys-lru")
	d.Evict()
	expect(t, "invalidated", fmt.Sprint(changed), "[k0]")
	expect(t, "events", len(d.Messages), 1)
	expect(t, "the event", d.Messages[0].Channel+" "+d.Messages[0].Payload, "__keyevent@0__:evicted k")
	expect(t, "EXEC", d.Run(command.Transaction(nil)).Kind, reply.KindNullArray)
}

func TestAStoredSettingCountsBeforeTheLeadersFlag(t *testing.T) {
	d := fsmtest.New(start)
	inForce := func() string {
		d.Commit(fsm.Entry{})
		d.Machine = restore(t, fsm.New(), snapshot(d.Machine))
		return fmt.Sprint(d.Machine.Progress().Memory.MaxMemory, " ", d.Machine.Progress().Memory.Policy)
	}
	d.MaxMemory, d.Policy = 5000, eviction.VolatileTTL
	expect(t, "by flags", inForce(), "5000 volatile-ttl")
	do(d, "CONFIG SET maxmemory 0")
	d.MaxMemory, d.Policy = 6000, eviction.AllKeysLFU
	expect(t, "with one stored", inForce(), "0 allkeys-lfu")
	expect(t, "half valid", d.Do("CONFIG", "SET", "maxmemory", "1", "maxmemory-samples", "0").IsError(), true)

	source := fsmtest.New(start)
	limitTo(source, 7000, "noeviction")
	stage(d, backupOf(source.Machine), 1000, func() {})
	expect(t, "a restore", do(d, "BACKUP COMMIT id"), "OK")
	expect(t, "after that", inForce(), "0 allkeys-lfu")
	do(d, "CONFIG SET maxmemory DEFAULT")
	expect(t, "with none stored", inForce(), "6000 allkeys-lfu")
}

func TestEvictionNeedsItsClusterVersion(t *testing.T) {
	d := fsmtest.NewAt(start, versions.Eviction.Since()-1)
	for _, line := range []string{"CONFIG SET maxmemory 1", "EXPIRY POLICY SET a NOEVICT"} {
		expect(t, line, strings.Contains(do(d, line), "upgrade every node first"), true)
	}
	expect(t, "a stored reply", do(d, "SET k v", "ONCE o 9 OBJECT IDLETIME k"), "OK ERR Tenure does not record when or how often a key is accessed")
}

// A replica has seen none of the reads.
func TestEvictionKeepsTheLimitAndTheReplicasAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := fsmtest.New(start)
		do(d, "EXPIRY POLICY SET p NOEVICT")
		policy := eviction.Policy(rapid.IntRange(1, int(eviction.LastPolicy)).Draw(t, "policy"))
		limit := rapid.Int64Range(1, 2000).Draw(t, "maxmemory")
		limitTo(d, limit, policy.String())
		key := rapid.StringMatching(`[abp][0-4]`)
		forms := rapid.SampledFrom([]string{"SET K v", "SET K v PX 90", "HSET K f v", "APPEND K more", "GET K", "DEL K", "PEXPIRE K 70"})
		evictable := func() (keys []string) {
			for _, k := range d.Do("KEYS", "[ab]*").Items {
				if !policy.IsVolatile() || d.Do("PTTL", k.Text).Int >= 0 {
					keys = append(keys, k.Text)
				}
			}
			return keys
		}
		for range 40 {
			d.Advance(20 * time.Millisecond)
			d.DeleteOverdue()
			line := strings.Replace(forms.Draw(t, "command"), "K", key.Draw(t, "key"), 1)
			protected, over := countKeys(d, "p*"), d.Machine.Progress().Bytes > limit
			if strings.HasPrefix(do(d, line), "OOM") && !over {
				t.Fatalf("%s got OOM within the limit", line)
			}
			d.Commit(fsm.Entry{})
			d.Evict()
			if d.Machine.Progress().Bytes > limit && len(evictable()) > 0 {
				t.Fatalf("after %s, the data is past the limit with %q", line, evictable())
			}
			if countKeys(d, "p*") < protected && !strings.HasPrefix(line, "DEL p") {
				t.Fatalf("after %s, a protected key is gone", line)
			}
		}
		replica := fsm.New()
		replica.SetMembers(1, []string{fsmtest.Node})
		for i := range d.Log {
			fsmtest.Replay(replica, d.Log, i)
		}
		sameState(t, "a replica", replica, d.Machine)
	})
}

func TestAChangeOfSettingsRefusesNoWriteOfItsEntry(t *testing.T) {
	for _, setting := range []string{"lfu-decay-time 2", "maxmemory 9000", "maxmemory-policy allkeys-lfu", "maxmemory 9223372036854775807"} {
		d := fsmtest.New(start)
		do(d, "EXPIRY POLICY SET p: NOEVICT")
		inOneEntry(d, numbered("SET c:%05d v", 500))
		limitTo(d, d.Machine.Progress().Bytes, "allkeys-lru")
		expect(t, setting, inOneEntry(d, slices.Concat([]string{"CONFIG SET " + setting}, numbered("SET p:%05d v", 50))), 0)
		expect(t, setting+", and then", do(d, "SET k v"), "OK")
	}
}

func TestAKeyThatGetsADeadlineEndsTheOOM(t *testing.T) {
	d := fsmtest.New(start)
	inOneEntry(d, append(numbered("SET p:%05d v", 50_000), "SETRANGE large 10000 v"))
	limitTo(d, d.Machine.Progress().Bytes-1, "volatile-lru")
	d.Evict()
	expect(t, "a write", d.Do("SET", "k", "v").Code(), "OOM")
	do(d, "EXPIRE large 100")
	d.Commit(fsm.Entry{})
	d.Evict()
	expect(t, "afterwards", do(d, "EXISTS large", "SET k v"), "0 OK")
}

func TestABackupThatWouldBeEvictedIsRefused(t *testing.T) {
	source := fsmtest.New(start)
	inOneEntry(source, numbered("SET c:%05d v", 100))
	for policy, want := range map[string]reply.Code{"allkeys-lru": "OOM", "noeviction": ""} {
		d := fsmtest.New(start)
		limitTo(d, int64(99*keySize), policy)
		expect(t, policy, d.Do("BACKUP", "LOAD", "id", "0", backupOf(source.Machine)).Code(), want)
	}
}
