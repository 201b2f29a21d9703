// Package redistest starts the real Redis for tests that compare Tenure with it.
package redistest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/internal/resptest"
)

const patience = 30 * time.Second

// Start runs the redis-server that TENURE_TEST_REDIS names until the test ends, and returns
// a RESP2 client of it. Without that variable it skips the test.
func Start(t *testing.T) *redis.Client {
	t.Helper()
	return StartNamedBy(t, "TENURE_TEST_REDIS", "--enable-debug-command", "local")
}

// StartNamedBy is Start for the server that any variable names, such as TENURE_TEST_VALKEY.
func StartNamedBy(t *testing.T, variable string, flags ...string) *redis.Client {
	t.Helper()
	program := os.Getenv(variable)
	if program == "" {
		t.Skipf("set %s to the path of that server's program", variable)
	}
	dir := t.TempDir()
	socket := filepath.Join(dir, "s")
	server := exec.CommandContext(t.Context(), program, append([]string{"--port", "0", "--unixsocket", socket, "--save", "", "--dir", dir}, flags...)...)
	server.Env = append(os.Environ(), "LC_ALL=C") // Lua compares strings by the locale
	if err := server.Start(); err != nil {
		t.Fatalf("starting Redis: %v", err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		conn, err := net.Dial("unix", socket)
		if err == nil {
			conn.Close()
			break
		}
		if time.Since(start) > patience {
			t.Fatalf("%s has not begun to listen: %v", program, err)
		}
	}
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket, Protocol: 2, ReadTimeout: patience, MaxRetries: -1})
	t.Cleanup(func() { client.Close() })
	return client
}

// Dial opens a plain connection to the server that Start returned a client of, and closes it when
// the test ends. Use it where the types or bytes of replies matter, which go-redis hides.
func Dial(t *testing.T, server *redis.Client) *resptest.Conn {
	t.Helper()
	socket, err := net.Dial(server.Options().Network, server.Options().Addr)
	if err != nil {
		t.Fatalf("connecting to Redis: %v", err)
	}
	t.Cleanup(func() { socket.Close() })
	return resptest.NewConn(socket)
}
