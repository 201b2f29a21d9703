package harness

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// A Server is a release of Redis or Valkey. Its value is the variable that names its program.
type Server string

// The servers.
const (
	Redis    Server = "TENURE_TEST_REDIS"     // 8.8
	OldRedis Server = "TENURE_TEST_OLD_REDIS" // 6.2
	Valkey   Server = "TENURE_TEST_VALKEY"    // 9
)

// Program finds the server's program. It skips the test if the variable is not set.
func (s Server) Program(tb testing.TB) string {
	tb.Helper()
	if os.Getenv(string(s)) == "" {
		tb.Skipf("set %s to the path of that server's program", s)
	}
	program, err := exec.LookPath(os.Getenv(string(s)))
	if err != nil {
		tb.Fatalf("%s must name the server's program: %v", s, err)
	}
	return program
}

// RedisTool finds one of Redis's programs, beside the server that TENURE_TEST_REDIS names.
func RedisTool(tb testing.TB, name string) string {
	tb.Helper()
	return filepath.Join(filepath.Dir(Redis.Program(tb)), name)
}

// StartRedis runs the server that TENURE_TEST_REDIS names on loopback until the test ends, and
// returns its address. The test fails if Redis crashes.
func StartRedis(tb testing.TB, flags ...string) string {
	tb.Helper()
	return StartServer(tb, Redis, flags...)
}

// StartServer is [StartRedis] for any server.
func StartServer(tb testing.TB, server Server, flags ...string) string {
	tb.Helper()
	program, dir, addr := server.Program(tb), tb.TempDir(), FreeAddr(tb)
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		tb.Fatal(err)
	}
	defer log.Close()
	host, port, _ := net.SplitHostPort(addr)
	p, err := newProcessGroup(tb).start(log, nil, program, append([]string{"--bind", host, "--port", port, "--dir", dir, "--save", ""}, flags...)...)
	if err != nil {
		tb.Fatalf("starting Redis: %v", err)
	}
	tb.Cleanup(func() {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.done
		if output, err := os.ReadFile(log.Name()); err != nil || bytes.Contains(output, []byte("BUG REPORT")) {
			tb.Errorf("Redis ended badly (%v):\n%.4000s", err, output)
		}
	})
	for start := time.Now(); ; time.Sleep(pollInterval) {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			conn.Close()
			return addr
		}
		if p.exited() || time.Since(start) > Timeout {
			output, _ := os.ReadFile(log.Name())
			tb.Fatalf("%s has not begun to listen: %v\n%s", program, err, output)
		}
	}
}
