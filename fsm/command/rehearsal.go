package command

import "github.com/tenuredb/tenure/fsm/reply"

// Lua runs once: on the leader, in a rehearsal of the entry on a throw-away copy of the
// state. The rehearsal fills in each script's Body with its writes and its reply, and
// only those reach the log. So the interpreter needs no determinism, a replay runs no
// Lua, and a script that is stopped leaves no trace.

// A Rehearsal is what the leader provides for the scripts of one entry.
type Rehearsal struct {
	Runner ScriptRunner
	// Subscribers is for PUBLISH and PUBSUB within a script. It may be nil.
	Subscribers SubscriberIndex
	// Describe answers a script's call about the node, such as INFO, which has no handler. It must not
	// wait for the log. It may be nil.
	Describe func(Call) reply.Value
	// Begin is called before each script, or transaction with scripts, and reports whether
	// the entry has time for another. It may be nil.
	Begin func() bool
	// Cancelled returns why the running script must stop, or nil. It lets a long command
	// within the script be stopped too. It may be nil.
	Cancelled func() error
}

// A ScriptRunner is the interpreter. Its errors begin with their reply code.
type ScriptRunner interface {
	// Compile checks a script.
	Compile(sha, source string) error
	// Run returns the script's reply, which may be an error reply: as in Redis, its writes
	// until then stand. Run fails if it had to stop the script, and none of them do.
	Run(script Script) (reply.Value, error)
}

// A Script is one run of Lua code: of a script, of a function, or of a library's top-level code.
type Script struct {
	Source, SHA string
	// Function, unless it is empty, is the function of the library Source that Command calls.
	Function string
	Command  *Spec
	// Registry, unless it is nil, is to be given the functions of the library Source. None of them runs.
	Registry *Registry

	Keys, Args []string
	ReadOnly   bool
	// DenyOOM is set if it must not start past maxmemory.
	DenyOOM bool
	// Call runs a command, refusing writes if readOnly. It keeps args. A command's own
	// errors are replies; if Call fails, Run must stop the script and return that error.
	Call func(args []string, readOnly bool) (reply.Value, error)
	// Allows reports whether the script's user may run a command. It fails as [Parse] does.
	Allows func(args []string) (bool, error)
}
