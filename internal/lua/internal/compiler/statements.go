package compiler

import (
	"fmt"
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// block rewrites statements that have a scope of their own. The given locals are declared in that scope.
func (r *rewriter) block(body []ast.Stmt, locals ...string) []ast.Stmt {
	defer r.openScope(locals)()
	return r.statements(body)
}

func (r *rewriter) openScope(locals []string) (closeScope func()) {
	outside := len(r.locals)
	r.locals = append(r.locals, locals...)
	return func() { r.locals = r.locals[:outside] }
}

func (r *rewriter) statements(body []ast.Stmt) []ast.Stmt {
	for i, s := range body {
		body[i] = r.statement(s)
	}
	return body
}

func (r *rewriter) statement(s ast.Stmt) ast.Stmt {
	defer r.leave()
	if !r.enter(s.Line()) {
		return s
	}
	switch s := s.(type) {
	case *ast.AssignStmt:
		return r.assignment(s.Line(), s.Lhs, s.Rhs)
	case *ast.FuncDefStmt:
		return r.definition(s)
	case *ast.LocalAssignStmt:
		r.declaration(s)
	case *ast.FuncCallStmt:
		s.Expr = r.expr(s.Expr)
	case *ast.ReturnStmt:
		r.exprs(s.Exprs)
	case *ast.DoBlockStmt:
		r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition = r.expr(s.Condition)
		r.block(s.Then)
		r.block(s.Else)
	case *ast.WhileStmt, *ast.RepeatStmt, *ast.NumberForStmt, *ast.GenericForStmt:
		return r.loop(s)
	case *ast.GotoStmt, *ast.LabelStmt:
		r.fail(s.Line(), "Lua 5.1 has no goto")
	}
	return s
}

// declaration rewrites a local statement. In "local f = function" the body must not see the new f, but
// the code generator treats it like "local function f". An extra nil value prevents that. The parser
// distinguishes the two forms only by giving "local function" a last line.
func (r *rewriter) declaration(s *ast.LocalAssignStmt) {
	if s.LastLine() != 0 {
		r.locals = append(r.locals, s.Names...)
		r.exprs(s.Exprs)
		return
	}
	r.exprs(s.Exprs)
	r.locals = append(r.locals, s.Names...)
	if len(s.Exprs) == 1 {
		if _, ok := s.Exprs[0].(*ast.FunctionExpr); ok {
			s.Exprs = append(s.Exprs, at(s.Line(), &ast.NilExpr{}))
		}
	}
}

// definition rewrites "function f() end" as the assignment "f = function() end".
func (r *rewriter) definition(s *ast.FuncDefStmt) ast.Stmt {
	line := s.Line()
	target := s.Name.Func
	if target == nil { // it is "function object:method() end"
		target = at(line, &ast.AttrGetExpr{Object: s.Name.Receiver, Key: text(line, s.Name.Method)})
		s.Func.ParList.Names = slices.Insert(s.Func.ParList.Names, 0, "self")
	}
	return r.assignment(line, []ast.Expr{target}, []ast.Expr{s.Func})
}

// assignment evaluates all the operands into temporaries, and then assigns from right to left. The code
// generator would overwrite a local as soon as it had computed the local's value, or even a part of
// that value, while the rest of the statement may still need the old one.
func (r *rewriter) assignment(line int, targets, values []ast.Expr) ast.Stmt {
	r.exprs(values)
	for i, target := range targets {
		targets[i] = r.target(target)
	}
	if len(targets) == 1 && len(values) == 1 {
		_, isField := targets[0].(*ast.AttrGetExpr)
		_, isArithmetic := values[0].(*ast.ArithmeticOpExpr)
		if isField || isArithmetic {
			return r.assign(line, targets[0], values[0])
		}
	}
	var names []string
	var operands []ast.Expr
	temporary := func() ast.Expr {
		names = append(names, fmt.Sprintf("(%d)", len(names)))
		return name(line, names[len(names)-1])
	}
	for _, target := range targets {
		if field, ok := target.(*ast.AttrGetExpr); ok {
			operands = append(operands, field.Object, field.Key)
			field.Object, field.Key = temporary(), temporary()
		}
	}
	var body []ast.Stmt
	for _, target := range targets {
		body = append(body, r.assign(line, target, temporary()))
	}
	body = append(body, declare(line, names, append(operands, values...)...))
	slices.Reverse(body)
	return scope(line, body...)
}

// target rewrites the target of an assignment. A global becomes a field of the table of globals, so the
// result is always a local or a field.
func (r *rewriter) target(e ast.Expr) ast.Expr {
	if id, ok := e.(*ast.IdentExpr); ok && r.isGlobal(id.Value) {
		return at(e.Line(), &ast.AttrGetExpr{Object: name(e.Line(), Globals), Key: text(e.Line(), id.Value)})
	}
	return r.expr(e)
}

func (r *rewriter) assign(line int, target, value ast.Expr) ast.Stmt {
	if field, ok := target.(*ast.AttrGetExpr); ok {
		return at(line, &ast.FuncCallStmt{Expr: r.callOperator(line, Store, field.Object, field.Key, single(value))})
	}
	return at(line, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{value}})
}
