package clients

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	// A script is a block of Lua whose first line names its file.
	script = regexp.MustCompile("(?s)```lua\n-- (\\w+\\.lua)\n(.*?)```")
	// An example is a line typed at redis-cli or at the shell, and the lines of its reply.
	example = regexp.MustCompile("(?m)^(?:>|\\$ redis-cli) (.*)\n((?:[^>$`].*\n)*)")
)

// TestDocs types every example of docs/recipes.md at redis-cli, and compares the replies.
func TestDocs(t *testing.T) {
	skipUnlessBuilt(t)
	page := readFile(t, "../../docs/recipes.md")
	examples := example.FindAllStringSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	dir := t.TempDir()
	for _, lua := range script.FindAllStringSubmatch(page, -1) {
		if err := os.WriteFile(filepath.Join(dir, lua[1]), []byte(lua[2]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	onBoth(t, "recipes", func(s server) {
		for _, e := range examples {
			args := strings.Fields(e[1])
			if args[0] == "--eval" {
				args[1] = filepath.Join(dir, args[1])
			}
			if got := s.cli("", append([]string{"--no-raw"}, args...)...); got != e[2] {
				s.t.Fatalf("> %s\n%swant:\n%s", e[1], got, e[2])
			}
		}
	})
}
