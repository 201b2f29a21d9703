package resp

import (
	"strconv"
	"strings"
)

const (
	blanks = " \t\r\v\f" // between words
	// wordEnds are the bytes that end the bare part of a word. As in Redis, a
	// vertical tab or a form feed does not.
	wordEnds = " \t\r\"'"
)

// splitInline splits the line of an inline command into words. A word is bare, or
// ends in a quoted part.
func splitInline(line string) (words []string, err error) {
	for {
		line = strings.TrimLeft(line, blanks)
		if line == "" {
			return words, nil
		}
		end := strings.IndexAny(line, wordEnds)
		if end < 0 {
			return append(words, line), nil
		}
		word := line[:end]
		line = line[end:]
		if line[0] == '"' || line[0] == '\'' {
			var quoted string
			quoted, line, err = unquote(line)
			if err != nil {
				return nil, err
			}
			word += quoted
		}
		words = append(words, word)
	}
}

// unquote reads the quoted text that s begins with. It must be followed by a blank, or end s.
func unquote(s string) (text, rest string, err error) {
	var out strings.Builder
	quote, rest := s[0], s[1:]
	for rest != "" && rest[0] != quote {
		c, width := unescape(rest, quote)
		out.WriteByte(c)
		rest = rest[width:]
	}
	if rest == "" || len(rest) > 1 && strings.IndexByte(blanks, rest[1]) < 0 {
		return "", "", errUnbalanced
	}
	return out.String(), rest[1:], nil
}

// unescape returns the first byte that s stands for within a quote, and how many
// bytes spell it. Within single quotes, only the quote itself can be escaped.
func unescape(s string, quote byte) (c byte, width int) {
	if s[0] != '\\' || len(s) == 1 || quote == '\'' && s[1] != quote {
		return s[0], 1
	}
	if s[1] == 'x' && len(s) >= 4 {
		if n, err := strconv.ParseUint(s[2:4], 16, 8); err == nil {
			return byte(n), 4
		}
	}
	if i := strings.IndexByte("nrtba", s[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return s[1], 2
}
