package compiler

import (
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

// An operandTable is that list, for one chunk.
type operandTable struct{ operations []operation }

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

// add records the names of e's operands, and returns e.
func (t *operandTable) add(e ast.Expr, operands ...string) ast.Expr {
	t.operations = append(t.operations, operation{e.Line(), operands})
	e.SetLine(-len(t.operations))
	return e
}

// trueLine undoes what add did to a line number.
func (t *operandTable) trueLine(line int) int {
	if line < 0 {
		return t.operations[-line-1].line
	}
	return line
}

// restoreLines puts the true line numbers back in a compiled function, and stores the operands' names.
func (t *operandTable) restoreLines(p *glua.FunctionProto) {
	p.DbgLocals = nil
	for pc, line := range p.DbgSourcePositions {
		if line >= 0 {
			continue
		}
		p.DbgSourcePositions[pc] = t.trueLine(line)
		for i, name := range t.operations[-line-1].operands {
			if name != "" {
				p.DbgLocals = append(p.DbgLocals, &glua.DbgLocalInfo{Name: name, StartPc: pc, EndPc: i})
			}
		}
	}
}
