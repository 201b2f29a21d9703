package recovery

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
)

// An EntrySummary describes a log entry to an operator. It has no key or value.
type EntrySummary struct {
	Index, Term uint64
	Bytes       int
	// Commands names and counts the commands, the most frequent first: "SETRANGE x300, EXEC".
	Commands string
}

func (s EntrySummary) String() string {
	return fmt.Sprintf("entry %d of term %d (%d bytes: %s)", s.Index, s.Term, s.Bytes, s.Commands)
}

// summarize describes log, whose data is entry. The names come from the command table.
func summarize(log *raft.Log, entry fsm.Entry) EntrySummary {
	counts := map[string]int{}
	for _, batch := range entry.Batches {
		for _, p := range batch.Pipelines {
			countCommands(counts, p.Calls)
		}
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	var parts []string
	for _, name := range names {
		part := strings.ToUpper(name)
		if counts[name] > 1 {
			part += fmt.Sprint(" x", counts[name])
		}
		parts = append(parts, part)
	}
	if entry.DeleteBudget.Items > 0 {
		parts = append(parts, "the deletion of expired items")
	}
	return EntrySummary{log.Index, log.Term, len(log.Data), cmp.Or(strings.Join(parts, ", "), "no commands")}
}

// countCommands counts calls by name, and also those within transactions and scripts. It leaves
// out the stand-ins for deferred calls, which have the form of scripts.
func countCommands(counts map[string]int, calls []command.Call) {
	for _, call := range calls {
		if call.IsStandIn() {
			continue
		}
		for g := range call.Guard.All() {
			counts[g.Spec.Name]++
		}
		if !call.IsBareGuard() {
			counts[call.Spec.Name]++
		}
		if call.Body != nil {
			countCommands(counts, call.Body.Calls)
		}
	}
}
