package fsm_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// released counts the commands and subcommands that each released cluster version introduced.
// Never change a number. A release that has a new version adds it here.
var released = map[versions.Version]int{1: 279, 2: 5, 3: 50, 4: 0, 5: 0, 6: 11, 7: 67, 8: 12}

// During a rolling upgrade, an older node would stop at a command that it does not know.
func TestReleasedVersionsGainNoCommand(t *testing.T) {
	counts := map[versions.Version]int{}
	for _, spec := range fsmtest.Specs() {
		counts[max(spec.Since, versions.First)]++
	}
	next := slices.Max(slices.Collect(maps.Keys(released))) + 1
	for version, want := range released {
		if counts[version] != want {
			t.Errorf("cluster version %d was released with %d commands, not %d: the row of a new command needs Since: %d",
				version, want, counts[version], next)
		}
	}
}

// unlisted returns the commands with a handler whose names begin none of the lines.
func unlisted(lines []string) []*command.Spec {
	listed := map[*command.Spec]bool{}
	for _, line := range lines {
		words := strings.Fields(line)
		spec := command.Lookup(words[0])
		if len(spec.Subcommands) > 0 {
			spec = spec.Subcommand(words[1:])
		}
		listed[spec] = true
	}
	return slices.DeleteFunc(fsmtest.Specs(), func(spec *command.Spec) bool { return listed[spec] || !spec.HasHandler() })
}

// Each command on elements runs twice: while elements are overdue, and after they have been deleted.
func TestOverdueElementsMakeNoDifference(t *testing.T) {
	groups := []command.Group{command.GroupHash, command.GroupSet, command.GroupSortedSet}
	// These may pick other elements, as they draw among the overdue ones too.
	random := []string{"hrandfield", "srandmember", "zrandmember"}
	for _, elements := range []int{20, 600} {
		s := shape{prefix: "overdue:", elements: elements, overdue: true, repeats: 2}
		overdue, deleted := costlyData(s), costlyData(s)
		deleted.DeleteOverdue()
		run := func(d fsmtest.Driver, call command.Call) string {
			d.Machine = d.Machine.Fork()
			value := d.Run(call)
			d.DeleteOverdue()
			return text([]reply.Value{value}) + ", leaving " + d.Machine.Digest()
		}
		for example := range examples() {
			example += " "
			// Unlike M, member 1 is overdue.
			for _, example := range slices.Compact([]string{example, strings.ReplaceAll(example, " M ", " 1 ")}) {
				for call := range s.expand(example) {
					if slices.Contains(groups, call.Spec.Group) && !slices.Contains(random, call.Spec.Name) {
						expect(t, example, run(*overdue, call), run(*deleted, call))
					}
				}
			}
		}
	}
}
