package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
)

// changes applies an entry, and spells out what it lists: each key with its author, and
// a star for all keys.
func (n *node) changes(e fsm.Entry) string {
	listed := record{entry: e.Encode()}.outcome(n.Machine, nobody).Notices.Changes
	var words []string
	for _, c := range listed.Keys {
		words = append(words, fmt.Sprintf("%s/%d", c.Key, c.By))
	}
	if listed.All {
		words = append(words, "*")
	}
	return strings.Join(words, " ")
}

func TestChangesAreListedOnRequestAndAlterNothing(t *testing.T) {
	for line, want := range map[string]string{
		"SET new v":                "new/7",
		"APPEND s v":               "s/7",
		"PEXPIRE s 100":            "s/7",
		"DEL s none":               "s/7",
		"HSET wide a 1 b 2":        "wide/7",
		"RENAME s to":              "to/7 s/7",
		"COPY s to DB 1":           "to/7",
		"EXEC INCR a | RPUSH b x":  "a/7 b/7",
		"SET s v NX":               "",
		"GET due":                  "",
		"INCR due":                 "due/0 due/7",
		"HDEL some due":            "some/0",
		"DEL all":                  "all/0",
		"FLUSHDB":                  "*",
		"FLUSHALL":                 "*",
		"SWAPDB 0 1":               "*",
		"SWAPDB 1 1":               "",
		"PUBLISH channel a-letter": "",
	} {
		play := func(on bool) (*node, string) {
			n := newNode(t)
			n.write(start, "SET s v", "SET due 1 PX 1", "HSET some stays 1", "HSETEX some PX 1 FIELDS 1 due 1", "HSETEX all PX 1 FIELDS 1 due 1")
			n.SetSelf(n1)
			n.ReportChanges(on)
			e := n.entry(start+10, line)
			e.Batches[0].Pipelines[0].Conn = 7
			return n, n.changes(e)
		}
		asked, listed := play(true)
		unasked, unlisted := play(false)
		expect(t, line, listed, want)
		expect(t, line+", unasked", unlisted, "")
		sameState(t, line, asked.Machine, unasked.Machine)
	}
}

func TestOnlyThisBootsConnectionsAreAuthors(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET due v PX 1", "HSET h stays 1", "HSETEX h PX 2 FIELDS 2 a 1 b 1")
	n.SetSelf(fsm.BatchID{Node: "n1", Boot: 2})
	n.ReportChanges(true)
	n.Machine = restore(t, n.Machine, snapshot(n.Machine))
	e := n.entry(start + 10)
	e.DeleteBudget, e.Batches = everything, []fsm.Batch{
		batch(fsm.BatchID{Node: "n1", Boot: 1, Seq: 9}, "DEL h"),
		batch(fsm.BatchID{Node: "n1", Boot: 2, Seq: 1}, "SET own v"),
		batch(fsm.BatchID{Node: "n2", Boot: 2, Seq: 1}, "SET other v"),
	}
	for _, b := range e.Batches {
		b.Pipelines[0].Conn = 7
	}
	expect(t, "changes", n.changes(e), "due/0 h/0 own/7 other/0")
}
