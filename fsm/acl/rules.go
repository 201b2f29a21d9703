package acl

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The bounds of a user.
const (
	maxRules     = 1000
	maxRuleBytes = 1024 // of a name, or a rule other than a password or a selector
)

// These errors are in Redis's words.
var (
	errSyntax     = errors.New("Syntax error")
	errUnknown    = errors.New("Unknown command or category name in ACL")
	errHash       = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errNoSuchHash = errors.New("The password you are trying to remove from the user does not exist")
	errFirstArg   = errors.New("Allowing first-arg of a subcommand is not supported")

	errAfterAllKeys = errors.New("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have " +
		"any effect. Try 'resetkeys' to start with an empty list of patterns")
	errAfterAllChannels = errors.New("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have " +
		"any effect. Try 'resetchannels' to start with an empty list of channels")
)

// A Vocabulary reports whether there is a command or subcommand of a lower-case name, and
// whether it has subcommands.
type Vocabulary func(name string) (known, hasSubcommands bool)

// A Rule is one change to a user.
type Rule struct {
	// Text is the rule as ACL SETUSER takes it, with a hash in the place of any password.
	Text  string
	apply func(*User) error
}

// ParseRules reads the arguments of ACL SETUSER after the name. Its error is the reply.
func ParseRules(args []string, words Vocabulary) (rules []Rule, err error) {
	if len(args) > 4*maxRules {
		return nil, fmt.Errorf("ERR a user may have at most %d rules", maxRules)
	}
	for len(args) > 0 {
		parts := 1
		if strings.HasPrefix(args[0], "(") { // a selector may be spread over several arguments
			parts += slices.IndexFunc(args, func(arg string) bool { return strings.HasSuffix(arg, ")") })
			if parts == 0 {
				return nil, fmt.Errorf("ERR Unmatched parenthesis in acl selector starting at '%.128s'.", args[0])
			}
		}
		text := strings.Join(args[:parts], " ")
		rule, err := parseRule(text, words)
		if err != nil {
			return nil, errInRule(text, err)
		}
		rules, args = append(rules, rule), args[parts:]
	}
	return rules, nil
}

func errInRule(text string, err error) error {
	return fmt.Errorf("ERR Error in ACL SETUSER modifier '%.128s': %w", text, err)
}

var userKeywords = map[string]func(*User){
	"on":             func(u *User) { u.on = true },
	"off":            func(u *User) { u.on = false },
	"nopass":         func(u *User) { u.noPass, u.passwords = true, nil },
	"resetpass":      func(u *User) { u.noPass, u.passwords = false, nil },
	"clearselectors": func(u *User) { u.selectors = u.selectors[:1] },
	"reset":          func(u *User) { *u = *newUser(u.ID, u.Name) },

	// Redis lists these two with every user. They mean nothing here, as RESTORE always checks its payload.
	"sanitize-payload":      func(*User) {},
	"skip-sanitize-payload": func(*User) {},
	"":                      func(*User) {},
}

func parseRule(text string, words Vocabulary) (Rule, error) {
	if change := userKeywords[lower(text)]; change != nil {
		return Rule{text, func(u *User) error { change(u); return nil }}, nil
	}
	switch text[0] {
	case '>':
		return parseHash("#" + HashOf(text[1:]).String())
	case '<':
		return parseHash("!" + HashOf(text[1:]).String())
	case '#', '!':
		return parseHash(text)
	case '(':
		s, err := parseSelector(text[1:len(text)-1], words)
		return Rule{text, func(u *User) error { u.selectors = append(u.selectors, s); return nil }}, err
	}
	change, err := parsePermission(text, words)
	return Rule{text, func(u *User) error { return change(&u.selectors[0]) }}, err
}

func parseHash(text string) (Rule, error) {
	var h Hash
	digits := text[1:]
	if len(digits) != 2*len(h) {
		return Rule{}, errHash
	}
	if _, err := hex.Decode(h[:], []byte(digits)); err != nil || h.String() != digits {
		return Rule{}, errHash
	}
	return Rule{text, func(u *User) error {
		i := slices.Index(u.passwords, h)
		switch {
		case text[0] == '#':
			u.addPassword(h)
		case i < 0:
			return errNoSuchHash
		default:
			u.passwords = slices.Delete(u.passwords, i, i+1)
		}
		return nil
	}}, nil
}

func parseSelector(text string, words Vocabulary) (s Selector, err error) {
	for word := range strings.FieldsFuncSeq(text, isSpace) {
		change, err := parsePermission(word, words)
		if err == nil {
			err = change(&s)
		}
		if err == nil && s.size() > maxRules {
			err = fmt.Errorf("A selector may have at most %d rules", maxRules)
		}
		if err != nil {
			return Selector{}, err
		}
	}
	return s, nil
}

var permissionKeywords = map[string]func(*Selector){
	"allkeys":       func(s *Selector) { s.keys = []keyRule{everyKey} },
	"~*":            func(s *Selector) { s.keys = []keyRule{everyKey} },
	"resetkeys":     func(s *Selector) { s.keys = nil },
	"allchannels":   func(s *Selector) { s.channels = []string{"*"} },
	"&*":            func(s *Selector) { s.channels = []string{"*"} },
	"resetchannels": func(s *Selector) { s.channels = nil },
	"allcommands":   func(s *Selector) { s.allCommands, s.commands = true, nil },
	"+@all":         func(s *Selector) { s.allCommands, s.commands = true, nil },
	"nocommands":    func(s *Selector) { s.allCommands, s.commands = false, nil },
	"-@all":         func(s *Selector) { s.allCommands, s.commands = false, nil },
}

// parsePermission reads a rule about commands, keys or channels. Text is not empty.
func parsePermission(text string, words Vocabulary) (func(*Selector) error, error) {
	if len(text) > maxRuleBytes {
		return nil, fmt.Errorf("A rule may have at most %d bytes", maxRuleBytes)
	}
	text = strings.Clone(text)
	if strings.ContainsFunc(text, isSpace) {
		return nil, errSyntax
	}
	if change := permissionKeywords[lower(text)]; change != nil {
		return func(s *Selector) error { change(s); return nil }, nil
	}
	switch text[0] {
	case '~', '%':
		r, err := parseKeyRule(text)
		return func(s *Selector) error { return s.addKey(r) }, err
	case '&':
		return func(s *Selector) error { return s.addChannel(text[1:]) }, nil
	case '+', '-':
		r, err := parseCommandRule(text[0] == '+', lower(text[1:]), words)
		return func(s *Selector) error { s.addCommand(r); return nil }, err
	}
	return nil, errSyntax
}

func parseKeyRule(text string) (keyRule, error) {
	letters, pattern, _ := strings.Cut(text, "~")
	access := map[string]Access{"": Read | Write, "%r": Read, "%w": Write, "%rw": Read | Write, "%wr": Read | Write}[lower(letters)]
	if access == 0 {
		return keyRule{}, errSyntax
	}
	return keyRule{pattern, access}, nil
}

func parseCommandRule(allow bool, name string, words Vocabulary) (commandRule, error) {
	r := commandRule{allow: allow, name: name}
	if category, ok := strings.CutPrefix(name, "@"); ok {
		r.categories = Category(category)
	}
	if known, _ := words(name); known || r.categories != 0 {
		return r, nil
	}
	bar := strings.LastIndexByte(name, '|')
	parent, arg := name[:max(bar, 0)], name[bar+1:]
	known, hasSubcommands := words(parent)
	switch {
	case !known || !allow:
		return r, errUnknown
	case strings.Contains(parent, "|"):
		return r, errFirstArg
	case arg == "":
		return r, errSyntax
	case hasSubcommands:
		return r, errUnknown
	}
	return r, nil
}

// isSpace picks the characters that would cut a rule or a name in two when it is listed.
func isSpace(r rune) bool { return r == ' ' || r == 0 || '\t' <= r && r <= '\r' }

// lower changes only ASCII letters, because Unicode's tables differ between releases of Go.
func lower(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c - 'A' + 'a'
		}
	}
	return string(b)
}
