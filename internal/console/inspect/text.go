package inspect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

// maxNameBytes is how much is shown of the name of a key, field, member, owner or group.
const maxNameBytes = 1 << 10

// A Text is a user's bytes, in a form that is safe to show and loses nothing. To name a key, send its
// Text back whole.
type Text struct {
	// Escaped has ordinary Unicode as it is. A backslash always begins one of these escapes:
	//
	//	\\ \n \r \t
	//	\xff      a byte: a control character, one that is not UTF-8, or a space at either end
	//	\u{202e}  a character that is invisible, or changes the direction of the text
	Escaped string `json:"text"`
	// Length is the number of bytes in the whole, even if it is cut.
	Length int64 `json:"length"`
	// Cut is set if Escaped has only the first bytes, or none.
	Cut bool `json:"cut,omitempty"`
	// Hash identifies a key whose name is cut.
	Hash uint64 `json:"hash,string,omitempty"`
}

// textOf shows up to limit bytes of s. The result shares no memory with s.
func textOf(s string, limit int) Text {
	if len(s) <= limit {
		return Text{Escaped: escape(s), Length: int64(len(s))}
	}
	return Text{Escaped: escape(wholeRunes(s[:limit])), Length: int64(len(s)), Cut: true}
}

// nameOf shows the name of a key.
func nameOf(key string) Text {
	t := textOf(key, maxNameBytes)
	if t.Cut {
		t.Hash = xxh3.HashString(key)
	}
	return t
}

// wholeRunes drops the start of a character from the end of s.
func wholeRunes(s string) string {
	for i := len(s) - 1; i >= max(len(s)-utf8.UTFMax+1, 0); i-- {
		if utf8.RuneStart(s[i]) && !utf8.FullRuneInString(s[i:]) {
			return s[:i]
		}
	}
	return s
}

// The characters that have an escape of one letter, and their letters.
const lettered, letters = "\\\n\r\t", `\nrt`

func escape(s string) string {
	var b strings.Builder
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		letter := strings.IndexRune(lettered, r)
		switch {
		case letter >= 0:
			b.WriteString(`\` + letters[letter:letter+1])
		case size == 1 && (r < ' ' || r > '~' || r == ' ' && (i == 0 || i == len(s)-1)):
			fmt.Fprintf(&b, `\x%02x`, s[i])
		case size > 1 && !isVisible(r):
			fmt.Fprintf(&b, `\u{%x}`, r)
		default:
			b.WriteRune(r)
		}
		i += size
	}
	return b.String()
}

// isVisible is false for controls, formatting characters, unusual spaces, and the letters and marks
// that draw nothing.
func isVisible(r rune) bool {
	const blankBraille = '\u2800'
	return unicode.IsPrint(r) && r != blankBraille && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// escapes matches what escape writes. Digits may have either case.
var escapes = regexp.MustCompile(`\\([\\nrt]|x[[:xdigit:]]{2}|u\{[[:xdigit:]]{1,6}\})`)

// unescape is the inverse of escape. It leaves alone a backslash that begins no escape.
func unescape(s string) string { return escapes.ReplaceAllStringFunc(s, unescapeOne) }

func unescapeOne(sequence string) string {
	code, _ := strconv.ParseUint(strings.Trim(sequence[2:], "{}"), 16, 24) // escapes has checked the digits
	switch sequence[1] {
	case 'x':
		return string([]byte{byte(code)})
	case 'u':
		return string(rune(code))
	}
	return string(lettered[strings.IndexByte(letters, sequence[1])])
}
