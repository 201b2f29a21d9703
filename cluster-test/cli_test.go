package clustertest

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// tenure prepares a run of the program. Arguments of the form TENURE_X=y go to its environment.
func tenure(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	binary := harness.Binary(t) // the build must not count against the run
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, binary)
	cmd.Dir, cmd.Env = t.TempDir(), os.Environ()
	for _, arg := range args {
		if strings.HasPrefix(arg, "TENURE_") {
			cmd.Env = append(cmd.Env, arg)
		} else {
			cmd.Args = append(cmd.Args, arg)
		}
	}
	return cmd
}

// succeed runs the program, which must exit with 0, and returns its output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	out, err := tenure(t, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("tenure %q: %v, and said\n%s", args, err, out)
	}
	return string(out)
}

// fail runs the program, which must exit with an error that has a phrase, and returns its output.
func fail(t *testing.T, phrase string, args ...string) string {
	t.Helper()
	cmd := tenure(t, args...)
	out, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() <= 0 || !strings.Contains(string(out), phrase) {
		t.Fatalf("tenure %q: %v, and said\n%swant a failure with %q", args, cmd.ProcessState, out, phrase)
	}
	return string(out)
}

func expectPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Fatalf("%q is not in:\n%.3000s", phrase, text)
		}
	}
}

func TestAMistakeStopsTheProgramAndIsNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes, which end before they do anything concurrent")
	}
	t.Parallel()
	c := harness.Start(t, harness.Options{Nodes: 2})
	running, stopped := c.Nodes[0], c.Nodes[1]
	stopped.Kill()
	_, busyPort, _ := net.SplitHostPort(running.Addr)
	serve := func(args ...string) []string {
		return append([]string{"serve", "TENURE_LISTEN=" + harness.FreeAddr(t), "TENURE_PEER_LISTEN=" + harness.FreeAddr(t)}, args...)
	}
	for want, args := range map[string][]string{
		"address already in use. Choose another with --listen":      serve("--listen", running.Addr),
		"address already in use. Choose another with --peer-listen": serve("--peer-listen", running.PeerAddr),
		"address already in use. Choose another with --port":        {"dev", "--port", busyPort},
		"in use by another process":                                 serve("--dir", running.Dir),
		`belongs to node "n2", not "n1"`:                            serve("--dir", stopped.Dir),
		"a new node needs an empty directory":                       serve("--dir", filepath.Dir(stopped.Dir)),
		`--peers: peer "n2"`:                                        serve("--peers", "n1=127.0.0.1:1,n2"),
		"missing port":                                              serve("TENURE_PEERS=n1=localhost"),
		"but not this node, n1":                                     serve("--peers", "a=127.0.0.1:1, b=127.0.0.1:2,"),
		`"n 1" is not a node name`:                                  serve("--id", "n 1"),
		`"lots" is not a size`:                                      serve("--max-string-size", "lots"),
		"--max-args must be from":                                   serve("--max-args", "0"),
		"--advertise: want host:port":                               serve("--advertise", "example.com"),
		"not one that a client can dial":                            serve("--advertise", "0.0.0.0:6379"),
		"--sentinel-advertise needs --sentinel-listen":              serve("--sentinel-advertise", "a:1"),
		"Choose another with --sentinel-listen":                     serve("--sentinel-listen", running.Addr),
		`--master-name: "my cluster" is not a name`:                 serve("--master-name", "my cluster"),
		"clients beyond loopback need a password":                   serve("--listen", "0.0.0.0:0", "--cluster-secret", clusterSecret),
		"set --requirepass or --requirepass-file":                   serve("--sentinel-listen", "0.0.0.0:0"),
		"a console beyond loopback needs a password":                serve("--console-listen", "0.0.0.0:0"),
		"--console-host needs --console-listen":                     serve("--console-host", "db1"),
		"is not a plain host name":                                  serve("--console-listen", "127.0.0.1:0", "--console-host", "https://db1"),
		"a peer port beyond loopback needs protection":              serve("--peer-listen", "0.0.0.0:0", "--requirepass", "pw"),
		"--cluster-secret must have at least 16 bytes":              serve("--cluster-secret", "short"),
		"--requirepass or --requirepass-file, not both":             serve("--requirepass", "pw", "--requirepass-file", "pw"),
		"--requirepass-file: open":                                  serve("--requirepass-file", "missing"),
		"--tls-cert and --tls-key must be used together":            serve("--tls-cert", "a"),
		"--tls-cert and --tls-key: open":                            serve("--tls-cert", "a", "--tls-key", "b"),
		"--join to join one, not both":                              serve("--peers", "n1=127.0.0.1:1", "--join", "127.0.0.1:2"),
		`"n1" is not the address of a peer port`:                    serve("--join", "n1"),
		"address in --peer-advertise":                               serve("--join", running.PeerAddr, "--peer-listen", "0.0.0.0:0", "--cluster-secret", clusterSecret),
		"--enable-profiling needs --http-listen":                    serve("--enable-profiling"),
		"is not a node's data directory":                            {"verify", filepath.Dir(stopped.Dir)},
		"is locked":                                                 {"verify", running.Dir},
		"percent-encoded":                                           {"status", "--addr", "redis://:a%b@" + running.Addr},
		"--port must be from":                                       {"dev", "--port", "65535"},
		"connection refused":                                        {"health", "--addr", stopped.Addr},
		"add --yes":                                                 {"recover", "--id", "n2", "--dir", stopped.Dir, "--peers", "n2=127.0.0.1:1"},
	} {
		fail(t, want, args...)
	}
}

// triedPorts keeps parallel tests from finding the same ones.
var triedPorts atomic.Int64

// adjacentPorts finds three free ports in a row, and returns the first.
func adjacentPorts(t *testing.T) int {
	t.Helper()
	return portsInARow(t, 3)
}

func portsInARow(t *testing.T, count int) int {
	t.Helper()
	for range 1000 {
		first, free := 10000+os.Getpid()%1000*3+int(triedPorts.Add(int64(count)))-count, 0
		for port := first; port < first+count; port++ {
			if harness.PortIsFree(port) {
				free++
			}
		}
		if free == count {
			return first
		}
	}
	t.Fatalf("no %d adjacent ports are free", count)
	return 0
}

func TestDevServesOnThreePortsAndKeepsItsData(t *testing.T) {
	t.Parallel()
	tryDev(t, harness.Binary(t))
}

// tryDev runs a binary's dev command twice, from a directory of its own.
func tryDev(t *testing.T, binary string) {
	t.Helper()
	port, dir := adjacentPorts(t), t.TempDir()
	count := 0
	for range 2 {
		cmd := tenure(t, "dev", "--port", strconv.Itoa(port), "--dir", dir)
		cmd.Path, cmd.Stderr = binary, t.Output()
		stdout, err := cmd.StdoutPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			t.Fatal(err)
		}
		var banner string
		for lines := bufio.NewScanner(stdout); !strings.Contains(banner, "Ctrl-C") && lines.Scan(); {
			banner += lines.Text() + "\n"
		}
		for i := range 3 {
			addr := fmt.Sprint("127.0.0.1:", port+i)
			conn, err := resptest.Dial(addr)
			if err != nil || !strings.Contains(banner, addr) || !strings.Contains(banner, "leader") || !strings.Contains(banner, "redis-cli") {
				t.Fatalf("%s: %v, after the banner\n%s", addr, err, banner)
			}
			defer conn.Close() // an idle client must not hold up the exit
			count++
			send(t, conn, "INCR visits")
			expectReply(t, conn, strconv.Itoa(count))
		}
		if err := cmd.Process.Signal(os.Interrupt); err != nil || cmd.Wait() != nil {
			t.Fatalf("after Ctrl-C: %v, %v", err, cmd.ProcessState)
		}
	}
}

func TestANodeWithoutPeersIsAClusterOfOne(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	cmd := tenure(t, "serve", "--listen", addr, "--peer-listen", harness.FreeAddr(t), "TENURE_MAX_STRING_SIZE=1 KiB")
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	harness.New(t, harness.Options{}).WaitFor("tenure health to pass", func() error { return tenure(t, "health", "--addr", addr).Run() })
	conn, err := resptest.Dial(addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	send(t, conn, "SETRANGE k 1023 x", "APPEND k y")
	expectReply(t, conn, "1024")
	expectCode(t, receive(t, conn), "ERR")
	if err := cmd.Process.Signal(os.Interrupt); err != nil || cmd.Wait() != nil {
		t.Fatalf("after Ctrl-C: %v, %v", err, cmd.ProcessState)
	}
}
