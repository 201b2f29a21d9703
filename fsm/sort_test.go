package fsm_test

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/fsmtest"
)

func TestSortPatternsNeedTheRightToReadEveryKey(t *testing.T) {
	const (
		byDenied  = "ERR BY option of SORT denied due to insufficient ACL permissions."
		getDenied = "ERR GET option of SORT denied due to insufficient ACL permissions."
	)
	for _, c := range []struct{ rules, line, want string }{
		{"+@all ~l ~w*", "SORT l BY w*", byDenied},
		{"+@all ~l ~w*", "SORT_RO l GET #", getDenied},
		{"+@all ~l ~w*", "EXEC SORT l GET w*", "[" + getDenied + "]"},
		{"+@all ~l ~w*", "EVAL SORT,l,GET,w* 0", "[" + getDenied + "]"},
		{"+@all ~l", "SORT l BY nosort", "[1]"},
		{"+@all ~l", "SORT l STORE l STORE d", noKey},
		{"+@all %R~l %W~d", "SORT l STORE d", "1"},
		{"+@all %R~*", "SORT l BY w* GET w*", "[7]"},
		{"+@all %R~*", "SORT l STORE d", noKey},
		{"+@all ~l (+sort %R~*)", "SORT l GET w*", "[7]"},
		{"+@all ~l (+get ~*)", "SORT l GET w*", getDenied},
		{"+@all ~l ~d (+sort %R~*)", "SORT l GET w* STORE d", getDenied},
	} {
		d := fsmtest.New(start)
		d.Runner = plainRunner{}
		do(d, "RPUSH l 1", "SET w1 7", "ACL SETUSER ada on "+c.rules)
		d.User = d.Machine.Users().Named("ada").ID
		expect(t, c.line+" with "+c.rules, do(d, c.line), c.want)
	}
}
