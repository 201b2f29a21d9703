package lua

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenuredb/tenure/fsm/reply"
)

const smallMemory = 4 << 20

// shelters are the places where a script might hope to survive being stopped.
var shelters = map[string]string{
	"bare":      "%s",
	"pcall":     "pcall(function() %s end) return 'survived'",
	"xpcall":    "xpcall(error, function() %s end) return 'survived'",
	"coroutine": "coroutine.resume(coroutine.create(function() %s end)) return 'survived'",
	"load":      "load(function() %s end) return 'survived'",
}

// wantStopped runs a script that must be stopped, and then one that must not be.
func wantStopped(t *testing.T, e *Engine, source, limit string) {
	t.Helper()
	value, err := e.Run(t.Context(), scriptOf(source))
	if err == nil || !strings.HasPrefix(err.Error(), "ERR ") || !strings.Contains(err.Error(), limit) {
		t.Errorf("%s\ngot %.200s, %v; want an error that names %q", source, show(value), err, limit)
	}
	e.timeLimit = roomy().Time
	wantReply(t, e, "return select(2, pcall(tostring, 1))", `"1"`)
}

func wantReply(t *testing.T, e *Engine, source, want string) {
	t.Helper()
	if value, err := e.Run(t.Context(), scriptOf(source)); err != nil || show(value) != want {
		t.Errorf("%s\ngot %.200s, %v; want %s", source, show(value), err, want)
	}
}

func TestTimeLimit(t *testing.T) {
	limits := Limits{Time: 10 * time.Millisecond, Memory: roomy().Memory}
	for _, shelter := range shelters {
		wantStopped(t, newEngine(limits), fmt.Sprintf(shelter, "while true do end"), "time limit of 10ms")
	}
	for _, source := range []string{
		"local function f() return f() end f()",
		"while true do pcall(error) end",
		"while true do redis.call('ping') end",
		"load(os.clock) while true do end",
		"table.insert({}, -2^31, 1)",
		"string.find(('a'):rep(40), ('a?'):rep(40) .. 'b')",
	} {
		wantStopped(t, newEngine(limits), source, "time limit")
	}
}

// These run no instruction after the command, so only the library can notice the end.
func TestLibraryLoopsAreStopped(t *testing.T) {
	killed := errors.New("ERR killed")
	for _, loop := range []string{"table.sort(t, redis.call)", "table.foreach(t, redis.pcall)", "table.foreachi(t, redis.pcall)"} {
		ctx, kill := context.WithCancelCause(t.Context())
		s, calls := scriptOf("redis.setresp(3) local t = {} for i = 1, 20000 do t[i] = i end "+loop), 0
		s.Call = func([]string, bool) (reply.Value, error) {
			calls++
			kill(killed)
			return reply.Null(), nil
		}
		if _, err := newEngine(roomy()).Run(ctx, s); !errors.Is(err, killed) || calls != 1 {
			t.Errorf("%s: got %v after %d calls", loop, err, calls)
		}
		kill(nil)
	}
}

func TestMemoryLimit(t *testing.T) {
	e := newEngine(Limits{Time: roomy().Time, Memory: smallMemory})
	const limit = "memory limit of 4194304 bytes"
	for _, shelter := range shelters {
		wantStopped(t, e, fmt.Sprintf(shelter, "local s = 'x' for i = 1, 25 do s = s .. s end"), limit)
	}
	// Each would hold ten times the limit or more, and then end.
	const prelude = "local t, big, list = {}, ('x'):rep(2^18), {} for i = 1, 5000 do list[i] = i end "
	for name, source := range map[string]string{
		"strings":            "for i = 1, 200 do t[i] = big .. i end",
		"string keys":        "for i = 1, 200 do t[big .. i] = 1 end",
		"deleted keys":       "for i = 1, 200 do t[big .. i] = 1 t[big .. i] = nil end",
		"numbers":            "for i = 1, 2e6 do t[i] = i end",
		"fields":             "for i = 1, 5e5 do t[-i] = true end",
		"tables":             "for i = 1, 5e5 do t = {t} end",
		"metatables":         "for i = 1, 5e5 do t = setmetatable({}, t) end",
		"closures":           "for i = 1, 5e5 do local u = t t = function() return u end end",
		"an index":           "t[1e6] = 1",
		"rawset":             "rawset(t, 1e6, 1)",
		"insert":             "table.insert(t, 1e6, 1)",
		"a constructor":      "t = {[1e6] = 1}",
		"results":            "for i = 1, 600 do t[i] = {unpack(list)} end",
		"arg":                "local function f(...) return arg end for i = 1, 600 do t[i] = f(unpack(list)) end",
		"variable arguments": "local function f(n, ...) if n > 0 then f(n - 1, big .. n, ...) end end f(200)",
		"locals":             "local function f(n) local s = big .. n if n > 0 then f(n - 1) end end f(200)",
		"locals under pcall": "local function f(n) local s = big .. n if n > 0 then pcall(f, n - 1) end end f(180)",
		"KEYS":               "for i = 1, 200 do KEYS[i] = big .. i end",
		"errors":             "for i = 1, 200 do t[i] = select(2, pcall(function() error(big) end)) end",
		"table.concat":       "table.concat(list, big, 1, 200)",
		"string.rep":         "big:rep(200)",
		"gsub":               "big:sub(1, 200):gsub('.', function() return big end)",
		"gmatch":             "for i = 1, 200 do t[i] = (big .. i):gmatch('.') end",
		"cjson":              "t = big for i = 1, 8 do t = {t, t} end cjson.encode(t)",
		"new coroutines":     "for i = 1, 1e4 do t[i] = coroutine.wrap(function() end) end",
		"coroutine bodies":   "for i = 1, 200 do local s = big .. i t[i] = coroutine.create(function() return s end) end",
		"coroutine stacks":   "for i = 1, 200 do coroutine.wrap(function(s) coroutine.yield() end)(big .. i) end",
		"Go stacks": "local m = setmetatable({}, {__index = function(m, k) return k == 0 and coroutine.yield() or m[k - 1] end}) " +
			"for i = 1, 25 do coroutine.wrap(function() return m[1900] end)() end",
		"dead coroutines":    "for i = 1, 200 do t[i] = coroutine.create(function(s) error() end) coroutine.resume(t[i], big .. i) end",
		"gsub by tail calls": "big:sub(1, 200):gsub('.', function() return big:rep(1) end)",
		"chunks":             "for i = 1, 200 do t[i] = loadstring('return [[' .. big .. ']]') end",
		"shared subtables":   "for i = 1, 100 do t = {t, t} end return t",
		"a repeated string":  "for i = 1, 200 do t[i] = big end return t",
	} {
		t.Run(name, func(t *testing.T) { wantStopped(t, e, prelude+source, limit) })
	}
}

// A short substring must not keep its parent alive, as a count of memory would not see the parent.
func TestSubstringsPinNothing(t *testing.T) {
	var heap []uint64
	s := scriptOf(`
		local t = {}
		redis.call('measure')
		for i = 1, 64 do
			local big = 'ab' .. ('x'):rep(2^20)
			t[i] = {big:sub(1, 2), big:match('..'), big:gmatch('..')(), (struct.unpack('c2', big))}
			t[-i] = {cjson.decode('["ab","' .. big .. '"]')[1], (cmsgpack.unpack(cmsgpack.pack('ab', big)))}
		end
		redis.call('measure')`)
	s.Call = func([]string, bool) (reply.Value, error) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap = append(heap, stats.HeapAlloc)
		return reply.OK(), nil
	}
	if _, err := newEngine(roomy()).Run(t.Context(), s); err != nil || len(heap) != 2 || heap[1] > heap[0]+32<<20 {
		t.Errorf("the heap went %v: %v", heap, err)
	}
}

func TestRepliesCountAsMemory(t *testing.T) {
	s := scriptOf("local t = {} for i = 1, 100 do t[i] = redis.call('get') end")
	s.Call = func([]string, bool) (reply.Value, error) { return reply.Bulk(strings.Repeat("x", 1<<20)), nil }
	_, err := newEngine(Limits{Time: roomy().Time, Memory: smallMemory}).Run(t.Context(), s)
	if err == nil || !strings.Contains(err.Error(), "memory limit") {
		t.Errorf("got %v", err)
	}
}

func TestGarbageIsFree(t *testing.T) {
	e := newEngine(Limits{Time: roomy().Time, Memory: smallMemory})
	for _, source := range []string{
		"local s = '' for i = 1, 1000 do s = s .. ('x'):rep(100) end",
		"for i = 1, 1e5 do local t = {i, x = {}} end",
		"local big, t = ('x'):rep(2^20), {} for i = 1, 1000 do t[i] = big end for i = 1, 20 do local s = big .. i end",
		"for i = 1, 2000 do coroutine.wrap(function() coroutine.wrap(function() end)() end)() end",
		"local big = ('x'):rep(2^18) for i = 1, 100 do pcall(function() error(big) end) end",
		"local big = ('x'):rep(2^18); ('x'):rep(100):gsub('.', function() local s = big .. big end)",
		"local t = {} for i = 1, 1e5 do t[#t + 1] = i; t[#t] = nil end",
	} {
		wantReply(t, e, source+" return 1", "1")
	}
}

func TestOthersAllocationIsFree(t *testing.T) {
	s := scriptOf("for i = 1, 10 do redis.call('ping') for j = 1, 5000 do end end return 1")
	var kept [][]byte
	s.Call = func([]string, bool) (reply.Value, error) {
		var other sync.WaitGroup
		other.Go(func() { kept = append(kept, make([]byte, 2*smallMemory)) })
		other.Wait()
		return reply.OK(), nil
	}
	value, err := newEngine(Limits{Time: roomy().Time, Memory: smallMemory}).Run(t.Context(), s)
	if err != nil || show(value) != "1" || len(kept) != 10 {
		t.Errorf("got %s, %v after %d calls", show(value), err, len(kept))
	}
}

func TestNestingLimits(t *testing.T) {
	e := newEngine(roomy())
	for _, shelter := range shelters {
		wantStopped(t, e, fmt.Sprintf(shelter, "local function f() f() end f()"), "nested calls deeper than the limit")
	}
	for source, limit := range map[string]string{
		"return setmetatable({}, {__index = function(t, k) return t[k] end}).x":          "limit of 20000",
		"return tostring(setmetatable({}, {__tostring = tostring}))":                     "limit of 20000",
		"local function f() table.sort({1, 2}, f) end f()":                               "limit of 20000",
		"local function f() ('x'):gsub('.', f) end f()":                                  "limit of 20000",
		"local function f(n) if n > 0 then f(n - 1) else pcall(f, 9000) end end f(0)":    "limit of 20000",
		"local function f() pcall(f) end f()":                                            "limit of 200:",
		"local function f() coroutine.wrap(f)() end f()":                                 "limit of 200:",
		"local function f(...) f(1, ...) end f()":                                        "more values on its stack",
		"local t = {} t[1] = t return t":                                                 "limit of 120",
		"local t = {} t.map = {[t] = 1} return t":                                        "limit of 120",
		fmt.Sprintf("local t = 1 for i = 0, %d do t = {t} end return t", reply.MaxDepth): "limit of 120",
	} {
		wantStopped(t, e, source, limit)
	}
	deepest := strings.Repeat("[", reply.MaxDepth) + "1" + strings.Repeat("]", reply.MaxDepth)
	wantReply(t, e, fmt.Sprintf("local t = 1 for i = 1, %d do t = {t} end return t", reply.MaxDepth), deepest)
}

func TestListLongerThanTheArray(t *testing.T) {
	wantReply(t, newEngine(roomy()), fmt.Sprintf(`
		local t, n = {}, %d
		for i = 1, n - 2 do t[i] = true end
		for i = 1, 5 do t[#t + 1] = i end
		table.insert(t, n - 1, 0)
		return {#t - n, table.remove(t, n), table.concat(t, '', n - 1), #t - n, next(t, n - 1) - n}`, maxArray),
		`[4, 1, "02345", 3, 0]`)
}
