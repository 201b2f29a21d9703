package lualib

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/internal/redistest"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the differential test")
	rounds = flag.Int("rounds", 10, "scripts of 200 generated calls, for each generator")
)

// driver has check describe a call's results or error exactly, on one line, whatever a table's order.
const driver = `
local function show(v)
	if type(v) == 'number' then return string.format('%.17g', v) end
	if type(v) == 'string' then return '"' .. v:gsub('[^ -~]', function(c) return '\\' .. c:byte() end) .. '"' end
	if v == cjson.null then return 'null' end
	if type(v) ~= 'table' then return tostring(v) end
	local fields = {}
	for k, field in pairs(v) do fields[#fields + 1] = show(k) .. '=' .. show(field) end
	table.sort(fields)
	return '{' .. table.concat(fields, ',') .. '}'
end
local function list(...)
	local items = {}
	for i = 1, select('#', ...) do items[i] = show((select(i, ...))) end
	return table.concat(items, ' ')
end
local function drain(next)
	local all = {}
	repeat all[#all + 1] = list(next()) until all[#all] == ''
	return all
end
local function configured(setting, ...)
	local json = cjson.new()
	json[setting](...)
	return json
end
local lines = {}
local function check(f)
	local _, line = pcall(f)
	lines[#lines + 1] = show(line)
end
`

func TestGeneratedCallsMatchRedis(t *testing.T) {
	client := redistest.Start(t)
	for name, generate := range generators {
		t.Run(name, func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(*seed, 0))}
			for round := 0; round < *rounds && !t.Failed(); round++ {
				calls := make([]string, 200)
				// The line of an error is part of its message, so both sides get the same text.
				program := []string{driver}
				for i := range calls {
					calls[i] = generate(g)
					program = append(program, fmt.Sprintf("check(function() return list(%s) end)", calls[i]))
				}
				source := strings.Join(append(program, `return table.concat(lines, '\n')`), "\n")
				reply, err := client.Eval(t.Context(), source, nil).Text()
				if err != nil {
					t.Fatal(err)
				}
				want := strings.Split(reply, "\n")
				got := strings.Split(newSandbox(t, math.MaxInt, math.MaxInt).run(source), "\n")
				if len(got) != len(calls) || len(want) != len(calls) {
					t.Fatalf("got %d results and Redis %d, of %d: %s", len(got), len(want), len(calls), got[0])
				}
				for i, call := range calls {
					if got[i] != want[i] {
						t.Errorf("seed %d: %s\n  got %s\nRedis %s", *seed, call, got[i], want[i])
					}
				}
			}
		})
	}
}
