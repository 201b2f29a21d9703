package compiler

import (
	"fmt"
	"strings"
	"testing"
)

// What the rewritten code does is tested by the corpus of the script package.

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	const many, deep, complicated = 50_000, "too many syntax levels", "too many constants, variables or functions"
	repeat := strings.Repeat
	for name, c := range map[string]struct{ source, want string }{
		"length":       {repeat(" ", MaxSource+1), "longer than the limit"},
		"tables":       {"return " + repeat("{", many) + repeat("}", many), deep},
		"blocks":       {repeat("do ", many) + repeat("end ", many), deep},
		"functions":    {repeat("return function() ", 5000) + repeat("end ", 5000), deep},
		"negations":    {"return " + repeat("not ", many) + "1", deep},
		"sums":         {"return a" + repeat("+a", many), deep},
		"calls":        {"f" + repeat("()", many), deep},
		"fields":       {"function f" + repeat(".a", many) + "() end", deep},
		"branches":     {"if a then " + repeat("elseif a then ", 5000) + "end", deep},
		"operands":     {"return a" + repeat("..a", many), "register overflow"},
		"targets":      {"a" + repeat(",a", many) + " = 1", "too many local variables"},
		"constants":    {numbered("f(%d)", many), complicated},
		"globals":      {numbered("f(a%d)", many), complicated},
		"folded":       {"return {" + numbered("1/%d,", 20_000) + "}", complicated},
		"closures":     {repeat("f(function()end)", 10_000), complicated},
		"items":        {"return {" + repeat("1,", maxListItems+1) + "}", "more than 25550 items"},
		"instructions": {"for i = 1, 2 do " + repeat("f(1)", many) + " end", "instructions"},
		"upvalues": {
			numbered("local a%d ", 150) + "return function() " + numbered("local b%d ", 150) +
				"return function() " + numbered("f(a%[1]d, b%[1]d)", 150) + " end end",
			"more than 255 upvalues",
		},
		"goto":  {"::top:: goto top", "no goto"},
		"break": {"f()\nbreak", "chunk:2: no loop to break"},
	} {
		if _, err := Compile("chunk", c.source); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestLargeChunksCompile(t *testing.T) {
	for name, source := range map[string]string{
		"parentheses": "return " + strings.Repeat("(", 10_000) + "1" + strings.Repeat(")", 10_000),
		"branches":    "if a then " + strings.Repeat("elseif a then ", 500) + "end",
		"constants":   "return {" + numbered("'key%d',", 10_000) + "}",
		"functions":   "local t = {} " + numbered("function t.f%d(a) return a + 1 end ", 2000),
		"locals":      numbered("local a%d = 1 ", 190) + "a0, a1 = a1, a0",
	} {
		if _, err := Compile("chunk", source); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
