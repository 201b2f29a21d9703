package lua

import (
	"errors"
	"log/slog"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

const (
	// replicateAll is redis.REPL_ALL, which has all the flags of redis.set_repl.
	replicateAll = 3
	// maxLogMessage is how many bytes of a message redis.log writes.
	maxLogMessage = 1024
)

// logLevels has the levels of LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE and LOG_WARNING, in that order.
var logLevels = [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}

// redisLib is the redis library, through which a script runs commands.
type redisLib struct {
	meter   *meter
	threads *scheduler
	log     *slog.Logger

	script  command.Script // the one that is running
	convert converter
}

func (lib *redisLib) reset() {
	lib.script = command.Script{}
	lib.convert.resp3 = false
}

func (lib *redisLib) open(root *glua.LState) *glua.LTable {
	t := newLibrary(root, functions{
		"call": lib.redisCall, "pcall": lib.redisPcall, "setresp": lib.setresp, "log": lib.redisLog,
		"error_reply": lib.errorReplyTable, "status_reply": statusReplyTable, "sha1hex": lib.sha1hex,
		"set_repl": setRepl, "acl_check_cmd": lib.aclCheckCmd,

		"replicate_commands": func(l *glua.LState) int { return push(l, glua.LTrue) },
		"breakpoint":         func(l *glua.LState) int { return push(l, glua.LFalse) },
		"debug":              func(*glua.LState) int { return 0 },
	})
	for name, n := range map[string]glua.LNumber{
		"REPL_NONE": 0, "REPL_AOF": 1, "REPL_SLAVE": 2, "REPL_REPLICA": 2, "REPL_ALL": replicateAll,
	} {
		t.RawSetString(name, n)
	}
	return withCommonConstants(t)
}

// openForLoading returns the redis table that a library's top-level code sees.
func (lib *redisLib) openForLoading(root *glua.LState, register glua.LGFunction) *glua.LTable {
	return withCommonConstants(newLibrary(root, functions{"log": lib.redisLog, "register_function": register}))
}

func withCommonConstants(t *glua.LTable) *glua.LTable {
	for level, name := range [...]string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"} {
		t.RawSetString(name, glua.LNumber(level))
	}
	t.RawSetString("REDIS_VERSION_NUM", glua.LNumber(0x08_08_00))
	t.RawSetString("REDIS_VERSION", glua.LString("8.8.0"))
	return t
}

// tagged returns the table {tag = value}. That is how Redis represents in Lua a reply for which Lua has
// no type, such as {ok = "PONG"}.
func tagged(l *glua.LState, tag string, value glua.LValue) *glua.LTable {
	t := l.CreateTable(0, 1)
	t.RawSetString(tag, value)
	return t
}

func errorTable(l *glua.LState, message string) *glua.LTable {
	return tagged(l, "err", glua.LString(message))
}

func (lib *redisLib) redisCall(l *glua.LState) int {
	result, failed := lib.runCommand(l)
	if failed {
		raise(l, result)
	}
	return push(l, result)
}

func (lib *redisLib) redisPcall(l *glua.LState) int {
	result, _ := lib.runCommand(l)
	return push(l, result)
}

// runCommand runs the command that the arguments spell. If it fails, result is an error table.
func (lib *redisLib) runCommand(l *glua.LState) (result glua.LValue, failed bool) {
	args, failure := lib.commandArgs(l)
	if failure != nil {
		return failure, true
	}
	lib.threads.inCommand = true
	value, err := lib.script.Call(args, lib.script.ReadOnly)
	lib.threads.inCommand = false // not deferred, because it must stay set if the command panics
	if err != nil {
		lib.meter.stop(err)
	}
	return lib.convert.fromReply(l, value), value.IsError()
}

func (lib *redisLib) commandArgs(l *glua.LState) (args []string, failure *glua.LTable) {
	if l.GetTop() == 0 {
		return nil, errorTable(l, "ERR Please specify at least one argument for this redis lib call")
	}
	args = make([]string, l.GetTop())
	for i := range args {
		switch arg := l.Get(i + 1).(type) {
		case glua.LString:
			args[i] = string(arg)
		case glua.LNumber:
			args[i] = formatArgument(float64(arg))
		default:
			return nil, errorTable(l, "ERR Lua redis lib command arguments must be strings or integers")
		}
	}
	lib.meter.Step(len(args))
	return args, nil
}

func (lib *redisLib) setresp(l *glua.LState) int {
	if l.GetTop() != 1 {
		raise(l, errorTable(l, "ERR redis.setresp() requires one argument."))
	}
	n, _ := lualib.AsNumber(l.Get(1))
	version := lualib.ToLong(n)
	if version != 2 && version != 3 {
		raise(l, errorTable(l, "ERR RESP version must be 2 or 3."))
	}
	lib.convert.resp3 = version == 3
	return 0
}

// setRepl checks its argument and does nothing else. Every write must reach every node.
func setRepl(l *glua.LState) int {
	if l.GetTop() != 1 {
		raise(l, errorTable(l, "ERR redis.set_repl() requires one argument."))
	}
	flags, _ := lualib.AsNumber(l.Get(1))
	if lualib.ToLong(flags)&^replicateAll != 0 {
		raise(l, errorTable(l, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE."))
	}
	return 0
}

// aclCheckCmd reports whether the script's user may run a command.
func (lib *redisLib) aclCheckCmd(l *glua.LState) int {
	args, failure := lib.commandArgs(l)
	if failure != nil {
		raise(l, failure)
	}
	allowed, err := lib.script.Allows(args)
	if _, wrongArity := errors.AsType[command.ArityError](err); wrongArity {
		raise(l, errorTable(l, "ERR Wrong number of args for redis.acl_check_cmd()"))
	}
	if err != nil {
		raise(l, errorTable(l, "ERR Invalid command passed to redis.acl_check_cmd()"))
	}
	return push(l, glua.LBool(allowed))
}

func (lib *redisLib) redisLog(l *glua.LState) int {
	n, isNumber := lualib.AsNumber(l.Get(1))
	level := lualib.ToLong(n)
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
		if s, ok := lualib.AsString(l.Get(i)); ok {
			if i > 2 {
				message = append(message, ' ')
			}
			message = append(message, s[:min(len(s), maxLogMessage-len(message))]...)
		}
	}
	lib.log.Log(lib.meter.ctx, logLevels[level], "a script logged", "sha", lib.script.SHA, "message", string(message))
	return 0
}

func (lib *redisLib) sha1hex(l *glua.LState) int {
	if l.GetTop() != 1 {
		raise(l, errorTable(l, "ERR wrong number of arguments"))
	}
	s, _ := lualib.AsString(l.Get(1))
	lib.meter.Step(len(s) / bytesPerStep)
	return push(l, glua.LString(command.ScriptSHA(s)))
}

const errReplyArguments = "ERR wrong number or type of arguments"

func statusReplyTable(l *glua.LState) int {
	if l.GetTop() != 1 || l.Get(1).Type() != glua.LTString {
		return push(l, errorTable(l, errReplyArguments))
	}
	return push(l, tagged(l, "ok", l.Get(1)))
}

// errorReplyTable is redis.error_reply. The first word of its argument is the error's code. If there is
// only one word, that is the message and the code is ERR.
func (lib *redisLib) errorReplyTable(l *glua.LState) int {
	s, ok := l.Get(1).(glua.LString)
	if l.GetTop() != 1 || !ok {
		return push(l, errorTable(l, errReplyArguments))
	}
	lib.meter.Alloc(len(s))
	code, message, ok := strings.Cut(strings.TrimPrefix(lualib.BeforeNUL(string(s)), "-"), " ")
	if !ok {
		code, message = "ERR", code
	}
	return push(l, errorTable(l, code+" "+strings.Trim(message, "\r\n")))
}
