package raftnode

import (
	"context"
	"errors"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// scriptSlice is how long an entry goes on taking scripts. All writes wait meanwhile, so
// the rest are deferred to the next.
const scriptSlice = 50 * time.Millisecond

var (
	errScriptKilled = errors.New("ERR Script killed by user with SCRIPT KILL: it changed nothing")
	errScriptsBusy  = errors.New("BUSY the transaction's earlier scripts used up its time: this one did not run")
)

// rehearse returns the entry to propose: with bounded work, and with the outcomes of its scripts.
// The previous entry has been applied, so they see the state that this one will.
func (p *proposer) rehearse(e fsm.Entry) (fsm.Entry, error) {
	runner := &entryRunner{p: p, began: time.Now()}
	r := command.Rehearsal{Runner: runner, Begin: runner.begin, Interrupted: p.scripts.Interrupted, Audience: p.directory.View()}
	return p.machine.Rehearse(e, r)
}

// An entryRunner runs the scripts of one entry.
type entryRunner struct {
	p     *proposer
	began time.Time
	// lastStart is when a transaction has had one script's time, and may start no more.
	lastStart time.Time
}

func (r *entryRunner) begin() bool {
	now := time.Now()
	r.lastStart = now.Add(r.p.cfg.Scripts.Time)
	return now.Sub(r.began) < scriptSlice
}

func (r *entryRunner) Compile(sha, source string) error {
	if time.Now().After(r.lastStart) {
		return errScriptsBusy
	}
	return r.p.scripts.Compile(sha, source)
}

func (r *entryRunner) Run(s command.Script) (reply.Value, error) {
	if time.Now().After(r.lastStart) {
		return reply.Value{}, errScriptsBusy
	}
	// If the office ends, the entry is dropped, and its batches go to the next leader.
	ctx, kill := context.WithCancelCause(r.p.office.ctx)
	defer kill(nil)
	r.p.killScript.Store(&kill)
	defer r.p.killScript.Store(nil)
	return r.p.scripts.Run(ctx, s)
}

// KillScript stops the script that the leader is running. It does not queue behind it.
func (n *Node) KillScript(ctx context.Context) error { return n.order(ctx, wire.KillScript) }

func (n *Node) killRunningScript() (failure string) {
	kill := n.killScript.Load()
	if kill == nil {
		return "NOTBUSY No scripts in execution right now."
	}
	(*kill)(errScriptKilled)
	return ""
}
