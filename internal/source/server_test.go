package source

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/tidwall/redcon"
)

// A fakeServer answers commands from a script.
type fakeServer struct {
	net.Listener
	addr, host, port string

	mu      sync.Mutex
	answers map[string][]string
}

func startServer(t *testing.T, info string) *fakeServer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &fakeServer{Listener: listener, addr: listener.Addr().String(), answers: map[string][]string{}}
	s.host, s.port, _ = net.SplitHostPort(s.addr)
	s.answer("info", infoReply(info))
	var serving sync.WaitGroup
	serving.Go(func() { _ = redcon.Serve(listener, s.serve, nil, nil) })
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	return s
}

// answer sets the replies to a command, by its name or its first two words in lower case. They are sent in turn,
// and the last is repeated. For "", nothing is sent.
func (s *fakeServer) answer(command string, replies ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers[command] = replies
}

func (s *fakeServer) serve(conn redcon.Conn, command redcon.Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := strings.ToLower(string(command.Args[0]))
	if len(command.Args) > 1 && s.answers[name+" "+strings.ToLower(string(command.Args[1]))] != nil {
		name += " " + strings.ToLower(string(command.Args[1]))
	}
	replies := s.answers[name]
	if replies == nil {
		conn.WriteError("ERR unknown command")
		return
	}
	conn.WriteRaw([]byte(replies[0]))
	s.answers[name] = replies[min(1, len(replies)-1):]
}

func (s *fakeServer) options() redis.Options { return redis.Options{Addr: s.addr} }

func bulk(text string) string { return string(redcon.AppendBulkString(nil, text)) }

func array(items ...string) string {
	return fmt.Sprintf("*%d\r\n%s", len(items), strings.Join(items, ""))
}

// words returns an array of the words in text.
func words(text string) string { return string(redcon.AppendAny(nil, strings.Fields(text))) }

// infoReply takes "#Section field:value ...".
func infoReply(text string) string {
	return bulk(strings.ReplaceAll(strings.Join(strings.Fields(text), "\r\n"), "#", "# ") + "\r\n")
}

func expectError(t *testing.T, err error, unavailable bool, phrase string) {
	t.Helper()
	if err == nil || IsUnavailable(err) != unavailable || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v (may pass: %t), want one with %q (%t)", err, IsUnavailable(err), phrase, unavailable)
	}
}
