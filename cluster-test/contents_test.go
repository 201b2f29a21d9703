package clustertest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A session is a connection on which every command must succeed.
type session struct {
	t    *testing.T
	conn *resptest.Conn
}

func openSession(t *testing.T, addr string) session {
	t.Helper()
	conn, err := resptest.Dial(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return session{t, conn}
}

func (s session) all(commands ...[]string) []reply.Value {
	s.t.Helper()
	replies, err := s.conn.Pipeline(commands...)
	if err != nil {
		s.t.Fatal(err)
	}
	if i := slices.IndexFunc(replies, reply.Value.IsError); i >= 0 {
		s.t.Fatalf("%.40q: %s", commands[i][:min(5, len(commands[i]))], replies[i].Text)
	}
	return replies
}

func (s session) do(args ...string) reply.Value {
	s.t.Helper()
	return s.all(args)[0]
}

// lines runs commands whose arguments are separated by spaces.
func (s session) lines(lines ...string) {
	s.t.Helper()
	s.all(resptest.Split(lines...)...)
}

// fill stores n elements, each made of the formats and its number.
func (s session) fill(start string, n int, formats ...string) {
	s.t.Helper()
	s.all(resptest.Fill(strings.Fields(start), n, resptest.Formats(formats...))...)
}

// contents describes all that a server holds in databases 0 to 15, such that equal data gives
// equal maps on Tenure and on Redis 7.4 or later. A key has an entry, and so has each element.
func contents(t *testing.T, addr string) map[string]string {
	t.Helper()
	s, all := openSession(t, addr), map[string]string{}
	for db := range 16 {
		s.do("SELECT", strconv.Itoa(db))
		keys := s.do("KEYS", "*").Items
		var questions [][]string
		for _, key := range keys {
			questions = append(questions, []string{"TYPE", key.Text}, []string{"PEXPIRETIME", key.Text})
		}
		answers := s.all(questions...)
		for i, key := range keys {
			name, kind := fmt.Sprintf("db %d %q", db, key.Text), answers[2*i].Text
			all[name] = fmt.Sprintf("%s, deadline %d", kind, answers[2*i+1].Int)
			for element, value := range s.elements(kind, key.Text) {
				all[fmt.Sprintf("%s %q", name, element)] = value
			}
		}
	}
	return all
}

func (s session) elements(kind, key string) map[string]string {
	s.t.Helper()
	elements := map[string]string{}
	switch kind {
	case "string":
		elements["value"] = s.do("GET", key).Text
	case "once": // only a repeat of its command shows its reply
	case "list":
		for i, item := range s.do("LRANGE", key, "0", "-1").Items {
			elements[strconv.Itoa(i)] = item.Text
		}
	case "set":
		for _, member := range s.do("SMEMBERS", key).Items {
			elements[member.Text] = "member"
		}
		s.addMemberDeadlines("SPEXPIRETIME", key, elements)
	case "zset":
		for pair := range slices.Chunk(s.do("ZRANGE", key, "0", "-1", "WITHSCORES").Items, 2) {
			score, err := strconv.ParseFloat(pair[1].Text, 64)
			if err != nil {
				s.t.Fatal(err)
			}
			elements[pair[0].Text] = fmt.Sprint(score)
		}
		s.addMemberDeadlines("ZPEXPIRETIME", key, elements)
	case "stream":
		return s.streamElements(key)
	case "hash":
		pairs := s.do("HGETALL", key).Items
		ask := []string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(pairs) / 2)}
		for pair := range slices.Chunk(pairs, 2) {
			ask = append(ask, pair[0].Text)
		}
		for i, deadline := range s.do(ask...).Items {
			elements[pairs[2*i].Text] = fmt.Sprintf("%q, deadline %d", pairs[2*i+1].Text, deadline.Int)
		}
	default:
		s.t.Fatalf("%q is a %s, which contents cannot describe", key, kind)
	}
	return elements
}

// addMemberDeadlines leaves a member without a deadline as it is. So are all members on a server
// that lacks the command: Redis, or a cluster that has yet to raise its version.
func (s session) addMemberDeadlines(command, key string, members map[string]string) {
	s.t.Helper()
	names := slices.Collect(maps.Keys(members))
	replies, err := s.conn.Pipeline(append([]string{command, key, "MEMBERS", strconv.Itoa(len(names))}, names...))
	if err != nil {
		s.t.Fatal(err)
	}
	answer := replies[0]
	if answer.IsError() && !strings.Contains(answer.Text, "unknown command") && !strings.Contains(answer.Text, "needs cluster version") {
		s.t.Fatalf("%s %q: %s", command, key, answer.Text)
	}
	for i, deadline := range answer.Items {
		if deadline.Int != -1 {
			members[names[i]] += fmt.Sprintf(", deadline %d", deadline.Int)
		}
	}
}

// streamElements leaves out when a consumer was last seen and active, which no command can set.
func (s session) streamElements(key string) map[string]string {
	s.t.Helper()
	stream := byName(s.do("XINFO", "STREAM", key, "FULL", "COUNT", "0"))
	elements := map[string]string{}
	for _, name := range []string{"last-generated-id", "max-deleted-entry-id", "entries-added"} {
		elements[name] = resptest.Format(stream[name])
	}
	for _, entry := range stream["entries"].Items {
		var words []string
		for _, word := range entry.Items[1].Items {
			words = append(words, word.Text)
		}
		elements["entry "+entry.Items[0].Text] = fmt.Sprintf("%q", words)
	}
	for _, item := range stream["groups"].Items {
		group := byName(item)
		name := "group " + group["name"].Text
		elements[name] = fmt.Sprintf("delivered %s, read %s", group["last-delivered-id"].Text, resptest.Format(group["entries-read"]))
		for _, consumer := range group["consumers"].Items {
			elements[name+", consumer "+byName(consumer)["name"].Text] = "consumer"
		}
		for _, p := range group["pending"].Items {
			elements[name+", pending "+p.Items[0].Text] = fmt.Sprintf("%q at %d, deliveries %d", p.Items[1].Text, p.Items[2].Int, p.Items[3].Int)
		}
	}
	return elements
}

// byName reads a reply in which names and values alternate.
func byName(v reply.Value) map[string]reply.Value {
	values := map[string]reply.Value{}
	for pair := range slices.Chunk(v.Items, 2) {
		values[pair[0].Text] = pair[1]
	}
	return values
}

// expectContents reports the first few entries in which a server differs from want.
func expectContents(t *testing.T, addr string, want map[string]string) {
	t.Helper()
	got := contents(t, addr)
	var differences []string
	for name, value := range want {
		if other, ok := got[name]; !ok || other != value {
			differences = append(differences, fmt.Sprintf("%.100s: got %.100q (present: %t), want %.100q", name, other, ok, value))
		}
	}
	for name, value := range got {
		if _, ok := want[name]; !ok {
			differences = append(differences, fmt.Sprintf("%.100s: got %.100q, want none", name, value))
		}
	}
	if slices.Sort(differences); len(differences) > 0 {
		t.Fatalf("%d differences, beginning with:\n%s", len(differences), strings.Join(differences[:min(10, len(differences))], "\n"))
	}
}

// severalPages is the length of a collection that no tool should take in one piece.
const severalPages = 9000

// numbered is a command that goes on with n elements, each made of the formats and its number.
func numbered(start string, n int, formats ...string) []string {
	return resptest.Numbered(strings.Fields(start), 0, n, formats...)
}

// fillWithEveryType stores small and large values of each type in several databases, with and
// without deadlines, and with awkward bytes and numbers. Nothing expires within the hour.
func fillWithEveryType(t *testing.T, addr string) {
	t.Helper()
	const binary = "\x00\xff\r\n \"é"
	soon := time.Now().Add(time.Hour).UnixMilli()
	at := func(ms int) string { return strconv.FormatInt(soon+int64(ms), 10) }
	s := openSession(t, addr)

	for _, db := range []int{0, 7, 15} {
		s.do("SELECT", strconv.Itoa(db))
		for _, key := range []string{"lasting", "expiring" + binary} {
			s.all(
				[]string{"SET", "string:" + key, fmt.Sprint(db, binary)},
				[]string{"RPUSH", "list:" + key, "b", "", binary, "b", "1"},
				[]string{"SADD", "set:" + key, "a", "", binary},
				[]string{"HSET", "hash:" + key, "a", "1", "", binary, binary, "", "b", "2", "last", "3"},
				[]string{"HPEXPIREAT", "hash:" + key, at(db + 1), "FIELDS", "2", "", binary},
				[]string{"HPEXPIREAT", "hash:" + key, "70368744177663", "FIELDS", "1", "last"},
				[]string{"ZADD", "zset:" + key, "-inf", "", "inf", binary, "0.30000000000000004", "a", "5e-324", "b",
					"-1.7976931348623157e308", "c", "9007199254740993", "d"},
			)
		}
		for i, kind := range []string{"string", "list", "set", "hash", "zset"} {
			s.do("PEXPIREAT", kind+":expiring"+binary, at(100+i))
		}
	}

	s.all(
		[]string{"SELECT", "0"},
		[]string{"SET", "", ""},
		[]string{"SET", "number", "-12", "PXAT", "9223372036854775807"},
		[]string{"SET", "large:string", strings.Repeat(binary, 200_000), "PXAT", at(1)},
		numbered("MSET", 200, "small:%d", "%d"),
		numbered("SADD integers", 100, "%d"),
		numbered("RPUSH wide:list", 40, "%d"+strings.Repeat("w", 64<<10)),
		numbered("RPUSH large:list", severalPages, "item %d"),
		numbered("SADD large:set", severalPages, "%d"+binary),
		numbered("HSET large:hash", severalPages, "f%d", "v%d"),
		numbered("HPEXPIREAT large:hash "+at(2)+" FIELDS 3000", 3000, "f%d"),
		numbered("ZADD large:zset inf top -inf bottom 5e-324 tiny", severalPages, "%d.1e-7", "m%d"),
		[]string{"PEXPIREAT", "large:hash", at(3)},
		[]string{"PEXPIREAT", "large:list", at(4)},
	)
	fillWithStreams(s, binary, at(5))
}

// fillWithStreams stores streams in each state that has to be copied in a way of its own.
func fillWithStreams(s session, binary, deadline string) {
	s.t.Helper()
	const lastID = "18446744073709551615-18446744073709551615"
	s.all(
		[]string{"XADD", "stream:plain", "0-1", "b", "1", "a", "2", "b", "3", binary, "", "", binary},
		[]string{"XADD", "stream:plain", "7-18446744073709551615", "MAXLEN", "0"},
		[]string{"XADD", "stream:plain", lastID, "f", "v"},
		[]string{"PEXPIREAT", "stream:plain", deadline},
		[]string{"XGROUP", "CREATE", "stream:unused", binary, "$", "MKSTREAM"},
		[]string{"XGROUP", "CREATECONSUMER", "stream:unused", binary, binary},
	)
	s.lines("XADD stream:emptied 5-5 f v", "XDEL stream:emptied 5-5", "XSETID stream:emptied 9-9 ENTRIESADDED 70 MAXDELETEDID 6-6")
	for i := range 20 {
		s.do("XADD", "stream:wide", fmt.Sprint(i+1), "f", strings.Repeat("w", 100<<10))
	}

	for key, length := range map[string]int{"stream:small": 6, "stream:trimmed": 6, "stream:large": severalPages} {
		var commands [][]string
		for i := range length {
			commands = append(commands, []string{"XADD", key, fmt.Sprint(i+1, "-1"), "n", fmt.Sprint(i)})
		}
		s.all(commands...)
		// Delivery times lie well in the past, as a target cuts those that are ahead of its clock.
		claim := append(strings.Fields("XCLAIM "+key+" busy ada 0"), numbered("", length, "%d-1")[1:]...)
		s.lines(strings.Split(strings.ReplaceAll(`XGROUP CREATE KEY busy 0
			XREADGROUP GROUP busy ada COUNT `+fmt.Sprint(length-1)+` STREAMS KEY >
			`+strings.Join(claim, " ")+` TIME 1700000000001 JUSTID
			XCLAIM KEY busy bob 0 2-1 5-1 TIME 1700000000002 RETRYCOUNT 7
			XACK KEY busy 3-1
			XGROUP CREATECONSUMER KEY busy idle
			XGROUP CREATE KEY rewound 0
			XCLAIM KEY rewound ada 0 1-1 4-1 TIME 1 RETRYCOUNT 0 FORCE
			XGROUP CREATE KEY ahead 99999-0
			XGROUP CREATE KEY counted 4-1 ENTRIESREAD 4
			XTRIM KEY MINID 2`, "KEY", key), "\n")...)
	}
	s.lines("XDEL stream:small 4-1", "XDEL stream:large 4-1 5000-1 9000-1", "PEXPIREAT stream:large "+deadline)
}
