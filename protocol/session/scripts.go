package session

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/internal/lua"
	"github.com/tenuredb/tenure/protocol/directory"
)

// scriptSlice is how long a log entry goes on taking scripts. All writes wait meanwhile, so the rest are
// deferred to the next entry.
const scriptSlice = 50 * time.Millisecond

var (
	errScriptKilled  = errors.New("ERR Script killed by user with SCRIPT KILL: it changed nothing")
	errScriptsBusy   = errors.New("BUSY the transaction's earlier scripts used up its time: this one did not run")
	errLibrariesBusy = errors.New("BUSY earlier libraries or scripts used up the time of one script: no library was loaded")
	errNotBusy       = reply.Error{Code: "NOTBUSY", Message: "No scripts in execution right now."}
)

// scripts runs Lua for the leader, one script at a time.
type scripts struct {
	engine    *lua.Engine
	timeLimit time.Duration // of one script
	directory *directory.Directory
	describer atomic.Pointer[func(command.Call) reply.Value] // nil until the node serves clients
	running   atomic.Pointer[scriptRun]                      // nil unless a script is running
}

// A scriptRun is the script, function or library that the leader is running.
type scriptRun struct {
	script command.Script
	began  time.Time
	kill   context.CancelCauseFunc
}

// Rehearsal implements [raftnode.Service].
func (s *scripts) Rehearsal(ctx context.Context) command.Rehearsal {
	entry := &entryScripts{scripts: s, ctx: ctx, began: time.Now()}
	return command.Rehearsal{Runner: entry, Begin: entry.begin, Cancelled: s.engine.Interrupted, Subscribers: s.directory.View(), Describe: s.describe}
}

func (s *scripts) describe(call command.Call) reply.Value {
	describe := s.describer.Load()
	if describe == nil {
		return reply.Errorf("LOADING the leader is still starting, and cannot answer '%s' yet", call.Spec.Name)
	}
	return (*describe)(call)
}

// KillScript implements [raftnode.Service].
func (s *scripts) KillScript() error {
	run := s.running.Load()
	if run == nil {
		return errNotBusy
	}
	run.kill(errScriptKilled)
	return nil
}

// entryScripts runs the scripts of one log entry.
type entryScripts struct {
	*scripts
	// ctx ends if this node stops leading. The entry is then dropped, and its batches go to the next leader.
	ctx   context.Context
	began time.Time
	// lastStart is when the current transaction has had one script's time, and may start no more.
	lastStart time.Time
}

// begin comes before each script, or transaction with scripts. It reports whether the entry has time for that.
func (e *entryScripts) begin() bool {
	now := time.Now()
	e.lastStart = now.Add(e.timeLimit)
	return now.Sub(e.began) < scriptSlice
}

func (e *entryScripts) Compile(sha, source string) error {
	if time.Now().After(e.lastStart) {
		return errScriptsBusy
	}
	return e.engine.Compile(sha, source)
}

func (e *entryScripts) Run(script command.Script) (reply.Value, error) {
	now := time.Now()
	switch late := now.After(e.lastStart); {
	case late && script.Registry != nil:
		return reply.Value{}, errLibrariesBusy
	case late:
		return reply.Value{}, errScriptsBusy
	}
	ctx, kill := context.WithCancelCause(e.ctx)
	defer kill(nil)
	e.running.Store(&scriptRun{script, now, kill})
	defer e.running.Store(nil)
	return e.engine.Run(ctx, script)
}
