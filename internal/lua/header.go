package lua

import (
	"errors"
	"fmt"
	"strings"
)

// parseHeader takes off a first line such as "#!lua flags=no-writes". Its line break stays
// in the body, so that lines keep their numbers.
func parseHeader(source string) (body string, noWrites bool, err error) {
	if !strings.HasPrefix(source, "#!") {
		return source, false, nil
	}
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return "", false, errors.New("ERR Invalid script shebang")
	}
	words := strings.Fields(source[:end])
	if words[0] != "#!lua" {
		return "", false, fmt.Errorf("ERR Unexpected engine in script shebang: %.128s", words[0])
	}
	for _, option := range words[1:] {
		flags, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return "", false, fmt.Errorf("ERR Unknown lua shebang option: %.128s", option)
		}
		if flags == "" {
			continue
		}
		for flag := range strings.SplitSeq(flags, ",") {
			switch flag {
			case "no-writes":
				noWrites = true
			case "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys":
			default:
				return "", false, fmt.Errorf("ERR Unexpected flag in script shebang: %.128s", flag)
			}
		}
	}
	return source[end:], noWrites, nil
}
