// Package costly has inputs that take a server far more time or memory than their size suggests.
// A test sends them to a cluster under a memory cap, and a benchmark measures how long they keep
// another client waiting.
package costly

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// An Input is one costly thing that clients do.
type Input struct {
	Name string
	// MaxMemory is a --maxmemory that its data fits in.
	MaxMemory int64
	// Prepare, unless it is nil, stores that data.
	Prepare func(*Client) error
	// Run returns once the server has done the costly part.
	Run func(*Client) error
}

// Inputs returns them all.
func Inputs() []Input {
	return slices.Concat(stringInputs(), expiryInputs(), readInputs(), clientInputs())
}

// MiB is the unit of the sizes here.
const MiB = 1 << 20

func words(line string, more ...string) []string { return append(strings.Fields(line), more...) }

// numbered appends the formats to a command, with each number in a range.
func numbered(command []string, from, to int, formats ...string) []string {
	command = slices.Clone(command)
	for i := from; i < to; i++ {
		for _, format := range formats {
			command = append(command, fmt.Sprintf(format, i))
		}
	}
	return command
}

// each makes a pipeline of the lines, with each number below count in the place of #.
func each(count int, lines ...string) (commands [][]string) {
	for i := range count {
		for _, line := range lines {
			commands = append(commands, words(strings.ReplaceAll(line, "#", fmt.Sprint(i))))
		}
	}
	return commands
}

func transaction(commands [][]string) [][]string {
	return slices.Concat([][]string{{"MULTI"}}, commands, [][]string{{"EXEC"}})
}

// piece is the number of items in each command of fill.
const piece = 1000

// fill sends a command for each piece of a range of numbers, with the formats for each number.
func (c *Client) fill(count int, command []string, formats ...string) error {
	for from := 0; from < count; from += 100 * piece {
		var commands [][]string
		for i := from; i < min(count, from+100*piece); i += piece {
			commands = append(commands, numbered(command, i, i+piece, formats...))
		}
		if err := c.do(commands...); err != nil {
			return err
		}
	}
	return nil
}

// together runs f on that many goroutines.
func together(count int, f func() error) error {
	results := make(chan error)
	for range count {
		go func() { results <- f() }()
	}
	var all []error
	for range count {
		all = append(all, <-results)
	}
	return errors.Join(all...)
}
