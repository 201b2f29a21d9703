package fsm_test

import (
	"testing"

	"github.com/tenuredb/tenure/fsm"
)

// The answers of an empty transaction.
const held, broken = "[]", "nil"

// speak applies one pipeline of a connection, and returns its replies as text.
func (n *node) speak(time int64, id fsm.BatchID, conn uint64, lines ...string) string {
	e := n.entry(time)
	id.Seq = n.seq
	e.Batches = []fsm.Batch{batch(id, lines...)}
	e.Batches[0].Pipelines[0].Conn = conn
	return text(repliesOf(n.apply(e)[0]))
}

var n1, n2 = fsm.BatchID{Node: "n1", Boot: 1}, fsm.BatchID{Node: "n2", Boot: 1}

func TestWatchBelongsToOneConnectionOfOneNode(t *testing.T) {
	n := newNode(t)
	n.speak(start, n2, 7, "WATCH k")
	n.write(start, "SET k v")
	expect(t, "another connection", n.speak(start, n2, 8, "EXEC"), held)
	expect(t, "the same number on another node", n.speak(start, n1, 7, "EXEC"), held)
	expect(t, "the watcher", n.speak(start, n2, 7, "EXEC DEL k"), broken)
	expect(t, "the key", n.read(start, "GET k"), "v")
}

func TestWatchesEndAndLeaveNothing(t *testing.T) {
	for name, end := range map[string]func(*node){
		"EXEC":          func(n *node) { n.speak(start, n2, 7, "EXEC") },
		"UNWATCH":       func(n *node) { n.speak(start, n2, 7, "UNWATCH") },
		"the next boot": func(n *node) { n.speak(start, fsm.BatchID{Node: "n2", Boot: 2}, 1, "PING") },
		"removal":       func(n *node) { record{members: []string{"n1"}}.apply(n.Machine, nobody) },
	} {
		t.Run(name, func(t *testing.T) {
			play := func(first string) *node {
				n := newNode(t)
				n.speak(start, n1, 7, "WATCH written")
				n.speak(start, n2, 7, first)
				n.write(start, "SET written v")
				end(n)
				return n
			}
			n := play("WATCH written untouched")
			sameState(t, "against a connection that never watched", n.Machine, play("PING").Machine)
			expect(t, "another node's watch", n.speak(start, n1, 7, "EXEC"), broken)
		})
	}
}

func TestWatchesSurviveASnapshot(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET timed v PX 10", "HSET h stays 1", "HSETEX h PX 10 FIELDS 1 goes 1")
	cases := []struct{ key, want string }{
		{"quiet", held}, {"before", broken}, {"after", broken}, {"elsewhere", held}, {"timed", broken}, {"h", broken},
	}
	for i, c := range cases {
		n.speak(start, n2, uint64(i), "WATCH "+c.key)
	}
	n.write(start, "SET before v")
	n.Machine = restore(t, fsm.New(), snapshot(n.Machine))
	n.write(start, "SET after v", "SELECT 1", "SET elsewhere v")
	for i, c := range cases {
		expect(t, c.key, n.speak(start+11, n2, uint64(i), "EXEC"), c.want)
	}
}

func TestRewindMendsNoWatch(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET gone v PX 10", "SET alive v PX 1000")
	n.speak(start, n2, 1, "WATCH gone")
	n.speak(start, n2, 2, "WATCH alive")
	n.reap(start+100, everything)
	e := n.entry(start)
	e.Rewind = true
	n.apply(e)
	expect(t, "state time", n.Progress().Time, start)
	expect(t, "the key that expired", n.speak(start, n2, 1, "EXEC"), broken)
	expect(t, "the key that did not", n.speak(start, n2, 2, "EXEC"), held)
}

func TestDeletingWhatWasOverdueAtWatchBreaksNothing(t *testing.T) {
	n := newNode(t)
	n.write(start, "SET k v PX 10", "HSET h stays 1", "HSETEX h PX 10 FIELDS 1 goes 1")
	n.speak(start+11, n2, 1, "WATCH k h")
	n.reap(start+11, everything)
	expect(t, "EXEC", n.speak(start+11, n2, 1, "EXEC"), held)
}
