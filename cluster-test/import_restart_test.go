package clustertest

import (
	"net"
	"sync"
	"testing"
)

// A standIn is a relay that answers INFO as the test says, and whose connections it can close.
type standIn struct {
	net.Listener
	addr string

	mu    sync.Mutex
	info  string // empty for the server's own
	conns []net.Conn
}

func newStandIn(t *testing.T, server, info string) *standIn {
	t.Helper()
	s := &standIn{Listener: listenAnywhere(t), info: info}
	s.addr = relay(t, s, server, func(args []string) []string {
		s.mu.Lock()
		defer s.mu.Unlock()
		if args[0] == "INFO" && len(args) == 1 && s.info != "" {
			return []string{"ECHO", s.info}
		}
		return args
	})
	return s
}

func (s *standIn) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.conns = append(s.conns, conn)
	}
	return conn, err
}

func (s *standIn) become(info string, hangUp bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.info = info; hangUp {
		for _, conn := range s.conns {
			conn.Close()
		}
	}
}

func redisInfo(runID string) string {
	return "# Server\r\nrun_id:" + runID + "\r\n# Keyspace\r\ndb0:keys=1\r\n"
}

func TestImportEndsWhenAnotherServerAnswers(t *testing.T) {
	t.Parallel()
	from, to := loneNode(t), loneNode(t)
	openSession(t, from.Addr).all(numbered("RPUSH k", severalPages/2, "%d"))
	for _, c := range []struct {
		name, before, after string
		hangsUp             bool
		status              int
		says                []string
	}{
		{"restarted", redisInfo("a"), redisInfo("b"), true, 1, []string{"0 copied", "the source: it has restarted"}},
		{"restarted behind a proxy", redisInfo("a"), redisInfo("b"), false, 1, []string{"the source: it has restarted"}},
		{"nameless, and perhaps restarted", redisInfo(""), redisInfo(""), true, 1, []string{"0 copied", "the source: "}},
		{"closes idle connections", redisInfo("a"), redisInfo("a"), true, 0, []string{"1 copied"}},
	} {
		t.Log(c.name)
		source, stop := newStandIn(t, from.Addr, c.before), holdUp(t, to.Addr, "RPUSH", 1)
		run := startImport(t, source.addr, stop.addr)
		stop.meanwhile(func() { source.become(c.after, c.hangsUp) })
		run.expect(c.status, c.says...)
	}

	t.Log("the target was erased")
	target, stop := newStandIn(t, to.Addr, ""), holdUp(t, from.Addr, "LRANGE", 1)
	run := startImport(t, stop.addr, target.addr)
	stop.meanwhile(func() { target.become("# Raft\r\nraft_cluster_id:new\r\n", true) })
	run.expect(1, "the target: its address no longer leads to the same Tenure cluster")
}

func TestImportFromATenureThatHasNotReplayedItsLog(t *testing.T) {
	t.Parallel()
	from, to := loneNode(t), loneNode(t)
	openSession(t, from.Addr).lines("SET a v", "SELECT 15", "SET b v")
	behind := newStandIn(t, from.Addr, "# Raft\r\nraft_cluster_id:"+from.Info()["raft_cluster_id"]+"\r\n# Keyspace\r\n")
	startImport(t, behind.addr, to.Addr).expect(0, "2 copied")
	expectContents(t, to.Addr, contents(t, from.Addr))
}
