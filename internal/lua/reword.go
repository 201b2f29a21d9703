package lua

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

const attemptArithmetic = "perform arithmetic on"

// where is "chunk:line".
func (in instruction) where() string {
	return fmt.Sprintf("%s:%d", in.proto.SourceName, in.proto.DbgSourcePositions[in.pc])
}

// The registers that an instruction's fields A and B name.
func (in instruction) a() lua.LValue { return in.registers[in.proto.Code[in.pc]>>18&0xff] }
func (in instruction) b() lua.LValue { return in.registers[in.proto.Code[in.pc]&0x1ff] }

// misuse says that an operand, counted from 0, is of the wrong type.
func (in instruction) misuse(attempt string, operand int, kind string) string {
	if name := compiler.OperandName(in.proto, in.pc, operand); name != "" {
		return fmt.Sprintf("%s: attempt to %s %s (a %s value)", in.where(), attempt, name, kind)
	}
	return fmt.Sprintf("%s: attempt to %s a %s value", in.where(), attempt, kind)
}

// operandError raises an error from an operator, about the value that came of its n-th argument.
func operandError(l *lua.LState, attempt string, n int, value lua.LValue) {
	in, _ := innermostInstruction(l)
	raise(l, lua.LString(in.misuse(attempt, n-1, value.Type().String())))
}

// reword turns an error of the machine's own into Lua's.
func reword(l *lua.LState, message string) string {
	in, ok := innermostInstruction(l)
	if !ok { // what a pcall was given is not a function
		return fmt.Sprintf("attempt to call a %s value", l.Get(1).Type())
	}
	problem := strings.TrimPrefix(message, in.where()+": ")
	if rest, ok := strings.CutPrefix(problem, "attempt to index a non-table object("); ok {
		kind, _, _ := strings.Cut(rest, ")")
		return in.misuse("index", 0, kind)
	}
	if _, kinds, ok := strings.Cut(problem, " operation between "); ok {
		left, right, _ := strings.Cut(kinds, " and ")
		if left == "number" {
			return in.misuse(attemptArithmetic, 1, right)
		}
		return in.misuse(attemptArithmetic, 0, left)
	}
	if kinds, ok := strings.CutPrefix(problem, "attempt to compare "); ok {
		left, right, _ := strings.Cut(kinds, " with ")
		return in.where() + ": " + incomparable(left, right)
	}
	switch problem {
	case "attempt to call a non-function object":
		return in.misuse("call", compiler.Callee, in.a().Type().String())
	case "__unm undefined":
		return in.misuse(attemptArithmetic, 0, in.b().Type().String())
	case "too many recursions in gettable":
		return in.where() + ": loop in gettable"
	}
	return message
}

func incomparable(left, right string) string {
	if left == right {
		return "attempt to compare two " + left + " values"
	}
	return "attempt to compare " + left + " with " + right
}
