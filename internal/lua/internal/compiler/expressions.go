package compiler

import (
	"slices"
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

func (r *rewriter) exprs(list []ast.Expr) []ast.Expr {
	for i, e := range list {
		list[i] = r.expr(e)
	}
	return list
}

// expr rewrites an expression, and returns what takes its place.
func (r *rewriter) expr(e ast.Expr) ast.Expr {
	line := e.Line()
	defer r.leave()
	if !r.enter(line) {
		return e
	}
	switch e := e.(type) {
	case *ast.NumberExpr:
		r.number(e)
	case *ast.StringExpr:
		r.countConstant(e.Value)
	case *ast.Comma3Expr:
		r.usesVarargs = true
	case *ast.IdentExpr:
		if !r.isGlobal(e.Value) && e.Value == "arg" {
			r.argUses++
		}
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expr(e.Object), r.expr(e.Key)
		r.operands.add(e, r.describe(e.Object))
	case *ast.FuncCallExpr:
		if e.Func != nil {
			e.Func = r.expr(e.Func)
			r.operands.add(e, "", r.describe(e.Func))
		} else {
			e.Receiver = r.expr(e.Receiver)
			r.countConstant(e.Method)
			r.operands.add(e, r.describe(e.Receiver), variable("method", e.Method))
		}
		r.exprs(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.ArithmeticOpExpr:
		r.countFolding(e)
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
		if e.Operator == "%" {
			return r.callOperator(line, Modulo, e.Lhs, single(e.Rhs))
		}
		r.operands.add(e, r.describe(e.Lhs), r.describe(e.Rhs))
	case *ast.UnaryMinusOpExpr:
		r.countFolding(e)
		e.Expr = r.expr(e.Expr)
		r.operands.add(e, r.describe(e.Expr))
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryLenOpExpr:
		return r.callOperator(line, Length, single(r.expr(e.Expr)))
	case *ast.StringConcatOpExpr:
		return r.concatenation(e)
	case *ast.TableExpr:
		return r.constructor(e)
	case *ast.FunctionExpr:
		r.closure(e)
	}
	return e
}

// countFolding counts the work of constant folding. The code generator tries to fold an operation once
// for every operation that encloses it, and a success adds a constant to the function.
func (r *rewriter) countFolding(e ast.Expr) {
	r.work += 2 * r.depth
	operand := e
	switch e := e.(type) {
	case *ast.ArithmeticOpExpr:
		operand = e.Lhs
	case *ast.UnaryMinusOpExpr:
		operand = e.Expr
	}
	switch operand.(type) {
	case *ast.NumberExpr, *ast.UnaryMinusOpExpr:
		r.countConstant("(folded)" + strconv.Itoa(len(r.constants)))
	}
}

// number rewrites a numeral in a form that the code generator reads correctly. It would read 0010 as
// octal, and 1e999 as NaN.
func (r *rewriter) number(e *ast.NumberExpr) {
	n, ok := lualib.ParseNumber(e.Value)
	if !ok {
		// The lexer takes any byte for the first digit of an exponent, even the end of the source.
		r.fail(e.Line(), "malformed number near '%.80s'", strings.TrimSpace(strings.ToValidUTF8(e.Value, "")))
	}
	e.Value = strconv.FormatFloat(n, 'e', -1, 64)
	r.countConstant(e.Value)
}

// concatenation turns a chain such as a .. b .. c into one call of Concat.
func (r *rewriter) concatenation(e *ast.StringConcatOpExpr) ast.Expr {
	var operands []ast.Expr
	var rest ast.Expr = e
	for link, ok := e, true; ok; link, ok = rest.(*ast.StringConcatOpExpr) {
		operands = append(operands, link.Lhs)
		rest = link.Rhs
	}
	return r.callOperator(e.Line(), Concat, r.exprs(append(operands, single(rest)))...)
}

// constructor rewrites a table constructor. The code generator stores list items in batches of
// FieldsPerFlush, and repeats or overwrites a full batch if anything but another item follows it. So a
// final call or "..." is passed to Extend, and a long list that is mixed with keyed fields gets keys.
func (r *rewriter) constructor(e *ast.TableExpr) ast.Expr {
	line := e.Line()
	var tail ast.Expr
	last := len(e.Fields) - 1
	if last >= 0 && e.Fields[last].Key == nil && isMultiple(e.Fields[last].Value) {
		tail = r.expr(e.Fields[last].Value)
		e.Fields = e.Fields[:last]
	}
	items := 0
	for _, field := range e.Fields {
		field.Value = single(r.expr(field.Value))
		switch field.Key.(type) {
		case nil:
			items++
		case *ast.StringExpr:
			r.expr(field.Key)
		default:
			field.Key = r.callOperator(line, Key, single(r.expr(field.Key)))
		}
	}
	if items > maxListItems {
		r.fail(line, "constructor has more than %d items", maxListItems)
	} else if items >= glua.FieldsPerFlush && items < len(e.Fields) {
		r.addExplicitKeys(e)
	}
	if tail == nil {
		return e
	}
	return r.callOperator(line, Extend, e, r.integer(line, items), tail)
}

// addExplicitKeys turns {a, b} into {[1] = a, [2] = b}.
func (r *rewriter) addExplicitKeys(e *ast.TableExpr) {
	n := 0
	for _, field := range e.Fields {
		if field.Key == nil {
			n++
			field.Key = r.integer(e.Line(), n)
		}
	}
}

// closure rewrites a function expression. If the function takes variable arguments and reads them
// through "arg" instead of "...", it gets a first statement that builds that table.
func (r *rewriter) closure(e *ast.FunctionExpr) {
	r.closures++
	r.work += functionWork
	outer := r.function
	argUsesBefore := r.argUses
	r.function = newFunction(outer.outerLocals + len(outer.locals))
	r.outer = outer
	r.locals = slices.Clone(e.ParList.Names)
	if e.ParList.HasVargs {
		r.locals = append(r.locals, "arg")
	}
	r.statements(e.Stmts)
	if e.ParList.HasVargs && !r.usesVarargs && r.argUses > argUsesBefore {
		line := e.Line()
		pack := r.callOperator(line, Pack, at(line, &ast.Comma3Expr{}))
		e.Stmts = slices.Insert(e.Stmts, 0, declare(line, []string{"arg"}, pack))
	}
	r.function = outer
}
