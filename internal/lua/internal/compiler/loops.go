package compiler

import "github.com/yuin/gopher-lua/ast"

func (r *rewriter) loop(s ast.Stmt) ast.Stmt {
	line, closures := s.Line(), r.closures
	switch loop := s.(type) {
	case *ast.WhileStmt:
		r.while(loop)
	case *ast.RepeatStmt:
		closeScope := r.openScope(nil)
		loop.Stmts = landing(line, r.statements(loop.Stmts)...)
		loop.Condition = r.expr(loop.Condition)
		closeScope()
	case *ast.NumberForStmt:
		loop.Init, loop.Limit = r.forValue(loop.Init, "initial value"), r.forValue(loop.Limit, "limit")
		if loop.Step != nil {
			loop.Step = r.forValue(loop.Step, "step")
		}
		r.block(loop.Stmts, loop.Name)
	case *ast.GenericForStmt:
		s = r.genericFor(loop)
	}
	if r.closures == closures {
		return s
	}
	// A break leaves captured locals attached to registers that are then reused. The end
	// of a block with a captured local of its own detaches all of them.
	r.work += functionWork
	const captured = "(captured)"
	capture := at(line, &ast.FunctionExpr{
		ParList: &ast.ParList{},
		Stmts:   []ast.Stmt{at(line, &ast.ReturnStmt{Exprs: []ast.Expr{name(line, captured)}})},
	})
	never := at(line, &ast.IfStmt{
		Condition: at(line, &ast.FalseExpr{}),
		Then:      []ast.Stmt{declare(line, []string{"(closure)"}, capture)},
	})
	return scope(line, declare(line, []string{captured}), never, s)
}

// landing starts a loop's body with an instruction that does nothing. The compiler sends a
// backward jump astray if it lands on another jump.
func landing(line int, body ...ast.Stmt) []ast.Stmt {
	return append([]ast.Stmt{scope(line, declare(line, []string{"(landing)"}))}, body...)
}

// while moves the condition, which may begin with a jump, behind the landing.
func (r *rewriter) while(s *ast.WhileStmt) {
	line := s.Line()
	test := at(line, &ast.IfStmt{
		Condition: r.expr(s.Condition),
		Then:      r.block(s.Stmts),
		Else:      []ast.Stmt{at(line, &ast.BreakStmt{})},
	})
	s.Condition, s.Stmts = at(line, &ast.TrueExpr{}), landing(line, test)
}

// forValue lets a string stand for a number, as in "for i = 1, ARGV[1]".
func (r *rewriter) forValue(e ast.Expr, role string) ast.Expr {
	switch e.(type) {
	case *ast.NumberExpr, *ast.UnaryLenOpExpr:
		return r.expr(e)
	}
	return r.operate(e.Line(), ForValue, r.expr(e), text(e.Line(), role))
}

// genericFor gives the loop exactly three values. The compiler would leave the missing
// ones of "for k, v in next, t" as it found their registers.
func (r *rewriter) genericFor(s *ast.GenericForStmt) ast.Stmt {
	line, values := s.Line(), r.exprs(s.Exprs)
	s.Stmts = landing(line, r.block(s.Stmts, s.Names...)...)
	if len(values) == 1 && isMultiple(values[0]) {
		return s
	}
	names := []string{"(iterator)", "(state)", "(control)"}
	s.Exprs = []ast.Expr{name(line, names[0]), name(line, names[1]), name(line, names[2])}
	return scope(line, declare(line, names, values...), s)
}
