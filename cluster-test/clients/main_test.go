package clients

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

var (
	built = flag.String("built", "", "the `directory` in which run.sh has built the programs")
	kills = flag.Int("kills", 2, "how many times each library loses its node")
)

func TestMain(m *testing.M) { harness.Main(m) }

func skipUnlessBuilt(t *testing.T) {
	t.Helper()
	if *built == "" {
		t.Skip("this needs other languages and Redis: run cluster-test/clients/run.sh")
	}
}

// A library is a client library, and the program that exercises it.
type library struct {
	name    string
	command []string
	// The version is the first after pin in the file pinnedIn.
	pinnedIn, pin string
	// modes are those that it has besides check.
	modes []string
}

func libraries() []library {
	both := []string{"leases", "failover"}
	java := func(name, artifact string, modes ...string) library {
		return library{name, []string{"java/run.sh", name}, "java/pom.xml", "<artifactId>" + artifact + "<", modes}
	}
	return []library{
		java("jedis", "jedis", both...),
		java("lettuce", "lettuce-core", both...),
		java("redisson", "redisson", "failover"),
		java("spring-data", "spring-data-redis", "leases"),
		java("spring-session", "spring-session-data-redis"),
		{"go-redis", []string{filepath.Join(*built, "go-redis")}, "go/go.mod", "redis/go-redis", both},
		{"rueidis", []string{filepath.Join(*built, "rueidis")}, "go/go.mod", "redis/rueidis", both},
		{"ioredis", []string{"node", "node/ioredis.js"}, "node/package.json", `"ioredis"`, both},
		{"node-redis", []string{"node", "node/node-redis.js"}, "node/package.json", `"redis"`, both},
		{"node-redis-4", []string{"node", "node/node-redis-4.js"}, "node/package.json", `"redis4"`, nil},
		{"bullmq", []string{"node", "node/bullmq.js"}, "node/package.json", `"bullmq"`, nil},
		{"redis-py", []string{python(), "python/redis_py.py"}, "python/requirements.txt", "redis==", both},
	}
}

func python() string { return filepath.Join(*built, "venv/bin/python") }

func (l library) has(mode string) bool { return slices.Contains(l.modes, mode) }

func (l library) with(args ...string) []string { return slices.Concat(l.command, args) }

func (l library) version(t *testing.T) string {
	t.Helper()
	_, rest, _ := strings.Cut(readFile(t, l.pinnedIn), l.pin)
	version := regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(rest)
	if version == "" {
		t.Fatalf("%s has no version after %s", l.pinnedIn, l.pin)
	}
	return version
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// A server is where one test sends its commands.
type server struct {
	t    *testing.T
	addr string
}

// onBoth runs a test on an empty Redis, and through a follower of an empty cluster.
func onBoth(t *testing.T, name string, test func(server)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		t.Run("redis", func(t *testing.T) { test(server{t, harness.StartRedis(t)}) })
		t.Run("tenure", func(t *testing.T) { test(server{t, harness.Start(t, harness.Options{}).Followers()[0].Addr}) })
	})
}

// onTenure runs a test through a follower of an empty cluster.
func onTenure(t *testing.T, name string, test func(server)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(server{t, harness.Start(t, harness.Options{}).Followers()[0].Addr})
	})
}

// run runs a command to its successful end, and returns its output and its errors together.
func run(t *testing.T, input string, command ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func TestCheck(t *testing.T) {
	skipUnlessBuilt(t)
	for _, l := range libraries() {
		onBoth(t, l.name, func(s server) { expectChecks(s.t, run(s.t, "", l.with("check", s.addr)...)) })
	}
}

func TestLeases(t *testing.T) {
	skipUnlessBuilt(t)
	for _, l := range libraries() {
		if l.has("leases") {
			onTenure(t, l.name, func(s server) { expectChecks(s.t, run(s.t, "", l.with("leases", s.addr)...)) })
		}
	}
}

func expectChecks(t *testing.T, output string) {
	t.Helper()
	if !regexp.MustCompile(`(?m)^ok\b`).MatchString(output) {
		t.Error("the program reported no check")
	}
}
