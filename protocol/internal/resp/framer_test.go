package resp

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/redcon"

	"github.com/tenuredb/tenure/fsm/command"
)

var tight = command.Limits{String: 12, Command: 24, Args: 5}

const tightInline = 40

// framed is all that a Framer makes of a stream.
type framed struct {
	Commands [][]string
	Error    string
}

// frame feeds input in chunks, whose sizes come from next.
func frame(input string, next func() int) (out framed) {
	f := NewFramer(tight, tightInline)
	for input != "" {
		n := min(next(), len(input))
		var err error
		if out.Commands, err = f.Feed(out.Commands, input[:n]); err != nil {
			out.Error = strings.TrimPrefix(err.Error(), "ERR Protocol error: ")
			break
		}
		input = input[n:]
	}
	return out
}

func every(n int) func() int { return func() int { return n } }

func one(args ...string) framed { return framed{Commands: [][]string{args}} }

func broken(text string) framed { return framed{Error: text} }

func encode(b []byte, args ...string) []byte {
	b = redcon.AppendArray(b, len(args))
	for _, arg := range args {
		b = redcon.AppendBulkString(b, arg)
	}
	return b
}

const (
	tooManyArgs    = "invalid multibulk length: a command may have at most 5 arguments (--max-args)"
	tooLongArg     = "invalid bulk length: an argument may have at most 12 bytes (--max-string-size)"
	tooLongCommand = "too big request: a command may have at most 24 bytes (--max-command-size)"
	tooLongLine    = "too big inline request: an inline command may have at most 40 bytes (--max-inline-size)"
	twelve         = "abcdefghijkl"
)

var streams = map[string]framed{
	"*2\r\n$3\r\nGET\r\n$4\r\n\r\n$\x00\r\n": one("GET", "\r\n$\x00"),
	"*1\r\n$0\r\n\r\n":                       one(""),
	"*0\r\n*-1\r\n*-7\r\n\r\n\n \t\nPING\n":  one("PING"),
	"*1\rx$4\rxPINGxx":                       one("PING"),
	"*1\r\n$4\r\nPING\r":                     {},
	"PING":                                   {},
	"a\n*1\r\n$1\r\nb\r\nc d\r\n*x\r\ne\n":   {[][]string{{"a"}, {"b"}, {"c", "d"}}, "invalid multibulk length"},

	"*\r\n":                              broken("invalid multibulk length"),
	"*01\r\n":                            broken("invalid multibulk length"),
	"*+1\r\n":                            broken("invalid multibulk length"),
	"*9223372036854775807\r\n":           broken("invalid multibulk length"),
	"*1\r\n$-1\r\n":                      broken("invalid bulk length"),
	"*1\r\n$\r\n":                        broken("invalid bulk length"),
	"*1\r\n$9223372036854775808\r\n":     broken("invalid bulk length"),
	"*1\r\n:1\r\n":                       broken("expected '$', got ':'"),
	"*1\r\n\r\n":                         broken("expected '$', got '\r'"),
	"*" + strings.Repeat("1", maxHeader): broken("too big mbulk count string"),
	"*1\r\n$" + strings.Repeat("1", maxHeader): broken("too big bulk count string"),

	" SET\ta \r b\r\n":                      one("SET", "a", "b"),
	"\v\fa\vb \"c\"\v\n":                    one("a\vb", "c"),
	"a\x00b\n":                              one("a\x00b"),
	`"" ''` + "\n":                          one("", ""),
	`a"b c" d'e f'` + "\n":                  one("ab c", "de f"),
	`"\x41\xfF\x4g\n\r\t\b\a\q\"" x` + "\n": one("A\xffx4g\n\r\t\b\aq\"", "x"),
	`'a\'\n"'` + "\n":                       one(`a'\n"`),
	`"a"b` + "\n":                           broken("unbalanced quotes in request"),
	`'a` + "\n":                             broken("unbalanced quotes in request"),
	`"a\` + "\n":                            broken("unbalanced quotes in request"),
	`"\x4` + "\n":                           broken("unbalanced quotes in request"),

	// At each limit, and one beyond. An announcement is enough to be refused.
	string(encode(nil, "a", "b", "c", "d", "e")): one("a", "b", "c", "d", "e"),
	"*6\r\n":                                       broken(tooManyArgs),
	"a b c d e f\n":                                broken(tooManyArgs),
	string(encode(nil, twelve, twelve)):            one(twelve, twelve),
	"*1\r\n$13\r\n":                                broken(tooLongArg),
	"*1\r\n$9223372036854775807\r\n":               broken(tooLongArg),
	twelve + "m\n":                                 broken(tooLongArg),
	string(encode(nil, twelve, twelve, "x")):       broken(tooLongCommand),
	twelve + " " + twelve + " x\n":                 broken(tooLongCommand),
	strings.Repeat(twelve+"\n", 3):                 {Commands: [][]string{{twelve}, {twelve}, {twelve}}},
	strings.Repeat(" ", tightInline-1) + "a\n":     one("a"),
	strings.Repeat(" ", tightInline) + "a":         broken(tooLongLine),
	strings.Repeat(" ", tightInline) + "a\nPING\n": broken(tooLongLine),
}

func TestFramer(t *testing.T) {
	for input, want := range streams {
		for _, size := range []int{1, 2, 3, 7, len(input)} {
			if diff := cmp.Diff(want, frame(input, every(size))); diff != "" {
				t.Errorf("%.60q in chunks of %d:\n%s", input, size, diff)
			}
		}
	}
}

func FuzzFramer(f *testing.F) {
	for input := range streams {
		if len(input) < maxHeader {
			f.Add(input, uint64(len(input)))
		}
	}
	f.Fuzz(func(t *testing.T, input string, seed uint64) {
		same := func(a, b framed) bool {
			return a.Error == b.Error && slices.EqualFunc(a.Commands, b.Commands, slices.Equal)
		}
		whole := frame(input, every(len(input)))
		rng := rand.New(rand.NewPCG(seed, 0))
		for _, next := range []func() int{every(1), func() int { return rng.IntN(32) }} {
			if split := frame(input, next); !same(whole, split) {
				t.Fatalf("whole: %q\nsplit: %q", whole, split)
			}
		}

		var again []byte
		for _, args := range whole.Commands {
			tooLong := slices.ContainsFunc(args, func(arg string) bool { return len(arg) > tight.String })
			if len(args) == 0 || len(args) > tight.Args || tooLong || len(strings.Join(args, "")) > tight.Command {
				t.Fatalf("%q is outside the limits", args)
			}
			again = encode(again, args...)
		}
		if got := frame(string(again), every(len(again))); !same(got, framed{Commands: whole.Commands}) {
			t.Fatalf("%q came back from its encoding as %q", whole.Commands, got)
		}
	})
}

func TestCommandsShareNoCapacity(t *testing.T) {
	commands := frame(string(encode(encode(nil, "a"), "b")), every(100)).Commands
	if commands[0] = append(commands[0], "x"); commands[1][0] != "b" {
		t.Errorf("growing the first command changed the second: %q", commands)
	}
}

// Allocation stands for work here, as copying is what makes a parser quadratic.
func TestMemoryFollowsTheBytesThatArrive(t *testing.T) {
	for name, tc := range map[string]struct {
		input          string
		chunk, perByte int
	}{
		"announced but not sent": {"*1000000\r\n$8388608\r\nabc", 100, 10},
		"a large argument":       {string(encode(nil, strings.Repeat("$", 8<<20))), 100, 5},
		"many arguments":         {string(encode(nil, make([]string, 400_000)...)), 100, 20},
		"a line, byte by byte":   {strings.Repeat(`"a" `, 16_000) + "\n", 1, 40},
		"blank lines between":    {strings.Repeat("*1\r\n$4\r\nPING\r\n\r\n", 4000), 16 << 10, 20},
		"inline ones between":    {strings.Repeat("*1\r\n$4\r\nPING\r\nPING\r\n", 4000), 16 << 10, 20},
	} {
		f := NewFramer(command.DefaultLimits(), 64<<10)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for at := 0; at < len(tc.input); at += tc.chunk {
			if _, err := f.Feed(nil, tc.input[at:min(at+tc.chunk, len(tc.input))]); err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
		runtime.ReadMemStats(&after)
		const slack = 64 << 10 // for the runtime's own
		if used := after.TotalAlloc - before.TotalAlloc; used > uint64(tc.perByte*len(tc.input)+slack) {
			t.Errorf("%s: %d bytes of input allocated %d", name, len(tc.input), used)
		}
	}
}

func pipeline(commands int) string {
	var b []byte
	for i := range commands {
		b = encode(b, "SET", fmt.Sprintf("key:%012d", i), strings.Repeat("v", 64), "EX", "300")
	}
	return string(b)
}

func TestPipelineCostsOneAllocation(t *testing.T) {
	f, input, commands := NewFramer(command.DefaultLimits(), 0), pipeline(100), make([][]string, 0, 100)
	// The race detector keeps slices.Grow from being compiled to a single one.
	if n := testing.AllocsPerRun(10, func() { commands, _ = f.Feed(commands[:0], input) }); n > 2 || len(commands) != 100 {
		t.Errorf("%d commands took %v allocations", len(commands), n)
	}
}

func BenchmarkFramer(b *testing.B) {
	f, input := NewFramer(command.DefaultLimits(), 0), pipeline(32)
	b.SetBytes(int64(len(input)))
	b.ReportAllocs()
	var commands [][]string
	for b.Loop() {
		commands, _ = f.Feed(commands[:0], input)
	}
}
