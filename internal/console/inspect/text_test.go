package inspect

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tenuredb/tenure/fsm/glob"
)

// hostileNames has each name with the way it is shown.
var hostileNames = map[string]string{
	"":                          ``,
	"café 東京 שלום 🙂 e\u0301":    "café 東京 שלום 🙂 e\u0301",
	`<img src=x onerror="a()">`: `<img src=x onerror="a()">`,
	"a\r\n\tb\x00\x1b[2J\x7f":   `a\r\n\tb\x00\x1b[2J\x7f`,
	"\xff\xc3(\xed\xa0\x80":     `\xff\xc3(\xed\xa0\x80`,
	`\xff\n\`:                   `\\xff\\n\\`,
	"exe.\u202egpj\u2066":       `exe.\u{202e}gpj\u{2066}`,
	"a\u200b\u200d\ufeff\u00ad": `a\u{200b}\u{200d}\u{feff}\u{ad}`,
	"\u00a0\u2028\u3000\u0085":  `\u{a0}\u{2028}\u{3000}\u{85}`,
	"\u3164\u2800\ufe0f\u034f":  `\u{3164}\u{2800}\u{fe0f}\u{34f}`,
	"\U000e0041\ue000\ufffd":    `\u{e0041}\u{e000}` + "\ufffd",
	" padded ":                  `\x20padded\x20`,
	"user[1]*?":                 `user[1]*?`,
}

func TestNamesAreShownSafely(t *testing.T) {
	for name, shown := range hostileNames {
		want(t, nameOf(name), Text{Escaped: shown, Length: int64(len(name))})
	}
}

func TestAnyBytesSurviveAndCanBeSearchedFor(t *testing.T) {
	pieces := []string{`\`, "x", "u", "{", "}", "n", "41", " ", "*", "?", "[", "]", "^", "-", "\n", "\xff", "\xe2\x80", "\xae", "é", "\u202e", "\ufffd", "$1"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var b strings.Builder
		for range 1 + random.IntN(8) {
			b.WriteString(pieces[random.IntN(len(pieces))])
		}
		name := b.String()
		shown := escape(name)
		if !utf8.ValidString(shown) || unescape(shown) != name {
			t.Fatalf("%q is shown as %q, and comes back as %q", name, shown, unescape(shown))
		}
		p, _ := parsePattern(shown)
		if (len(p.names) == 0 || p.names[0] != name) && !glob.Match(p.glob, name) {
			t.Fatalf("typing %s does not find it: %q", shown, p)
		}
		p, _ = parsePattern(patternFor(name))
		if !glob.Match(p.glob, name+"z") || glob.Match(p.glob, "z"+name) {
			t.Fatalf("the pattern for the prefix %q is %q", name, p.glob)
		}
	}
}

func TestACutSplitsNoCharacter(t *testing.T) {
	want(t, textOf("ab東京", 7), Text{Escaped: "ab東", Length: 8, Cut: true})
	want(t, textOf("ab\xff\xff", 3), Text{Escaped: `ab\xff`, Length: 4, Cut: true})
}
