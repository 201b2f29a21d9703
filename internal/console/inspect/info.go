package inspect

import (
	"strconv"
	"strings"
)

// info has the fields of a reply to INFO, or the items of one field, by name.
type info map[string]string

func parseInfo(text string) info { return parsePairs(text, "\r\n", ":") }

// items parses a field such as "keys=1,expires=0".
func (i info) items(name string) info { return parsePairs(i[name], ",", "=") }

func parsePairs(text, between, within string) info {
	pairs := info{}
	for pair := range strings.SplitSeq(text, between) {
		name, content, ok := strings.Cut(pair, within)
		if ok {
			pairs[name] = content
		}
	}
	return pairs
}

// number is 0 for a field that is absent.
func (i info) number(name string) int64 {
	n, _ := strconv.ParseInt(i[name], 10, 64)
	return n
}
