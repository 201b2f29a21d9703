package command

import (
	"cmp"
	"slices"

	"github.com/tenuredb/tenure/fsm/internal/following"
	"github.com/tenuredb/tenure/fsm/reply"
)

// ImportStep reads the arguments of a call that has the flag [FromSource].
func (c Call) ImportStep() (step following.Step, err error) {
	step.Run = c.Args[2]
	step.Serial, err = ParseInt(c.Args[3])
	if err != nil || step.Serial < 1 {
		return step, reply.Generic.Errorf("the serial must be a number above 0")
	}
	rest := Args(c.Args[4:])
	if len(rest) > 1 && Keyword(rest[0]) == "SOURCES" {
		step.Sources, err = parseSourceNames(rest[1], rest[2:])
		if err != nil {
			return step, err
		}
		rest = rest[2+len(step.Sources):]
	}
	switch {
	case len(rest) == 5 && Keyword(rest[0]) == "AT":
		step.At, err = parsePosition(rest[1:])
	case len(rest) > 0:
		err = ErrSyntax
	}
	return step, err
}

func parseSourceNames(countArg string, rest Args) ([]string, error) {
	count, err := ParseInt(countArg)
	switch {
	case err != nil || count < 1 || count > following.MaxSources:
		return nil, reply.Generic.Errorf("there must be from 1 to %d sources", following.MaxSources)
	case count > int64(len(rest)):
		return nil, ErrSyntax
	}
	names := rest[:count]
	for _, name := range names {
		if len(name) > following.MaxName {
			return nil, reply.Generic.Errorf("the name of a source may have at most %d bytes", following.MaxName)
		}
	}
	if len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return nil, reply.Generic.Errorf("two sources have the same name")
	}
	return names, nil
}

// parsePosition reads "name replication-id offset db".
func parsePosition(args Args) (*following.Source, error) {
	offset, offsetErr := ParseInt(args[2])
	db, dbErr := ParseDatabase(args[3])
	at := &following.Source{Name: args[0], ID: args[1], Offset: offset, DB: db}
	return at, cmp.Or(checkName("replication ID", at.ID, following.MaxID), offsetErr, dbErr)
}
