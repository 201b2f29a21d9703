package command

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// Lua runs once: on the leader, in a rehearsal of the entry on a throw-away copy of the
// state. The rehearsal fills in each script's Body with its writes and its reply, and
// only those reach the log. So the interpreter needs no determinism, a replay runs no
// Lua, and a script that is stopped leaves no trace.

// A ScriptRunner is the interpreter. Its errors begin with their reply code.
type ScriptRunner interface {
	// Compile checks a script.
	Compile(sha, source string) error
	// Run returns the script's reply, which may be an error reply: as in Redis, its writes
	// until then stand. Run fails if it had to stop the script, and none of them do.
	Run(script Script) (reply.Value, error)
}

// A Script is one run of a script.
type Script struct {
	Source, SHA string
	Keys, Args  []string
	ReadOnly    bool
	// Call runs a command, refusing writes if readOnly. It keeps args. A command's own
	// errors are replies; if Call fails, Run must stop the script and return that error.
	Call func(args []string, readOnly bool) (reply.Value, error)
	// Allows reports whether the script's user may make a call.
	Allows func(Call) bool
}

// FormatDouble writes a number other than NaN as Redis does, for a script's commands and replies.
func FormatDouble(n float64) string { return formatScore(n) }

// A Rehearsal is the leader's trial run of an entry.
type Rehearsal struct {
	Runner ScriptRunner
	// Subscribers is for PUBLISH and PUBSUB within a script. It may be nil.
	Subscribers SubscriberIndex
	// Begin is called before each script, or transaction with scripts, and reports whether
	// the entry has time for another. It may be nil.
	Begin func() bool
	// Cancelled returns why the running script must stop, or nil. It lets a long command
	// within the script be stopped too. It may be nil.
	Cancelled   func() error
	Audience    SubscriberIndex // Deprecated: use Subscribers.
	Interrupted func() error    // Deprecated: use Cancelled.
	// Spoiled is set when a script was stopped after it had written. The copy is then of
	// no use, and the rehearsal must begin again on a new one.
	Spoiled bool

	begun                 bool
	entryBytes, callBytes int // that scripts have added to the entry, and to its current call
}

// AdmitScripts decides whether the next call that has scripts is run in this entry. The first
// always is.
func (r *Rehearsal) AdmitScripts(limits Limits) bool {
	inTime := r.Begin == nil || r.Begin()
	if r.begun && (!inTime || r.entryBytes > limits.Command) {
		return false
	}
	r.begun, r.callBytes = true, 0
	return true
}

// runScripted rehearses a call, or repeats what it did at its rehearsal.
func (tx *Tx) runScripted(call Call) reply.Value {
	body, seed := call.Body, tx.seed
	defer tx.Select(tx.Selected())
	switch r := tx.Rehearsal; {
	case body.Ran:
		for i, write := range body.Calls {
			tx.run(write, innerSeed(seed, i))
		}
	case r == nil || r.Spoiled:
		return reply.Errorf("ERR the leader did not run the script")
	case r.callBytes > tx.Limits.Command:
		*body = Body{Ran: true, Reply: reply.Errorf("BUSY the transaction's earlier scripts wrote or answered too much: this one did not run")}
	default:
		value := call.Spec.run(tx, call.Args[1:])
		body.Ran, body.Reply = true, value
		size := value.Size()
		for _, write := range body.Calls {
			size += write.Size() + len(write.Args)
		}
		r.entryBytes, r.callBytes = r.entryBytes+size, r.callBytes+size
	}
	if body.Caches {
		tx.shared.addScript(body.Source)
	}
	return body.Reply
}

// rehearse runs a script, and records its writes in the running call's body.
func (tx *Tx) rehearse(script Script) reply.Value {
	body, seed := tx.body, tx.seed
	size, reads := 0, 0
	subscribers := scriptSubscribers{SubscriberIndex: cmp.Or(tx.Rehearsal.Subscribers, tx.Rehearsal.Audience)}
	script.Allows = func(call Call) bool { return call.Denial(tx.user) == nil }
	script.Call = func(args []string, readOnly bool) (reply.Value, error) {
		call, err := parseFromScript(args, readOnly)
		if err != nil {
			return reply.Err(err), nil
		}
		// Neither of these may reach the log, where older nodes could not read the second.
		if denial := call.Denial(tx.user); denial != nil {
			return reply.Errorf("ERR ACL failure in script: %s", strings.TrimPrefix(denial.Error(), "NOPERM ")), nil
		}
		if err := call.CheckVersion(tx.ClusterVersion); err != nil {
			return reply.Err(err), nil
		}
		if call.Spec.IsPubSubQuery() {
			return subscribers.answer(call), nil
		}
		if !call.Spec.IsLogged() {
			reads++
			return tx.runInScript(call, innerSeed(seed, -reads))
		}
		if size += call.Size() + len(args); size > tx.Limits.Command {
			return reply.Value{}, errScriptTooLarge("writes are", tx.Limits.Command)
		}
		body.Calls = append(body.Calls, call)
		value, stopped := tx.runInScript(call, innerSeed(seed, len(body.Calls)-1))
		return subscribers.withReach(call, value), stopped
	}
	value, err := tx.Rehearsal.Runner.Run(script)
	if errors.Is(err, ErrBacklog) {
		tx.stop(err)
	}
	if err == nil {
		err = tx.checkScriptReply(value)
	}
	if err != nil {
		tx.Rehearsal.Spoiled = len(body.Calls) > 0
		body.Calls = nil
		return reply.Err(err)
	}
	return value
}

// runInScript fails if the call was stopped. The panic must not pass through the interpreter.
func (tx *Tx) runInScript(call Call, seed uint64) (value reply.Value, stopped error) {
	outer := tx.supervision.until.Cancelled
	defer func() {
		tx.supervision.until.Cancelled = outer
		if stopped != nil {
			tx.Supervise(tx) // for the rest of a transaction
		}
	}()
	defer catchStop(&stopped)
	tx.supervision.until.Cancelled = tx.Rehearsal.cancelled()
	return tx.run(call, seed), nil
}

// checkScriptReply bounds what every node decodes from the log. An item takes far more memory
// than bytes in the entry.
func (tx *Tx) checkScriptReply(value reply.Value) error {
	const leastItems = 1 << 20
	if value.Size() > tx.Limits.Command {
		return errScriptTooLarge("reply is", tx.Limits.Command)
	}
	var memory reply.Footprint
	memory.Add(value)
	if most := max(leastItems, tx.Limits.Command/reply.ItemMemory); memory.Items/reply.ItemMemory > most {
		return fmt.Errorf("ERR the script's reply has more than the limit of %d items: it changed nothing", most)
	}
	return nil
}

func errScriptTooLarge(what string, limit int) error {
	return fmt.Errorf("ERR the script's %s larger than the limit of %d bytes: it changed nothing", what, limit)
}

// parseFromScript is Parse, with the errors and the restrictions of redis.call.
func parseFromScript(args []string, readOnly bool) (Call, error) {
	call, err := Parse(args)
	switch spec := call.Spec; {
	case err != nil && isUnknown(args):
		return Call{}, replyError("ERR Unknown Redis command called from script")
	case err != nil:
		return Call{}, replyError("ERR Wrong number of args calling Redis command from script")
	case spec.Is(NoScript) || !spec.HasHandler() && !spec.IsPubSubQuery():
		return Call{}, replyError("ERR This Redis command is not allowed from script")
	case readOnly && spec.IsLogged() && !spec.Is(SelectsDB):
		return Call{}, replyError("ERR Write commands are not allowed from read-only scripts.")
	}
	return call, call.CheckChannel()
}

func isUnknown(args []string) bool {
	spec := Lookup(args[0])
	return spec == nil || len(spec.Subcommands) > 0 && len(args) > 1 && spec.Subcommand(args[1:]) == nil
}
