package clients

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/tenuredb/tenure/cluster-test/internal/harness"
	"github.com/tenuredb/tenure/internal/resptest"
)

const clientName = "failover-test"

// The libraries take turns, so that none lengthens another's pause.
func TestFailover(t *testing.T) {
	skipUnlessBuilt(t)
	if *kills < 1 {
		t.Fatalf("-kills is %d, want 1 or more", *kills)
	}
	var rows []string
	for _, l := range libraries() {
		if l.has("failover") {
			t.Run(l.name, func(t *testing.T) { rows = append(rows, l.name+"\t"+l.version(t)+"\t"+failOver(t, l).row()) })
		}
	}
	if len(rows) > 0 {
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintf(table, "\nlibrary\tversion\tkills\tmedian pause\tlongest\twrites\terrors\tfirst error\n%s\n\n", strings.Join(rows, "\n"))
		table.Flush()
	}
}

// failOver kills the node that one client uses, again and again, and restarts it each time.
func failOver(t *testing.T, l library) outcome {
	t.Helper()
	c := harness.Start(t, harness.Options{})
	// The leader comes first, so that a client loses its sentinel along with its master.
	followers := c.Followers()
	sentinels := strings.Join([]string{c.Others(followers...)[0].Addr, followers[0].Addr, followers[1].Addr}, ",")
	w := startWriter(t, l.with("failover", "tenure", sentinels, clientName))

	var result outcome
	for range *kills {
		c.StartAll()
		before := w.waitSteady(c)
		nodeInUse(c).Kill()
		after := w.waitSteady(c)
		result.pauses = append(result.pauses, longestPause(after[len(before)-1:]))
	}
	w.stop()
	result.writes = w.history()
	requirePresent(t, c.Leader(), result.writes)
	return result
}

// writing matches, in CLIENT LIST, a connection on which the program has just written.
// Redisson writes with PSETEX, between the scripts of a lock.
var writing = regexp.MustCompile(` name=` + clientName + ` .*\bidle=0 .*\bcmd=(set|psetex|eval|evalsha) `)

// nodeInUse asks the nodes which of them gets the program's writes.
func nodeInUse(c *harness.Cluster) *harness.Node {
	var used []*harness.Node
	c.WaitFor("the program to write to one node", func() error {
		used = slices.DeleteFunc(c.Live(), func(n *harness.Node) bool { return !writing.MatchString(n.Do("CLIENT LIST").Text) })
		if len(used) != 1 {
			return fmt.Errorf("it writes to %v", used)
		}
		return nil
	})
	return used[0]
}

// longestPause is the longest time between two acknowledgements. The first write must be one.
func longestPause(writes []write) time.Duration {
	var longest time.Duration
	last := writes[0].at
	for _, w := range writes {
		if w.acked {
			longest, last = max(longest, w.at.Sub(last)), w.at
		}
	}
	return longest
}

func requirePresent(t *testing.T, n *harness.Node, writes []write) {
	t.Helper()
	reads := make([]string, len(writes))
	for i := range writes {
		reads[i] = fmt.Sprint("GET failover:", i+1)
	}
	for i, v := range n.Pipeline(reads...) {
		if got := resptest.Format(v); writes[i].acked && got != strconv.Itoa(i+1) {
			t.Fatalf("write %d was acknowledged, but %s gives %s", i+1, reads[i], got)
		}
	}
}

// An outcome is what one library's caller saw.
type outcome struct {
	pauses []time.Duration
	writes []write
}

func (o outcome) row() string {
	pauses := slices.Sorted(slices.Values(o.pauses))
	n := len(pauses)
	median := (pauses[(n-1)/2] + pauses[n/2]) / 2
	return fmt.Sprintf("%d\t%d ms\t%d ms\t%s", n, median.Milliseconds(), pauses[n-1].Milliseconds(), countWrites(o.writes))
}

func failures(writes []write) []write {
	return slices.DeleteFunc(slices.Clone(writes), func(w write) bool { return w.acked })
}

// countWrites returns three cells of a table: the writes, those that failed, and the first error.
func countWrites(writes []write) string {
	failed := failures(writes)
	var first string
	if len(failed) > 0 {
		first = failed[0].err
	}
	return fmt.Sprintf("%d\t%d\t%.100s", len(writes), len(failed), first)
}
