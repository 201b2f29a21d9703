package clustertest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// A runbook holds the shell commands of each numbered step in one section of the manual.
type runbook struct {
	t     *testing.T
	steps [][]string
	done  int
}

func readOperations(t *testing.T) string {
	t.Helper()
	return readFile(t, "../docs/operations.md")
}

// readRunbook returns the runbook under a heading of docs/operations.md.
func readRunbook(t *testing.T, heading string) *runbook {
	t.Helper()
	return parseRunbook(t, readOperations(t), heading)
}

// parseRunbook returns the runbook under a heading of a page. The test fails at its end unless it has taken every step.
func parseRunbook(t *testing.T, page, heading string) *runbook {
	t.Helper()
	_, section, _ := strings.Cut(page, "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	r := &runbook{t: t}
	for _, step := range regexp.MustCompile(`(?m)^\d+\. `).Split(section, -1)[1:] {
		_, block, _ := strings.Cut(step, "```sh\n")
		block, _, _ = strings.Cut(block, "```")
		r.steps = append(r.steps, slices.Collect(strings.Lines(strings.TrimSpace(block))))
	}
	t.Cleanup(func() {
		if !t.Failed() && (r.done == 0 || r.done != len(r.steps)) {
			t.Errorf("%q has %d steps, and the test took %d", heading, len(r.steps), r.done)
		}
	})
	return r
}

// step runs the commands of the next step on one host after another, and returns what each host
// printed. The number must be that step's, so that the test fails when the manual's steps change.
func (r *runbook) step(number int, hosts ...*host) (outputs []string) {
	r.t.Helper()
	r.done++
	if number != r.done || number > len(r.steps) || (len(hosts) == 0) != (len(r.steps[number-1]) == 0) {
		r.t.Fatalf("step %d on %d hosts does not fit the manual's %q", number, len(hosts), r.steps)
	}
	for _, h := range hosts {
		var output strings.Builder
		for _, line := range r.steps[number-1] {
			output.WriteString(h.run(line))
		}
		outputs = append(outputs, output.String())
	}
	return outputs
}

// take returns the commands of the next step as one script, for the test to run.
func (r *runbook) take(number int) string {
	r.t.Helper()
	r.done++
	if number != r.done || number > len(r.steps) {
		r.t.Fatalf("step %d does not fit the manual's %q", number, r.steps)
	}
	return strings.Join(r.steps[number-1], "")
}

// A host is a machine that is set up as the manual says. Its files are under root.
type host struct {
	*harness.Node
	t           *testing.T
	root        string
	hasPassword bool     // in /etc/tenure/password
	names       []string // the manual's addresses, each followed by the test's
	env         []string // further variables of its shell
}

func newHost(t *testing.T, n *harness.Node) *host {
	t.Helper()
	h := &host{Node: n, t: t, root: t.TempDir()}
	n.Dir = h.local("/var/lib/private/tenure")
	h.run("mkdir -p /etc/tenure /run/ /root/")
	return h
}

func (h *host) local(text string) string {
	pairs := slices.Clone(h.names)
	for _, dir := range []string{"/var/lib/", "/etc/tenure", "/run/", "/root/"} {
		pairs = append(pairs, dir, h.root+dir)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (h *host) write(path, text string) {
	h.t.Helper()
	if err := os.WriteFile(h.local(path), []byte(text), 0o600); err != nil {
		h.t.Fatal(err)
	}
}

// standIns are shell functions that replace two programs. systemctl only prints its arguments, for
// the test to act on, and sleep is shortened.
const standIns = `
	systemctl() { echo systemctl "$@"; }
	sleep() { command sleep 0.1; }
`

func (h *host) run(line string) string {
	h.t.Helper()
	binary := harness.Binary(h.t)
	ctx, cancel := context.WithTimeout(h.t.Context(), harness.Timeout)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", standIns+h.local(line))
	shell.Env = []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"), "TENURE_ADDR=" + h.Addr}
	shell.Env = append(shell.Env, h.env...)
	if h.hasPassword {
		shell.Env = append(shell.Env, "TENURE_PASSWORD_FILE="+h.local("/etc/tenure/password"))
	}
	out, err := shell.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s# %s: %v, after\n%s", h, strings.TrimSpace(line), err, out[max(0, len(out)-2000):])
	}
	if action, ok := strings.CutPrefix(string(out), "systemctl "); ok {
		h.systemctl(strings.TrimSpace(action))
	}
	return string(out)
}

// as logs in with a password, and returns the reply to a command, or the refusal of the password.
func (h *host) as(password string, command ...string) string {
	h.t.Helper()
	conn, err := resptest.Dial(h.Addr)
	if err != nil {
		h.t.Fatal(err)
	}
	defer conn.Close()
	replies, err := conn.Pipeline([]string{"AUTH", password}, command)
	if err != nil {
		h.t.Fatal(err)
	}
	if replies[0].IsError() {
		return string(replies[0].Code())
	}
	return resptest.Format(replies[1])
}

func (h *host) systemctl(action string) {
	h.t.Helper()
	starts := slices.Contains([]string{"start tenure", "enable --now tenure", "restart tenure"}, action)
	stops := slices.Contains([]string{"stop tenure", "disable --now tenure", "restart tenure"}, action)
	if !starts && !stops {
		h.t.Fatalf("the test does not know systemctl %s", action)
	}
	if stops && h.Running() {
		h.Terminate()
	}
	if starts {
		h.Flags = h.unitFlags()
		h.Launch()
	}
}

// unitFlags turns the environment that the manual's unit gives into flags, which override the harness's.
func (h *host) unitFlags() []string {
	h.t.Helper()
	flags := []string{"--requirepass-file", h.local("/etc/tenure/password")}
	for _, directive := range regexp.MustCompile(`(?m)^Environment(File)?=(-?)(.*)$`).FindAllStringSubmatch(readOperations(h.t), -1) {
		variables, isFile, optional := directive[3], directive[1] != "", directive[2] != ""
		if isFile {
			data, err := os.ReadFile(h.local(directive[3]))
			if err != nil && !optional {
				h.t.Fatal(err)
			}
			variables = string(data)
		}
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(strings.TrimPrefix(variable, "TENURE_"), "=")
			flags = append(flags, "--"+strings.ReplaceAll(strings.ToLower(name), "_", "-")+"="+value)
		}
	}
	return flags
}
