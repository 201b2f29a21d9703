package command

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/reply"
)

// FUNCTION LOAD and FUNCTION RESTORE run only in a rehearsal. They leave a LibraryChange in the call's Body, and
// every node installs that.

// A Library is Lua code, with the functions that it registers.
type Library = settings.Library

// A Function is one of those.
type Function = settings.Function

// FunctionFlags are what a function declares about itself.
type FunctionFlags = settings.FunctionFlags

// The flags of a function that have an effect.
const (
	NoWrites = settings.NoWrites
	AllowOOM = settings.AllowOOM
)

// ParseFunctionFlag takes a flag's name, in any letter case.
func ParseFunctionFlag(name string) (flag FunctionFlags, known bool) {
	return settings.ParseFunctionFlag(name)
}

// errLibraryName is Redis's reply to a bad name of a function too.
const errLibraryName replyError = "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"

// A Registry collects the functions that one library registers.
type Registry struct {
	Functions []Function
	names     map[string]struct{} // in lower case
}

// Add fails with Redis's error if the library cannot have the function.
func (r *Registry) Add(f Function) error {
	if !settings.IsValidName(f.Name) {
		return errLibraryName
	}
	name := strings.ToLower(f.Name)
	if _, taken := r.names[name]; taken {
		return replyError("ERR Function already exists in the library")
	}
	if len(r.Functions) == settings.MaxFunctions {
		return settings.ErrTooManyFunctions
	}
	if r.names == nil {
		r.names = map[string]struct{}{}
	}
	r.Functions, r.names[name] = append(r.Functions, f), struct{}{}
	return nil
}

func functionLoad(tx *Tx, args Args) reply.Value {
	options, source := args[1:len(args)-1], args[len(args)-1]
	for _, option := range options {
		if Keyword(option) != "REPLACE" {
			return reply.Errorf("ERR Unknown option given: %s", excerpt(option, maxExcerpt))
		}
	}
	name, err := parseLibraryHeader(source)
	if err != nil {
		return reply.Err(err)
	}
	if _, exists := tx.Shared.Libraries.Get(name); exists && len(options) == 0 {
		return reply.Err(settings.ErrLibraryExists(name))
	}
	library, err := runLibrary(tx, name, source)
	if err == nil {
		err = changeLibraries(tx, &settings.LibraryChange{Added: []*Library{library}})
	}
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bulk(library.Name)
}

// runLibrary runs a library's top-level code, to learn its functions.
func runLibrary(tx *Tx, name, source string) (*Library, error) {
	var registry Registry
	value := tx.Executor.RunScript(Script{Source: source, SHA: ScriptSHA(source), Registry: &registry}, tx.body, tx.seed)
	switch {
	case value.IsError():
		return nil, replyError(value.Text)
	case len(registry.Functions) == 0:
		return nil, replyError("ERR No functions registered")
	}
	return settings.NewLibrary(name, source, registry.Functions), nil
}

// changeLibraries makes a change the outcome of the running call, unless the change must be refused.
func changeLibraries(tx *Tx, change *settings.LibraryChange) error {
	_, err := tx.Shared.Libraries.With(change)
	if err == nil {
		tx.body.Libraries = change
	}
	return err
}

// maxLibraryHeader is the length of a library's first line, at most.
const maxLibraryHeader = 4096

// unquote removes the quotes from a word of that line, such as name="cart". They must close at its end.
func unquote(word string) (_ string, valid bool) {
	open := strings.IndexAny(word, `"'`)
	if open < 0 {
		return word, true
	}
	quoted, rest, closed := strings.Cut(word[open+1:], word[open:open+1])
	return word[:open] + quoted, closed && rest == ""
}

// parseLibraryHeader returns the name in a library's first line, such as "#!lua name=cart".
func parseLibraryHeader(source string) (name string, _ error) {
	const errInvalid replyError = "ERR Invalid library metadata"
	header, _, hasBody := strings.Cut(source, "\n")
	switch {
	case !strings.HasPrefix(header, "#!"):
		return "", replyError("ERR Missing library metadata")
	case !hasBody:
		return "", errInvalid
	case len(header) > maxLibraryHeader:
		return "", reply.Generic.Errorf("the first line of a library may have at most %d bytes", maxLibraryHeader)
	}
	words := strings.Fields(header)
	for i, word := range words {
		plain, valid := unquote(word)
		if !valid {
			return "", errInvalid
		}
		words[i] = plain
	}
	name, err := libraryName(words[1:])
	if engine := strings.TrimPrefix(words[0], "#!"); err == nil && Keyword(engine) != luaEngine {
		return "", reply.Generic.Errorf("Engine '%s' not found", excerpt(engine, maxExcerpt))
	}
	return name, err
}

// libraryName reads the words that follow the engine in a library's first line.
func libraryName(options []string) (name string, _ error) {
	for i, option := range options {
		key, value, hasValue := strings.Cut(option, "=")
		switch {
		case !hasValue || Keyword(key) != "NAME":
			return "", reply.Generic.Errorf("Invalid metadata value given: %s", excerpt(option, maxExcerpt))
		case i > 0:
			return "", replyError("ERR Invalid metadata value, name argument was given multiple times")
		}
		name = value
	}
	switch {
	case len(options) == 0:
		return "", replyError("ERR Library name was not given")
	case !settings.IsValidName(name):
		return "", errLibraryName
	}
	return name, nil
}
