package fsm_test

import (
	"fmt"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
)

// importSteps is how many steps a run of the import takes in a workload. Few enough that most of a log is outside following mode.
const importSteps = 7

// importStep returns the next of the calls with which a run follows a source, and then cuts over or aborts.
func (w *workload) importStep() []command.Call {
	run, step := fmt.Sprint("run", w.imported/importSteps), w.imported%importSteps
	w.imported++
	var lines []string
	switch {
	case step == 0:
		lines = []string{"IMPORT BEGIN " + run + " old:6379 FORCE", "EXEC IMPORT APPLY " + run + " 1 SOURCES 1 main AT main id 0 0"}
	case step < importSteps-1: // the second transaction is a repeat
		head := fmt.Sprint("EXEC IMPORT APPLY ", run, " ", step+1, w.pick(" ", " SOURCES 1 main "), "AT main id ", w.index, " db")
		lines = []string{head + " | command | SELECT db | command", head + " | command"}
	default:
		lines = []string{
			"IMPORT REQUEST token ms", "IMPORT REFUSE " + run + " " + w.pick("token", "other") + " busy",
			fmt.Sprint("IMPORT FINISH ", run, " ", importSteps-1, " token"), "IMPORT STATUS", "IMPORT ABORT",
		}
	}
	calls := make([]command.Call, len(lines))
	for i, line := range lines {
		calls[i] = parse(w.expand(strings.TrimSpace(line)))
	}
	return calls
}

// isImportDue reports whether a pipeline is to end with an importStep. Once a run has begun, they come quickly.
func (w *workload) isImportDue() bool {
	return w.index > 20 && (w.oneIn(150) || w.imported%importSteps > 0 && w.oneIn(2))
}
