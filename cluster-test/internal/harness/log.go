package harness

import (
	"fmt"
	"os"
	"regexp"
	"time"
)

// Log returns what the node's latest process has written so far.
func (n *Node) Log() string {
	n.cluster.tb.Helper()
	runs := launchNote.Split(n.wholeLog(), -1)
	return anyNote.ReplaceAllString(runs[len(runs)-1], "")
}

var (
	anyNote    = regexp.MustCompile(`(?m)^--- .*\n`)
	launchNote = regexp.MustCompile(`(?m)^--- \S+ tenure .*\n`)
	crash      = regexp.MustCompile(`(?m)^(panic: |fatal error: |WARNING: DATA RACE)(.*\n){1,40}`)
)

// note records what the test did to the node, as a line in the node's own log.
func (n *Node) note(text string) {
	fmt.Fprintf(n.log, "--- %s %s\n", time.Now().Format("15:04:05.000"), text)
}

func (n *Node) wholeLog() string {
	n.cluster.tb.Helper()
	data, err := os.ReadFile(n.log.Name())
	if err != nil {
		n.cluster.tb.Fatal(err)
	}
	return string(data)
}
