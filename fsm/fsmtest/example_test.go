package fsmtest

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
)

func TestExamplesFollowFromTheSyntax(t *testing.T) {
	for name, want := range map[string]string{
		"dbsize":          "DBSIZE",
		"set":             "SET S V",
		"del":             "DEL ( K )",
		"object|encoding": "OBJECT ENCODING K",
		"hset":            "HSET H ( M V )",
		"hexpire":         "HEXPIRE H 1 FIELDS N ( M )",
		"linsert":         "LINSERT L BEFORE V V",
		"zadd":            "ZADD Z ( 1 M )",
		"zunionstore":     "ZUNIONSTORE D N ( Z )",
		"xadd":            "XADD X * ( M V )",
	} {
		if got := Example(command.Lookup(name)); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
