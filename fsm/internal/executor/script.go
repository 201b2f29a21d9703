package executor

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A Rehearsal is the state of the leader's trial run of an entry.
type Rehearsal struct {
	command.Rehearsal
	// Spoiled is set when a script was stopped after it had written. The copy of the state is then
	// of no use, and the rehearsal must begin again on a new one.
	Spoiled bool

	begun                 bool
	entryBytes, callBytes int // that scripts have added to the entry, and to its current call
}

// AdmitScripts decides whether the next call that has scripts is run in this entry. The first
// always is.
func (r *Rehearsal) AdmitScripts(limits command.Limits) bool {
	inTime := r.Begin == nil || r.Begin()
	if r.begun && (!inTime || r.entryBytes > limits.Command) {
		return false
	}
	r.begun, r.callBytes = true, 0
	return true
}

// runScripted rehearses a call, or repeats what it did at its rehearsal.
func (x *Executor) runScripted(call command.Call, seed uint64) reply.Value {
	body, r, refusals := call.Body, x.Rehearsal, x.tally.refusals
	defer x.Select(x.Selected())
	defer func() { x.quota.allowsOOM = false }()
	switch {
	case body.Ran:
		x.quota.allowsOOM = body.AllowsOOM
		x.runWrites(body.Calls, seed, 0)
	case r == nil || r.Spoiled:
		return x.refuse(errors.New("ERR the leader did not run the script"))
	case r.callBytes > x.Limits.Command:
		*body = command.Body{Ran: true, Reply: reply.Errorf("BUSY the transaction's earlier scripts wrote or answered too much: this one did not run")}
		body.Refused = x.ClusterVersion.Has(versions.LeaseTypes)
	default:
		finished := x.tally.scripts
		value := x.Handle(call, seed)
		body.Ran, body.Reply = true, value
		unchosen := x.tally.scripts == finished || x.tally.refusals > refusals
		body.Refused = value.IsError() && unchosen && x.ClusterVersion.Has(versions.LeaseTypes)
		size := value.Size() + body.Libraries.Size()
		for _, write := range body.Calls {
			size += write.Size() + len(write.Args)
		}
		r.entryBytes, r.callBytes = r.entryBytes+size, r.callBytes+size
	}
	if body.Caches {
		x.Shared.Scripts.Add(body.Source)
	}
	if body.Libraries != nil {
		x.install(body.Libraries)
	}
	// What its calls answered was for the script to deal with.
	x.ReplyTooLarge, x.tally.refusals = false, refusals
	if body.Refused {
		x.tally.refusals++
	}
	return body.Reply
}

// install changes the libraries. The change was accepted at its rehearsal, on this very state, so only
// a forged entry can have one that is ignored.
func (x *Executor) install(change *settings.LibraryChange) {
	if changed, err := x.Shared.Libraries.With(change); err == nil {
		x.recordInstall(change)
		x.Shared.Libraries = changed
		x.tally.effects++
	}
}

// recordInstall precedes a change of the libraries. The old ones all go first, as a function may move from one to another.
func (x *Executor) recordInstall(change *settings.LibraryChange) {
	if change.Flush {
		x.Effects().FlushLibraries()
	}
	for _, l := range change.Added {
		if _, replaced := x.Shared.Libraries.Get(l.Name); replaced && !change.Flush {
			x.Effects().DeleteLibrary(l.Name)
		}
	}
	for _, l := range change.Added {
		x.Effects().LoadLibrary(l.Name, l.Source)
	}
}

// CompileScript implements [command.Executor].
func (x *Executor) CompileScript(sha, source string) error {
	return x.Rehearsal.Runner.Compile(sha, source)
}

// RunScript implements [command.Executor].
func (x *Executor) RunScript(script command.Script, body *command.Body, seed uint64) reply.Value {
	if script.DenyOOM && x.isFull() {
		return reply.Err(errOOM)
	}
	x.quota.allowsOOM = body.AllowsOOM
	run := &scriptRun{x: x, body: body, seed: seed, subscribers: scriptSubscribers{index: x.Rehearsal.Subscribers}}
	script.Call = run.call
	script.Allows = func(args []string) (bool, error) {
		call, err := command.ParseFor(args, x.Shared.Shard != nil)
		return err == nil && call.Denial(x.user) == nil, err
	}
	value, err := x.Rehearsal.Runner.Run(script)
	if errors.Is(err, ErrBacklog) || errors.Is(err, ErrFrozen) {
		x.stop(err)
	}
	if err == nil {
		err = x.checkScriptReply(value)
	}
	if err != nil {
		x.Rehearsal.Spoiled = len(body.Calls) > 0
		body.Calls = nil
		return reply.Err(err)
	}
	x.tally.scripts++
	return value
}

// A scriptRun serves the calls that one run of a script makes.
type scriptRun struct {
	x           *Executor
	body        *command.Body // collects the writes, and the reads that renew keys
	seed        uint64
	subscribers scriptSubscribers
	reads       int
	writeBytes  int
}

// call is [command.Script.Call].
func (s *scriptRun) call(args []string, readOnly bool) (value reply.Value, stopped error) {
	x := s.x
	call, err := parseFromScript(args, readOnly, x.Shared.Shard != nil)
	if err != nil {
		return reply.Err(err), nil
	}
	// A call that is denied, or is too new for older nodes to read, must not reach the log.
	if denial := call.Denial(x.user); denial != nil {
		return x.refuse(fmt.Errorf("ERR ACL failure in script: %s", reply.ParseError(denial.Error()).Message)), nil
	}
	if err := call.CheckVersion(x.ClusterVersion); err != nil {
		return reply.Err(err), nil
	}
	if call.Spec.IsPubSubQuery() {
		return s.subscribers.answer(call), nil
	}
	if !call.Spec.HasHandler() {
		return s.describe(call), nil
	}
	refusal, stopped := x.routeFromScript(call)
	if stopped != nil {
		return reply.Value{}, stopped
	}
	if refusal != nil {
		return x.refuse(refusal), nil
	}
	if !call.IsLogged() {
		return s.read(call)
	}
	if err := s.log(call); err != nil {
		return reply.Value{}, err
	}
	value, stopped = x.runInScript(call, command.InnerSeed(s.seed, len(s.body.Calls)-1))
	return s.subscribers.withReceivers(call, value), stopped
}

// describe answers a call about the leader, such as INFO. It can never be part of an entry.
func (s *scriptRun) describe(call command.Call) reply.Value {
	if s.x.Rehearsal.Describe == nil {
		return reply.Err(command.ErrNotFromScript)
	}
	return s.x.Rehearsal.Describe(call)
}

// read runs a read, and logs it if it has renewed a key.
func (s *scriptRun) read(call command.Call) (value reply.Value, stopped error) {
	s.reads++
	renewals := s.x.tally.renewals
	value, stopped = s.x.runInScript(call, command.InnerSeed(s.seed, -s.reads))
	if s.x.tally.renewals > renewals {
		stopped = cmp.Or(stopped, s.log(call))
	}
	return value, stopped
}

// log adds a call to those that every node repeats. It fails if they have become too large.
func (s *scriptRun) log(call command.Call) error {
	s.body.Calls = append(s.body.Calls, call)
	s.writeBytes += call.Size() + len(call.Args)
	if s.writeBytes > s.x.Limits.Command {
		return errScriptTooLarge("writes are", s.x.Limits.Command)
	}
	return nil
}

// runInScript returns an error if the call was stopped, as the panic of a stop must not pass
// through the interpreter.
func (x *Executor) runInScript(call command.Call, seed uint64) (value reply.Value, stopped error) {
	outer := x.quota.Cancelled
	defer func() {
		x.quota.Cancelled = outer
		if stopped != nil {
			x.Supervise(x) // for the rest of a transaction
		}
	}()
	defer catchStop(&stopped)
	x.quota.Cancelled = x.Rehearsal.Cancelled
	return x.run(call, seed), nil
}

// checkScriptReply bounds what every node decodes from the log. An item takes far more memory
// than bytes in the entry.
func (x *Executor) checkScriptReply(value reply.Value) error {
	const leastItems = 1 << 20
	if value.Size() > x.Limits.Command {
		return errScriptTooLarge("reply is", x.Limits.Command)
	}
	var memory reply.Footprint
	memory.Add(value)
	if most := max(leastItems, x.Limits.Command/reply.ItemMemory); memory.Items/reply.ItemMemory > most {
		return fmt.Errorf("ERR the script's reply has more than the limit of %d items: it changed nothing", most)
	}
	return nil
}

func errScriptTooLarge(what string, limit int) error {
	return fmt.Errorf("ERR the script's %s larger than the limit of %d bytes: it changed nothing", what, limit)
}

// parseFromScript is [command.ParseFor], with the errors and the restrictions of redis.call.
func parseFromScript(args []string, readOnly, sharded bool) (command.Call, error) {
	call, err := command.ParseFor(args, sharded)
	spec := call.Spec
	switch {
	case err != nil && isGuard(args[0]):
		return command.Call{}, err
	case err != nil && isUnknown(args, sharded):
		return command.Call{}, errors.New("ERR Unknown Redis command called from script")
	case err != nil:
		return command.Call{}, errors.New("ERR Wrong number of args calling Redis command from script")
	case spec.Is(command.NoScript):
		return command.Call{}, command.ErrNotFromScript
	case readOnly && call.IsLogged() && !spec.Is(command.SelectsDB):
		return command.Call{}, errors.New("ERR Write commands are not allowed from read-only scripts.")
	}
	return call, call.CheckChannel()
}

func isGuard(name string) bool {
	spec := command.Lookup(name)
	return spec != nil && spec.Is(command.IsGuard)
}

func isUnknown(args []string, sharded bool) bool {
	spec := command.Lookup(args[0])
	return spec == nil || !sharded && spec.Is(command.OnShards) || spec.HasSubcommands(sharded) && len(args) > 1 && spec.Subcommand(args[1:]) == nil
}
