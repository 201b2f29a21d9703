package acl

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/glob"
)

// A Selector is one set of permissions. A request is allowed if one selector allows all of it.
type Selector struct {
	allCommands bool          // unless a rule says otherwise
	commands    []commandRule // the last that matches decides
	keys        []keyRule
	channels    []string
}

type commandRule struct {
	allow      bool
	name       string     // as in "+name"
	categories Categories // of "@name"
}

type keyRule struct {
	pattern string
	access  Access
}

var everyKey = keyRule{"*", Read | Write}

// matches takes "command|word" for a subcommand, or for a first argument if the command has no subcommands.
// So a rule keeps its meaning if the command gains them.
func (r commandRule) matches(req *Request) bool {
	command, word, hasWord := strings.Cut(r.name, "|")
	if hasWord && command == req.Command {
		return len(word) == len(req.FirstArg) && word == lower(req.FirstArg)
	}
	return r.categories&req.Categories != 0 || isOrContains(r.name, req.Command)
}

// isOrContains reports whether name is the command, or a subcommand of it.
func isOrContains(command, name string) bool {
	rest, ok := strings.CutPrefix(name, command)
	return ok && (rest == "" || rest[0] == '|')
}

func (s *Selector) allKeys() bool     { return slices.Contains(s.keys, everyKey) }
func (s *Selector) allChannels() bool { return slices.Contains(s.channels, "*") }

func (s *Selector) allowsCommand(req *Request) bool {
	for _, r := range slices.Backward(s.commands) {
		if r.matches(req) {
			return r.allow
		}
	}
	return s.allCommands
}

func (s *Selector) allowsKey(key string, need Access) bool {
	return slices.ContainsFunc(s.keys, func(r keyRule) bool { return r.access&need == need && glob.Match(r.pattern, key) })
}

func (s *Selector) allowsEveryKey(need Access) bool {
	return slices.ContainsFunc(s.keys, func(r keyRule) bool { return r.pattern == "*" && r.access&need == need })
}

func (s *Selector) allowsChannel(name string, isPattern bool) bool {
	return slices.ContainsFunc(s.channels, func(rule string) bool {
		return rule == "*" || isPattern && rule == name || !isPattern && glob.Match(rule, name)
	})
}

// check returns nil if the selector allows the request.
func (s *Selector) check(req *Request) *Denial {
	if !s.allowsCommand(req) {
		return &Denial{Reason: ByCommand, Object: req.Command}
	}
	if req.EveryKey != 0 && !s.allowsEveryKey(req.EveryKey) {
		return &Denial{Reason: ByKey, Object: "*", passed: 1}
	}
	need := req.FirstKey
	for i, key := range req.Keys {
		if !s.allowsKey(key, need) {
			return &Denial{Reason: ByKey, Object: key, passed: 1 + i}
		}
		need = req.OtherKeys
	}
	for i, name := range req.Channels {
		if !s.allowsChannel(name, req.Patterns) {
			return &Denial{Reason: ByChannel, Object: name, passed: 1 + len(req.Keys) + i}
		}
	}
	return nil
}

func (s *Selector) clone() Selector {
	return Selector{s.allCommands, slices.Clone(s.commands), slices.Clone(s.keys), slices.Clone(s.channels)}
}

func (s *Selector) size() int { return len(s.commands) + len(s.keys) + len(s.channels) }

// addCommand appends a rule, and drops the earlier rules that it overrides in full.
func (s *Selector) addCommand(r commandRule) {
	s.commands = append(slices.DeleteFunc(s.commands, func(old commandRule) bool { return isOrContains(r.name, old.name) }), r)
}

func (s *Selector) addKey(r keyRule) error {
	switch i := slices.IndexFunc(s.keys, func(old keyRule) bool { return old.pattern == r.pattern }); {
	case s.allKeys():
		return errAfterAllKeys
	case i >= 0:
		s.keys[i].access |= r.access
	default:
		s.keys = append(s.keys, r)
	}
	if s.allKeys() {
		s.keys = []keyRule{everyKey}
	}
	return nil
}

func (s *Selector) addChannel(pattern string) error {
	if s.allChannels() {
		return errAfterAllChannels
	}
	if !slices.Contains(s.channels, pattern) {
		s.channels = append(s.channels, pattern)
	}
	return nil
}

// Commands returns the selector's rules about commands.
func (s *Selector) Commands() []string {
	sign := map[bool]string{true: "+", false: "-"}
	rules := []string{sign[s.allCommands] + "@all"}
	for _, r := range s.commands {
		rules = append(rules, sign[r.allow]+r.name)
	}
	return rules
}

// Keys returns the selector's rules about keys.
func (s *Selector) Keys() (rules []string) {
	for _, r := range s.keys {
		rules = append(rules, [...]string{Read: "%R~", Write: "%W~", Read | Write: "~"}[r.access]+r.pattern)
	}
	return rules
}

// Channels returns the selector's rules about channels.
func (s *Selector) Channels() (rules []string) {
	for _, pattern := range s.channels {
		rules = append(rules, "&"+pattern)
	}
	return rules
}

// rules returns the rules that would make the selector.
func (s *Selector) rules() []string {
	rules := s.Keys()
	if !s.allChannels() {
		rules = append(rules, "resetchannels")
	}
	return slices.Concat(rules, s.Channels(), s.Commands())
}
