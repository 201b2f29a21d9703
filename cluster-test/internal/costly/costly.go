// Package costly has inputs that take a server far more time or memory than their size suggests.
// A test sends them to a cluster under a memory cap, and a benchmark measures how long they keep
// another client waiting.
package costly

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/internal/resptest"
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

// fill stores count elements, each made of the formats and its number.
func (c *Client) fill(count int, command []string, formats ...string) error {
	for pipeline := range slices.Chunk(resptest.Fill(command, count, resptest.Formats(formats...)), 100) {
		if err := c.do(pipeline...); err != nil {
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
