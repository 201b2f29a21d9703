package fsm_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// Reads that meet the string k, the field f of the hash h, or the collection k.
var (
	keyReads = []string{
		"LEASE GET k", "GET k", "MGET other k", "STRLEN k", "GETRANGE k 0 -1", "SUBSTR k 0 -1", "DIGEST k", "EXISTS k", "TOUCH k", "TYPE k",
		"TTL k", "PTTL k", "EXPIRETIME k", "PEXPIRETIME k", "KEYS *", "SCAN 0", "DBSIZE", "RANDOMKEY", "HGET k f",
		"OBJECT ENCODING k", "MEMORY USAGE k",
	}
	fieldReads = []string{
		"HGET h f", "HMGET h other f", "HEXISTS h f", "HSTRLEN h f", "HLEN h", "HKEYS h", "HVALS h", "HGETALL h",
		"HSCAN h 0 COUNT 1000", "HRANDFIELD h", "HRANDFIELD h 1000", "HRANDFIELD h -2",
		"HTTL h FIELDS 1 f", "HPTTL h FIELDS 1 f", "HEXPIRETIME h FIELDS 1 f", "HPEXPIRETIME h FIELDS 1 f",
	}
	listReads = []string{"LINDEX k 0", "LLEN k", "LPOS k v", "LRANGE k 0 -1"}
	setReads  = []string{
		"SCARD k", "SDIFF k other", "SINTER k k", "SINTERCARD 1 k", "SISMEMBER k v", "SMEMBERS k", "SMISMEMBER k v",
		"SRANDMEMBER k", "SSCAN k 0", "SUNION other k",
		"STTL k MEMBERS 1 v", "SPTTL k MEMBERS 1 v", "SEXPIRETIME k MEMBERS 1 v", "SPEXPIRETIME k MEMBERS 1 v",
	}
	sortedSetReads = []string{
		"ZCARD k", "ZCOUNT k 0 1", "ZDIFF 1 k", "ZINTER 1 k", "ZINTERCARD 1 k", "ZLEXCOUNT k - +", "ZMSCORE k v", "ZRANDMEMBER k",
		"ZRANGE k 0 -1", "ZRANGEBYLEX k - +", "ZRANGEBYSCORE k 0 1", "ZRANK k v", "ZREVRANGE k 0 -1", "ZREVRANGEBYLEX k + -",
		"ZREVRANGEBYSCORE k 1 0", "ZREVRANK k v", "ZSCAN k 0", "ZSCORE k v", "ZUNION 2 other k",
		"ZTTL k MEMBERS 1 v", "ZPTTL k MEMBERS 1 v", "ZEXPIRETIME k MEMBERS 1 v", "ZPEXPIRETIME k MEMBERS 1 v",
	}
)

// init adds the example of each read of keys that the lists above lack.
func init() {
	lists := map[command.Group]*[]string{
		command.GroupHash: &fieldReads, command.GroupList: &listReads, command.GroupSet: &setReads,
		command.GroupSortedSet: &sortedSetReads, command.GroupStream: &streamReads,
	}
	for _, spec := range unlisted(allReads()) {
		words := map[string]string{"S": "k", "H": "h", "L": "k", "T": "k", "Z": "k", "X": "k", "K": "k", "D": "other", "M": "v", "V": "v", "I": "1"}
		if spec.Group == command.GroupHash {
			words["M"] = "f"
		}
		if spec.Is(command.ReadOnly) && !spec.IsLogged() && spec.Keys != (command.Keys{}) {
			list := cmp.Or(lists[spec.Group], &keyReads)
			*list = append(*list, fsmtest.Fill(fsmtest.Example(spec), words))
		}
	}
}

func allReads() []string {
	return slices.Concat(keyReads, fieldReads, listReads, setReads, sortedSetReads, streamReads)
}

func TestReadListsAreComplete(t *testing.T) {
	for _, spec := range unlisted(allReads()) {
		if spec.Is(command.ReadOnly) && spec.HasHandler() && !spec.IsLogged() && spec.Parent == nil {
			t.Errorf("no test shows that %s waits for state time", spec.Name)
		}
	}
}

// manyFields returns fields and values enough for a hash to change its storage.
func manyFields() (pairs string) {
	for i := range 520 {
		pairs += fmt.Sprintf(" %d v", i)
	}
	return pairs
}

// An item that only the reader's clock has seen expire may yet be renewed. To say
// that it is gone would let a client see it come back.
func TestReadWaitsUntilAnExpiryIsCertain(t *testing.T) {
	const field, renewField = "HSETEX h PX 5 FIELDS 1 f v", "HPERSIST h FIELDS 1 f"
	for name, c := range map[string]struct {
		setup, reads []string
		renewal      string
	}{
		"string":                {[]string{"SET k v PX 5"}, keyReads, "PERSIST k"},
		"hash":                  {[]string{"HSET h f v", "PEXPIRE h 5"}, fieldReads, "PERSIST h"},
		"list":                  {[]string{"RPUSH k v", "PEXPIRE k 5"}, listReads, "PERSIST k"},
		"set":                   {[]string{"SADD k v", "PEXPIRE k 5"}, setReads, "PERSIST k"},
		"sorted set":            {[]string{"ZADD k 1 v", "PEXPIRE k 5"}, sortedSetReads, "PERSIST k"},
		"stream":                {streamSetup, streamReads, "PERSIST k"},
		"field":                 {[]string{field, "HSET h g v"}, fieldReads, renewField},
		"field of a large hash": {[]string{field, "HSET h" + manyFields()}, fieldReads, renewField},
		"last field":            {[]string{field}, append([]string{"EXISTS h", "GET h", "DBSIZE", "KEYS *"}, fieldReads...), renewField},
		"set member":            {[]string{"SADD k v w", "SPEXPIRE k 5 MEMBERS 1 v"}, setReads, "SPERSIST k MEMBERS 1 v"},
		"sorted set member":     {[]string{"ZADD k 1 v 1 w", "ZPEXPIRE k 5 MEMBERS 1 v"}, sortedSetReads, "ZPERSIST k MEMBERS 1 v"},
	} {
		for _, line := range c.reads {
			t.Run(name+"/"+line, func(t *testing.T) {
				n := newNode(t)
				n.apply(fsm.Entry{Term: 1, ClusterVersion: command.LatestVersion()})
				n.write(start, c.setup...)
				alive := n.read(start+5, line)
				if alive == "" {
					t.Fatal("no answer in the item's last millisecond")
				}
				expect(t, "past the deadline, ahead of state time", n.read(start+6, line), "")
				n.apply(n.entry(start + 5))
				expect(t, "with state time at the deadline", n.read(start+6, line), "")

				renewed := &node{Machine: n.Fork(), t: t, seq: n.seq}
				expect(t, "a late renewal", strings.Trim(renewed.write(start+5, c.renewal), "[]"), "1")
				if renewed.read(start+6, line) == "" {
					t.Error("no answer after the renewal")
				}

				n.apply(n.entry(start + 6))
				hidden := n.read(start+6, line)
				expect(t, "under a clock that is behind", n.read(start, line), hidden)
				n.reap(start+6, everything)
				if deleted := n.read(start+6, line); hidden == "" || hidden != deleted && !strings.HasPrefix(line, "HRANDFIELD") {
					t.Errorf("once state time has passed: %.80q, and after the delete entry %.80q", hidden, deleted)
				}
			})
		}
	}
}

func TestReadAnswersUpToTheFirstUnsettledCall(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET old v PX 1", "SET due v PX 5", "SET k v PX 100", "HSETEX h PX 5 FIELDS 1 f v", "HSET h g w")
	n.apply(n.entry(start + 2))
	before := snapshot(n.Machine)
	expect(t, "replies", n.read(start+10, "PTTL k", "GET old", "HGET h g", "GET due", "GET k"), "90 nil w")
	expect(t, "the state is unchanged", string(snapshot(n.Machine)) == string(before), true)
}

func TestReadStopsAfterAMegabyte(t *testing.T) {
	n := newNode(t)
	n.write(start, "SETRANGE big 3000000 x", "SETRANGE third 400000 x")
	for line, want := range map[string]int{"GET big": 1, "GET third": 3, "STRLEN big": 10} {
		got := fsmtest.Read(n.Machine, pipeline(slices.Repeat([]string{line}, 10)...), fsm.Moment{Time: start}, limits)
		expect(t, "replies to ten of "+line, len(got), want)
	}
}

func TestReadIgnoresAMomentFromBeforeARewind(t *testing.T) {
	n := newNode(t)
	n.apply(n.entry(9000))
	e := n.entry(start)
	e.Rewind = true
	n.apply(e)
	n.write(start, "SET k v PX 100")
	expect(t, "PTTL", text(fsmtest.Read(n.Machine, pipeline("PTTL k"), fsm.Moment{Time: 9000, Era: 0}, limits)), "100")
}
