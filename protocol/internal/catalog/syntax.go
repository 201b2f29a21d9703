package catalog

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// The types of argument that COMMAND DOCS knows.
const (
	typeString   = "string"
	typeInteger  = "integer"
	typeKey      = "key"
	typePattern  = "pattern"
	typeUnixTime = "unix-time"
	typeToken    = "pure-token"
	typeOneOf    = "oneof"
	typeBlock    = "block"
)

// An argument is one node of a command's syntax.
type argument struct {
	name     string
	kind     string
	token    string // the keyword that comes first, if any
	optional bool
	multiple bool
	parts    []argument // of a block or a oneof
}

// parseSyntax reads a [command.Spec]'s Syntax:
//
//	WORD           a keyword
//	word           a value
//	[a | b]        at most one of these
//	<a | b>        exactly one of these
//	a b [a b ...]  once or more
//	[a ...]        any number of times
func parseSyntax(syntax string) ([]argument, error) {
	spaced := strings.NewReplacer("[", " [ ", "]", " ] ", "<", " < ", ">", " > ", "|", " | ").Replace(syntax)
	p := parser{words: strings.Fields(spaced)}
	if len(p.words) == 0 {
		return nil, nil
	}
	args, err := p.alternatives("")
	if err != nil {
		return nil, fmt.Errorf("syntax %q: %w", syntax, err)
	}
	return attachTokens(args), nil
}

type parser struct{ words []string }

// peek returns the next word, or "" at the end.
func (p *parser) peek() string {
	if len(p.words) == 0 {
		return ""
	}
	return p.words[0]
}

func (p *parser) next() string {
	word := p.peek()
	p.words = p.words[min(1, len(p.words)):]
	return word
}

// alternatives reads sequences that "|" separates, up to and including the word end. If there is
// only one sequence, it is returned as it is.
func (p *parser) alternatives(end string) ([]argument, error) {
	var options []argument
	for {
		args, err := p.sequence()
		if err != nil {
			return nil, err
		}
		options = append(options, join(attachTokens(args)))
		word := p.next()
		switch {
		case word == "|":
		case word != end:
			return nil, fmt.Errorf("found %q, expected %q", word, end)
		case len(options) == 1:
			return args, nil
		case args[len(args)-1].name == ellipsis:
			return nil, errors.New(`"..." cannot follow alternatives`)
		default:
			return []argument{compound(typeOneOf, "-or-", options)}, nil
		}
	}
}

func (p *parser) sequence() (args []argument, err error) {
	for !slices.Contains([]string{"", "|", "]", ">"}, p.peek()) {
		var inner []argument
		word := p.next()
		switch word {
		case "<":
			inner, err = p.alternatives(">")
			if err != nil {
				return nil, err
			}
			args = append(args, inner...)
		case "[":
			inner, err = p.alternatives("]")
			if err != nil {
				return nil, err
			}
			args = appendOptional(args, inner)
		case ellipsis:
			if len(args) == 0 || p.peek() != "]" {
				return nil, errors.New(`"..." must end a list in square brackets`)
			}
			args = append(args, argument{name: ellipsis})
		default:
			args = append(args, leaf(word))
		}
	}
	if len(args) == 0 {
		return nil, errors.New("an alternative is empty")
	}
	return args, nil
}

const ellipsis = "..."

// appendOptional adds to args what stood in square brackets after them.
func appendOptional(args, inner []argument) []argument {
	n := len(inner) - 1
	if inner[n].name != ellipsis {
		arg := join(attachTokens(inner))
		arg.optional = true
		return append(args, arg)
	}
	arg := join(inner[:n])
	arg.multiple = true
	if first := len(args) - n; first >= 0 && reflect.DeepEqual(args[first:], inner[:n]) {
		return append(args[:first], arg)
	}
	arg.optional = true
	return append(args, arg)
}

// attachTokens makes one argument of each keyword and the value that must follow it.
func attachTokens(args []argument) (merged []argument) {
	for _, arg := range args {
		if last := len(merged) - 1; last >= 0 && arg.token == "" && !arg.optional {
			if before := merged[last]; before.kind == typeToken && !before.optional && !before.multiple {
				arg.token, merged = before.token, merged[:last]
			}
		}
		merged = append(merged, arg)
	}
	return merged
}

// join makes one argument of a sequence.
func join(args []argument) argument {
	if len(args) == 1 {
		return args[0]
	}
	return compound(typeBlock, "-", args)
}

func compound(kind, separator string, parts []argument) argument {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.name
	}
	return argument{name: strings.Join(names, separator), kind: kind, parts: slices.Clone(parts)}
}

// leaf makes the argument for one word, and infers its type from the word.
// Calling a value a string is never wrong, only vague.
func leaf(word string) argument {
	if word == strings.ToUpper(word) {
		return argument{name: strings.ToLower(word), kind: typeToken, token: word}
	}
	kind := typeString
	switch word {
	case "key", "newkey", "source", "destination", "src", "dst":
		kind = typeKey
	case "pattern":
		kind = typePattern
	case "unix-time-seconds", "unix-time-milliseconds":
		kind = typeUnixTime
	case "seconds", "milliseconds", "count", "cursor", "numkeys", "numfields", "offset", "start", "end",
		"db", "destination-db", "index", "index1", "index2", "protover":
		kind = typeInteger
	}
	return argument{name: word, kind: kind}
}
