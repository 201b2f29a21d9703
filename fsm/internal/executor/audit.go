package executor

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
)

// auditFlush follows a call that has replaced a database. It notes those of which the client's connection
// cannot tell whether they ran.
func (x *Executor) auditFlush(call command.Call) {
	var within events.Wrapper
	switch {
	case !x.OwnClient:
		return
	case x.inScript:
		within = events.WithinScript
	case x.StoresReply:
		within = events.WithinOnce
	case x.fromSource:
		within = events.WithinImport
	default:
		return
	}
	x.Journal.Audit(events.Flush{User: x.user.Name, DB: x.Selected(), Args: call.Args, Within: within})
}
