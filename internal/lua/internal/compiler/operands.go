package compiler

import (
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// Lua's errors name the variable at fault: "attempt to index local 't' (a nil value)". All
// that the compiler carries from a node to its instruction is the line, so an operation's
// line is replaced by the negated number of a site. Afterwards the true line is put back,
// and the names go in the function's table of locals, which nothing else here reads.

// A site is an operation that can fail for the type of an operand.
type site struct {
	line     int
	operands []string
}

// Callee is the operand of a call that is the function. A method's receiver is operand 0.
const Callee = 1

// OperandName describes an operand, counted from 0, of the instruction at pc or of the
// operator that it calls. It is "" if that is not a variable.
func OperandName(p *lua.FunctionProto, pc, operand int) string {
	for _, entry := range p.DbgLocals {
		if entry.StartPc == pc && entry.EndPc == operand {
			return entry.Name
		}
	}
	return ""
}

func (r *rewriter) mark(operation ast.Expr, operands ...string) ast.Expr {
	r.sites = append(r.sites, site{operation.Line(), operands})
	operation.SetLine(-len(r.sites))
	return operation
}

// describe returns how an error names e, in the present scope.
func (r *rewriter) describe(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.IdentExpr:
		switch {
		case strings.HasPrefix(e.Value, "("):
			return ""
		case slices.Contains(r.locals, e.Value):
			return variable("local", e.Value)
		case r.isGlobal(e.Value):
			return variable("global", e.Value)
		}
		return variable("upvalue", e.Value)
	case *ast.AttrGetExpr:
		if key, ok := e.Key.(*ast.StringExpr); ok {
			return variable("field", key.Value)
		}
		return variable("field", "?")
	}
	return ""
}

func variable(kind, name string) string { return fmt.Sprintf("%s '%.128s'", kind, name) }

func (r *rewriter) trueLine(line int) int {
	if line < 0 {
		return r.sites[-line-1].line
	}
	return line
}

func (r *rewriter) resolveSites(p *lua.FunctionProto) {
	p.DbgLocals = nil
	for pc, line := range p.DbgSourcePositions {
		if line >= 0 {
			continue
		}
		p.DbgSourcePositions[pc] = r.trueLine(line)
		for i, name := range r.sites[-line-1].operands {
			if name != "" {
				p.DbgLocals = append(p.DbgLocals, &lua.DbgLocalInfo{Name: name, StartPc: pc, EndPc: i})
			}
		}
	}
}
