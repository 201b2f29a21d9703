package compiler

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// A rewriter walks a chunk once, changing it in place where it can.
type rewriter struct {
	*function
	depth, work int
	argUses     int // of the name "arg", so far
	sites       []site
	err         error
}

// A function is what the rewriter knows of the function that it is in.
type function struct {
	locals      []string // in scope
	outer       *function
	outerLocals int
	constants   map[string]struct{}
	closures    int // so far
	usesDots    bool
}

func newFunction(outerLocals int) *function {
	return &function{outerLocals: outerLocals, constants: map[string]struct{}{}}
}

func (r *rewriter) fail(line int, format string, args ...any) {
	if r.err == nil {
		r.err = &sourceError{line, fmt.Sprintf(format, args...)}
	}
}

// enter goes one level down, and reports whether to go on. The caller defers leave.
func (r *rewriter) enter(line int) bool {
	if r.depth++; r.depth > maxDepth {
		r.fail(line, "chunk has too many syntax levels")
	}
	if r.work > maxWork {
		r.fail(line, "chunk has too many constants, variables or functions")
	}
	return r.err == nil
}

func (r *rewriter) leave() { r.depth-- }

// constant accounts for the compiler's search through the function's constants.
func (r *rewriter) constant(text string) {
	r.constants[text] = struct{}{}
	r.work += len(r.constants)
}

// isGlobal resolves a name, and accounts for the compiler's doing the same.
func (r *rewriter) isGlobal(name string) bool {
	r.work += r.depth + r.outerLocals + len(r.locals)
	for f := r.function; f != nil; f = f.outer {
		if slices.Contains(f.locals, name) {
			return false
		}
	}
	r.constant(name)
	return true
}

// at gives a new node its line.
func at[N ast.PositionHolder](line int, node N) N {
	node.SetLine(line)
	node.SetLastLine(line)
	return node
}

func name(line int, s string) ast.Expr { return at(line, &ast.IdentExpr{Value: s}) }
func text(line int, s string) ast.Expr { return at(line, &ast.StringExpr{Value: s}) }

func (r *rewriter) integer(line, n int) ast.Expr {
	r.constant(strconv.Itoa(n))
	return at(line, &ast.NumberExpr{Value: strconv.Itoa(n)})
}

// operate calls an operator for one result.
func (r *rewriter) operate(line int, operator string, args ...ast.Expr) ast.Expr {
	r.isGlobal(operator)
	operands := make([]string, len(args))
	for i, arg := range args {
		operands[i] = r.describe(arg)
	}
	return r.mark(at(line, &ast.FuncCallExpr{Func: name(line, operator), Args: args, AdjustRet: true}), operands...)
}

func declare(line int, names []string, values ...ast.Expr) ast.Stmt {
	return at(line, &ast.LocalAssignStmt{Names: names, Exprs: values})
}

func scope(line int, body ...ast.Stmt) ast.Stmt { return at(line, &ast.DoBlockStmt{Stmts: body}) }

// isMultiple reports whether e gives all its values when it ends a list.
func isMultiple(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

// single puts e in parentheses.
func single(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		e.AdjustRet = true
	case *ast.Comma3Expr:
		e.AdjustRet = true
	}
	return e
}
