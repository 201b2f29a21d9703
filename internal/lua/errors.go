package lua

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/reply"
)

// raise raises a value as it is, with no position.
func raise(l *lua.LState, value lua.LValue) { l.Error(value, 0) }

// fail raises a message from a library function, after the position of its caller.
func fail(l *lua.LState, format string, args ...any) {
	raise(l, lua.LString(position(l, 1)+fmt.Sprintf(format, args...)))
}

// errorValue turns a panic on t into the value that pcall returns, or stops the script.
func (v *vm) errorValue(cause any, t *thread) lua.LValue {
	raised, ok := cause.(*lua.ApiError)
	switch {
	case cause == "lua callstack overflow":
		v.stop(errCallDepth(t.l.Options.CallStackSize))
	case !ok && len(registersOf(t.l)) < maxRegisters:
		v.stop(errLimit("met a fault in the interpreter (%v)", cause))
	case !ok || len(registersOf(t.l)) >= maxRegisters && strings.HasSuffix(raised.Object.String(), "registry overflow"):
		v.stop(errLimit("had more values on its stack than the limit of %d", maxRegisters))
	}
	message, ok := raised.Object.(lua.LString)
	if !ok {
		return raised.Object
	}
	if _, fn := frameAt(t.l, 0); fn == nil || !fn.IsG {
		return lua.LString(reword(t.l, string(message)))
	}
	v.Alloc(len(message))
	return message
}

// frameAt describes the call that is level calls below the running one, if there is one.
func frameAt(l *lua.LState, level int) (*lua.Debug, *lua.LFunction) {
	frame, ok := l.GetStack(level)
	if !ok {
		return nil, nil
	}
	value, _ := l.GetInfo("Slf", frame, lua.LNil)
	fn, _ := value.(*lua.LFunction)
	return frame, fn
}

// position is the "chunk:line: " of the call at a level, or "" if it is not known.
func position(l *lua.LState, level int) string {
	for above := 1; above <= level; above++ {
		frame, fn := frameAt(l, above)
		switch {
		case fn == nil, above < level && frame.What == "tail":
			return ""
		case above == level && !fn.IsG:
			return fmt.Sprintf("%s:%d: ", frame.Source, frame.CurrentLine)
		}
	}
	return ""
}

// failureReply is the reply of a script that did not catch an error on t.
func (v *vm) failureReply(failure lua.LValue, t *thread) reply.Value {
	message := "ERR unknown error"
	if table, ok := failure.(*lua.LTable); !ok {
		message = "ERR " + plainString(failure)
	} else if text, ok := asString(table.RawGetString("err")); ok {
		message = text
	}
	if at, ok := innermostInstruction(t.l); ok {
		message = fmt.Sprintf("%s script: %s, on @%s.", beforeNUL(message), v.script.SHA, at.where())
	}
	return errorReply(message)
}

func errorReply(message string) reply.Value {
	return reply.Value{Kind: reply.KindError, Text: oneLine(strings.TrimRight(beforeNUL(message), "\r\n"))}
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// oneLine keeps a script's text from ending a line of the protocol.
func oneLine(s string) string { return lineBreaks.Replace(s) }

// beforeNUL is as much of s as Redis sees where it takes a C string.
func beforeNUL(s string) string {
	s, _, _ = strings.Cut(s, "\x00")
	return s
}
