package clients

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

const recipes = "../../docs/recipes.md"

var (
	// An example is a line typed at redis-cli, and the lines of its reply.
	example = regexp.MustCompile("(?m)^> (.*)\n((?:[^>`].*\n)*)")
	// A token is a number so long that it must come from the clock.
	token = regexp.MustCompile(`\b\d{13,}\b`)
	// A remark follows a line of a reply.
	remark = regexp.MustCompile(` +# .*`)
	// A countdown is a line of a reply whose remark says that it falls with time.
	countdown = regexp.MustCompile(`^(.* )(\d+) +# seconds until`)
)

// TestDocs types every example of docs/recipes.md at redis-cli, and compares the replies.
func TestDocs(t *testing.T) {
	skipUnlessBuilt(t)
	examples := example.FindAllStringSubmatch(readFile(t, recipes), -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	onTenure(t, "recipes", func(s server) {
		c := console{start: time.Now(), tokens: map[string]string{}}
		var typed, want string
		for _, e := range examples {
			line := token.ReplaceAllStringFunc(e[1], c.actual)
			typed, want = typed+line+"\n", want+e[2]
			if strings.HasPrefix(typed, "MULTI\n") && line != "EXEC" {
				continue // a transaction needs one connection
			}
			got := s.cli(typed, "--no-raw")
			if !slices.EqualFunc(strings.Split(got, "\n"), strings.Split(want, "\n"), c.matches) {
				s.t.Fatalf("> %s%swant:\n%s", typed, got, want)
			}
			typed, want = "", ""
		}
		if typed != "" {
			s.t.Fatalf("a transaction has no EXEC:\n%s", typed)
		}
	})
}

// A console compares replies with those on the page, and allows for what depends on the clock.
type console struct {
	start  time.Time
	tokens map[string]string // from each token on the page to the one that the server gave in its place
}

func (c console) actual(shown string) string { return cmp.Or(c.tokens[shown], shown) }

func (c console) matches(got, want string) bool {
	if m := countdown.FindStringSubmatch(want); m != nil {
		shown, _ := strconv.Atoi(m[2])
		left, err := strconv.Atoi(strings.TrimPrefix(got, m[1]))
		return err == nil && left <= shown && shown-left <= int(time.Since(c.start).Seconds())+1
	}
	if shown := token.FindString(want); shown != "" && c.tokens[shown] == "" && !c.learn(shown, token.FindString(got)) {
		return false
	}
	return got == token.ReplaceAllStringFunc(remark.ReplaceAllString(want, ""), c.actual)
}

// learn takes a new token, if it compares with each earlier one as on the page.
func (c console) learn(shown, actual string) bool {
	for earlierShown, earlier := range c.tokens {
		if strings.Compare(shown, earlierShown) != strings.Compare(actual, earlier) {
			return false
		}
	}
	c.tokens[shown] = actual
	return len(actual) == len(shown)
}

// TestSnippets requires that each language's block in docs/recipes.md is part of a program, and runs that.
func TestSnippets(t *testing.T) {
	skipUnlessBuilt(t)
	for _, snippet := range []struct {
		library, language, file, indent string
		command                         []string
	}{
		{"redis-py", "python", "python/snippet.py", "", []string{python(), "python/snippet.py"}},
		{"node-redis", "js", "node/snippet.js", "", []string{"node", "node/snippet.js"}},
		{"go-redis", "go", "go/snippet/main.go", "", []string{filepath.Join(*built, "snippet")}},
		{"jedis", "java", "java/src/clients/Snippet.java", "  ", []string{"java/run.sh", "jedis", "snippet"}},
	} {
		t.Run(snippet.library, func(t *testing.T) {
			t.Parallel()
			blocks := regexp.MustCompile("(?s)```"+snippet.language+"\n(.+?)```").FindAllStringSubmatch(readFile(t, recipes), -1)
			program := strings.ReplaceAll(readFile(t, snippet.file), "\n"+snippet.indent, "\n")
			if len(blocks) != 1 || !strings.Contains(program, "\n"+blocks[0][1]) {
				t.Fatalf("%s must have one block of %s, which %s must contain", recipes, snippet.language, snippet.file)
			}

			n := harness.Start(t, harness.Options{}).Followers()[0]
			reward := func(requests, want string) {
				t.Helper()
				if got := run(t, "", slices.Concat(snippet.command, []string{n.Addr}, strings.Fields(requests))...); got != want {
					t.Fatalf("the requests %s gave:\n%swant:\n%s", requests, got, want)
				}
			}
			n.Int("LEASE ACQUIRE lock:ada rival 600000")
			reward("a", "locked\n")
			n.Expect("LEASE RELEASE lock:ada rival", "1")
			reward("a a b a c", "5\n5\n10\n5\ntoo many requests\n")
			n.Expect("GET points:ada", "10")
			n.Expect("LEASE GET lock:ada", "nil")
		})
	}
}
