package credentials

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxSecret is the length in bytes of the longest password or cluster secret.
const MaxSecret = 4096

// Line returns the one line that a file holds, without the white space around it. Its errors never
// contain the line.
func (f File) Line() (string, error) {
	lines, err := f.lines(1, "one line")
	if err != nil {
		return "", err
	}
	return lines[0], nil
}

// lines returns those that are not blank, of which there must be from one to most. want says that in words.
func (f File) lines(most int, want string) (lines []string, err error) {
	text := string(f.data)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(strings.TrimPrefix(line, byteOrderMark))
		if line != "" {
			lines = append(lines, line)
		}
	}
	switch {
	case f.err != nil:
		return nil, f.err
	case slices.ContainsFunc(lines, func(line string) bool { return len(line) > MaxSecret }):
		return nil, fmt.Errorf("%s has a line that is longer than %d bytes", f.path, MaxSecret)
	case len(lines) == 0:
		return nil, fmt.Errorf("%s is empty", f.path)
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as such", f.path)
	case len(lines) > most || strings.ContainsFunc(strings.Join(lines, ""), unicode.IsControl):
		return nil, fmt.Errorf("%s must hold %s, without control characters", f.path, want)
	}
	return lines, nil
}
