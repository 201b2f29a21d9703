package lua

import (
	"fmt"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/internal/lua/internal/compiler"
)

// gopher-lua's virtual machine describes its errors only in text, and in words of its own. This file
// is the one place that reads that text. It turns each error into the message that Lua 5.1 gives, or
// into the limit that the script has reached.

const attemptArithmetic = "perform arithmetic on"

// errorValue converts a panic that was recovered on t into the error that pcall returns. If the panic
// is not one that a script may catch, errorValue stops the script instead.
func errorValue(t *thread, cause any) glua.LValue {
	raised, err := parsePanic(t.l, cause)
	if err != nil {
		t.meter.stop(err)
	}
	message, ok := raised.(glua.LString)
	if !ok {
		return raised
	}
	_, raiser := frameAt(t.l, 0)
	if raiser == nil || !raiser.IsG { // the error came from an instruction, not from a library function
		return glua.LString(reword(t.l, string(message)))
	}
	t.meter.Alloc(len(message))
	return message
}

// parsePanic returns the Lua value that a panic on l carries. It fails if the panic means that a
// stack is full, or that gopher-lua has a bug.
func parsePanic(l *glua.LState, cause any) (glua.LValue, error) {
	raised, isLuaError := cause.(*glua.ApiError)
	registersFull := len(registersOf(l)) >= maxRegisters
	switch {
	case cause == "lua callstack overflow":
		return nil, errCallDepth(l.Options.CallStackSize)
	case registersFull && (!isLuaError || strings.HasSuffix(raised.Object.String(), "registry overflow")):
		return nil, errLimit("had more values on its stack than the limit of %d", maxRegisters)
	case !isLuaError:
		return nil, errLimit("met a fault in the interpreter (%v)", cause)
	}
	return raised.Object, nil
}

// where returns the instruction's position, as "chunk:line".
func (in instruction) where() string {
	return fmt.Sprintf("%s:%d", in.proto.SourceName, in.proto.DbgSourcePositions[in.pc])
}

// registerA and registerB return the registers that the instruction's fields A and B name.
func (in instruction) registerA() glua.LValue { return in.registers[in.proto.Code[in.pc]>>18&0xff] }
func (in instruction) registerB() glua.LValue { return in.registers[in.proto.Code[in.pc]&0x1ff] }

// operandMessage returns Lua's message for an operand of the wrong type. Operands count from 0.
func (in instruction) operandMessage(attempt string, operand int, kind string) string {
	if name := compiler.OperandName(in.proto, in.pc, operand); name != "" {
		return fmt.Sprintf("%s: attempt to %s %s (a %s value)", in.where(), attempt, name, kind)
	}
	return fmt.Sprintf("%s: attempt to %s a %s value", in.where(), attempt, kind)
}

// operandError raises the error of an operator whose argument n has the wrong type. value is that
// argument, or whatever a metamethod has put in its place.
func operandError(l *glua.LState, attempt string, n int, value glua.LValue) {
	in, _ := innermostInstruction(l)
	raise(l, glua.LString(in.operandMessage(attempt, n-1, value.Type().String())))
}

// reword translates a message of gopher-lua's virtual machine into that of Lua 5.1.
func reword(l *glua.LState, message string) string {
	in, ok := innermostInstruction(l)
	if !ok { // no Lua code has run on this thread, so pcall was given something that is not a function
		return fmt.Sprintf("attempt to call a %s value", l.Get(1).Type())
	}
	problem := strings.TrimPrefix(message, in.where()+": ")
	if rest, ok := strings.CutPrefix(problem, "attempt to index a non-table object("); ok {
		kind, _, _ := strings.Cut(rest, ")")
		return in.operandMessage("index", 0, kind)
	}
	if _, kinds, ok := strings.Cut(problem, " operation between "); ok {
		left, right, _ := strings.Cut(kinds, " and ")
		if left == "number" {
			return in.operandMessage(attemptArithmetic, 1, right)
		}
		return in.operandMessage(attemptArithmetic, 0, left)
	}
	if kinds, ok := strings.CutPrefix(problem, "attempt to compare "); ok {
		left, right, _ := strings.Cut(kinds, " with ")
		return in.where() + ": " + incomparable(left, right)
	}
	switch problem {
	case "attempt to call a non-function object":
		return in.operandMessage("call", compiler.Callee, in.registerA().Type().String())
	case "__unm undefined":
		return in.operandMessage(attemptArithmetic, 0, in.registerB().Type().String())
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
