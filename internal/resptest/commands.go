package resptest

import (
	"fmt"
	"slices"
	"strings"
)

// Numbered returns the command followed by the formats, printed with each number in [from, to).
// Numbered([]string{"MSET"}, 0, 2, "k%d", "%d") is MSET k0 0 k1 1.
func Numbered(command []string, from, to int, formats ...string) []string {
	return appendElements(command, from, to, Formats(formats...))
}

// An Element returns the arguments that stand for the i-th element of a collection.
type Element func(i int) []string

// Formats returns the Element whose arguments are the formats, each printed with the element's number.
func Formats(formats ...string) Element {
	return func(i int) []string {
		args := make([]string, len(formats))
		for j, format := range formats {
			args[j] = fmt.Sprintf(format, i)
		}
		return args
	}
}

// Fill returns the commands that add count elements to a collection, a thousand to a command.
// One long command would not do: it cannot be spread over log entries, so on a busy machine it
// may outlast the request timeout.
func Fill(command []string, count int, element Element) (commands [][]string) {
	const perCommand = 1000
	for from := 0; from < count; from += perCommand {
		commands = append(commands, appendElements(command, from, min(from+perCommand, count), element))
	}
	return commands
}

func appendElements(command []string, from, to int, element Element) []string {
	command = slices.Clone(command)
	for i := from; i < to; i++ {
		command = append(command, element(i)...)
	}
	return command
}

// Split makes a command of each line, with the arguments that spaces separate.
func Split(lines ...string) [][]string {
	commands := make([][]string, len(lines))
	for i, line := range lines {
		commands[i] = strings.Fields(line)
	}
	return commands
}

// Encode frames commands as arrays of bulk strings.
func Encode(commands ...[]string) []byte {
	var b []byte
	for _, args := range commands {
		b = fmt.Appendf(b, "*%d\r\n", len(args))
		for _, arg := range args {
			b = fmt.Appendf(b, "$%d\r\n", len(arg))
			b = append(append(b, arg...), "\r\n"...)
		}
	}
	return b
}
