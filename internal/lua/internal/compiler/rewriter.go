package compiler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// A rewriter walks the syntax tree of a chunk once, and changes it in place where it can.
type rewriter struct {
	*function // the one that the walk is in

	depth    int // of the current node
	work     int // an estimate of the code generator's time, so far
	argUses  int // how often the local "arg" has been used, so far
	operands *operandTable
	err      error // the first error
}

// A function is what the rewriter has learnt so far about one Lua function.
type function struct {
	locals      []string  // those in scope
	outer       *function // the enclosing function, or nil
	outerLocals int       // how many locals are in scope in all the enclosing functions
	constants   map[string]struct{}
	closures    int  // how many function expressions it contains
	usesVarargs bool // whether it contains "..."
}

func newFunction(outerLocals int) *function {
	return &function{outerLocals: outerLocals, constants: map[string]struct{}{}}
}

func (r *rewriter) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = &sourceError{line, fmt.Sprintf(format, args...)}
	}
}

// enter goes down one level of the tree, and reports whether the walk may go on. The caller must call
// leave in either case.
func (r *rewriter) enter(line int) bool {
	r.depth++
	if r.depth > maxDepth {
		r.fail(line, "chunk has too many syntax levels")
	}
	if r.work > maxWork {
		r.fail(line, "chunk has too many constants, variables or functions")
	}
	return r.err == nil
}

func (r *rewriter) leave() { r.depth-- }

// countConstant counts the work of using a constant. The code generator searches all the function's
// constants each time.
func (r *rewriter) countConstant(text string) {
	r.constants[text] = struct{}{}
	r.work += len(r.constants)
}

// isGlobal reports whether a name refers to a global. It also counts the work that the code generator
// will do to find that out.
func (r *rewriter) isGlobal(name string) bool {
	r.work += r.depth + r.outerLocals + len(r.locals)
	for f := r.function; f != nil; f = f.outer {
		if slices.Contains(f.locals, name) {
			return false
		}
	}
	r.countConstant(name)
	return true
}

// at sets the line of a new node, and returns the node.
func at[N ast.PositionHolder](line int, node N) N {
	node.SetLine(line)
	node.SetLastLine(line)
	return node
}

func name(line int, s string) ast.Expr { return at(line, &ast.IdentExpr{Value: s}) }
func text(line int, s string) ast.Expr { return at(line, &ast.StringExpr{Value: s}) }

func (r *rewriter) integer(line, n int) ast.Expr {
	r.countConstant(strconv.Itoa(n))
	return at(line, &ast.NumberExpr{Value: strconv.Itoa(n)})
}

// callOperator returns a call of an operator, which gives one result.
func (r *rewriter) callOperator(line int, operator string, args ...ast.Expr) ast.Expr {
	r.isGlobal(operator) // only to count the work
	operands := make([]string, len(args))
	for i, arg := range args {
		operands[i] = r.describe(arg)
	}
	return r.operands.add(at(line, &ast.FuncCallExpr{Func: name(line, operator), Args: args, AdjustRet: true}), operands...)
}

func declare(line int, names []string, values ...ast.Expr) ast.Stmt {
	return at(line, &ast.LocalAssignStmt{Names: names, Exprs: values})
}

func scope(line int, body ...ast.Stmt) ast.Stmt { return at(line, &ast.DoBlockStmt{Stmts: body}) }

// isMultiple reports whether e expands to several values when it ends a list, as a call or "..." does.
func isMultiple(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

// single limits e to one value, as parentheses would.
func single(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return e
}

// describe returns how an error would name e in the current scope, or "" if e is not a variable.
func (r *rewriter) describe(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.IdentExpr:
		switch {
		case strings.HasPrefix(e.Value, "("): // the rewriter made this name up
			return ""
		case slices.Contains(r.locals, e.Value):
			return variable("local", e.Value)
		case r.isGlobal(e.Value):
			return variable("global", e.Value)
		}
		return variable("upvalue", e.Value)
	case *ast.AttrGetExpr:
		if key, ok := e.Key.(*ast.StringExpr); ok {
			return variable("field", key.Value)
		}
		return variable("field", "?")
	}
	return ""
}

func variable(kind, name string) string { return fmt.Sprintf("%s '%.128s'", kind, name) }
