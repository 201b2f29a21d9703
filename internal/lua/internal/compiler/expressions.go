package compiler

import (
	"slices"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"

	"github.com/tenuredb/tenure/internal/lua/internal/lualib"
)

func (r *rewriter) exprs(list []ast.Expr) []ast.Expr {
	for i, e := range list {
		list[i] = r.expr(e)
	}
	return list
}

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
		r.constant(e.Value)
	case *ast.Comma3Expr:
		r.usesDots = true
	case *ast.IdentExpr:
		if !r.isGlobal(e.Value) && e.Value == "arg" {
			r.argUses++
		}
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expr(e.Object), r.expr(e.Key)
		r.mark(e, r.describe(e.Object))
	case *ast.FuncCallExpr:
		if e.Func != nil {
			e.Func = r.expr(e.Func)
			r.mark(e, "", r.describe(e.Func))
		} else {
			e.Receiver = r.expr(e.Receiver)
			r.constant(e.Method)
			r.mark(e, r.describe(e.Receiver), variable("method", e.Method))
		}
		r.exprs(e.Args)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs)
	case *ast.ArithmeticOpExpr:
		r.folding(e)
		if e.Lhs, e.Rhs = r.expr(e.Lhs), r.expr(e.Rhs); e.Operator == "%" {
			return r.operate(line, Modulo, e.Lhs, single(e.Rhs))
		}
		r.mark(e, r.describe(e.Lhs), r.describe(e.Rhs))
	case *ast.UnaryMinusOpExpr:
		r.folding(e)
		e.Expr = r.expr(e.Expr)
		r.mark(e, r.describe(e.Expr))
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expr(e.Expr)
	case *ast.UnaryLenOpExpr:
		return r.operate(line, Length, single(r.expr(e.Expr)))
	case *ast.StringConcatOpExpr:
		return r.concatenation(e)
	case *ast.TableExpr:
		return r.constructor(e)
	case *ast.FunctionExpr:
		r.closure(e)
	}
	return e
}

// folding accounts for the compiler's trying to fold an operation once for each one around
// it, and for the new constant that may come of it.
func (r *rewriter) folding(e ast.Expr) {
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
		r.constant("(folded)" + strconv.Itoa(len(r.constants)))
	}
}

// number respells a numeral: the compiler reads 0010 as octal, and 1e999 as NaN.
func (r *rewriter) number(e *ast.NumberExpr) {
	n, ok := lualib.ParseNumber(e.Value)
	if !ok {
		// The lexer takes any byte for the first digit of an exponent, even the end of the source.
		r.fail(e.Line(), "malformed number near '%.80s'", strings.TrimSpace(strings.ToValidUTF8(e.Value, "")))
	}
	e.Value = strconv.FormatFloat(n, 'e', -1, 64)
	r.constant(e.Value)
}

func (r *rewriter) concatenation(e *ast.StringConcatOpExpr) ast.Expr {
	var operands []ast.Expr
	var rest ast.Expr = e
	for link, ok := e, true; ok; link, ok = rest.(*ast.StringConcatOpExpr) {
		operands, rest = append(operands, link.Lhs), link.Rhs
	}
	return r.operate(e.Line(), Concat, r.exprs(append(operands, single(rest)))...)
}

// constructor leaves the compiler only what it stores correctly. It stores a list in
// batches, and repeats or overwrites a full batch that anything but an item follows.
func (r *rewriter) constructor(e *ast.TableExpr) ast.Expr {
	line := e.Line()
	var tail ast.Expr
	if last := len(e.Fields) - 1; last >= 0 && e.Fields[last].Key == nil && isMultiple(e.Fields[last].Value) {
		tail, e.Fields = r.expr(e.Fields[last].Value), e.Fields[:last]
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
			field.Key = r.operate(line, Key, single(r.expr(field.Key)))
		}
	}
	if items > maxListItems {
		r.fail(line, "constructor has more than %d items", maxListItems)
	} else if items >= lua.FieldsPerFlush && items < len(e.Fields) {
		r.numberItems(e)
	}
	if tail == nil {
		return e
	}
	return r.operate(line, Extend, e, r.integer(line, items), tail)
}

func (r *rewriter) numberItems(e *ast.TableExpr) {
	n := 0
	for _, field := range e.Fields {
		if field.Key == nil {
			n++
			field.Key = r.integer(e.Line(), n)
		}
	}
}

func (r *rewriter) closure(e *ast.FunctionExpr) {
	r.closures++
	r.work += functionWork
	outer, argUses := r.function, r.argUses
	r.function = newFunction(outer.outerLocals + len(outer.locals))
	r.outer, r.locals = outer, slices.Clone(e.ParList.Names)
	if e.ParList.HasVargs {
		r.locals = append(r.locals, "arg")
	}
	r.statements(e.Stmts)
	if line := e.Line(); e.ParList.HasVargs && !r.usesDots && r.argUses > argUses {
		pack := r.operate(line, Pack, at(line, &ast.Comma3Expr{}))
		e.Stmts = slices.Insert(e.Stmts, 0, declare(line, []string{"arg"}, pack))
	}
	r.function = outer
}
