package fsmtest

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
)

// Specs returns every command and subcommand.
func Specs() (specs []*command.Spec) {
	for _, spec := range command.All() {
		specs = append(append(specs, spec), spec.Subcommands...)
	}
	return specs
}

// Example returns a call of a command, for the tests that run every command. It is the
// [command.Spec.Example], or else the required part of the Syntax. Each test replaces these words:
//
//	S H L T Z X   a key that holds a string, a hash, a list, a set, a sorted set or a stream
//	K             a key of any type
//	D             a key that does not exist
//	M V I         a member or field that exists, a value, and the ID of a pending entry
//	( … )         stands once or many times, and N is how often
func Example(spec *command.Spec) string {
	if spec.Example != "" {
		return spec.Example
	}
	syntax := repetition.ReplaceAllStringFunc(spec.Syntax, func(list string) string {
		parts := repetition.FindStringSubmatch(list)
		before, repeated := parts[1], parts[2]
		if rest, required := strings.CutSuffix(before, repeated+" "); required {
			return rest + "( " + repeated + " )"
		}
		return before
	})
	for optional.MatchString(syntax) {
		syntax = optional.ReplaceAllString(syntax, "")
	}
	words := strings.Split(strings.ToUpper(spec.Name), "|")
	for word := range strings.FieldsSeq(choice.ReplaceAllString(syntax, "$1")) {
		words = append(words, placeholder(word, spec.Group))
	}
	return strings.Join(words, " ")
}

// The parts of a Syntax.
var (
	repetition = regexp.MustCompile(`([^\[\]]*)\[([^\[\]]+) \.\.\.\]`) // before [repeated ...]
	optional   = regexp.MustCompile(`\[[^\[\]]*\]`)
	choice     = regexp.MustCompile(`<([^|>]*)[^>]*>`) // of which the first is taken
)

var groupKeys = map[command.Group]string{
	command.GroupString: "S", command.GroupHash: "H", command.GroupList: "L",
	command.GroupSet: "T", command.GroupSortedSet: "Z", command.GroupStream: "X",
}

// placeholder returns what stands for one word of a Syntax.
func placeholder(word string, group command.Group) string {
	switch word {
	case "key", "source", "src":
		return cmp.Or(groupKeys[group], "K")
	case "destination", "dst", "newkey":
		return "D"
	case "field", "member":
		return "M"
	case "value", "element", "pivot":
		return "V"
	case "id":
		return "I"
	case "numkeys", "numfields", "nummembers":
		return "N"
	case strings.ToUpper(word): // a keyword, or a parenthesis
		return word
	}
	return "1"
}

// Fill replaces the words of an Example that are among the keys of with. What may be repeated
// stands once.
func Fill(example string, with map[string]string) string {
	var words []string
	for word := range strings.FieldsSeq(example) {
		switch word {
		case "(", ")":
		case "N":
			words = append(words, "1")
		default:
			words = append(words, cmp.Or(with[word], word))
		}
	}
	return strings.Join(words, " ")
}
