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
	program := os.Getenv("TENURE_TEST_REDIS")
	if program == "" {
		t.Skip("set TENURE_TEST_REDIS to the path of redis-server 8.8 to compare with Redis")
	}
	dir := t.TempDir()
	socket := filepath.Join(dir, "s")
	server := exec.CommandContext(t.Context(), program, "--port", "0", "--unixsocket", socket, "--save", "", "--dir", dir,
		"--enable-debug-command", "local")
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
