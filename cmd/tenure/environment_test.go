package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// setEnvironment makes these the only variables with Tenure's prefix, and tidies them.
func setEnvironment(t *testing.T, variables ...string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(name), variablePrefix) {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	tidyEnvironment()
}

func parsedSettings(t *testing.T, args ...string) *cli {
	t.Helper()
	settings := new(cli)
	if _, err := newParser(settings).Parse(args); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return settings
}

func TestEmptyAndServiceVariablesChangeNothing(t *testing.T) {
	app := newParser(new(cli)).Model
	variables := []string{"TENURE_UNKNOWN="}
	for _, name := range settingNames(app) {
		variables = append(variables, name+"=")
	}
	for _, service := range []string{"TENURE", "TENURE_PEERS", "TENURE_HEADLESS", "TENURE_0"} {
		for _, rest := range []string{
			"_SERVICE_HOST=10.0.0.1", "_SERVICE_PORT=6379", "_SERVICE_PORT_HTTP_METRICS=9121", "_PORT=tcp://10.0.0.1:6379",
			"_PORT_6379_TCP=tcp://10.0.0.1:6379", "_PORT_6379_TCP_PROTO=tcp", "_PORT_6379_TCP_PORT=6379", "_PORT_53_UDP_ADDR=10.0.0.1",
		} {
			variables = append(variables, service+rest)
		}
	}
	for _, command := range []string{"serve", "dev", "status"} {
		setEnvironment(t)
		want := parsedSettings(t, command)
		setEnvironment(t, variables...)
		if got := parsedSettings(t, command); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", command, got, want)
		}
	}
	if unknown := findUnknownVariables(app); len(unknown) > 0 {
		t.Errorf("got warnings: %v", unknown)
	}
	setEnvironment(t, "TENURE_PORT=7000")
	if port := parsedSettings(t, "dev").Dev.Port; port != 7000 {
		t.Errorf("with TENURE_PORT=7000, the port is %d", port)
	}
}

func TestAnUnknownVariableIsGivenTheNearestName(t *testing.T) {
	app := newParser(new(cli)).Model
	for name, nearest := range map[string]string{
		"TENURE_MAX_MEMORY":   "TENURE_MAXMEMORY",
		"tenure_maxmemory":    "TENURE_MAXMEMORY",
		"TENURE_REQUIRE_PASS": "TENURE_REQUIREPASS",
		"TENURE_TLS-CERT":     "TENURE_TLS_CERT",
		"TENURE_TLS_CRT":      "TENURE_TLS_CERT",
		"TENURE_PEER":         "TENURE_PEERS",
		"TENURE_ADRR":         "TENURE_ADDR",
		"TENURE_COLOUR":       "",
		"TENURE_":             "",
	} {
		setEnvironment(t, name+"=1")
		if got, want := findUnknownVariables(app), (unknownVariables{{name, nearest}}); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestTheProjectsOwnVariablesAreKnown(t *testing.T) {
	var variables []string
	for _, pattern := range []string{"compose.yaml", "Dockerfile", "scripts/*.sh", "cluster-test/clients/run.sh", "*.md", "docs/*.md"} {
		paths, _ := filepath.Glob(filepath.Join("../..", pattern))
		if len(paths) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, name := range regexp.MustCompile(`TENURE_\w+`).FindAllString(string(text), -1) {
				variables = append(variables, name+"=1")
			}
		}
	}
	setEnvironment(t, variables...)
	if unknown := findUnknownVariables(newParser(new(cli)).Model); len(unknown) > 0 {
		t.Errorf("got warnings: %v", unknown)
	}
}

func TestTheManualNamesOnlyFlagsThatExist(t *testing.T) {
	// The manual also shows these flags of redis-cli, redis-server, Docker, systemctl, zstd, Helm, kubectl and Playwright.
	known := strings.Fields(`eval pipe bigkeys memkeys hotkeys show-pushes rdb functions-rdb cluster cluster-from cluster-copy cluster-replace
		appendonly bind dbfilename save daemonize wait wait-for-jobs volumes now tls rm long
		set set-string reuse-values local cascade image restart override-type overrides repeat-each`)
	err := kong.Visit(newParser(new(cli)).Model, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok {
			known = append(known, flag.Name)
		}
		return next(nil)
	})
	if err != nil {
		t.Fatal(err)
	}
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, flag := range regexp.MustCompile(`--([a-z][a-z-]*)`).FindAllStringSubmatch(string(text), -1) {
			if !slices.Contains(known, flag[1]) {
				t.Errorf("%s names %s, which no subcommand has", page, flag[0])
			}
		}
	}
}
