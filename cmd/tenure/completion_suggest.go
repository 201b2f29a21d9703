package main

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/rdb"
)

// A suggestionKind says who completes a word. The shells complete paths themselves, as they know how to
// quote them, and what ~ means.
type suggestionKind string

const (
	suggestWords       suggestionKind = "words"
	suggestFiles       suggestionKind = "files"
	suggestDirectories suggestionKind = "directories"
)

// suggestions are the ways to finish a word. After --flag=, they finish only the value.
type suggestions struct {
	kind  suggestionKind
	words []suggestion
}

type suggestion struct{ text, description string }

// suggest returns the ways to finish the last of args, which may be empty. It goes by kong's model alone,
// because kong's parser refuses an unfinished line.
func suggest(root *kong.Node, args []string) suggestions {
	if len(args) == 0 {
		args = []string{""}
	}
	at, typed := cursor{command: root}, args[len(args)-1]
	for _, arg := range args[:len(args)-1] {
		at.pass(arg)
	}
	name, value, hasValue := strings.Cut(typed, "=")
	switch {
	case at.awaited != nil:
		return valuesOf(at.awaited.Value).matching(typed)
	case at.isFlag(typed) && hasValue && at.flag(name) != nil:
		return valuesOf(at.flag(name).Value).matching(value)
	case at.isFlag(typed):
		return at.flags().matching(typed)
	case len(at.command.Children) > 0:
		return at.subcommands().matching(typed)
	case at.arguments < len(at.command.Positional):
		return valuesOf(at.command.Positional[at.arguments]).matching(typed)
	default:
		return at.flags().matching(typed)
	}
}

// A cursor is a place in a command line.
type cursor struct {
	command    *kong.Node
	arguments  int        // how many the command has been given
	awaited    *kong.Flag // whose value comes next, or nil
	flagsEnded bool       // by --
}

// pass moves the cursor over one finished word.
func (c *cursor) pass(word string) {
	child := slices.IndexFunc(c.command.Children, func(n *kong.Node) bool { return n.Name == word })
	switch flag := c.flag(word); {
	case c.awaited != nil:
		c.awaited = nil
	case word == "--":
		c.flagsEnded = true
	case c.isFlag(word) && word != "-":
		if flag != nil && !flag.IsBool() {
			c.awaited = flag
		}
	case child >= 0:
		c.command = c.command.Children[child]
	default:
		c.arguments++
	}
}

func (c *cursor) isFlag(word string) bool { return !c.flagsEnded && strings.HasPrefix(word, "-") }

// flag returns the flag that word names, or nil.
func (c *cursor) flag(word string) *kong.Flag {
	for _, flag := range slices.Concat(c.command.AllFlags(false)...) {
		if word == "--"+flag.Name {
			return flag
		}
	}
	return nil
}

func (c *cursor) flags() suggestions {
	found := wordsOf()
	for _, flag := range slices.Concat(c.command.AllFlags(true)...) {
		if !c.flagsEnded {
			found.words = append(found.words, suggestion{"--" + flag.Name, firstSentence(flag.Help)})
		}
	}
	return found
}

func (c *cursor) subcommands() suggestions {
	found := wordsOf()
	for _, child := range c.command.Children {
		if !child.Hidden && c.arguments == 0 {
			found.words = append(found.words, suggestion{child.Name, firstSentence(child.Help)})
		}
	}
	return found
}

func firstSentence(help string) string {
	sentence, _, _ := strings.Cut(help, ". ")
	return strings.TrimSuffix(sentence, ".")
}

// valuesOf returns what a flag or an argument takes, as far as that is known without asking a node.
func valuesOf(value *kong.Value) suggestions {
	isPath := value.Tag.Type == "path"
	switch {
	case isPath && strings.HasSuffix(value.Name, "dir"):
		return suggestions{kind: suggestDirectories}
	case isPath, value.Name == "from": // which is a URL or an RDB file
		return suggestions{kind: suggestFiles}
	case value.Enum != "":
		return wordsOf(value.EnumSlice()...)
	case value.IsBool():
		return wordsOf("true", "false")
	}
	var names []string
	switch value.Target.Interface().(type) {
	case logLevel:
		names = []string{"debug", "info", "warn", "error"}
	case certificateUser:
		names = []string{"CN", "off"}
	case eviction.Policy:
		for policy := range eviction.LastPolicy + 1 {
			names = append(names, policy.String())
		}
	case rdb.Release:
		for _, release := range rdb.Releases() {
			names = append(names, release.Name())
		}
	}
	return wordsOf(names...)
}

func wordsOf(texts ...string) suggestions {
	found := suggestions{kind: suggestWords}
	for _, text := range texts {
		found.words = append(found.words, suggestion{text: text})
	}
	return found
}

// matching keeps the words that begin with prefix. The shell may have left an opening quote on that.
func (s suggestions) matching(prefix string) suggestions {
	prefix = strings.TrimLeft(prefix, `'"`)
	s.words = slices.DeleteFunc(s.words, func(word suggestion) bool { return !strings.HasPrefix(word.text, prefix) })
	return s
}
