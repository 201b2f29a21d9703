package main

import "github.com/tenuredb/tenure/fsm/command"

// A small --max-client-memory lowers the default limits with it, but no further than these.
const (
	leastDefaultString  = 8 << 20
	leastDefaultCommand = 16 << 20
)

// limits returns the limits that the flags give, and defaults for the rest. Those leave
// room in --max-client-memory for two of the largest commands.
func (f *nodeFlags) limits() command.Limits {
	limits := command.DefaultLimits()
	limits.Args = f.MaxArgs
	limits.String = int(min(byteSize(limits.String), max(f.MaxClientMemory/4, leastDefaultString)))
	limits.Command = int(min(byteSize(limits.Command), max(f.MaxClientMemory/2, leastDefaultCommand)))
	if f.MaxStringSize != nil {
		limits.String = int(*f.MaxStringSize)
	}
	if f.MaxCommandSize != nil {
		limits.Command = int(*f.MaxCommandSize)
	}
	return limits
}
