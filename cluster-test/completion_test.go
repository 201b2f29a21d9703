package clustertest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var useShells = flag.Bool("shells", false, "press Tab in bash, zsh and fish, which must be on PATH with util-linux's script")

func TestCompletionIgnoresTheEnvironment(t *testing.T) {
	t.Parallel()
	wrong := []string{"TENURE_LOG_FORMAT=xml", "TENURE_HELP=maybe", "TENURE_TYPO=1"}
	if got := succeed(t, append(wrong, "__suggest", "tenure", "serve", "--log-format", "j")...); got != "words\njson\t\n" {
		t.Errorf("got %q", got)
	}
	if got := succeed(t, append(wrong, "completion", "zsh")...); !strings.HasPrefix(got, "#compdef tenure\n") {
		t.Errorf("got %.200q", got)
	}
	fail(t, `"bash","zsh","fish"`, "completion", "csh")
}

// tabs has what is typed after "tenure", and the arguments that the shell must then have. \x02 moves the cursor left.
var tabs = [][2]string{
	{"ser\t", "serve"},
	{"member  rem\t", "member|remove"},
	{"serve --log-f\t", "serve|--log-format"},
	{"serve --log-format j\t", "serve|--log-format|json"},
	{"serve --log-format 'j\t", "serve|--log-format|json"},
	{"serve --log-format=j\t", "serve|--log-format=json"},
	{"serve --maxmemory-policy volatile-t\t", "serve|--maxmemory-policy|volatile-ttl"},
	{"serve --log-f json\x02\x02\x02\x02\x02\t", "serve|--log-format|json"},
	{"export --addr db1:6379 my\t", "export|--addr|db1:6379|my file.rdb"},
	{"export --password 'a b' \"my\t", "export|--password|a b|my file.rdb"},
	{"serve --tls-cert=my\t", "serve|--tls-cert=my file.rdb"},
	{"serve --tls-cert data/in\t", "serve|--tls-cert|data/inner.pem"},
	{"serve --dir da\t", "serve|--dir|data"},
	{"serve --dir=da\t", "serve|--dir=data"},
	{"serve --id my\t", "serve|--id|my"},
}

func TestCompletionInRealShells(t *testing.T) {
	if !*useShells {
		t.Skip("needs -shells")
	}
	const show = `show() { printf '%s|' "$@" >>shown; echo >>shown; }; `
	for name, shell := range map[string]struct{ start, setup string }{
		"bash":      {"bash --norc", show + `eval "$(tenure completion bash)"`},
		"zsh":       {"zsh -f", show + "bindkey -e; autoload compinit; compinit -u -D; source <(tenure completion zsh)"},
		"zsh_fpath": {"zsh -f", show + "bindkey -e; tenure completion zsh >_tenure; fpath+=($PWD); autoload compinit; compinit -u -D"},
		"fish":      {"fish --private", `function show; printf '%s|' $argv >>shown; echo >>shown; end; tenure completion fish | source`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			keys, want := shell.setup+"\n", ""
			for _, tab := range tabs {
				keys += "tenure " + tab[0] + "\x01show \n" // \x01 moves to the start of the line
				want += "tenure|" + tab[1] + "|\n"
			}
			dir, screen := typeInTerminal(t, shell.start, keys+"exit\n")
			// Shells differ in whether they keep the slash after a directory.
			if got := strings.ReplaceAll(readFile(t, filepath.Join(dir, "shown")), "/|", "|"); got != want {
				t.Errorf("got\n%swant\n%sThe screen ends with %q", got, want, screen[max(0, len(screen)-500):])
			}
		})
	}
}

// typeInTerminal runs a shell in a new home directory with a few files, until the keys end it.
func typeInTerminal(t *testing.T, shell, keys string) (dir string, screen []byte) {
	t.Helper()
	dir = t.TempDir()
	// Without the last of these, fish would start a process that reads all manual pages, and outlives the test.
	for _, name := range []string{"my file.rdb", "database.rdb", "data/inner.pem", ".local/share/fish/generated_completions/none"} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	path := fmt.Sprintf("PATH=%s:%s", filepath.Dir(harness.Binary(t)), os.Getenv("PATH"))
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "script", "--quiet", "--return", "--command", shell, os.DevNull)
	cmd.Dir, cmd.Env, cmd.Stdin = dir, []string{path, "HOME=" + dir, "TERM=xterm", "TENURE_LOG_FORMAT=xml"}, strings.NewReader(keys)
	screen, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v. The screen ends with %q", shell, err, screen[max(0, len(screen)-500):])
	}
	return dir, screen
}
