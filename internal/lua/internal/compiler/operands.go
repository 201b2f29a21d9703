package compiler

import (
	"fmt"
	"slices"
	"strings"

	glua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// Lua's errors name the variable at fault, as in "attempt to index local 't' (a nil value)". This file
// carries those names from the syntax tree to the compiled function.
//
// All that the code generator copies from a node to its instruction is the line number. So the rewriter
// records each operation in a list, and replaces the node's line with the negated position in that
// list. After code generation it puts the true line back, and stores the names in the function's
// DbgLocals, which nothing else reads. There StartPc is the instruction, and EndPc the operand.

// An operation is an expression that can fail because an operand has the wrong type.
type operation struct {
	line     int
	operands []string // how an error names each one, or ""
}

// Callee is the number of the operand of a call that is the function. Operand 0 is a method's receiver.
const Callee = 1

// OperandName returns a description such as "local 't'" for an operand of the instruction at pc, or of
// the operator that the instruction calls. Operands count from 0. It returns "" if the operand is not a
// variable.
func OperandName(p *glua.FunctionProto, pc, operand int) string {
	for _, entry := range p.DbgLocals {
		if entry.StartPc == pc && entry.EndPc == operand {
			return entry.Name
		}
	}
	return ""
}

// nameOperands records the names of e's operands, and returns e.
func (r *rewriter) nameOperands(e ast.Expr, operands ...string) ast.Expr {
	r.operations = append(r.operations, operation{e.Line(), operands})
	e.SetLine(-len(r.operations))
	return e
}

// describe returns how an error would name e in the current scope, or "" if e is not a variable.
func (r *rewriter) describe(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.IdentExpr:
		switch {
		case strings.HasPrefix(e.Value, "("): // the rewriter made this name up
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

// trueLine undoes what nameOperands did to a line number.
func (r *rewriter) trueLine(line int) int {
	if line < 0 {
		return r.operations[-line-1].line
	}
	return line
}

// restoreLines puts the true line numbers back in a compiled function, and stores the operands' names.
func (r *rewriter) restoreLines(p *glua.FunctionProto) {
	p.DbgLocals = nil
	for pc, line := range p.DbgSourcePositions {
		if line >= 0 {
			continue
		}
		p.DbgSourcePositions[pc] = r.trueLine(line)
		for i, name := range r.operations[-line-1].operands {
			if name != "" {
				p.DbgLocals = append(p.DbgLocals, &glua.DbgLocalInfo{Name: name, StartPc: pc, EndPc: i})
			}
		}
	}
}
