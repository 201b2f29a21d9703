package compiler

import "github.com/yuin/gopher-lua/ast"

func (r *rewriter) loop(s ast.Stmt) ast.Stmt {
	line := s.Line()
	closuresBefore := r.closures
	switch loop := s.(type) {
	case *ast.WhileStmt:
		r.while(loop)
	case *ast.RepeatStmt:
		closeScope := r.openScope(nil)
		loop.Stmts = withJumpTarget(line, r.statements(loop.Stmts)...)
		loop.Condition = r.expr(loop.Condition)
		closeScope()
	case *ast.NumberForStmt:
		loop.Init = r.forValue(loop.Init, "initial value")
		loop.Limit = r.forValue(loop.Limit, "limit")
		if loop.Step != nil {
			loop.Step = r.forValue(loop.Step, "step")
		}
		r.block(loop.Stmts, loop.Name)
	case *ast.GenericForStmt:
		s = r.genericFor(loop)
	}
	if r.closures == closuresBefore {
		return s
	}
	r.work += functionWork
	return closingUpvalues(line, s)
}

// closingUpvalues wraps a loop that creates closures. In gopher-lua a break does not close the upvalues
// of the loop's locals, so the closures go on pointing at registers that are then reused. The end of a
// block does close them, provided that the block has a captured local of its own. So the loop becomes:
//
//	do
//		local captured
//		if false then local closure = function() return captured end end
//		loop
//	end
func closingUpvalues(line int, loop ast.Stmt) ast.Stmt {
	const captured = "(captured)"
	capture := at(line, &ast.FunctionExpr{
		ParList: &ast.ParList{},
		Stmts:   []ast.Stmt{at(line, &ast.ReturnStmt{Exprs: []ast.Expr{name(line, captured)}})},
	})
	never := at(line, &ast.IfStmt{
		Condition: at(line, &ast.FalseExpr{}),
		Then:      []ast.Stmt{declare(line, []string{"(closure)"}, capture)},
	})
	return scope(line, declare(line, []string{captured}), never, loop)
}

// withJumpTarget starts a loop's body with an instruction that does nothing. The code generator gives a
// backward jump the wrong destination if its target is another jump.
func withJumpTarget(line int, body ...ast.Stmt) []ast.Stmt {
	return append([]ast.Stmt{scope(line, declare(line, []string{"(target)"}))}, body...)
}

// while turns "while c do body end" into "while true do if c then body else break end end". The
// condition may begin with a jump, so it has to come after the jump target.
func (r *rewriter) while(s *ast.WhileStmt) {
	line := s.Line()
	test := at(line, &ast.IfStmt{
		Condition: r.expr(s.Condition),
		Then:      r.block(s.Stmts),
		Else:      []ast.Stmt{at(line, &ast.BreakStmt{})},
	})
	s.Condition = at(line, &ast.TrueExpr{})
	s.Stmts = withJumpTarget(line, test)
}

// forValue lets a string stand for a number, as in "for i = 1, ARGV[1]".
func (r *rewriter) forValue(e ast.Expr, role string) ast.Expr {
	switch e.(type) {
	case *ast.NumberExpr, *ast.UnaryLenOpExpr:
		return r.expr(e)
	}
	return r.callOperator(e.Line(), ForValue, r.expr(e), text(e.Line(), role))
}

// genericFor gives a for-in loop exactly three values. In "for k, v in next, t" the code generator
// would not set the missing third value to nil, but leave whatever its register held.
func (r *rewriter) genericFor(s *ast.GenericForStmt) ast.Stmt {
	line := s.Line()
	values := r.exprs(s.Exprs)
	s.Stmts = withJumpTarget(line, r.block(s.Stmts, s.Names...)...)
	if len(values) == 1 && isMultiple(values[0]) {
		return s
	}
	names := []string{"(iterator)", "(state)", "(control)"}
	s.Exprs = []ast.Expr{name(line, names[0]), name(line, names[1]), name(line, names[2])}
	return scope(line, declare(line, names, values...), s)
}
