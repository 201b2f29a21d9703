package rdb_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tenuredb/tenure/fsm/rdb"
)

// A sample is a value that servers are asked to dump. A server that refuses one of its commands is left out.
type sample struct {
	name     string
	commands [][]string // which make the key k
	// want returns the lines of a collector, for a payload of that version.
	want func(rdb.Version) []string
}

// awkward has integers on both sides of each width, and strings that nearly are integers.
var awkward = strings.Fields(`0 12 13 127 128 -1 -128 -129 4095 4096 -4096 -4097 32767 32768 -32768 -32769 8388607 8388608 -8388609
	2147483647 2147483648 -2147483649 9223372036854775807 -9223372036854775808 9223372036854775808 01 -0 +1 text`)

// long has strings on both sides of each width of a length, and of the size that ends an item of a listpack.
func long() (texts []string) {
	for _, length := range []int{0, 63, 64, 125, 126, 253, 254, 4095, 4096, 16377, 16378, 16379, 16383, 16384} {
		texts = append(texts, strings.Repeat("x", length))
	}
	return texts
}

// The settings by which a server packs even long elements, or nothing. Newer servers still know the older names.
const (
	packAll  = "hash-max-ziplist-value 20000; zset-max-ziplist-value 20000; list-max-ziplist-size -5"
	packNone = "hash-max-ziplist-entries 0; zset-max-ziplist-entries 0; set-max-intset-entries 0; list-max-ziplist-size 3; list-compress-depth 1"
)

func script(lines string) (commands [][]string) {
	for line := range strings.SplitSeq(lines, ";") {
		commands = append(commands, strings.Fields(line))
	}
	return commands
}

// collection makes a sample of the elements, which may be in any order unless they are a list's.
func collection(name, settings, command string, elements ...rdb.Element) sample {
	s := sample{name: name}
	for _, setting := range script(settings) {
		if len(setting) > 0 {
			s.commands = append(s.commands, append([]string{"CONFIG", "SET"}, setting...))
		}
	}
	var lines []string
	for _, e := range elements {
		args := map[string][]string{"ZADD": {fmt.Sprint(e.Score), e.Name}, "HSET": {e.Name, e.Value}}[command]
		if args == nil {
			args = []string{e.Name}
		}
		s.commands = append(s.commands, append([]string{command, "k"}, args...))
		if e.Deadline != 0 {
			s.commands = append(s.commands, []string{"HPEXPIREAT", "k", strconv.FormatInt(e.Deadline, 10), "FIELDS", "1", e.Name})
		}
		lines = append(lines, elementLine(e))
	}
	if command != "RPUSH" {
		slices.Sort(lines)
	}
	s.want = func(rdb.Version) []string { return lines }
	return s
}

func named(names ...string) (elements []rdb.Element) {
	for _, name := range names {
		elements = append(elements, rdb.Element{Name: name})
	}
	return elements
}

func text(name, value string) sample {
	return sample{name, [][]string{{"SET", "k", value}}, func(rdb.Version) []string { return []string{strconv.Quote(value)} }}
}

// stream makes a sample from commands and lines, each separated by semicolons. NOW stands for a time of the recording. A line
// of the form "old | new" differs from that version on.
func stream(name, commands string, changed rdb.Version, lines string) sample {
	return sample{name, script(commands), func(v rdb.Version) (want []string) {
		for line := range strings.SplitSeq(lines, ";") {
			if before, after, differs := strings.Cut(line, "|"); differs {
				line = map[bool]string{false: before, true: after}[v >= changed]
			}
			want = append(want, strings.TrimSpace(line))
		}
		return want
	}}
}

// wideEntry is the one sample in which this package writes every form of a listpack's item.
func wideEntry() sample {
	var fields []string
	for _, value := range slices.Concat(awkward, long()) {
		fields = append(fields, "f", value)
	}
	return sample{"stream-wide", [][]string{append([]string{"XADD", "k", "1"}, fields...)}, func(rdb.Version) []string {
		return []string{fmt.Sprintf("entry 1-0 %q", fields), "header {1 1-0 1-0 0-0 1}"}
	}}
}

func samples() []sample {
	const year2100 = 4_102_444_800_000
	fields := []rdb.Element{{Name: "f", Value: "v"}, {Name: "1", Value: "-300"}, {Name: "", Value: ""}}
	timed := append([]rdb.Element{{Name: "late", Value: "v", Deadline: 1<<46 - 1}, {Name: "soon", Value: "7", Deadline: year2100}}, fields...)
	scored := []rdb.Element{
		{Name: "low", Score: math.Inf(-1)}, {Name: "7", Score: -3}, {Name: "", Score: 0.1}, {Name: "tiny", Score: 2.5e-300},
		{Name: "large", Score: 1 << 62}, {Name: "huge", Score: math.MaxFloat64}, {Name: "high", Score: math.Inf(1)},
	}
	return []sample{
		text("string", "a\x00b"), text("string-empty", ""), text("string-integer", "-70000"), text("string-compressed", strings.Repeat("abc", 200)),
		collection("list", "", "RPUSH", named(awkward...)...),
		collection("list-long", packAll, "RPUSH", named(long()...)...),
		collection("list-of-nodes", packNone, "RPUSH", named(slices.Repeat([]string{strings.Repeat("ab", 20)}, 10)...)...),
		collection("list-plain-node", "", "RPUSH", named("a", strings.Repeat("plain", 2000), "b")...),
		collection("set-16", "", "SADD", named("5", "-32768")...),
		collection("set-32", "", "SADD", named("5", "-32769")...),
		collection("set-64", "", "SADD", named("5", "-2147483649")...),
		collection("set-small", "", "SADD", named("a", "5", "")...),
		collection("set-large", "", "SADD", named("5", strings.Repeat("m", 65))...),
		collection("zset-small", "", "ZADD", scored...),
		collection("zset-large", packNone, "ZADD", scored...),
		collection("hash-small", "", "HSET", fields...),
		collection("hash-large", packNone, "HSET", fields...),
		collection("hash-small-timed", "", "HSET", timed...),
		collection("hash-large-timed", packNone, "HSET", timed...),
		stream("stream-empty", "XADD k MAXLEN 0 5-5 f v", rdb.Redis70, "header {0 0-0 5-5 0-0 0} | header {0 0-0 5-5 0-0 1}"),
		stream("stream", "CONFIG SET stream-node-max-entries 3; XADD k 1-9 a 1 b 2; XADD k 2-0 a 3 b 4; XADD k 18446744073709551615-0 c 5;"+
			"XADD k 18446744073709551615-1 a 6; XDEL k 1-9", rdb.Redis70,
			`entry 2-0 ["a" "3" "b" "4"]; entry 18446744073709551615-0 ["c" "5"]; entry 18446744073709551615-1 ["a" "6"];
			header {3 2-0 18446744073709551615-1 0-0 3} | header {3 2-0 18446744073709551615-1 1-9 4}`),
		wideEntry(),
		stream("stream-groups", "XADD k 1 f v; XADD k 2 f w; XGROUP CREATE k g 0; XGROUP CREATE k h 0; XREADGROUP GROUP g ada STREAMS k >;"+
			"XCLAIM k g bob 0 2 TIME 1000 RETRYCOUNT 7", rdb.Redis70,
			`entry 1-0 ["f" "v"]; entry 2-0 ["f" "w"]; header {2 1-0 2-0 0-0 2}; group {g 2-0 2}; pending {1-0 NOW 1}; pending {2-0 1000 7};
			consumer {ada NOW NOW}; owned 1-0; consumer {bob NOW NOW}; owned 2-0; group {h 0-0 0} | group {h 0-0 -1}`),
		stream("stream-inactive", "XGROUP CREATE k g $ MKSTREAM; XGROUP CREATECONSUMER k g ada", rdb.Redis72,
			"header {0 0-0 0-0 0-0 0}; group {g 0-0 *}; consumer {ada NOW NOW} | consumer {ada NOW -1}"),
		stream("stream-receipts", "XADD k 4102444800000-0 f v; XCFGSET k IDMP-DURATION 500 IDMP-MAXSIZE 9; XADD k IDMP p a * f w; XADD k IDMP p a * f w;"+
			"XADD k IDMP q a * f x", 0,
			`entry 4102444800000-0 ["f" "v"]; entry 4102444800000-1 ["f" "w"]; entry 4102444800000-2 ["f" "x"];
			header {3 4102444800000-0 4102444800000-2 0-0 3}; limits {500 9}; receipt {p a 4102444800000-1}; receipt {q a 4102444800000-2}; counts {2 1}`),
		stream("stream-nacked", "XADD k 1 f v; XADD k 2 f w; XGROUP CREATE k g 0; XREADGROUP GROUP g ada STREAMS k >; XNACK k g FAIL IDS 1 2; XNACK k g FATAL IDS 1 1", 0,
			`entry 1-0 ["f" "v"]; entry 2-0 ["f" "w"]; header {2 1-0 2-0 0-0 2}; group {g 2-0 2}; pending {1-0 0 9223372036854775807}; pending {2-0 0 1};
			consumer {ada NOW NOW}; nacked 2-0; nacked 1-0`),
		{name: "array", commands: script("ARSET k 0 v")},
		{name: "vectorset", commands: script("VADD k VALUES 2 1 0 v")},
	}
}
