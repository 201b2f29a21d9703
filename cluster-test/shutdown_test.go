package clustertest

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/resptest"
)

// shutDown sends SHUTDOWN, which must have no reply, and on which the program must exit with 0.
func (r *pipedRun) shutDown(conn *resptest.Conn, line string) {
	r.t.Helper()
	send(r.t, conn, line)
	if rest, err := io.ReadAll(conn); len(rest) > 0 || err != nil {
		r.t.Errorf("%s was answered %q, %v", line, rest, err)
	}
	if err := r.cmd.Wait(); err != nil {
		r.t.Fatalf("after %s: %v", line, err)
	}
}

func TestAUnixSocketOutlastsACrashButNotShutdown(t *testing.T) {
	t.Parallel()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // a path in t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "s")
	args := []string{"--dir", filepath.Join(dir, "node"), "TENURE_UNIXSOCKET=" + path, "--unixsocketperm", "770"}
	crashed, conn := servePiped(t, args...)
	send(t, conn, "SET k v")
	expectReply(t, conn, "OK")
	crashed.kill()

	args = append([]string{"serve", "--listen", harness.FreeAddr(t), "--peer-listen", harness.FreeAddr(t), "--requirepass", "secret"}, args...)
	run := startPiped(t, tenure(t, args...))
	run.readUntil("msg=started")
	socket, err := net.Dial("unix", path)
	if err != nil {
		t.Fatal(err)
	}
	conn = resptest.NewConn(socket)
	defer conn.Close()
	send(t, conn, "SHUTDOWN", "AUTH secret", "GET k", "CONFIG GET unixsocket*", "CLIENT INFO")
	expectCode(t, receive(t, conn), reply.NoAuth)
	expectReply(t, conn, "OK")
	expectReply(t, conn, "v")
	if got := receive(t, conn).Items; len(got) != 4 || got[1].Text != path || got[3].Text != "770" {
		t.Errorf("CONFIG GET gave %v", got)
	}
	expectPhrases(t, receive(t, conn).Text, fmt.Sprintf(" addr=%s:0 laddr=%[1]s:0 ", path), " flags=U ")

	run.shutDown(conn, "SHUTDOWN SAVE")
	if _, err := os.Lstat(path); !os.IsNotExist(err) {
		t.Errorf("the socket is still there: %v", err)
	}
}

func TestShutdownStopsAllOfDev(t *testing.T) {
	t.Parallel()
	port := adjacentPorts(t)
	run := startPiped(t, tenure(t, "dev", "--port", strconv.Itoa(port)))
	run.readUntil("Ctrl-C")
	run.shutDown(run.connect(fmt.Sprint("127.0.0.1:", port+1)), "SHUTDOWN")
}
