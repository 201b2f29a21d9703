package inspect

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tenuredb/tenure/fsm/glob"
)

// maxPatternBytes has room for any name that is shown whole, even if each byte is escaped.
const maxPatternBytes = 8 << 10

var (
	quoteWildcards = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`)
	quoteGlob      = strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `\`, `\\`)

	quoted      = regexp.MustCompile(`(?s)\\(.)`)
	noWildcards = regexp.MustCompile(`(?s)^([^*?[\\]|\\.)*\\?$`)
)

// A pattern is what a person has typed to find keys.
type pattern struct {
	// glob is for SCAN. It is empty if there is no wildcard, and so no need to scan.
	glob string
	// names are the keys that may be meant, and that a scan would not find. A name that was copied from
	// the page is among them even if it has a character such as '['.
	names []string
}

// parsePattern ignores space at either end, which a [Text] never has.
func parsePattern(typed string) (pattern, error) {
	if len(typed) > maxPatternBytes {
		return pattern{}, fmt.Errorf("%w: a pattern may have at most %d bytes", ErrQuery, maxPatternBytes)
	}
	typed = cmp.Or(strings.TrimSpace(typed), "*")
	asName := unescape(typed)
	asGlob := escapes.ReplaceAllStringFunc(typed, func(sequence string) string { return quoteGlob.Replace(unescapeOne(sequence)) })
	if noWildcards.MatchString(asGlob) {
		plain := quoted.ReplaceAllString(asGlob, "$1")
		if plain == asName {
			return pattern{names: []string{plain}}, nil
		}
		return pattern{names: []string{asName, plain}}, nil
	}
	compiled, err := glob.Compile(asGlob)
	if err != nil {
		return pattern{}, fmt.Errorf("%w: a pattern may have at most %d bytes from its first wildcard on", ErrQuery, glob.MaxWild)
	}
	if compiled.Match(asName) {
		return pattern{glob: asGlob}, nil
	}
	return pattern{glob: asGlob, names: []string{asName}}, nil
}

// patternFor returns what to type to find the keys with a prefix.
func patternFor(prefix string) string { return quoteWildcards.Replace(escape(prefix)) + "*" }
