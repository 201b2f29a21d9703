package lua

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

func TestEndedContextStopsTheScript(t *testing.T) {
	e, killed := newEngine(roomy()), errors.New("ERR killed")
	for name, shelter := range shelters {
		ctx, kill := context.WithCancelCause(t.Context())
		s, calls := scriptOf(fmt.Sprintf(shelter, "redis.call('ping') redis.call('ping')")), 0
		s.Call = func([]string, bool) (reply.Value, error) {
			calls++
			kill(killed)
			return reply.OK(), nil
		}
		if _, err := e.Run(ctx, s); !errors.Is(err, killed) || calls != 1 {
			t.Errorf("%s: got %v after %d calls", name, err, calls)
		}
		kill(nil)
	}
}

func TestFailedCallStopsTheScript(t *testing.T) {
	e, tooLarge := newEngine(roomy()), errors.New("ERR too large")
	for name, shelter := range shelters {
		s := scriptOf(fmt.Sprintf(shelter, "redis.pcall('set')"))
		s.Call = func([]string, bool) (reply.Value, error) { return reply.Value{}, tooLarge }
		if _, err := e.Run(t.Context(), s); !errors.Is(err, tooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPanicInACommandIsNotCaught(t *testing.T) {
	for name, shelter := range shelters {
		t.Run(name, func(t *testing.T) {
			s := scriptOf("coroutine.wrap(function() coroutine.yield() end)() " + fmt.Sprintf(shelter, "redis.pcall('set')"))
			s.Call = func([]string, bool) (reply.Value, error) { panic("half applied") }
			defer func() {
				if cause := recover(); cause != "half applied" {
					t.Errorf("recovered %v", cause)
				}
			}()
			_, _ = newEngine(roomy()).Run(t.Context(), s)
		})
	}
}

func TestNothingIsLeftForTheNextScript(t *testing.T) {
	e := newEngine(roomy())
	const change = "redis.setresp(3) cjson.encode_number_precision(2) math.randomseed(1) coroutine.wrap(function() coroutine.yield() end)() "
	const look = "return {cjson.encode(1.234), true, math.random() == (function() math.randomseed(1) return math.random() end)()}"
	for _, ending := range []string{"return", "error()", "local function f() f() end f()"} {
		_, _ = e.Run(t.Context(), scriptOf(change+ending))
		wantReply(t, e, look, `["1.234", 1, nil]`)
	}
}

func TestStoppedScriptChangesNothing(t *testing.T) {
	store := newStore(t, newEngine(roomy()))
	store.Do("EVAL", "redis.call('set', 'stopped', 1) local function f() f() end f()", "0")
	store.Do("EVAL", "redis.call('set', 'failed', 1) error()", "0")
	if got := show(store.Do("MGET", "stopped", "failed")); got != `[nil, "1"]` {
		t.Errorf("got %s", got)
	}
}

func TestKindsThatNoCommandGives(t *testing.T) {
	s := scriptOf("local old = redis.call('x') redis.setresp(3) return {old, redis.call('x')}")
	s.Call = func([]string, bool) (reply.Value, error) {
		return reply.Array(reply.Bool(false), reply.BigNumber("12"), reply.Verbatim("text")), nil
	}
	value, err := newEngine(roomy()).Run(t.Context(), s)
	if want := `[[0, "12", "text"], [false, big "12", verbatim "text"]]`; err != nil || show(value) != want {
		t.Errorf("got %s, %v", show(value), err)
	}
}

func TestLog(t *testing.T) {
	var out bytes.Buffer
	e := New(roomy(), slog.New(slog.NewTextHandler(&out, nil)))
	wantReply(t, e, `
		redis.log(redis.LOG_VERBOSE, 'hidden')
		redis.log(redis.LOG_WARNING, 'a\nb', 1.5, {})
		redis.log(redis.LOG_NOTICE, ('x'):rep(5000), 'more')`, "nil")
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if len(lines) != 2 || !strings.Contains(lines[0], "level=WARN") || !strings.HasSuffix(lines[0], `message="a\nb 1.5"`) ||
		!strings.HasSuffix(lines[1], "message="+strings.Repeat("x", maxLogMessage)) {
		t.Errorf("logged %s", &out)
	}
}

func TestCacheIsBounded(t *testing.T) {
	e, padding := newEngine(roomy()), strings.Repeat("x", 400<<10)
	count := 10 + maxCache/len(padding)
	for i := range count {
		wantReply(t, e, fmt.Sprintf("return #'%s' * 0 + %d", padding, i), strconv.Itoa(i))
	}
	total := 0
	for _, p := range e.scripts.items {
		total += p.bytes
	}
	if total != e.scripts.bytes || total > maxCache || len(e.scripts.items) >= count || len(e.scripts.items) < count/2 {
		t.Errorf("%d scripts of %d bytes are counted as %d", len(e.scripts.items), total, e.scripts.bytes)
	}
}

// The commands cost nothing here, so this is what a script adds to them.
func BenchmarkRun(b *testing.B) {
	for _, bench := range []struct{ name, source string }{
		{"empty", "return 1"},
		{"rate limit", `
			local n = redis.call('INCR', KEYS[1])
			if n == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[2] * 1000) end
			return {n <= tonumber(ARGV[1]) and 1 or 0, redis.call('PTTL', KEYS[1])}`},
		{"caught error", "return pcall(error)"},
		{"1000 items", "local t = {} for i = 1, 1000 do t[#t + 1] = 'k' .. i % 7 end return #t"},
	} {
		b.Run(bench.name, func(b *testing.B) {
			e := newEngine(DefaultLimits())
			s := command.Script{
				Source: bench.source, SHA: bench.name, Keys: []string{"hits"}, Args: []string{"10", "60"},
				Call: func([]string, bool) (reply.Value, error) { return reply.Int(1), nil },
			}
			b.ReportAllocs()
			for b.Loop() {
				if value, err := e.Run(b.Context(), s); err != nil || value.IsError() {
					b.Fatal(value, err)
				}
			}
		})
	}
}
