package protocol

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/catalog"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

const (
	referencePath   = "../docs/commands.md"
	differencesPath = "../docs/differences.md"
	rewrite         = "go test ./protocol -run TestReference -update"
	referenceMarker = "<!-- The rest comes from the command table: " + rewrite + " -->\n"
)

// codeSpan matches Markdown's inline code, and captures what is between the backticks.
var codeSpan = regexp.MustCompile("`([^`]+)`")

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestReference(t *testing.T) {
	head, got, found := strings.Cut(readPage(t, referencePath), referenceMarker)
	if !found {
		t.Fatalf("%s lacks the line %q", referencePath, referenceMarker)
	}
	want := reference(t)
	if *update {
		if err := os.WriteFile(referencePath, []byte(head+referenceMarker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s is stale. Run: %s\n%s", referencePath, rewrite, diff)
	}
}

func TestReferenceAgreesWithTheMissingCommands(t *testing.T) {
	_, section, _ := strings.Cut(readPage(t, differencesPath), "## What is missing\n")
	table := regexp.MustCompile(`(?m)(^\|.*\n)+`).FindString(section)
	missing := codeSpan.FindAllStringSubmatch(table, -1)
	if len(missing) == 0 {
		t.Fatalf("%s has no table of missing commands", differencesPath)
	}
	for _, span := range missing {
		prefix, isFamily := strings.CutSuffix(span[1], "…")
		for _, spec := range catalog.Rows() {
			name := displayName(spec)
			if name == span[1] || isFamily && strings.HasPrefix(name, prefix) {
				t.Errorf("%s says that %s is missing, but the command table has %s", differencesPath, span[1], name)
			}
		}
	}
}

// displayName is a command's name as the manual writes it, such as "CLIENT NO-EVICT".
func displayName(spec *command.Spec) string {
	return strings.ToUpper(strings.ReplaceAll(spec.Name, "|", " "))
}

// differenceLinks reads the tables of differences that have a row for each command. It returns
// links to their sections, by the display name of the command. The reference shows these links, so
// that a difference is described on one page only. A row about a command that does not exist fails the test.
func differenceLinks(t *testing.T) map[string][]string {
	t.Helper()
	exists := map[string]bool{}
	for _, spec := range catalog.Rows() {
		exists[displayName(spec)] = true
	}
	links := map[string][]string{}
	for section := range strings.SplitSeq(readPage(t, differencesPath), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		link := "[Differs](differences.md#" + strings.ToLower(strings.ReplaceAll(heading, " ", "-")) + ")."
		_, table, _ := strings.Cut(section, "| Command | In Tenure |\n")
		table, _, _ = strings.Cut(table, "\n\n")
		for row := range strings.Lines(table) {
			commands, _, _ := strings.Cut(row, " | ")
			for _, span := range codeSpan.FindAllStringSubmatch(commands, -1) {
				name := span[1]
				if !exists[name] {
					t.Errorf("%s describes %s, which is not in the command table", differencesPath, name)
				}
				if !slices.Contains(links[name], link) {
					links[name] = append(links[name], link)
				}
			}
		}
	}
	return links
}

// reference returns the generated part of the page.
func reference(t *testing.T) string {
	t.Helper()
	links := differenceLinks(t)
	rows := map[command.Group]string{}
	for _, spec := range catalog.Rows() {
		if len(spec.Subcommands) > 0 && handlers[spec.Name] == nil {
			continue // only a parent of subcommands
		}
		path := "local"
		if spec.IsLogged() && !spec.Is(command.SelectsDB) { // SELECT is logged only within a transaction
			path = "write"
		} else if spec.TouchesData() {
			path = "read"
		}
		description := strings.Join(append([]string{spec.Summary}, links[displayName(spec)]...), " ")
		cell := strings.NewReplacer("|", `\|`).Replace
		rows[spec.Group] += fmt.Sprintf("| `%s` | %s | %s |\n", cell(catalog.Usage(spec)), path, cell(description))
	}

	var page strings.Builder
	for _, section := range []struct {
		group command.Group
		title string
	}{
		{command.GroupString, "Strings"},
		{command.GroupGeneric, "Keys and their deadlines"},
		{command.GroupLease, "Leases"},
		{command.GroupOnce, "Exactly once"},
		{command.GroupHash, "Hashes"},
		{command.GroupList, "Lists"},
		{command.GroupSet, "Sets"},
		{command.GroupSortedSet, "Sorted sets"},
		{command.GroupStream, "Streams"},
		{command.GroupBitmap, "Bits"},
		{command.GroupHyperLogLog, "HyperLogLog"},
		{command.GroupGeo, "Geo"},
		{command.GroupTransactions, "Transactions"},
		{command.GroupScripting, "Scripts"},
		{command.GroupPubSub, "Publish and subscribe"},
		{command.GroupConnection, "Connection"},
		{command.GroupServer, "Server"},
		{command.GroupSentinel, "Sentinel"},
		{command.GroupCluster, "Stale reads and Cluster mode"},
	} {
		fmt.Fprintf(&page, "\n## %s\n\n| Command | Path | What it does |\n|---|---|---|\n%s", section.title, rows[section.group])
		delete(rows, section.group)
	}
	for group := range rows {
		t.Errorf("the reference has no section for the group %q", group)
	}
	return page.String()
}
