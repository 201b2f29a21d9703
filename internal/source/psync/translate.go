package psync

import (
	"fmt"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/internal/source"
)

// translate returns the command that does on Tenure what a command of the stream did on its master, or
// nil if there is nothing to do.
func translate(args []string, _ source.Master) ([]string, error) {
	if is(args[0], "ping") || is(args[0], "script") {
		return nil, nil
	}
	if _, err := command.Parse(args); err != nil {
		return nil, fmt.Errorf("Tenure lacks the command of %s", describe(args))
	}
	return args, nil
}
