// Package compiler turns Lua 5.1 source into code for gopher-lua's virtual machine.
//
// Between gopher-lua's parser and its compiler it rewrites the syntax tree, for two
// reasons. Forms that the compiler gets wrong become equivalent forms that it gets right.
// And operations that the machine gets wrong, or that can allocate without bound, become
// calls of the operators named below, which the function's environment must hold.
package compiler

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// The operators. Source cannot spell their names, so it can neither call nor shadow them.
const (
	Concat   = "(concat)" // (a, b, ...) is a .. b .. ...
	Modulo   = "(modulo)" // (a, b) is a % b
	Length   = "(length)" // (a) is #a
	Store    = "(store)"  // (t, k, v) does t[k] = v
	Key      = "(key)"    // (k) is k, about to be a key in a constructor
	Extend   = "(extend)" // (t, n, ...) is t, with the values stored after index n
	Pack     = "(pack)"   // (...) is the table "arg" of a function with variable arguments
	ForValue = "(for)"    // (v, role) is v as a number of a numeric for
	Globals  = "(_G)"     // not a function: the table of globals
)

const (
	// MaxSource is the longest source, in bytes. It bounds the parser's stack, which is on the heap.
	MaxSource = 512 << 10
	// maxDepth bounds the depth of the tree, over which the compiler recurses.
	maxDepth = 1000
	// maxWork bounds the compiler's time, which is quadratic in places, in steps of a few nanoseconds.
	maxWork = 100_000_000
	// functionWork stands for the 16 KB that the compiler allocates for each function.
	functionWork = 20_000

	// The compiler exceeds these limits of its instruction format without a word.
	maxInstructions = 1<<17 - 1
	maxUpvalues     = 255
	maxListItems    = 511 * 50
)

// A sourceError is a fault in the source.
type sourceError struct {
	line    int
	message string
}

func (e *sourceError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.message) }

// Compile compiles a chunk. Its errors begin with "name:line:".
func Compile(name, source string) (*lua.FunctionProto, error) {
	r := rewriter{function: newFunction(0)}
	proto, err := r.compile(name, source)
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		err = describeSyntax(syntax, source)
	} else if semantic, ok := errors.AsType[*lua.CompileError](err); ok {
		err = &sourceError{max(r.trueLine(semantic.Line), 1), semantic.Message}
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return proto, nil
}

func (r *rewriter) compile(name, source string) (*lua.FunctionProto, error) {
	if len(source) > MaxSource {
		return nil, &sourceError{1, fmt.Sprintf("source is longer than the limit of %d bytes", MaxSource)}
	}
	chunk, err := parse.Parse(strings.NewReader(source), name)
	if err != nil {
		return nil, err
	}
	if chunk = r.block(chunk); r.err != nil {
		return nil, r.err
	}
	proto, err := lua.Compile(chunk, name)
	if err != nil {
		return nil, err
	}
	return proto, r.finish(proto)
}

func describeSyntax(e *parse.Error, source string) error {
	line, near, message := e.Pos.Line, e.Token[:min(len(e.Token), 80)], e.Message
	if line == parse.EOF {
		line, near = 1+strings.Count(source, "\n"), "<eof>"
	}
	if message == "syntax error" || message == "parse error" || message == "Invalid token" {
		message = "unexpected symbol"
	}
	return &sourceError{line, fmt.Sprintf("%s near '%s'", message, near)}
}

// finish checks a compiled function, and drops the spare room that the compiler left in it.
func (r *rewriter) finish(p *lua.FunctionProto) error {
	switch line := max(p.LineDefined, 1); {
	case len(p.Code) > maxInstructions:
		return &sourceError{line, fmt.Sprintf("function has more than %d instructions", maxInstructions)}
	case len(p.DbgUpvalues) > maxUpvalues:
		return &sourceError{line, fmt.Sprintf("function has more than %d upvalues", maxUpvalues)}
	}
	p.IsVarArg &^= lua.VarArgNeedsArg // Pack makes that table, where it is used
	p.Code, p.DbgSourcePositions = slices.Clone(p.Code), slices.Clone(p.DbgSourcePositions)
	p.DbgCalls = slices.Clone(p.DbgCalls)
	r.resolveSites(p)
	for _, inner := range p.FunctionPrototypes {
		if err := r.finish(inner); err != nil {
			return err
		}
	}
	return nil
}

// Size estimates the bytes that a compiled function holds, with the functions inside it.
func Size(p *lua.FunctionProto) int {
	const fixed, perInstruction, perConstant, perCall, perName = 1800, 12, 48, 24, 64
	size := fixed + perInstruction*len(p.Code) + perCall*len(p.DbgCalls) + perName*len(p.DbgLocals)
	for _, constant := range p.Constants {
		text, _ := constant.(lua.LString)
		size += perConstant + len(text)
	}
	for _, inner := range p.FunctionPrototypes {
		size += Size(inner)
	}
	return size
}
