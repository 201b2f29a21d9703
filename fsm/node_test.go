package fsm_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/fsmtest"
	"github.com/tenuredb/tenure/fsm/reply"
)

// start is the time at which the unit tests begin.
const start = 1000

var limits = command.DefaultLimits()

// A node is a machine with the members n1 and n2, whose entries a test makes itself.
type node struct {
	*fsm.Machine
	t   *testing.T
	seq uint64
}

func newNode(t *testing.T) *node {
	t.Helper()
	n := &node{Machine: fsm.New(), t: t}
	n.SetMembers(1, []string{"n1", "n2"})
	return n
}

func pipeline(lines ...string) (p fsm.Pipeline) {
	for _, line := range lines {
		p.Calls = append(p.Calls, parse(strings.Fields(line)))
	}
	return p
}

func batch(id fsm.BatchID, lines ...string) fsm.Batch {
	return fsm.Batch{ID: id, Pipelines: []fsm.Pipeline{pipeline(lines...)}}
}

// entry returns an entry of term 1, with a new batch from n1 if there are lines.
func (n *node) entry(time int64, lines ...string) fsm.Entry {
	e := fsm.Entry{Term: 1, Time: time, Limits: limits}
	if n.seq++; len(lines) > 0 {
		e.Batches = []fsm.Batch{batch(fsm.BatchID{Node: "n1", Boot: 1, Seq: n.seq}, lines...)}
	}
	return e
}

// apply applies e at the next index, in term 1.
func (n *node) apply(e fsm.Entry) []fsm.Result {
	return record{entry: e.Encode()}.apply(n.Machine, everyone)
}

// write applies commands that must succeed, and returns their replies as text.
func (n *node) write(time int64, lines ...string) string {
	n.t.Helper()
	result := n.apply(n.entry(time, lines...))[0]
	if result.Status != fsm.Applied || slices.ContainsFunc(repliesOf(result), reply.Value.IsError) {
		n.t.Fatalf("%q: status %d, replies %s", lines, result.Status, text(repliesOf(result)))
	}
	return text(repliesOf(result))
}

func (n *node) reap(time int64, budget fsm.Budget) {
	e := n.entry(time)
	e.DeleteBudget = budget
	n.apply(e)
}

func (n *node) read(time int64, lines ...string) string {
	return text(fsmtest.Read(n.Machine, pipeline(lines...), fsm.Moment{Time: time, Era: n.Progress().Era}, limits))
}

func text(values []reply.Value) string {
	words := make([]string, len(values))
	for i, v := range values {
		switch {
		case v.Kind == reply.KindNull || v.Kind == reply.KindNullArray:
			words[i] = "nil"
		case v.Kind == reply.KindInt:
			words[i] = strconv.FormatInt(v.Int, 10)
		case v.Kind == reply.KindChunked:
			words[i] = v.Joined()
		case v.Kind >= reply.KindArray:
			words[i] = "[" + text(v.Items) + "]"
		default:
			words[i] = cmp.Or(v.Text, `""`)
		}
	}
	return strings.Join(words, " ")
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// repliesOf returns the replies to all the pipelines of a batch, in order.
func repliesOf(result fsm.Result) (replies []reply.Value) {
	for _, answer := range result.Answers {
		replies = append(replies, answer.Replies...)
	}
	return replies
}
