// Package compiler turns Lua 5.1 source into code for gopher-lua's virtual machine.
//
// It runs gopher-lua's parser, rewrites the syntax tree, and passes the result to gopher-lua's code
// generator. There are two kinds of rewrite:
//
//   - A form that the code generator gets wrong becomes an equivalent form that it gets right.
//   - An operation that the virtual machine gets wrong, or that can allocate without bound, becomes a
//     call of a Go function, called an operator. The caller must provide the operators, such as
//     [Concat] and [Store], as globals of the compiled function.
//
// The code generator cannot be interrupted, so the rewriter also estimates how long it will take, and
// refuses source that would take too long.
package compiler

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	glua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// The names of the operators. They are not identifiers, so a script can neither call nor shadow them.
const (
	Concat   = "(concat)" // f(a, b, ...) returns a .. b .. ...
	Modulo   = "(modulo)" // f(a, b) returns a % b
	Length   = "(length)" // f(a) returns #a
	Store    = "(store)"  // f(t, k, v) does t[k] = v
	Key      = "(key)"    // f(k) returns k, which is about to be a key in a table constructor
	Extend   = "(extend)" // f(t, n, ...) stores the values in t after index n, and returns t
	Pack     = "(pack)"   // f(...) returns the table "arg" of a function with variable arguments
	ForValue = "(for)"    // f(v, role) converts v to a number for a numeric for loop
	Globals  = "(_G)"     // not a function, but the table of globals
)

const (
	// MaxSource is the length of the longest source, in bytes. It bounds the memory of the parser's stack.
	MaxSource = 512 << 10
	// maxDepth bounds the depth of the syntax tree, over which the code generator recurses.
	maxDepth = 1000
	// maxWork bounds the code generator's time, which is quadratic for some inputs. A unit of work takes
	// a few nanoseconds.
	maxWork = 100_000_000
	// functionWork is the work for one function, for which the code generator allocates 16 KB.
	functionWork = 20_000

	// These are limits of the instruction format. Past them the code generator silently emits wrong code.
	maxInstructions = 1<<17 - 1
	maxUpvalues     = 255
	maxListItems    = 511 * 50
)

// A sourceError is an error in a script's source.
type sourceError struct {
	line    int
	message string
}

func (e *sourceError) Error() string { return fmt.Sprintf("%d: %s", e.line, e.message) }

// Compile compiles a chunk. Its errors begin with "name:line:".
func Compile(name, source string) (*glua.FunctionProto, error) {
	operands := new(operandTable)
	proto, err := compile(name, source, operands)
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		err = describeSyntax(syntax, source)
	} else if semantic, ok := errors.AsType[*glua.CompileError](err); ok {
		err = &sourceError{max(operands.trueLine(semantic.Line), 1), semantic.Message}
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return proto, nil
}

func compile(name, source string, operands *operandTable) (*glua.FunctionProto, error) {
	if len(source) > MaxSource {
		return nil, &sourceError{1, fmt.Sprintf("source is longer than the limit of %d bytes", MaxSource)}
	}
	chunk, err := parse.Parse(strings.NewReader(source), name)
	if err != nil {
		return nil, err
	}
	r := rewriter{function: newFunction(0), operands: operands}
	chunk = r.block(chunk)
	if r.err != nil {
		return nil, r.err
	}
	proto, err := glua.Compile(chunk, name)
	if err != nil {
		return nil, err
	}
	return proto, finish(proto, operands)
}

// describeSyntax translates an error of gopher-lua's parser into the wording of Lua 5.1. The parser
// describes its errors only in text.
func describeSyntax(e *parse.Error, source string) error {
	line := e.Pos.Line
	near := e.Token[:min(len(e.Token), 80)]
	if line == parse.EOF {
		line = 1 + strings.Count(source, "\n")
		near = "<eof>"
	}
	message := e.Message
	if message == "syntax error" || message == "parse error" || message == "Invalid token" {
		message = "unexpected symbol"
	}
	return &sourceError{line, fmt.Sprintf("%s near '%s'", message, near)}
}

// finish checks that a compiled function and those inside it fit the instruction format. It also frees
// the spare capacity of their slices, and restores their line numbers.
func finish(p *glua.FunctionProto, operands *operandTable) error {
	line := max(p.LineDefined, 1)
	switch {
	case len(p.Code) > maxInstructions:
		return &sourceError{line, fmt.Sprintf("function has more than %d instructions", maxInstructions)}
	case len(p.DbgUpvalues) > maxUpvalues:
		return &sourceError{line, fmt.Sprintf("function has more than %d upvalues", maxUpvalues)}
	}
	p.IsVarArg &^= glua.VarArgNeedsArg // Pack builds the table "arg", and only where it is used
	p.Code = slices.Clone(p.Code)
	p.DbgSourcePositions = slices.Clone(p.DbgSourcePositions)
	p.DbgCalls = slices.Clone(p.DbgCalls)
	operands.restoreLines(p)
	for _, inner := range p.FunctionPrototypes {
		if err := finish(inner, operands); err != nil {
			return err
		}
	}
	return nil
}

// Size estimates the bytes that a compiled function holds, with the functions inside it.
func Size(p *glua.FunctionProto) int {
	const (
		fixed          = 1800
		perInstruction = 12
		perConstant    = 48
		perCall        = 24
		perName        = 64
	)
	size := fixed + perInstruction*len(p.Code) + perCall*len(p.DbgCalls) + perName*len(p.DbgLocals)
	for _, constant := range p.Constants {
		text, _ := constant.(glua.LString)
		size += perConstant + len(text)
	}
	for _, inner := range p.FunctionPrototypes {
		size += Size(inner)
	}
	return size
}
