package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
)

// etcdPrograms are the executables of the module in the folder etcd.
type etcdPrograms struct{ server, client string }

// buildEtcd builds them at first use. With -n, `go tool` prints a path in Go's build cache.
var buildEtcd = sync.OnceValues(func() (programs etcdPrograms, err error) {
	for pkg, path := range map[string]*string{
		"go.etcd.io/etcd/server/v3":                          &programs.server,
		"github.com/tenuredb/tenure/cluster-test/bench/etcd": &programs.client,
	} {
		build := exec.Command("go", "tool", "-C", "etcd", "-n", pkg)
		build.Stderr = os.Stderr
		out, err := build.Output()
		if err != nil {
			return programs, fmt.Errorf("building %s: %w", pkg, err)
		}
		*path = strings.TrimSpace(string(out))
	}
	return programs, nil
})

// An etcdCluster is three members with default settings, of which two are named.
type etcdCluster struct {
	b                *testing.B
	client           string // the executable
	leader, follower string
	leaderProcess    *harness.Program
}

// withEtcd runs f on a fresh cluster, in a turn of its own.
func withEtcd(b *testing.B, what string, f func(etcdCluster)) {
	b.Helper()
	etcdSystem.turn(b, what, func(b *testing.B) { f(startEtcd(b)) }) //nolint:thelper // it is a sub-benchmark
}

func startEtcd(b *testing.B) etcdCluster {
	b.Helper()
	programs, err := buildEtcd()
	must(b, err)
	threeAddrs := func() []string { return []string{harness.FreeAddr(b), harness.FreeAddr(b), harness.FreeAddr(b)} }
	forClients, forPeers := threeAddrs(), threeAddrs()
	advertised := acrossNetwork(b, forPeers...)
	var members []*harness.Program
	for i := range 3 {
		members = append(members, harness.StartProgram(b, programs.server, "--name", fmt.Sprint("m", i), "--data-dir", b.TempDir(),
			"--listen-client-urls", "http://"+forClients[i], "--advertise-client-urls", "http://"+forClients[i],
			"--listen-peer-urls", "http://"+forPeers[i], "--initial-advertise-peer-urls", "http://"+advertised[i],
			"--initial-cluster", fmt.Sprintf("m0=http://%s,m1=http://%s,m2=http://%s", advertised[0], advertised[1], advertised[2]),
			"--log-level", "error"))
	}
	c := etcdCluster{b: b, client: programs.client}
	for i, addr := range forClients {
		awaitListening(b, members[i], addr)
		if askEtcd[bool](c, addr, "leads") {
			c.leader, c.leaderProcess = addr, members[i]
		} else {
			c.follower = addr
		}
	}
	if c.leader == "" {
		b.Fatal("etcd's leader changed while it was being looked for")
	}
	return c
}

// command prepares a job of the client program. It is killed when the turn ends.
func (c etcdCluster) command(member, job string, flags ...string) *exec.Cmd {
	cmd := exec.CommandContext(c.b.Context(), c.client, append(flags, "-endpoint", member, job)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// askEtcd runs a job that has a result.
func askEtcd[Result any](c etcdCluster, member, job string, flags ...string) (result Result) {
	c.b.Helper()
	out, err := c.command(member, job, flags...).Output()
	must(c.b, err)
	must(c.b, json.Unmarshal(out, &result))
	return result
}

func (c etcdCluster) fill(keys int) {
	c.b.Helper()
	must(c.b, c.command(c.leader, "fill", fmt.Sprint("-keys=", keys)).Run())
}
