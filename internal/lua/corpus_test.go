package lua

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// The corpus is testdata/*.txt. A file is a preamble, which is ignored, and then cases:
//
//	=== what the case shows | key key | arg arg
//	return {KEYS[1], #ARGV}
//	--> ["key", 2]
//
// Keys and arguments are optional. Each case is one EVAL over RESP3 on an empty database,
// and the line after the script is its reply as [show] writes it. After "~~>" in place of
// "-->" is a reply that differs from Redis's on purpose.
var update = flag.Bool("update", false, "rewrite the corpus's --> lines with the replies of $TENURE_TEST_REDIS")

const (
	sameAsRedis = "-->"
	ownReply    = "~~>"
)

type corpusCase struct {
	name         string
	eval         []string
	marker, want string
	line         int // the index of the reply's line
}

func readCorpus(t *testing.T, path string) (lines []string, cases []corpusCase) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lines = strings.Split(string(text), "\n")
	start := -1
	for i, line := range lines {
		switch marker, want, _ := strings.Cut(line, " "); {
		case marker == "===" && start < 0:
			start = i
		case (marker == sameAsRedis || marker == ownReply) && start >= 0:
			title := strings.Split(lines[start][len("=== "):]+"||", "|")
			keys, args := strings.Fields(title[1]), strings.Fields(title[2])
			eval := append([]string{"EVAL", strings.Join(lines[start+1:i], "\n"), strconv.Itoa(len(keys))}, keys...)
			cases = append(cases, corpusCase{strings.TrimSpace(title[0]), append(eval, args...), marker, want, i})
			start = -1
		case marker == "===" || marker == sameAsRedis || marker == ownReply:
			t.Fatalf("%s:%d: %s is out of turn", path, i+1, marker)
		}
	}
	if start >= 0 || len(cases) == 0 {
		t.Fatalf("%s does not end with a reply", path)
	}
	return lines, cases
}

func eachCorpusFile(t *testing.T, test func(t *testing.T, path string)) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no corpus: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) { test(t, path) })
	}
}

func (c corpusCase) show(r reply.Value) string {
	return strings.ReplaceAll(show(r), command.ScriptSHA(c.eval[1]), "<sha>")
}

// One engine runs them all, so a case that left something behind could spoil another.
func TestCorpus(t *testing.T) {
	engine := newEngine(roomy())
	eachCorpusFile(t, func(t *testing.T, path string) {
		t.Helper()
		_, cases := readCorpus(t, path)
		for _, c := range cases {
			if got := c.show(newStore(t, engine).Do(c.eval...)); got != c.want {
				t.Errorf("%s:%d: %s\n got %s\nwant %s", path, c.line+1, c.name, got, c.want)
			}
		}
	})
}

func TestCorpusOnRedis(t *testing.T) {
	askRedis := startRedis(t)
	eachCorpusFile(t, func(t *testing.T, path string) {
		t.Helper()
		lines, cases := readCorpus(t, path)
		for _, c := range cases {
			askRedis(t, "FLUSHALL")
			switch got := c.show(askRedis(t, c.eval...)); {
			case c.marker == ownReply && got == c.want:
				t.Errorf("%s:%d: %s: Redis does not differ", path, c.line+1, c.name)
			case c.marker == sameAsRedis && *update:
				lines[c.line] = sameAsRedis + " " + got
			case c.marker == sameAsRedis && got != c.want:
				t.Errorf("%s:%d: %s\nRedis %s\n want %s", path, c.line+1, c.name, got, c.want)
			}
		}
		if *update {
			if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// show writes a reply on one line.
func show(r reply.Value) string {
	items := make([]string, len(r.Items))
	for i, item := range r.Items {
		items[i] = show(item)
	}
	list, quoted := "["+strings.Join(items, ", ")+"]", strconv.QuoteToASCII(r.Text)
	switch r.Kind {
	case reply.KindNull:
		return "nil"
	case reply.KindInt:
		return strconv.FormatInt(r.Int, 10)
	case reply.KindBool:
		return strconv.FormatBool(r.Int != 0)
	case reply.KindBulk:
		return quoted
	case reply.KindArray:
		return list
	case reply.KindMap:
		return "map" + list
	case reply.KindSet:
		return "set" + list
	case reply.KindStatus:
		return "status " + quoted
	case reply.KindError:
		return "error " + quoted
	case reply.KindDouble:
		return "double " + quoted
	case reply.KindBigNumber:
		return "big " + quoted
	case reply.KindVerbatim:
		return "verbatim " + quoted
	default:
		return fmt.Sprintf("%+v", r)
	}
}
