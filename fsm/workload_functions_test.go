package fsm_test

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/rdb"
)

var functionTemplates = []string{
	"FUNCTION LOAD library", "FUNCTION LOAD REPLACE library", "FUNCTION LOAD REPLACE library", "FUNCTION DELETE function", "FUNCTION FLUSH",
	"FUNCTION RESTORE libraries restorepolicy", "FUNCTION LIST WITHCODE", "FUNCTION DUMP",
	"FCALL function 0", "FCALL function 0", "FCALL function 0", "FCALL_RO function 0", "ONCE record ms FCALL function 0",
	"EXEC FUNCTION LOAD REPLACE library | FCALL function 0 | command", "EXEC ONCE record ms | FUNCTION LOAD library | FCALL function 0",
}

var functionWords = vocabulary{
	"function":      func(w *workload) []string { return []string{w.functionName()} },
	"library":       func(w *workload) []string { return []string{w.library()} },
	"libraries":     func(w *workload) []string { return []string{rdb.EncodeFunctions([]string{w.library(), w.library()})} },
	"restorepolicy": func(w *workload) []string { return []string{w.pick("APPEND", "REPLACE", "REPLACE", "FLUSH")} },
}

func (w *workload) functionName() string { return w.pick("plain", "reader", "urgent") }

// library returns one for plainRunner.
func (w *workload) library() string {
	script := w.pick(knownScript, "GET,a", "APPEND,b,more;RPUSH,l,x", "SADD,s,1,2;STOP", "ONCE,p,40,INCR,c")
	return "#!lua name=" + w.functionName() + "\n" + script
}

// plainFunction describes the function of one of plainRunner's libraries. Its name decides its flags.
func plainFunction(name string) command.Function {
	flags := map[string]command.FunctionFlags{"reader": command.NoWrites, "urgent": command.AllowOOM}[name]
	return command.Function{Name: name, Flags: flags, Description: "does " + name, HasDescription: true}
}
