package lua

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/redistest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// roomy returns limits that a slow machine does not reach.
func roomy() Limits { return Limits{Time: time.Minute, Memory: DefaultLimits().Memory} }

func newEngine(limits Limits) *Engine { return New(limits, slog.New(slog.DiscardHandler)) }

type runner struct {
	*Engine
	ctx context.Context
}

func (r runner) Run(s command.Script) (reply.Value, error) { return r.Engine.Run(r.ctx, s) }

// newStore returns an empty state machine that runs its scripts on e.
func newStore(tb testing.TB, e *Engine) *fsmtest.Driver {
	tb.Helper()
	d := fsmtest.New(1_800_000_000_000)
	d.Runner = runner{e, tb.Context()}
	return d
}

// scriptOf returns a script whose every command answers OK.
func scriptOf(source string) command.Script {
	return command.Script{
		Source: source, SHA: command.ScriptSHA(source),
		Call: func([]string, bool) (reply.Value, error) { return reply.OK(), nil },
	}
}

// A realRedis is a connection to a redis-server. Client libraries blur the kinds of reply.
type realRedis struct {
	net.Conn
	in *bufio.Reader
}

func startRedis(t *testing.T) realRedis {
	t.Helper()
	server := redistest.Start(t).Options()
	conn, err := net.Dial(server.Network, server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	r := realRedis{conn, bufio.NewReader(conn)}
	r.do(t, "HELLO", "3")
	return r
}

func (r realRedis) do(t *testing.T, args ...string) reply.Value {
	t.Helper()
	request := fmt.Appendf(nil, "*%d\r\n", len(args))
	for _, arg := range args {
		request = fmt.Appendf(request, "$%d\r\n%s\r\n", len(arg), arg)
	}
	if _, err := r.Write(request); err != nil {
		t.Fatal(err)
	}
	return r.read(t)
}

var kindsByPrefix = map[byte]reply.Kind{
	'_': reply.KindNull, '+': reply.KindStatus, '-': reply.KindError, ',': reply.KindDouble, '(': reply.KindBigNumber,
	'$': reply.KindBulk, '=': reply.KindVerbatim, '*': reply.KindArray, '~': reply.KindSet, '%': reply.KindMap,
}

func (r realRedis) read(t *testing.T) reply.Value {
	t.Helper()
	line, err := r.in.ReadString('\n')
	if err != nil || !strings.HasSuffix(line, "\r\n") {
		t.Fatalf("read %q: %v", line, err)
	}
	value := reply.Value{Kind: kindsByPrefix[line[0]], Text: strings.TrimSuffix(line[1:], "\r\n")}
	n, _ := strconv.Atoi(value.Text)
	switch line[0] {
	case ':':
		return reply.Int(n)
	case '#':
		return reply.Bool(value.Text == "t")
	case '$', '=':
		body := make([]byte, n+len("\r\n"))
		if _, err := io.ReadFull(r.in, body); err != nil {
			t.Fatal(err)
		}
		if value.Text = string(body[:n]); line[0] == '=' {
			value.Text = value.Text[len("txt:"):]
		}
	case '%':
		n *= 2
		fallthrough
	case '*', '~':
		for range n {
			value.Items = append(value.Items, r.read(t))
		}
	}
	return value
}
