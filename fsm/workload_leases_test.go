package fsm_test

import (
	"strconv"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

var leaseTemplates = []string{
	"LEASE ACQUIRE lease owner ms", "LEASE ACQUIRE lease owner ms BLOCK ms", "LEASE ACQUIRE lease owner 400 BLOCK 0",
	"LEASE RENEW lease owner ms", "LEASE RENEW lease owner ms", "LEASE RELEASE lease owner", "LEASE GET lease", "LEASE RAISE 7",
	"CL.THROTTLE key 2 300 1", "CL.THROTTLE key 0 1 1 field",

	"FENCED lease token guardable", "ONCE record ms guardable", "ONCE record ms guardable", "ONCE record 40 INCR a", "ONCE record ms EVAL script 0",
	"ONCE record ms FENCED lease token guardable", "FENCED lease token ONCE record ms guardable", "ONCE record ms",
	"EXEC ONCE record ms | command | EVAL script 0", "EXEC ONCE record 40 | HGETALL h | SPOP s", "EXEC FENCED lease token | command",
	"EXEC LEASE ACQUIRE lease owner 9 | FENCED lease token guardable", "EXEC command | ONCE record ms",
}

var leaseWords = vocabulary{
	"lease":  func(w *workload) []string { return []string{w.pick("k", "k", "k", "a")} },
	"record": func(w *workload) []string { return []string{w.pick("o", "o", "p", "b")} },
	"owner":  func(w *workload) []string { return []string{w.pick("me", "you")} },
	"token":  func(w *workload) []string { return []string{w.pick(w.token, w.token, w.token, "1")} },
}

func (w *workload) noteToken(m *fsm.Machine) {
	lease := fsmtest.Read(m, pipeline("LEASE GET k"), fsm.Moment{}, limits)[0]
	if len(lease.Items) > 0 {
		w.token = strconv.FormatInt(lease.Items[1].Int, 10)
	}
}

// guardable returns a command that ONCE and FENCED can wrap.
func (w *workload) guardable() []string {
	for {
		args := w.plain()
		call, _ := command.Parse(args)
		if call.CheckGuardable() == nil && call.Guard == nil {
			return args
		}
	}
}
