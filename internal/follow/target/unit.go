package target

import (
	"fmt"
	"slices"

	"github.com/tenuredb/tenure/fsm/command"
)

// A Unit is some commands that must apply together.
type Unit struct {
	Source   string     // the name of the source that they come from
	DB       int        // the database in which they begin
	Commands [][]string // there may be none, and SELECT may be among them
	After    Position   // where the source's stream is after them, or zero for a part of a snapshot
}

// A RefusedError says why the cluster cannot take a unit.
type RefusedError struct {
	DB      int
	Command []string // the one to blame, or else the unit's first
	Cause   error
	// InStream says that the unit is not a part of a snapshot, so a run that resumes will meet it again.
	InStream bool
}

// refusal blames one of the unit's commands. It copies that, as the unit's owner may reuse it.
func (u Unit) refusal(db int, args []string, cause error) *RefusedError {
	return &RefusedError{db, slices.Clone(args), cause, u.After.ID != ""}
}

func (e *RefusedError) Unwrap() error { return e.Cause }

func (e *RefusedError) Error() string {
	const longestName = 1024
	what := fmt.Sprintf("db %d, command %.64q", e.DB, e.Command[0])
	if call, err := command.Parse(e.Command); err == nil && len(call.Keys()) > 0 {
		what += fmt.Sprintf(", key %.*q", longestName, call.Keys()[0])
	} else if len(e.Command) > 1 {
		what += fmt.Sprintf(", first argument %.*q", longestName, e.Command[1])
	}
	return fmt.Sprintf("cannot copy %s: %v", what, e.Cause)
}

// A load is what some commands count for against the limits of a transaction.
type load struct {
	commands, args, bytes int
	costly                int // commands whose work depends on the data
}

func (l load) plus(more load) load {
	return load{l.commands + more.commands, l.args + more.args, l.bytes + more.bytes, l.costly + more.costly}
}

// A batch takes no unit that would bring it past fullBatch. Other clients' reads wait while it applies.
var fullBatch = load{commands: 4096, args: 128 << 10, bytes: 1 << 20, costly: 512}

// framing is the most that IMPORT APPLY with AT, and a SELECT, add to the units of a transaction.
var framing = load{args: 11, bytes: 512}

// selecting is what a SELECT between two units adds.
var selecting = load{commands: 1, args: 2, bytes: len("SELECT15")}

// limits are the cluster's --max-string-size, --max-command-size and --max-args.
type limits struct{ stringSize, commandSize, args int }

// lowest returns the limits that satisfy both.
func (l limits) lowest(other limits) limits {
	return limits{min(l.stringSize, other.stringSize), min(l.commandSize, other.commandSize), min(l.args, other.args)}
}

// ofUnit returns the limits on one unit.
func (l limits) ofUnit() command.Limits {
	return command.Limits{String: l.stringSize, Command: l.commandSize - framing.bytes, Args: l.args - framing.args}
}

// allowBatch reports whether several units with that load may share a transaction.
func (l limits) allowBatch(sum load) bool {
	return sum.commands <= fullBatch.commands && sum.costly <= fullBatch.costly &&
		sum.args <= min(fullBatch.args, l.args-framing.args) && sum.bytes <= min(fullBatch.bytes, l.commandSize-framing.bytes)
}

// measure returns a unit's load, and whether it has a SELECT. It refuses what the cluster would answer only by
// closing the connection, and a database that the cluster lacks. Whether the commands are valid is for the cluster to say.
func (l limits) measure(u Unit) (sum load, selects bool, _ error) {
	for _, args := range u.Commands {
		size, longest := 0, 0
		for _, arg := range args {
			size, longest = size+len(arg), max(longest, len(arg))
		}
		if err := l.check(u.DB, len(args), size, longest); err != nil {
			return sum, false, u.refusal(u.DB, args, err)
		}
		sum = sum.plus(load{commands: 1, args: len(args), bytes: size})
		call, err := command.Parse(args)
		if err != nil || !call.IsLight() {
			sum.costly++
		}
		selects = selects || err == nil && call.Spec.Is(command.SelectsDB)
	}
	return sum, selects, nil
}

func (l limits) check(db, args, size, longest int) error {
	switch {
	case db >= command.Databases:
		return fmt.Errorf("Tenure has only the databases 0 to %d", command.Databases-1)
	case longest > l.stringSize:
		return fmt.Errorf("it has a string of %d bytes, and the target's --max-string-size is %d", longest, l.stringSize)
	case size > l.commandSize:
		return fmt.Errorf("it has %d bytes, and the target's --max-command-size is %d", size, l.commandSize)
	case args > l.args:
		return fmt.Errorf("it has %d arguments, and the target's --max-args is %d", args, l.args)
	}
	return nil
}
