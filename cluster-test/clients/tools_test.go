package clients

import (
	"bufio"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// tool is the command line that aims one of Redis's programs at the server.
func (s server) tool(name string, args ...string) []string {
	return append([]string{harness.RedisTool(s.t, name), "-u", "redis://" + s.addr}, args...)
}

func (s server) cli(input string, args ...string) string {
	s.t.Helper()
	return run(s.t, input, s.tool("redis-cli", args...)...)
}

var complaint = regexp.MustCompile(`(?i)warning|error|\berr\b`)

// expect requires that the output has no complaint, and matches each of the patterns.
func expect(t *testing.T, output string, patterns ...string) {
	t.Helper()
	if complaint.MatchString(output) {
		t.Errorf("the output has a complaint:\n%s", output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			t.Errorf("the output does not match %s:\n%s", pattern, output)
		}
	}
}

func TestTools(t *testing.T) {
	skipUnlessBuilt(t)
	onBoth(t, "redis-cli", func(s server) {
		for _, test := range []struct {
			name string
			run  func(server)
		}{{"scan", testScan}, {"bigkeys and memkeys", testBigKeys}, {"stat", testStat}, {"pipe", testPipe}, {"hints", testHints}} {
			s.t.Run(test.name, func(t *testing.T) {
				s := server{t, s.addr}
				expect(t, s.cli("", "FLUSHALL"), "^OK$")
				test.run(s)
			})
		}
	})
	onBoth(t, "redis-benchmark", testBenchmark)
}

// fill writes enough strings for many calls of SCAN, and returns their keys in order.
func fill(s server) []string {
	keys, mset := make([]string, 300), []string{"MSET"}
	for i := range keys {
		keys[i] = fmt.Sprintf("key:%03d", i)
		mset = append(mset, keys[i], "v")
	}
	s.cli("", mset...)
	return keys
}

// awaitOwnCopy waits until the server itself holds that many keys. A follower may acknowledge a
// write before it has applied it, and answers INFO and READONLY reads from what it has applied.
func (s server) awaitOwnCopy(keys int) {
	s.t.Helper()
	for start := time.Now(); !strings.Contains(s.cli("", "INFO", "keyspace"), fmt.Sprintf("db0:keys=%d,", keys)); {
		if time.Since(start) > harness.Timeout {
			s.t.Fatalf("INFO does not count %d keys", keys)
		}
	}
}

func testScan(s server) {
	keys := fill(s)
	for pattern, want := range map[string][]string{"*": keys, "key:1*": keys[100:200]} {
		got := slices.Sorted(strings.FieldsSeq(s.cli("", "--scan", "--pattern", pattern)))
		if diff := cmp.Diff(want, got); diff != "" {
			s.t.Errorf("%s (-want +got):\n%s", pattern, diff)
		}
	}
}

func testBigKeys(s server) {
	fill(s)
	s.cli("SET big " + strings.Repeat("x", 5000) + "\nRPUSH l a b c\nHSET h f v\nSADD s a b\nZADD z 1 a 2 b 3 c 4 d\n")
	s.awaitOwnCopy(305) // these modes ask for READONLY reads
	expect(s.t, s.cli("", "--bigkeys"), `Sampled 305 keys`, `string found "big" has 5000 bytes`, `list found "l" has 3 items`,
		`hash found "h" has 1 fields`, `set found "s" has 2 members`, `zset found "z" has 4 members`)
	expect(s.t, s.cli("", "--memkeys"), `Sampled 305 keys`, `string found "big" has [5-9]\d{3} bytes`, `zset found "z" has [1-9]\d+ bytes`)
}

func testStat(s server) {
	s.awaitOwnCopy(len(fill(s))) // this mode reads INFO
	ctx, cancel := context.WithTimeout(s.t.Context(), harness.Timeout)
	defer cancel()
	command := s.tool("redis-cli", "--stat", "-i", "0.001") // a short interval fills its output buffer soon
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	var lines []string
	for scanner := bufio.NewScanner(output); len(lines) < 4 && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	cancel()
	_ = cmd.Wait() // it runs until it is killed
	// The columns are keys, memory, clients, blocked clients, requests and connections.
	expect(s.t, strings.Join(lines, "\n"), `^300 +\d+\.\d+[KMG] +[1-9]\d* +0 +[1-9]\d* \(\+1\) +[1-9]\d* *$`)
}

func testPipe(s server) {
	const file = "SET a 1\nSET b \"two words\"\nSET c é\n"
	for name, input := range map[string]string{
		"LF":                   file,
		"CRLF":                 strings.ReplaceAll(file, "\n", "\r\n"),
		"mixed line ends":      strings.Replace(file, "\n", "\r\n", 1),
		"blank lines":          "\n" + strings.ReplaceAll(file, "\n", "\n\n"),
		"blank lines and CRLF": "\r\n" + strings.ReplaceAll(file, "\n", "\r\n\r\n"),
		"spaces and tabs":      strings.ReplaceAll(file, "\n", " \n \t\n  "),
		"no final newline":     strings.TrimSuffix(file, "\n"),
		"RESP":                 string(resptest.Encode([]string{"SET", "a", "1"}, []string{"SET", "b", "two words"}, []string{"SET", "c", "é"})),
		"RESP among lines":     "SET a 1\n\n" + string(resptest.Encode([]string{"SET", "b", "two words"})) + "\r\nSET c é",
	} {
		s.cli("", "FLUSHALL")
		if output := s.cli(input, "--pipe"); !strings.HasSuffix(output, "errors: 0, replies: 3\n") {
			s.t.Errorf("%s: %s", name, output)
		}
		if got := s.cli("", "MGET", "a", "b", "c"); got != "1\ntwo words\né\n" {
			s.t.Errorf("%s: the values are %q", name, got)
		}
	}

	var long strings.Builder
	for i := range 20000 {
		fmt.Fprintf(&long, "RPUSH list %d\r\n", i)
	}
	if output := s.cli(long.String(), "--pipe"); !strings.HasSuffix(output, "errors: 0, replies: 20000\n") {
		s.t.Errorf("a long file: %s", output)
	}
	expect(s.t, s.cli("", "LINDEX", "list", "19999"), "^19999$")
}

// redis-cli makes its hints from the server's COMMAND DOCS, or, if that fails, silently from a table of its own.
func testHints(s server) {
	if docs := s.cli("", "COMMAND", "DOCS"); !strings.Contains(docs, "\nhexpire\nsummary\n") {
		s.t.Fatalf("COMMAND DOCS gives %.200s", docs)
	}
	for typed, want := range map[string]string{
		"get ":           "key",
		"expire k ":      "seconds [NX|XX|GT|LT]",
		"getex k ":       "[EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST]",
		"hexpire h 300 ": "[NX|XX|GT|LT] FIELDS numfields field [field ...]",
		"mset ":          "key value [key value ...]",
		"config get ":    "parameter [parameter ...]",
	} {
		if got := strings.TrimSpace(s.cli("", "--test_hint", typed)); got != want {
			s.t.Errorf("the hint after %q is %q, want %q", typed, got, want)
		}
	}
}

func testBenchmark(s server) {
	expect(s.t, run(s.t, "", s.tool("redis-benchmark", "-n", "200", "-q")...), benchmarkResults()...)
}

// benchmarkResults returns a pattern for each of the default tests of redis-benchmark.
func benchmarkResults() []string {
	tests := strings.Fields(`PING_INLINE PING_MBULK SET GET INCR LPUSH RPUSH LPOP RPOP SADD HSET SPOP ZADD ZPOPMIN
		LRANGE_100 LRANGE_300 LRANGE_500 LRANGE_600 MSET XADD`)
	for i, name := range tests {
		tests[i] = `\b` + name + `( \([^)]*\))?: \S+ requests per second`
	}
	return tests
}
