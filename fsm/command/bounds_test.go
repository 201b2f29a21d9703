package command_test

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unsafe"

	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
)

// naming returns a command that goes on with numkeys, and the key that many times.
func naming(command, key string, times int) []string {
	return slices.Concat(strings.Fields(command), []string{strconv.Itoa(times)}, slices.Repeat([]string{key}, times))
}

func TestCommandsRefuseLongPatterns(t *testing.T) {
	d := fsmtest.New(1000)
	d.Do("HSET", "h", "h", "v")
	d.Do("SADD", "s", "h")
	d.Do("ZADD", "z", "1", "h")
	longest := "h" + strings.Repeat("*", glob.MaxWild)
	for _, command := range []string{"KEYS", "SCAN 0 MATCH", "HSCAN h 0 MATCH", "SSCAN s 0 MATCH", "ZSCAN z 0 MATCH"} {
		found := d.Do(append(strings.Fields(command), longest)...)
		if len(found.Items) == 2 {
			found = found.Items[1]
		}
		if !slices.Contains(textsIn(found), "h") {
			t.Errorf("%s at the limit: got %v", command, found)
		}
		const want = "ERR a pattern may have at most 1024 bytes from its first wildcard on"
		if got := d.Do(append(strings.Fields(command), longest+"*")...); got.Text != want {
			t.Errorf("%s past the limit: got %v", command, got)
		}
	}
}

func TestWeightedOperationsLimitRepeatedKeys(t *testing.T) {
	const most = 4 + 1000 // mentions of a key that counts as 1000 members
	d := fsmtest.New(1000)
	d.Do(numbered(1000, "SADD", "many")...)
	d.Do("SADD", "long", strings.Repeat("m", 999*256))
	d.Do("SET", "target", "kept")
	for _, key := range []string{"many", "long"} {
		for _, command := range []string{"ZUNION", "ZINTER", "ZUNIONSTORE target", "ZINTERSTORE target"} {
			const want = "ERR keys that are named more than 4 times may add at most 1000000 members to the input"
			if got := d.Do(naming(command, key, most+1)...); got.Text != want || d.Do("GET", "target").Text != "kept" {
				t.Errorf("%s of %s: got %.99s", command, key, got.Text)
			}
		}
	}
	for _, command := range []string{"ZUNION", "ZINTER"} {
		got := d.Do(append(naming(command, "long", most), "WITHSCORES")...)
		if len(got.Items) != 2 || got.Items[1].Text != strconv.Itoa(most) {
			t.Errorf("%s at the limit: got %d items, %q", command, len(got.Items), got.Text)
		}
	}
}

// Each would take a billion steps if it read the key at every mention.
func TestOtherAlgebraReadsRepeatedKeysOnce(t *testing.T) {
	const members, times = 10_000, 100_000
	d := fsmtest.New(1000)
	d.Do(numbered(members, "SADD", "k")...)
	d.Do(numbered(members+1, "SADD", "more")...)
	mentions := slices.Repeat([]string{"k"}, times)
	for command, want := range map[string]int64{
		"SINTERCARD 100001 more": members, "ZINTERCARD 100001 more": members, "SUNIONSTORE target more": members + 1,
		"SDIFFSTORE target more": 1, "ZDIFFSTORE target 100001 more": 1, "ZDIFFSTORE target 100001 k": 0,
	} {
		if got := d.Do(append(strings.Fields(command), mentions...)...); got.Kind != reply.KindInt || got.Int != want {
			t.Errorf("%s: got %v, want %d", command, got, want)
		}
	}
}

// allocatedBy runs a command, and returns its reply with the bytes that it allocated.
func allocatedBy(d *fsmtest.Driver, command string) (reply.Value, int) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	value := d.Do(strings.Fields(command)...)
	runtime.ReadMemStats(&after)
	return value, int(after.TotalAlloc - before.TotalAlloc)
}

func oneOfEach() *fsmtest.Driver {
	d := fsmtest.New(1000)
	for _, command := range []string{"SET k a", "HSET h a 1", "SADD s a", "ZADD z 1 a", "RPUSH l a"} {
		d.Do(strings.Fields(command)...)
	}
	return d
}

func TestHugeNumbersAllocateNothing(t *testing.T) {
	for _, command := range []string{
		"SETRANGE k # a", "GETRANGE k 0 #", "SCAN 0 COUNT #", "MSETEX # k a", "MEMORY USAGE h SAMPLES #", "INCRBYFLOAT f 1e#",
		"HRANDFIELD h #", "HRANDFIELD h -#", "HSCAN h 0 COUNT #", "HTTL h FIELDS # a", "HGETEX h FIELDS # a",
		"SRANDMEMBER s #", "SRANDMEMBER s -#", "SPOP s #", "SSCAN s 0 COUNT #", "SINTERCARD # s", "SINTERCARD 1 s LIMIT #",
		"ZRANDMEMBER z #", "ZRANDMEMBER z -#", "ZPOPMIN z #", "ZMPOP 1 z MAX COUNT #", "ZSCAN z 0 COUNT #", "ZUNION # z",
		"ZRANGE z -# #", "ZRANGE z 0 1 BYSCORE LIMIT 0 #", "ZREMRANGEBYRANK z -# #", "ZADD z 1.00000000000000000001e-# a",
		"LRANGE l -# #", "LTRIM l -# #", "LPOP l #", "LMPOP # l LEFT", "LMPOP 1 l LEFT COUNT #", "LREM l -# a",
		"LPOS l a RANK -# COUNT # MAXLEN #", "BLPOP l 1e#",
	} {
		for _, number := range []string{"100000000", "9223372036854775807"} {
			command := strings.ReplaceAll(command, "#", number)
			if _, bytes := allocatedBy(oneOfEach(), command); bytes > 256<<10 {
				t.Errorf("%s allocated %d bytes", command, bytes)
			}
		}
	}
}

func TestRepeatedPicksAllocateLittleMoreThanTheirReply(t *testing.T) {
	for _, command := range []string{"HRANDFIELD h -50000 WITHVALUES", "SRANDMEMBER s -50000", "ZRANDMEMBER z -50000 WITHSCORES"} {
		got, bytes := allocatedBy(oneOfEach(), command)
		if held := len(got.Items) * int(unsafe.Sizeof(got)); bytes > 2*held {
			t.Errorf("%s allocated %d bytes for a reply of %d", command, bytes, held)
		}
	}
}
