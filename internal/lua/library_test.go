package lua

import (
	"strings"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/internal/resptest"
)

// withFunction returns a library whose function f has a body, after some top-level code.
func withFunction(topLevel, body string) string {
	return "#!lua name=l\n" + topLevel + "\nredis.register_function('f', function(keys, args) " + body + " end)"
}

func mustLoad(tb testing.TB, d *fsmtest.Driver, source string) {
	tb.Helper()
	if got := d.Do("FUNCTION", "LOAD", "REPLACE", source); got.IsError() {
		tb.Fatal(got.Text)
	}
}

func TestEveryCallFindsItsLibraryAsItWasLoaded(t *testing.T) {
	for name, tc := range map[string]struct{ topLevel, body, want string }{
		"a variable":          {"local n = 0", "n = n + 1 return n", "1"},
		"a closure's":         {"local function counter() local n = 0 return function() n = n + 1 return n end end local up = counter()", "up() return up()", "2"},
		"a nested table":      {"local t = {inner = {n = 1}}", "t.inner.n = t.inner.n * 2 return t.inner.n", "2"},
		"a table as a key":    {"local t = {[{0}] = true}", "local k = next(t) k[1] = k[1] + 1 return k[1]", "1"},
		"a list":              {"local t = {3, 1, 2}", "local first = t[1] table.sort(t) table.insert(t, 9) return first * 10 + table.remove(t, 1) + #t", "34"},
		"rawset":              {"local t = {}", "local old = t.x rawset(t, 'x', 1) return old or 7", "7"},
		"a metatable":         {"local t = {}", "local old = t.x setmetatable(t, {__index = {x = 1}}) return old or 7", "7"},
		"deletes in pairs":    {"local t = {1, a = 2, b = 3, c = 4} t.b = nil", "local s = 0 for k, v in pairs(t) do s = s * 10 + v t[k] = nil end return s", "124"},
		"a new closure":       {"local g", "local fresh = not g g = g or function() return fresh end return fresh", "1"},
		"a coroutine":         {"local n = 0", "coroutine.wrap(function() n = n + 1 coroutine.yield() end)() return n", "1"},
		"a failure":           {"local t, n = {0}, 0", "t[1], n = t[1] + 1, n + 1 error({err = 'ERR ' .. t[1] .. n})", "ERR 11"},
		"a stop":              {"local t = {0}", "t[1] = t[1] + 1 if t[1] == 1 then string.rep('x', 2^30) end", "memory limit"},
		"a string's iterator": {"local word = ('1 2 3'):gmatch('%d')", "return tonumber(word()) + 10", "11"},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(roomy())
			d := newStore(t, e)
			mustLoad(t, d, withFunction(tc.topLevel, tc.body))
			first := resptest.Format(d.Do("FCALL", "f", "0"))
			second := resptest.Format(d.Do("FCALL", "f", "0"))
			d.Runner = runner{newEngine(roomy()), t.Context()}
			onAnotherNode := resptest.Format(d.Do("FCALL", "f", "0"))
			matches := first == tc.want || len(tc.want) > 3 && strings.Contains(first, tc.want)
			if !matches || second != first || onAnotherNode != first {
				t.Errorf("got %s, then %s, and %s on another node; want %s", first, second, onAnotherNode, tc.want)
			}
		})
	}
}

func TestLoadingHasLimits(t *testing.T) {
	short := Limits{Time: 10 * time.Millisecond, Memory: roomy().Memory}
	small := Limits{Time: time.Minute, Memory: 4 << 20}
	const describing = "for i = 1, 20 do redis.register_function{function_name = 'g' .. i, callback = function() end, description = ('x'):rep(2^19) .. i} end"
	for _, tc := range []struct {
		limits         Limits
		topLevel, want string
	}{
		{short, "while true do end", "time limit"},
		{small, "local t = {} while true do t[#t + 1] = ('x'):rep(2^16) end", "memory limit"},
		{small, describing, "memory limit"},
		{roomy(), describing, "at most 8388608 bytes of libraries"},
		{roomy(), "local args = ('x'):rep(2^25) redis.register_function('g', function() return args end)", "keeps more than the limit"},
		{roomy(), "local function g() end for i = 1, 10000 do redis.register_function('g' .. i, g) end", "at most 10000 functions"},
	} {
		d := newStore(t, newEngine(tc.limits))
		if got := d.Do("FUNCTION", "LOAD", withFunction(tc.topLevel, "")); !got.IsError() || !strings.Contains(got.Text, tc.want) {
			t.Errorf("%s: got %s, want an error with %q", tc.topLevel, resptest.Format(got), tc.want)
		}
		if left := d.Do("FUNCTION", "LIST"); len(left.Items) > 0 {
			t.Errorf("%s: the library was added", tc.topLevel)
		}
	}
}

// BenchmarkFunction compares FCALL with EVALSHA, each through a rehearsal and the log. The library has
// 200 other functions, and a table of settings.
func BenchmarkFunction(b *testing.B) {
	d := newStore(b, newEngine(roomy()))
	mustLoad(b, d, withFunction(`local config = {step = 1}
		for i = 1, 200 do local own = i redis.register_function('g' .. i, function() return own, config end) end`,
		"return redis.call('INCRBY', keys[1], config.step)"))
	sha := d.Do("SCRIPT", "LOAD", "return redis.call('INCRBY', KEYS[1], 1)").Text
	for _, call := range [][]string{{"EVALSHA", sha, "1", "n"}, {"FCALL", "f", "1", "n"}} {
		b.Run(call[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if got := d.Do(call...); got.IsError() {
					b.Fatal(got.Text)
				}
			}
		})
	}
}
