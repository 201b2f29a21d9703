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

// redisServer finds the program that TENURE_TEST_REDIS names.
func redisServer(tb testing.TB) string {
	tb.Helper()
	program, err := exec.LookPath(os.Getenv("TENURE_TEST_REDIS"))
	if err != nil {
		tb.Fatalf("TENURE_TEST_REDIS must name redis-server 8.8: %v", err)
	}
	return program
}

// RedisTool finds one of Redis's programs, beside the server that TENURE_TEST_REDIS names.
func RedisTool(tb testing.TB, name string) string {
	tb.Helper()
	return filepath.Join(filepath.Dir(redisServer(tb)), name)
}

// StartRedis runs the server that TENURE_TEST_REDIS names on loopback until the test ends, and
// returns its address. The test fails if Redis crashes.
func StartRedis(tb testing.TB, flags ...string) string {
	tb.Helper()
	program, dir, addr := redisServer(tb), tb.TempDir(), FreeAddr(tb)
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
