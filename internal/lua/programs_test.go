package lua

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/reply"
)

var programCount = flag.Int("programs", 300, "how many random programs to run here and on Redis")

// Random programs find what the compiler gets wrong and the rewriting has missed.
func TestRandomProgramsOnRedis(t *testing.T) {
	askRedis, engine := startRedis(t), newEngine(roomy())
	for seed := range *programCount {
		source := randomProgram(uint64(seed))
		got, err := engine.Run(t.Context(), scriptOf(source))
		want := askRedis(t, "EVAL", source, "0")
		if want.Kind != reply.KindBulk {
			t.Fatalf("seed %d: the program failed on Redis: %s\n%s", seed, show(want), source)
		}
		if err != nil || show(got) != show(want) {
			t.Fatalf("seed %d: %v\n  got %s\nRedis %s\n%s", seed, err, show(got), show(want), source)
		}
	}
}

// The programs end, and raise no error but their own. They return a trace of their values.
const prelude = `
local trace, fuel, saved, T = {}, 60, {}, {}
local function see(...)
  for i = 1, select('#', ...) do
    local v = select(i, ...)
    trace[#trace + 1] = (type(v) == 'table' or type(v) == 'function') and type(v) or tostring(v)
  end
  trace[#trace + 1] = ';'
  return ...
end
local function num(v) return type(v) == 'number' and v or 2 end
local function list(t) return t[1], t[2], t[3], t.x end
local function burn() fuel = fuel - 1 return fuel < 0 end
local a, b, c = 1, false, 'c'
`

type programmer struct {
	*rand.Rand
	locals       []string
	inLoop, dots bool
}

func randomProgram(seed uint64) string {
	p := programmer{Rand: rand.New(rand.NewPCG(seed, 0)), locals: []string{"a", "b", "c"}}
	return prelude + p.block(3) + p.block(3) +
		"see(a, b, c, list(T)) for i = 1, #saved do see((pcall(saved[i], i))) end return table.concat(trace, ' ')"
}

func (p programmer) pick(choices ...string) string { return choices[p.IntN(len(choices))] }

func (p programmer) several(least int, one func() string) string {
	parts := make([]string, least+p.IntN(3))
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, ", ")
}

func (p programmer) exprs(least, depth int) string {
	return p.several(least, func() string { return p.expr(depth) })
}

func (p programmer) expr(depth int) string {
	if depth <= 0 {
		return p.pick("nil", "true", "false", "3", "'s'", "T.x", "T[1]", p.pick(p.locals...), p.pick(p.locals...), p.pick(p.locals...))
	}
	operand := func() string { return p.expr(depth - 1 - p.IntN(2)) }
	switch p.IntN(12) {
	case 0, 1, 2:
		return operand() + p.pick(" and ", " or ") + operand()
	case 3:
		return "(" + operand() + p.pick(" and ", " or ") + operand() + ")"
	case 4:
		return "not (" + operand() + ")"
	case 5:
		return "(" + operand() + ")" + p.pick(" == ", " ~= ") + "(" + operand() + ")"
	case 6:
		return fmt.Sprintf("(num(%s) %s (num(%s) * 0 + 7))", operand(), p.pick("+", "-", "%", "..", "<", ">="), operand())
	case 7:
		return fmt.Sprintf(p.pick("see(%s)", "(see(%s))"), p.exprs(0, depth-1))
	case 8:
		return "list({" + p.several(0, func() string { return p.pick("", "", "x = ") + operand() }) + "})"
	case 9:
		if p.dots {
			return p.pick("...", "(...)")
		}
	}
	return p.expr(0)
}

func (p programmer) function(depth int) string {
	p.inLoop, p.dots = false, p.IntN(2) == 0
	parameters := "a, d"
	if p.dots {
		parameters += ", ..."
	}
	return "function(" + parameters + ")\n" + p.with("d").block(depth) + "return " + p.exprs(0, 2) + " end"
}

func (p programmer) with(names ...string) programmer {
	p.locals = slices.Concat(p.locals, names)
	return p
}

func (p programmer) block(depth int) string {
	var text strings.Builder
	for range 1 + p.IntN(4) {
		if p.IntN(4) == 0 {
			names := p.several(1, func() string { return p.pick("a", "b", "e", "f") })
			text.WriteString("local " + names + " = " + p.exprs(1, 3) + ";\n")
			p = p.with(strings.Split(names, ", ")...)
		}
		text.WriteString(p.statement(depth) + ";\n")
	}
	return text.String()
}

func (p programmer) statement(depth int) string {
	loop := p
	loop.inLoop = true
	const guard = "if burn() then break end "
	kinds := 4
	if depth > 0 {
		kinds = 13
	}
	switch p.IntN(kinds) {
	case 0, 1:
		return p.several(1, func() string { return p.pick(p.pick(p.locals...), "T.x", "T[1]", p.pick(p.locals...)) }) + " = " + p.exprs(1, 3)
	case 2:
		if p.inLoop {
			return p.pick("do", "if "+p.expr(2)+" then") + " break end"
		}
	case 4, 5:
		return "if " + p.expr(3) + " then\n" + p.block(depth-1) + p.pick("", "else\n"+p.block(depth-1), "elseif "+p.expr(2)+" then\n") + "end"
	case 6:
		return "while " + p.expr(2) + " do\n" + loop.block(depth-1) + guard + "end"
	case 7:
		return "repeat\n" + loop.block(depth-1) + guard + "until " + p.expr(2)
	case 8:
		return "for " + p.pick("i = 1, 2", "i = 2, 1, -1", "i in next, {1, 2}", "_, i in ipairs({5, 6})") + " do\n" + loop.with("i").block(depth-1) + "end"
	case 9:
		return "saved[#saved + 1] = " + p.function(depth-1)
	case 10:
		return "see(pcall(" + p.function(depth-1) + ", " + p.exprs(1, 1) + "))"
	case 11:
		return "see(pcall(function()\n" + programmer{Rand: p.Rand, locals: p.locals}.block(depth-1) + "error('e', 0) end))"
	case 12:
		return "see(coroutine.wrap(" + p.function(depth-1) + ")(" + p.exprs(0, 1) + "))"
	}
	return "see(" + p.exprs(1, 3) + ")"
}
