package lua

import (
	"context"
	"log/slog"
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

// startRedis returns a function that runs a command on a new redis-server, in RESP3.
func startRedis(t *testing.T) (do func(t *testing.T, args ...string) reply.Value) {
	t.Helper()
	conn := redistest.Dial(t, redistest.Start(t))
	do = func(t *testing.T, args ...string) reply.Value {
		t.Helper()
		value, err := conn.Do(args...)
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	do(t, "HELLO", "3")
	return do
}
