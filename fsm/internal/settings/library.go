package settings

import (
	"errors"
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/wire"
)

// FunctionFlags are what a function declares about itself. Their values are part of the formats.
type FunctionFlags uint8

// The flags. The last three are about Redis's replicas and Cluster mode, and are only listed.
const (
	NoWrites FunctionFlags = 1 << iota
	AllowOOM
	allowStale
	noCluster
	allowCrossSlotKeys

	allFunctionFlags = allowCrossSlotKeys<<1 - 1
)

// functionFlagNames is in the order of the flags' bits.
var functionFlagNames = [...]string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

// ParseFunctionFlag takes a flag's name, in any letter case.
func ParseFunctionFlag(name string) (flag FunctionFlags, known bool) {
	for bit, candidate := range functionFlagNames {
		if len(name) == len(candidate) && strings.EqualFold(name, candidate) {
			return 1 << bit, true
		}
	}
	return 0, false
}

// Has reports whether f includes any of the given flags.
func (f FunctionFlags) Has(flags FunctionFlags) bool { return f&flags != 0 }

// Names lists the flags in Redis's order.
func (f FunctionFlags) Names() (names []string) {
	for bit, name := range functionFlagNames {
		if f.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return names
}

// A Function is what a library's code told redis.register_function, except for the callback.
type Function struct {
	Name           string
	Flags          FunctionFlags
	Description    string
	HasDescription bool
}

// A Library is Lua code, with the functions that it registered when the leader ran it. It never changes.
type Library struct {
	Name      string
	Source    string // beginning with the line "#!lua name=..."
	SHA       string // of Source
	Functions []Function
}

// NewLibrary returns a library that shares no memory with its arguments.
func NewLibrary(name, source string, functions []Function) *Library {
	l := &Library{Name: strings.Clone(name), Source: strings.Clone(source), SHA: ScriptSHA(source)}
	for _, f := range functions {
		f.Name, f.Description = strings.Clone(f.Name), strings.Clone(f.Description)
		l.Functions = append(l.Functions, f)
	}
	return l
}

// IsValidName reports whether a library or a function may have a name.
func IsValidName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(c rune) bool {
		return c != '_' && (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')
	})
}

// Size is the library's share of [MaxLibraryBytes].
func (l *Library) Size() int {
	size := len(l.Source)
	for _, f := range l.Functions {
		size += len(f.Name) + len(f.Description)
	}
	return size
}

// Append encodes the library as log entries, snapshots and backups hold it.
func (l *Library) Append(b []byte) []byte {
	b = wire.AppendSize(wire.AppendString(wire.AppendString(b, l.Name), l.Source), len(l.Functions))
	for _, f := range l.Functions {
		b = wire.AppendSize(wire.AppendString(b, f.Name), int(f.Flags))
		b = wire.AppendString(wire.AppendBool(b, f.HasDescription), f.Description)
	}
	return b
}

// readLibrary reads what Append wrote.
func readLibrary(r *wire.Reader) *Library {
	name, source := r.Text(), r.Text()
	valid := IsValidName(name)
	var functions []Function
	for range r.Size(MaxFunctions) {
		f := Function{Name: r.Text(), Flags: FunctionFlags(r.Size(int(allFunctionFlags))), HasDescription: r.Bool(), Description: r.Text()}
		functions = append(functions, f)
		valid = valid && IsValidName(f.Name)
	}
	if !valid || len(functions) == 0 {
		r.Fail(errors.New("a library of functions is malformed"))
	}
	return NewLibrary(name, source, functions)
}
