package clustertest

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

// hungUpOn sends input, and reports whether the server then closes the connection.
func hungUpOn(conn net.Conn, input ...string) bool {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(harness.Timeout))
	go func() {
		for _, part := range input {
			_, _ = io.WriteString(conn, part) // it may be closed meanwhile
		}
	}()
	_, err := io.Copy(io.Discard, conn)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// cappedNode starts a cluster of one that dies if it takes more than that much memory.
func cappedNode(t *testing.T, memoryCap uint64, flags ...string) *harness.Node {
	t.Helper()
	c := harness.New(t, harness.Options{Nodes: 1, Flags: append(flags, quickElection)})
	c.Nodes[0].MemoryCap = memoryCap
	c.StartAll()
	return c.Nodes[0]
}

func TestBadInputOnEveryPortIsRefusedWithinAMemoryCap(t *testing.T) {
	t.Parallel()
	web, sentinel := harness.FreeAddr(t), harness.FreeAddr(t)
	c := harness.New(t, harness.Options{Password: "pw", Flags: []string{"--cluster-secret", clusterSecret, "--max-client-memory=32MiB", "--maxmemory=16MiB", steadyLeader}})
	n := c.Nodes[0]
	n.Flags = append(n.Flags, "--http-listen", web, "--sentinel-listen", sentinel)
	n.MemoryCap = 512 << 20
	c.StartAll()
	load := startCounters(t, c, 1, n)

	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	endless, megabytes := strings.Repeat("x", 1<<20), strings.Repeat("v", 7<<20)
	malformed := []string{
		"*1\r\n$9223372036854775807\r\n", "*2147483647\r\n", "*1\r\n$-2\r\n", "*1\r\n\x00\r\n", "\"unclosed\r\n", "*" + endless, endless,
		"*99999\r\n$999999999\r\n", "TENURE-PEER-1\xff\xff" + endless, "\x16\x03\x01\xff\xff" + endless, "GET /" + endless,
		"POST /metrics HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n" + endless, string(noise),
	}
	var attempts sync.WaitGroup
	for _, addr := range []string{n.Addr, sentinel, n.PeerAddr, web} {
		for _, login := range []string{"", "AUTH pw\r\n"} {
			for _, input := range malformed {
				conn := dialTCP(t, addr)
				attempts.Go(func() {
					if !hungUpOn(conn, login, input) {
						t.Errorf("%s goes on listening after %.40q", addr, login+input)
					}
				})
			}
		}
	}
	attempts.Wait()

	// Each of these keeps within the limits of one connection. Together they would take gigabytes.
	n.Int("SETRANGE wide 7000000 x")
	for range 80 {
		for _, input := range [][]string{{"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$8000000\r\n", megabytes}, {strings.Repeat("GET wide\r\n", 100)}} {
			conn := dialTCP(t, n.Addr)
			_ = conn.SetWriteDeadline(time.Now().Add(harness.Timeout))
			for _, part := range append([]string{"AUTH pw\r\n"}, input...) {
				_, _ = io.WriteString(conn, part) // it may be dropped meanwhile
			}
		}
	}
	for _, line := range []string{
		"SETRANGE k 536870911 x", "SRANDMEMBER s -9223372036854775807", "HRANDFIELD h -4611686018427387903", "KEYS " + strings.Repeat("*a", 5000),
	} {
		n.Pipeline("SADD s m", "HSET h f v")
		expectCode(t, n.Do(line), "ERR")
	}
	load.waitProgress(n)
	load.finish()

	growth := n.Pipeline(numbered("", 200, "SETRANGE big:%d 8000000 x")...)
	expectCode(t, growth[len(growth)-1], "OOM")
	n.Expect("DEL big:0 big:1", "2")
	n.Expect("SET k v", "OK")
}

func TestTenThousandConnectionsAreHeld(t *testing.T) {
	skipUnlessCostly(t)
	t.Parallel()
	const count = 10_000
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil || files.Max < count+5000 || harness.Race() {
		t.Skipf("needs a higher limit on open files than %d, and no race detector", files.Max)
	}
	n := cappedNode(t, 1<<30)
	conns := make([]*resptest.Conn, count)
	for i := range conns {
		conns[i] = n.Dial()
		// The harness's own connections may not all have been counted as closed yet.
		for exchange(t, conns[i], "PING").IsError() {
			conns[i] = n.Dial()
		}
	}
	for _, conn := range conns {
		send(t, conn, "INCR visits")
	}
	for _, conn := range conns {
		if v := receive(t, conn); v.IsError() {
			t.Fatal(v.Text)
		}
	}
	send(t, conns[0], "GET visits")
	expectReply(t, conns[0], "10000")
	expectPhrases(t, receive(t, n.Dial()).Text, "max number of clients reached")
	t.Logf("the node takes %d MiB", n.Memory()>>20)
}
