package fsm_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/events"
)

func announcing(t *testing.T, letters string) *node {
	t.Helper()
	n := newNode(t)
	n.write(start, "CONFIG SET notify-keyspace-events "+letters)
	return n
}

// messages applies an entry, and returns what it publishes.
func (n *node) messages(e fsm.Entry) []events.Message {
	return record{entry: e.Encode()}.outcome(n.Machine, nobody).Notices.Messages
}

func payloads(messages []events.Message) string {
	var all []string
	for _, m := range messages {
		all = append(all, m.Payload)
	}
	return strings.Join(all, " ")
}

func TestExpiryIsAnnouncedOnceAndInOrder(t *testing.T) {
	for name, c := range map[string]struct {
		reap  fsm.Budget
		lines []string
		want  string
	}{
		"a delete entry":            {everything, nil, "hexpired hexpired|1:a,1:b expired hexpired hexpired|1:c del"},
		"a write to the key":        {lines: []string{"INCR k", "INCR k"}, want: "expired incrby incrby"},
		"a write to a field":        {lines: []string{"HSET h a 1 b 1"}, want: "hexpired hexpired|1:a,1:b hset hset|1:a,1:b"},
		"a message after a write":   {lines: []string{"HDEL h a", "PUBLISH news x"}, want: "hexpired hexpired|1:a x"},
		"a write to a dead hash":    {lines: []string{"DEL i", "DEL i"}, want: "hexpired hexpired|1:c del"},
		"the last live field's end": {lines: []string{"HDEL h z"}, want: "hexpired hexpired|1:a,1:b hdel hdel|1:z del"},
		"a read":                    {lines: []string{"GET k", "HGET h a"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := announcing(t, "KSA")
			n.write(start, "HSETEX h PX 1 FIELDS 1 a 1", "HSETEX h PX 2 FIELDS 1 b 1", "HSET h z 1", "SET k 1 PX 3", "HSETEX i PX 4 FIELDS 1 c 1")
			n.Machine = restore(t, fsm.New(), snapshot(n.Machine))
			e := n.entry(start+10, c.lines...)
			e.DeleteBudget = c.reap
			expect(t, "events", payloads(n.messages(e)), c.want)
		})
	}
}

func TestDeadHashGoesAlikeWhoeverListens(t *testing.T) {
	fields := len(strings.Fields(manyFields())) / 2
	for letters, named := range map[string]int{"K": 0, "KA": 0, "Ih": fields} {
		n := announcing(t, letters)
		n.write(start, "HSETEX h PX 1 FIELDS "+strconv.Itoa(fields)+manyFields())
		items := slices.DeleteFunc(n.messages(n.entry(start+10, "DEL h")), func(m events.Message) bool {
			return !strings.HasPrefix(m.Channel, "__subkeyspaceitem")
		})
		expect(t, letters+": fields named", len(items), named)
		expect(t, letters+": fields counted", n.Stats(0).Expired.Elements, uint64(fields))
		expect(t, letters+": keys counted", n.Stats(0).Expired.Keys, 0)
		expect(t, letters+": the digest", n.Digest(), fsm.New().Digest())
	}
}

func TestLongKeyIsNotRepeatedForEachField(t *testing.T) {
	key, fields := strings.Repeat("k", 1<<20), len(strings.Fields(manyFields()))/2
	n := announcing(t, "AKESTIV")
	write := n.entry(start, "HSETEX "+key+" PX 1 FIELDS "+strconv.Itoa(fields)+manyFields(), "HSET small a 1 b 2")
	sweep := n.entry(start + 10)
	sweep.DeleteBudget = everything
	for last, e := range []fsm.Entry{write, sweep} {
		size, messages := 0, n.messages(e)
		for _, m := range messages {
			size += len(m.Channel) + len(m.Payload)
		}
		if size < len(key) || size > 12*len(key) {
			t.Errorf("entry %d publishes %d bytes, about a key of %d", last, size, len(key))
		}
		small := events.Message{Channel: "__subkeyspaceitem@0__:small\nb", Payload: "hset"}
		expect(t, "another command's items", slices.Contains(messages, small), last == 0)
	}
}

func TestSilentEventsAllocateNothing(t *testing.T) {
	allocations := func(sets int) float64 {
		n := newNode(t)
		e := n.entry(start, slices.Repeat([]string{"SET key value"}, sets)...)
		return testing.AllocsPerRun(10, func() {
			e.Batches[0].ID.Seq++
			n.Apply(n.Progress().Index+1, 1, e, nobody)
		})
	}
	expect(t, "allocations of 100 more SETs, which copy their values", allocations(101)-allocations(1), 100)
}
