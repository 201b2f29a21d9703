package simulation

import (
	"regexp"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
)

// stuckTransfer matches the two goroutines that the Raft library leaves blocked for good when a
// hand-over overlaps the loss of leadership. A node gets past that by restarting the library.
var stuckTransfer = regexp.MustCompile(`created by github\.com/hashicorp/raft\.\(\*Raft\)\.leaderLoop `)

// inBubble runs f under synctest. It returns the stacks of the goroutines that are then blocked
// for good, except those of a stuck hand-over.
func inBubble(t *testing.T, f func()) (leaked []string) {
	t.Helper()
	defer func() {
		// synctest panics here if goroutines are left. A panic inside the bubble ends the process.
		if recover() == nil {
			return
		}
		stacks := make([]byte, 16<<20)
		stacks = stacks[:runtime.Stack(stacks, true)]
		for stack := range strings.SplitSeq(string(stacks), "\n\n") {
			if strings.Contains(stack, "synctest bubble") && !stuckTransfer.MatchString(stack) {
				leaked = append(leaked, stack)
			}
		}
	}()
	synctest.Test(t, func(*testing.T) { f() })
	return nil
}
