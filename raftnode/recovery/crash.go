package recovery

import (
	"fmt"
	"log/slog"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/persistence"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

const crashAdvice = "this node died while it applied a log entry, and will now try it again. " +
	"If it was killed for another reason, there is nothing to do. If it dies again, see whether any member has applied the entry: " +
	"`tenure status` shows that for those that run, and `tenure verify DIR` for those that are stopped. " +
	"If one has, run SAVE on the leader, then erase this node, which rejoins. " +
	"If none has, stop all nodes and run `tenure recover --dir DIR --skip-entry %d` on each, which changes nothing and tells how to go on. " +
	"Only one node may then recover, and all the others must be erased before they start, or they will form a second cluster. " +
	"See \"When an entry ends a node\" in docs/operations.md"

// LogCrash names the entry in which an earlier process died, if there is one. It comes
// before Raft starts, as the entry may end this process too.
//
// The node goes on regardless. It cannot tell an entry that kills from a kill that fell in
// an entry, and to skip one by itself would be to diverge from the members that applied it.
func LogCrash(store persistence.Storage, logger *slog.Logger) {
	record := store.ApplyRecord()
	if record.CrashIndex <= store.Snapshot().Index {
		return
	}
	// To read it may be what ended the node.
	logger.Info("reading the log entry in which this node last died", "index", record.CrashIndex)
	var log raft.Log
	if store.GetLog(record.CrashIndex, &log) != nil {
		return
	}
	// An entry that is unreadable has only its position to show, and fails when it is applied.
	entry, _ := fsm.DecodeEntry(wire.AsString(log.Data))
	s := summarize(&log, entry)
	logger.Warn(fmt.Sprintf(crashAdvice, s.Index),
		"index", s.Index, "term", s.Term, "bytes", s.Bytes, "commands", s.Commands, "deaths", record.Crashes)
}
