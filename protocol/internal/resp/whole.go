package resp

import (
	"slices"
	"strings"
)

// maxDigits bounds the numbers that readWhole reads, so that they cannot overflow.
const maxDigits = 7

// readWhole is a shortcut for the usual command, which is well formed, within the limits and within the
// input. For any other it changes nothing and reports false, and the steps of the Framer read the command.
func (f *Framer) readWhole() bool {
	count, input := wholeHeader(f.input, '*')
	if count <= 0 || count > f.limits.Args || count > len(input)/shortestArg {
		return false
	}
	if cap(f.args) < count {
		f.args = slices.Grow(f.args, max(count, argsIn(input)))
	}
	args, size := f.args[:count], 0
	for i := range args {
		length, rest := wholeHeader(input, '$')
		size += length
		if length < 0 || length+len("\r\n") > len(rest) || length > f.limits.String || size > f.limits.Command {
			clear(args[:i])
			return false
		}
		args[i], input = rest[:length], rest[length+len("\r\n"):]
	}
	f.args, f.input, f.sliced = args, input, 0
	return true
}

// wholeHeader reads a line of a marker and a number without a sign or a leading zero. For anything
// else it returns -1.
func wholeHeader(input string, marker byte) (number int, rest string) {
	if input == "" || input[0] != marker {
		return -1, ""
	}
	end := 1
	for ; end < len(input) && end <= maxDigits && input[end]-'0' <= 9; end++ {
		number = 10*number + int(input[end]-'0')
	}
	if end == 1 || end > 2 && input[1] == '0' || !strings.HasPrefix(input[end:], "\r\n") {
		return -1, ""
	}
	return number, input[end+len("\r\n"):]
}

const shortestArg = len("$0\r\n\r\n")

// argsIn returns the most arguments that can begin within input.
func argsIn(input string) int { return min(strings.Count(input, "$"), len(input)/shortestArg) }
