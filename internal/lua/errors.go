package lua

import (
	"fmt"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

// raise raises a value as a Lua error, without adding a position.
func raise(l *glua.LState, value glua.LValue) { l.Error(value, 0) }

// raiseAt raises a value as Lua's error function does. If the value is a string or a number, and level
// is positive, the message begins with the position of the call at that level.
func raiseAt(l *glua.LState, m *meter, value glua.LValue, level int) {
	if message, ok := lualib.AsString(value); ok && level > 0 {
		m.Alloc(len(message))
		value = glua.LString(position(l, min(level, maxThreads)) + message)
	}
	raise(l, value)
}

// frameAt returns the call at a level of the stack, or nil if there is none. Level 0 is the running
// function, level 1 is its caller, and so on.
func frameAt(l *glua.LState, level int) (*glua.Debug, *glua.LFunction) {
	frame, ok := l.GetStack(level)
	if !ok {
		return nil, nil
	}
	value, _ := l.GetInfo("Slf", frame, glua.LNil)
	fn, _ := value.(*glua.LFunction)
	return frame, fn
}

// position returns "chunk:line: " for the call at a level. It returns "" if that call is not Lua code,
// or if a tail call has erased it.
func position(l *glua.LState, level int) string {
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

// failureReply returns the reply of a script that did not catch the error failure. The stack of l must
// still be as it was when the error was raised.
func failureReply(l *glua.LState, failure glua.LValue, name string) reply.Value {
	message := failureMessage(failure)
	if at, ok := innermostInstruction(l); ok {
		message = fmt.Sprintf("%s script: %s, on @%s.", lualib.BeforeNUL(message), name, at.where())
	}
	return errorReply(message)
}

// failureMessage returns the text of a Lua error, beginning with a reply code.
func failureMessage(failure glua.LValue) string {
	table, ok := failure.(*glua.LTable)
	if !ok {
		return "ERR " + plainString(failure)
	}
	if text, ok := lualib.AsString(table.RawGetString("err")); ok {
		return text
	}
	return "ERR unknown error"
}

func errorReply(message string) reply.Value {
	return reply.Value{Kind: reply.KindError, Text: oneLine(strings.TrimRight(lualib.BeforeNUL(message), "\r\n"))}
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// oneLine replaces line breaks with spaces, so that a script's text cannot end a line of RESP.
func oneLine(s string) string { return lineBreaks.Replace(s) }
