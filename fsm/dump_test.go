package fsm_test

import (
	"encoding/binary"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/rdb"
	"github.com/tenuredb/tenure/fsm/reply"
)

// unsummed makes a payload without a checksum.
func unsummed(body string, v rdb.Version) string {
	return body + string([]byte{byte(v), 0, 0, 0, 0, 0, 0, 0, 0, 0})
}

// compressedRuns returns a compressed string: head, which has 2 to 32 bytes, then its last two bytes for 132 times as
// often as runs says, and then the last byte of a listpack.
func compressedRuns(head string, runs int) string {
	lzf := string([]byte{byte(len(head) - 1)}) + head + strings.Repeat("\xe0\xff\x01", runs) + "\x00\xff"
	lengths := binary.BigEndian.AppendUint32([]byte{0xc3, 0x80}, uint32(len(lzf)))
	return string(binary.BigEndian.AppendUint32(append(lengths, 0x80), uint32(len(head)+264*runs+1))) + lzf
}

func compressedString(runs int) string {
	return unsummed("\x00"+compressedRuns("ab", runs), rdb.Redis26)
}

// compressedList has 1+132*runs elements.
func compressedList(runs int) string {
	head := string(binary.LittleEndian.AppendUint32(nil, uint32(9+264*runs))) + "\xff\xff\x01\x01"
	return unsummed("\x12\x01\x02"+compressedRuns(head, runs), rdb.Redis26)
}

// sharedName is a stream whose entries all have one field, with a name that the payload holds once for each node.
func sharedName(entries int) string {
	var all []rdb.Entry
	for i := range entries {
		all = append(all, rdb.Entry{ID: rdb.ID{Ms: uint64(i + 1)}, Fields: []string{strings.Repeat("n", 38), ""}})
	}
	header := rdb.StreamHeader{Length: int64(entries), FirstID: all[0].ID, LastID: all[entries-1].ID, Added: int64(entries)}
	return payloadOf(rdb.Stream{Header: header, Entries: slices.Values(all)})
}

// init adds costly examples. Their lengths put no white space or semicolon into the payloads.
func init() {
	costExamples += "\nDUMP K; RESTORE K 0 " + compressedList(17) + " REPLACE; RESTORE S 100 " + compressedString(1200) + " REPLACE\n"
}

func TestRestoreIsBounded(t *testing.T) {
	const enough = 1 << 20
	for _, c := range []struct {
		limits        command.Limits
		payload, want string
	}{
		{command.Limits{String: enough, Command: enough, Args: 133}, compressedList(1), "OK"},
		{command.Limits{String: enough, Command: enough, Args: 132}, compressedList(1), "the number of its elements is over the limit of 132"},
		{command.Limits{String: enough, Command: 2000, Args: enough}, compressedList(8), "a string of 2121 bytes is over the limit of 2000"},
		{command.Limits{String: 2115, Command: enough, Args: enough}, compressedString(8), "OK"},
		{command.Limits{String: 2114, Command: enough, Args: enough}, compressedString(8), "a string of 2115 bytes is over the limit of 2114"},
		{command.Limits{String: enough, Command: 4000, Args: enough}, sharedName(100), "OK"},
		{command.Limits{String: enough, Command: 3999, Args: enough}, sharedName(100), "its size is over the limit of 3999 bytes"},
	} {
		d := fsmtest.New(start)
		d.Do("SET", "k", "old")
		d.Limits = c.limits
		got := d.Do("RESTORE", "k", "0", c.payload, "REPLACE")
		if !strings.Contains(got.Text, c.want) || got.IsError() != (d.Do("GET", "k").Text == "old") {
			t.Errorf("with %v, RESTORE answers %q, want %q and a change only if that is no error", c.limits, got.Text, c.want)
		}
	}
}

func TestRestoreStaysWithinTheLeeway(t *testing.T) {
	d := fsmtest.New(start)
	d.MaxMemory = 1 << 20
	// A transaction that has written may go 64 MiB past maxmemory. These strings take no memory.
	restore := func(payload string) string {
		var calls []command.Call
		for _, args := range [][]string{{"SETRANGE", "a", "33554431", "x"}, {"SETRANGE", "b", "33554431", "x"}, {"RESTORE", "k", "0", payload}, {"FLUSHALL"}} {
			calls = append(calls, parse(args))
		}
		return d.Run(command.Transaction(calls)).Items[2].Text
	}
	const refused = "OOM the value would take the data too far past 'maxmemory'"
	expect(t, "a list that fits", restore(compressedList(100)), "OK")
	expect(t, "a longer list", restore(compressedList(200)), refused)
	expect(t, "a string that fits", restore(compressedString(3000)), "OK")
	expect(t, "a longer string", restore(compressedString(5000)), refused)
}

func TestRestoreChecksWhatTheDecoderCannot(t *testing.T) {
	id, other := rdb.ID{Ms: start}, rdb.ID{Ms: start, Seq: 1}
	pending := itemsOf(rdb.Pending{ID: id})
	owner := func(name string, ids ...rdb.ID) rdb.StreamConsumer {
		return rdb.StreamConsumer{Consumer: rdb.Consumer{Name: name}, Owned: itemsOf(ids...)}
	}
	grouped := func(groups ...rdb.StreamGroup) rdb.Value { return rdb.Stream{Groups: itemsOf(groups...)} }
	twice := func(kind rdb.Kind) rdb.Value {
		return rdb.Collection{Kind: kind, Elements: itemsOf(rdb.Element{Name: "a"}, rdb.Element{Name: "a", Value: "v", Score: 1})}
	}
	receipt, long := rdb.Receipt{Producer: "p", Message: "m", ID: id}, strings.Repeat("n", 4097)
	for _, c := range []struct {
		value rdb.Value
		want  string
	}{
		{twice(rdb.KindSet), `"a" is repeated`},
		{twice(rdb.KindSortedSet), `"a" is repeated`},
		{twice(rdb.KindHash), `"a" is repeated`},
		{grouped(rdb.StreamGroup{}, rdb.StreamGroup{}), `group "" is repeated`},
		{grouped(rdb.StreamGroup{Group: rdb.Group{Name: long}}), "over the limit of 4096"},
		{grouped(rdb.StreamGroup{Consumers: itemsOf(owner("c"), owner("c"))}), `consumer "c" is repeated`},
		{grouped(rdb.StreamGroup{Consumers: itemsOf(owner(long))}), "over the limit of 4096"},
		{grouped(rdb.StreamGroup{Pending: pending}), "has no consumer"},
		{grouped(rdb.StreamGroup{Pending: pending}, rdb.StreamGroup{Group: rdb.Group{Name: "g"}, Nacked: itemsOf(id)}), "has no consumer"},
		{grouped(rdb.StreamGroup{Pending: itemsOf(rdb.Pending{ID: id}, rdb.Pending{ID: id})}), "is repeated"},
		{grouped(rdb.StreamGroup{Pending: itemsOf(rdb.Pending{})}), "is 0-0"},
		{grouped(rdb.StreamGroup{Pending: pending, Consumers: itemsOf(owner("c", other))}), "is not pending"},
		{grouped(rdb.StreamGroup{Pending: pending, Consumers: itemsOf(owner("c", id), owner("d", id))}), "two owners"},
		{grouped(rdb.StreamGroup{Pending: pending, Consumers: itemsOf(owner("c", id)), Nacked: itemsOf(id)}), "two owners"},
		{rdb.Stream{ReceiptLimits: rdb.ReceiptLimits{Duration: 1}}, "out of range"},
		{rdb.Stream{Receipts: itemsOf(rdb.Receipt{ID: id})}, "is empty"},
		{rdb.Stream{Receipts: itemsOf(receipt, receipt)}, "repeats a message"},
		{rdb.Stream{ReceiptLimits: rdb.ReceiptLimits{Duration: 1, MaxSize: 1}, Receipts: itemsOf(receipt, rdb.Receipt{Producer: "p", Message: "n", ID: other})}, "more than 1"},
	} {
		d := fsmtest.New(start)
		d.Do("SET", "k", "old")
		got := d.Do("RESTORE", "k", "0", payloadOf(c.value), "REPLACE").Text
		if !strings.HasPrefix(got, "ERR Bad data format: ") || !strings.Contains(got, c.want) || d.Do("GET", "k").Text != "old" {
			t.Errorf("RESTORE answers %.200q, want %q and no change", got, c.want)
		}
	}
}

func TestRestoreWakesBlockedClients(t *testing.T) {
	d := fsmtest.New(start)
	var filled, dropped []string
	d.Applied = func(out fsm.Outcome) {
		for _, key := range out.Notices.Filled {
			filled = append(filled, key.Type.String())
		}
		for _, key := range out.Notices.Dropped {
			dropped = append(dropped, key.Type.String())
		}
	}
	zset := payloadOf(rdb.Collection{Kind: rdb.KindSortedSet, Elements: itemsOf(rdb.Element{})})
	for _, payload := range []string{compressedList(1), sharedName(1), sharedName(2), zset} {
		d.Do("RESTORE", "k", "0", payload, "REPLACE")
	}
	expect(t, "the keys that were filled", strings.Join(filled, " "), "list stream stream zset")
	expect(t, "the keys that were dropped", strings.Join(dropped, " "), "stream stream")
}

func TestDumpIsOfTheValueAlone(t *testing.T) {
	d := fsmtest.New(start)
	many := strings.Join(numbered(" m%d", 600), "")
	do(d, "SADD set1 a b c 1", "SADD set2"+many+" 1 c b a", "SREM set2"+many, "SADD set3 c gone 1 a b", "SPEXPIRE set3 5 MEMBERS 1 gone",
		"ZADD zset1 1 a 2 b", "ZADD zset2"+strings.ReplaceAll(many, " ", " 0 ")+" 2 b 1 a", "ZREM zset2"+many, "ZADD zset3 1 a 1 gone 2 b", "ZPEXPIRE zset3 5 MEMBERS 1 gone",
		"HSET hash1 f v g w", "HSET hash2 f "+strings.Repeat("v", 300)+" g w", "HSET hash2 f v", "HSET hash3 gone v f v g w", "HPEXPIRE hash3 5 FIELDS 1 gone")
	d.Do("SET", "string1", strings.Repeat("\x00", 100_000)+"x")
	do(d, "SETRANGE string2 100000 x", "SETRANGE string3 99999 \x00", "APPEND string3 x")
	d.Advance(time.Second)
	for _, kind := range []string{"set", "zset", "hash", "string"} {
		first := d.Do("DUMP", kind+"1").Joined()
		for _, key := range []string{kind + "2", kind + "3"} {
			if got := d.Do("DUMP", key).Joined(); got != first || len(got) < 10 {
				t.Errorf("%s is dumped as %.80q, want %.80q", key, got, first)
			}
		}
	}
}

// FuzzRestorePayload checks that a value which RESTORE takes survives a snapshot, and another DUMP and RESTORE. It
// begins with the payloads of real servers, which must all be taken unless their type is refused.
func FuzzRestorePayload(f *testing.F) {
	files, _ := filepath.Glob("rdb/testdata/*.txt")
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		for line := range strings.Lines(string(content)) {
			payload, _ := hex.DecodeString(strings.Fields(line)[1])
			if got := fsmtest.New(start).Do("RESTORE", "k", "0", string(payload)); got.IsError() && !strings.Contains(got.Text, "not supported") {
				f.Errorf("%s, %.20s: %s", file, line, got.Text)
			}
			if !strings.Contains(file, "redis-7") && len(payload) < 400 {
				f.Add(payload[:len(payload)-10], payload[len(payload)-10])
			}
		}
	}
	f.Fuzz(func(t *testing.T, body []byte, version byte) {
		d := fsmtest.New(start)
		if d.Do("RESTORE", "k", "0", unsummed(string(body), rdb.Version(version))).IsError() {
			expect(t, "the keys after a refusal", d.Do("DBSIZE").Int, 0)
			return
		}
		if dumped := d.Do("DUMP", "k"); dumped.Kind != reply.KindNull {
			expect(t, "restoring its dump", d.Do("RESTORE", "copy", "0", dumped.Joined()).Text, "OK")
			expect(t, "the size of the copy's dump", d.Do("DUMP", "copy").TextLen(), dumped.TextLen())
		}
		checkSound(t, d.Machine)
	})
}
