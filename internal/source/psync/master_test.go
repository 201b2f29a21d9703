package psync

import (
	"bufio"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"
	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/resptest"
	"github.com/tenuredb/tenure/internal/source"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	firstID  = strings.Repeat("a", idLength)
	secondID = strings.Repeat("b", idLength)
)

// hangUp ends an answer after which the fake closes the connection.
const hangUp = "<hang up>"

// A fakeMaster answers commands from a script.
type fakeMaster struct {
	source.Master
	// heard has the commands that it has got, with their arguments joined by spaces.
	heard chan string
}

// startMaster takes the bytes to send for each command, by its name or by its first two words. Others get OK.
func startMaster(t *testing.T, answers map[string]string) fakeMaster {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m := fakeMaster{source.Master{Options: redis.Options{Addr: listener.Addr().String()}}, make(chan string, 1000)}
	var serving sync.WaitGroup
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { m.serve(conn, answers) })
		}
	})
	return m
}

func (m fakeMaster) serve(conn net.Conn, answers map[string]string) {
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		request, _, err := resptest.Read(in)
		if err != nil {
			return
		}
		words := make([]string, len(request.Items))
		for i, item := range request.Items {
			words[i] = item.Text
		}
		words[0] = strings.ToUpper(words[0])
		m.heard <- strings.Join(words, " ")
		answer, ok := answers[strings.Join(words[:min(2, len(words))], " ")]
		if !ok {
			answer, ok = answers[words[0]]
		}
		switch {
		case ok:
		case words[0] == "HELLO":
			answer = "-ERR unknown command\r\n"
		case len(words) < 2 || words[1] != "ACK":
			answer = "+OK\r\n"
		}
		answer, closes := strings.CutSuffix(answer, hangUp)
		if _, err := io.WriteString(conn, answer); err != nil || closes {
			return
		}
	}
}

// await returns once the master has got a command.
func (m fakeMaster) await(line string) {
	for <-m.heard != line {
		continue
	}
}

func (m fakeMaster) dial(t *testing.T, after Position) *Link {
	t.Helper()
	link, err := Dial(t.Context(), m.Master, command.DefaultLimits(), after)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(link.Close)
	return link
}

// frames returns the lines as a master sends them.
func frames(lines ...string) string { return string(resptest.Encode(resptest.Split(lines...)...)) }

// show writes the commands of units as "db: command; command", with " | " between the units that have any.
func show(units []Unit) string {
	var shown []string
	for _, unit := range units {
		var lines []string
		for _, args := range unit.Commands {
			lines = append(lines, strings.Join(args, " "))
		}
		if lines != nil {
			shown = append(shown, strconv.Itoa(unit.DB)+": "+strings.Join(lines, "; "))
		}
	}
	return strings.Join(shown, " | ")
}

func expectError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want one with %q", err, phrase)
	}
}
