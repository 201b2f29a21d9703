package lua

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/reply"
)

// parseHeader reads and removes a script's shebang line, such as "#!lua flags=no-writes". The line
// break stays in the body, so that the other lines keep their numbers.
func parseHeader(source string) (body string, noWrites bool, err error) {
	if !strings.HasPrefix(source, "#!") {
		return source, false, nil
	}
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return "", false, reply.Generic.Errorf("Invalid script shebang")
	}
	words := strings.Fields(source[:end])
	if words[0] != "#!lua" {
		return "", false, reply.Generic.Errorf("Unexpected engine in script shebang: %.128s", words[0])
	}
	for _, option := range words[1:] {
		flags, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return "", false, reply.Generic.Errorf("Unknown lua shebang option: %.128s", option)
		}
		if flags == "" {
			continue
		}
		for flag := range strings.SplitSeq(flags, ",") {
			switch flag {
			case "no-writes":
				noWrites = true
			case "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys":
				// These are accepted, and have no effect.
			default:
				return "", false, reply.Generic.Errorf("Unexpected flag in script shebang: %.128s", flag)
			}
		}
	}
	return source[end:], noWrites, nil
}
