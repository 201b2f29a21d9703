package lualib

import (
	"runtime"
	"strings"
	"testing"
)

// hostile defines what the programs below share.
const hostile = `
local rep = string.rep
local function shared(levels, width)
	local t = {}
	for _ = 1, levels do
		local parent = {}
		for i = 1, width do parent[i] = t end
		t = parent
	end
	return t
end
local cycle = {}
cycle[1] = cycle
local large = rep('a', 2^20)
`

func TestHostileInputMeetsALimit(t *testing.T) {
	const steps, bytes = 1 << 20, 16 << 20
	for program, want := range map[string]string{
		`string.find(rep('a', 40), rep('a*', 40) .. 'b')`:                                 outOfSteps,
		`string.find(rep('a', 40), rep('a-', 40) .. 'b')`:                                 outOfSteps,
		`string.find(rep('a', 40), rep('a?', 40) .. rep('a', 40))`:                        outOfSteps,
		`string.find(rep('(', 1e5), '%b()')`:                                              outOfSteps,
		`string.find(rep('a', 1e4), '[' .. rep('b', 1e4) .. ']')`:                         outOfSteps,
		`string.find(rep('a', 1e4), '%f[' .. rep('b', 1e4) .. ']')`:                       outOfSteps,
		`string.find(rep('a', 1e5), '^(a*)%1b')`:                                          outOfSteps,
		`string.find(large, rep('a', 1e5) .. 'b', 1, true)`:                               outOfSteps,
		`string.gmatch(rep('a', 1e4), '.-b')()`:                                           outOfSteps,
		`string.gsub(rep('a', 1e4), '', rep('%0', 1e4))`:                                  outOfSteps,
		`string.gsub(rep('a', 1e4), '.', large)`:                                          outOfMemory,
		`string.gsub(rep('a', 1e4), '.', {a = large})`:                                    outOfMemory,
		`string.gsub(rep('a', 1e4), '.', function() return large end)`:                    outOfMemory,
		`string.find('', rep('a*', 1e5))`:                                                 "pattern too complex",
		`string.find(large, rep('a?', 1e5))`:                                              "pattern too complex",
		`string.find('', rep('(', 1e5))`:                                                  "too many captures",
		`string.byte(large, 1, -1)`:                                                       "string slice too long",
		`rep(large, 2^31 - 1)`:                                                            outOfMemory,
		`for _ = 1, 99 do string.upper(large) end`:                                        outOfMemory,
		`for _ = 1, 99 do string.format('%s', large) end`:                                 outOfMemory,
		`for _ = 1, 1e6 do cjson.new() end`:                                               outOfMemory,
		`cjson.encode(cycle)`:                                                             "excessive nesting (1001)",
		`cjson.encode_max_depth(1e9) cjson.encode(cycle)`:                                 "excessive nesting (4001)",
		`cjson.encode(shared(60, 2))`:                                                     outOfSteps,
		`cjson.encode_sparse_array(false, 0) cjson.encode({[2e9] = 1})`:                   outOfSteps,
		`cjson.decode(rep('[', 1e6))`:                                                     "nested data structures (1001)",
		`cjson.decode_max_depth(1e9) cjson.decode(rep('{"":', 1e5))`:                      "nested data structures (4001)",
		`cjson.decode('[' .. rep('{"a":1},', 1e5))`:                                       outOfMemory,
		`cjson.decode('[' .. rep('[1],', 3e5))`:                                           outOfMemory,
		`cmsgpack.pack(shared(16, 10))`:                                                   outOfSteps,
		`local t = shared(1, 99) for i in ipairs(t) do t[i] = large end cmsgpack.pack(t)`: outOfMemory,
		`cmsgpack.unpack(rep('\145', 1e6))`:                                               "stack overflow",
		`cmsgpack.unpack(rep('\129', 1e6))`:                                               "stack overflow",
		`cmsgpack.unpack(large)`:                                                          "too many return values",
		`cmsgpack.unpack('\221\255\255\255\255')`:                                         "Missing bytes",
		`cmsgpack.unpack('\223\255\255\255\255')`:                                         "Missing bytes",
		`cmsgpack.unpack('\219\255\255\255\255')`:                                         "Missing bytes",
		`cmsgpack.unpack('\221\255\255\255\255' .. large)`:                                outOfMemory,
		`cmsgpack.unpack('\220\255\255' .. rep('\129\0\0', 65535))`:                       outOfMemory,
		`cmsgpack.unpack('\129\206\3\0\0\0\1')`:                                           outOfMemory,
		`cmsgpack.unpack(rep('\129\205\255\255\1', 1000))`:                                outOfMemory,
		`struct.pack(rep('x', 2^21))`:                                                     outOfSteps,
		`struct.pack('c2000000000', 'a')`:                                                 "string too short",
		`struct.size('c' .. rep('0', 2^21))`:                                              outOfSteps,
		`struct.unpack(rep('b', 1e4), large)`:                                             "too many results",
		`struct.unpack('lc0', rep('\255', 9))`:                                            "data string too short",
		`bit.tobit(rep('1', 1e6))`:                                                        "number expected",
	} {
		s := newSandbox(t, steps, bytes)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := s.run(hostile + program)
		runtime.ReadMemStats(&after)
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %.200q, want %q", program, got, want)
		}
		// The meter must hear of memory before it is taken, and of roughly all of it.
		if used := after.TotalAlloc - before.TotalAlloc; used > 3*bytes {
			t.Errorf("%s: allocated %d bytes on a budget of %d", program, used, bytes)
		}
	}
}

func TestPartsDoNotKeepTheWholeAlive(t *testing.T) {
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	for _, part := range []string{
		`whole:sub(1, 2)`, `whole:match('..')`, `whole:match('(..)')`, `whole:gmatch('..')()`,
		`struct.unpack('c2', whole)`, `struct.unpack('bc0', whole)`, `struct.unpack('s', 'a\0' .. whole)`,
		`cmsgpack.unpack_one('\161' .. whole)`, `cmsgpack.unpack_one('\217' .. whole)`, `cjson.decode('"a"\0' .. whole)`,
	} {
		s := newSandbox(t, 1<<30, 1<<30)
		before := heap()
		got := s.run(`kept = {} for i = 1, 32 do local whole = string.rep('\2', 2^20) kept[i] = {` + part + `} end return #kept`)
		if grown := heap() - before; got != "32" || grown > 8<<20 {
			t.Errorf("%s: got %s, and the heap grew by %d bytes", part, got, grown)
		}
	}
}

func TestLongSubjectNeedsNoDepth(t *testing.T) {
	const program = `
		local s = string.rep('a', 1e5)
		return #s:match('^(.-)$') + #s:match('%a*') + #('(' .. s .. ')'):match('%b()') + select(2, s:gsub('a', 'b'))`
	if got := newSandbox(t, 1<<21, 1<<20).run(program); got != "400002" {
		t.Errorf("got %s", got)
	}
}

func TestResetUndoesJSONSettings(t *testing.T) {
	const read = `
		local all = {}
		for name, f in pairs(cjson) do
			if name:find('code_') then all[name] = {f()} end
		end
		return cjson.encode({all, 1 / 3})`
	s := newSandbox(t, 1<<20, 1<<20)
	defaults := s.run(read)
	changed := s.run(`
		cjson.encode_sparse_array(true, 3, 4) cjson.encode_max_depth(5) cjson.decode_max_depth(6)
		cjson.encode_number_precision(7) cjson.encode_keep_buffer(false) cjson.encode_invalid_numbers('null')
		cjson.decode_invalid_numbers(false) cjson.decode_array_with_array_mt(true)` + read)
	if !strings.HasSuffix(changed, ",0.3333333]") {
		t.Fatalf("after changing the settings: %s", changed)
	}
	s.resetJSON()
	if got := s.run(read); got != defaults {
		t.Errorf("got %s, want %s", got, defaults)
	}
}
