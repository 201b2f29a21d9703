package lua

import (
	"log/slog"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
)

const (
	replicateAll = 3
	// maxLogMessage is how many bytes of a message redis.log writes.
	maxLogMessage = 1024
)

// logLevels go by LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE and LOG_WARNING.
var logLevels = [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}

func (v *vm) redisLibrary() *lua.LTable {
	lib := v.library(functions{
		"call": v.redisCall, "pcall": v.redisPcall, "setresp": v.setresp, "log": v.redisLog,
		"error_reply": v.errorReplyTable, "status_reply": statusReplyTable, "sha1hex": v.sha1hex,
		"set_repl": setRepl, "acl_check_cmd": v.aclCheckCmd,

		"replicate_commands": func(l *lua.LState) int { return push(l, lua.LTrue) },
		"breakpoint":         func(l *lua.LState) int { return push(l, lua.LFalse) },
		"debug":              func(*lua.LState) int { return 0 },
	})
	for name, n := range map[string]lua.LNumber{
		"LOG_DEBUG": 0, "LOG_VERBOSE": 1, "LOG_NOTICE": 2, "LOG_WARNING": 3,
		"REPL_NONE": 0, "REPL_AOF": 1, "REPL_SLAVE": 2, "REPL_REPLICA": 2, "REPL_ALL": replicateAll,
		"REDIS_VERSION_NUM": 0x08_08_00,
	} {
		lib.RawSetString(name, n)
	}
	lib.RawSetString("REDIS_VERSION", lua.LString("8.8.0"))
	return lib
}

// tagged returns {tag = value}, which is how Lua holds the replies that it has no type for.
func tagged(l *lua.LState, tag string, value lua.LValue) *lua.LTable {
	t := l.CreateTable(0, 1)
	t.RawSetString(tag, value)
	return t
}

func errorTable(l *lua.LState, message string) *lua.LTable {
	return tagged(l, "err", lua.LString(message))
}

func (v *vm) redisCall(l *lua.LState) int {
	result, failed := v.runCommand(l)
	if failed {
		raise(l, result)
	}
	return push(l, result)
}

func (v *vm) redisPcall(l *lua.LState) int {
	result, _ := v.runCommand(l)
	return push(l, result)
}

func (v *vm) runCommand(l *lua.LState) (result lua.LValue, failed bool) {
	args, failure := v.commandArgs(l)
	if failure != nil {
		return failure, true
	}
	v.inCommand = true // and stays so if the command panics
	value, err := v.script.Call(args, v.script.ReadOnly)
	v.inCommand = false
	if err != nil {
		v.stop(err)
	}
	return v.fromReply(l, value), value.IsError()
}

func (v *vm) commandArgs(l *lua.LState) (args []string, failure *lua.LTable) {
	if l.GetTop() == 0 {
		return nil, errorTable(l, "ERR Please specify at least one argument for this redis lib call")
	}
	args = make([]string, l.GetTop())
	for i := range args {
		switch arg := l.Get(i + 1).(type) {
		case lua.LString:
			args[i] = string(arg)
		case lua.LNumber:
			args[i] = formatArgument(float64(arg))
		default:
			return nil, errorTable(l, "ERR Lua redis lib command arguments must be strings or integers")
		}
	}
	v.Step(len(args))
	return args, nil
}

func (v *vm) setresp(l *lua.LState) int {
	if l.GetTop() != 1 {
		raise(l, errorTable(l, "ERR redis.setresp() requires one argument."))
	}
	n, _ := asNumber(l.Get(1))
	version := truncate(n)
	if version != 2 && version != 3 {
		raise(l, errorTable(l, "ERR RESP version must be 2 or 3."))
	}
	v.resp3 = version == 3
	return 0
}

// setRepl only checks its argument: a write that some nodes lacked would split the cluster.
func setRepl(l *lua.LState) int {
	if l.GetTop() != 1 {
		raise(l, errorTable(l, "ERR redis.set_repl() requires one argument."))
	}
	if n, _ := asNumber(l.Get(1)); truncate(n)&^replicateAll != 0 {
		raise(l, errorTable(l, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE."))
	}
	return 0
}

// aclCheckCmd allows every command: there is one user.
func (v *vm) aclCheckCmd(l *lua.LState) int {
	args, failure := v.commandArgs(l)
	if failure != nil {
		raise(l, failure)
	}
	call, err := command.Parse(args)
	if err != nil && strings.HasPrefix(err.Error(), "ERR unknown") {
		raise(l, errorTable(l, "ERR Invalid command passed to redis.acl_check_cmd()"))
	} else if err != nil {
		raise(l, errorTable(l, "ERR Wrong number of args for redis.acl_check_cmd()"))
	}
	return push(l, lua.LBool(v.script.Allows(call)))
}

func (v *vm) redisLog(l *lua.LState) int {
	n, isNumber := asNumber(l.Get(1))
	level := truncate(n)
	switch {
	case l.GetTop() < 2:
		raise(l, errorTable(l, "ERR redis.log() requires two arguments or more."))
	case !isNumber:
		raise(l, errorTable(l, "ERR First argument must be a number (log level)."))
	case level < 0 || level >= int64(len(logLevels)):
		raise(l, errorTable(l, "ERR Invalid log level."))
	}
	var message []byte
	for i := 2; i <= l.GetTop() && len(message) < maxLogMessage; i++ {
		if s, ok := asString(l.Get(i)); ok {
			if i > 2 {
				message = append(message, ' ')
			}
			message = append(message, s[:min(len(s), maxLogMessage-len(message))]...)
		}
	}
	v.log.Log(v.ctx, logLevels[level], "a script logged", "sha", v.script.SHA, "message", string(message))
	return 0
}

func (v *vm) sha1hex(l *lua.LState) int {
	if l.GetTop() != 1 {
		raise(l, errorTable(l, "ERR wrong number of arguments"))
	}
	s, _ := asString(l.Get(1))
	v.Step(len(s) / bytesPerStep)
	return push(l, lua.LString(command.ScriptSHA(s)))
}

const errReplyArguments = "ERR wrong number or type of arguments"

func statusReplyTable(l *lua.LState) int {
	if l.GetTop() != 1 || l.Get(1).Type() != lua.LTString {
		return push(l, errorTable(l, errReplyArguments))
	}
	return push(l, tagged(l, "ok", l.Get(1)))
}

// errorReplyTable takes the first word for the code, unless there is only one.
func (v *vm) errorReplyTable(l *lua.LState) int {
	s, ok := l.Get(1).(lua.LString)
	if l.GetTop() != 1 || !ok {
		return push(l, errorTable(l, errReplyArguments))
	}
	v.Alloc(len(s))
	code, message, ok := strings.Cut(strings.TrimPrefix(beforeNUL(string(s)), "-"), " ")
	if !ok {
		code, message = "ERR", code
	}
	return push(l, errorTable(l, code+" "+strings.Trim(message, "\r\n")))
}
