package fsm_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/fsmtest"
)

// Within one entry SETRANGE writes in place. Run one to an entry, each makes a copy.
func TestWritesInPlaceChangeNoReplyAndNoOtherKey(t *testing.T) {
	others := []string{
		"GET K", "GETEX K", "MGET a b", "GETRANGE K 0 20", "GETRANGE K 0 1500", "STRLEN K", "APPEND K z", "GETDEL K", "GETSET K v",
		"COPY a b REPLACE", "COPY b a REPLACE", "RENAME a b", "RENAME b a", "EXPIRE K 100", "COPY K a DB 1 REPLACE", "MOVE K 1", "SWAPDB 0 1",
	}
	rapid.Check(t, func(r *rapid.T) {
		var lines []string
		for i := range 40 {
			line := fmt.Sprint("SETRANGE K ", rapid.SampledFrom([]int{0, 3, 1023, 1990, 2003}).Draw(r, "offset"), " p", i)
			if rapid.IntRange(0, 2).Draw(r, "kind") == 0 {
				line = rapid.SampledFrom(others).Draw(r, "line")
			}
			lines = append(lines, strings.ReplaceAll(line, "K", rapid.SampledFrom([]string{"a", "a", "b"}).Draw(r, "key")))
		}
		together, apart := fsmtest.New(start), fsmtest.New(start)
		got, want := text(repliesOf(together.Commit(entryOf(together, pipeline(lines...).Calls...))[0])), do(apart, lines...)
		if got != want || together.Machine.Digest() != apart.Machine.Digest() {
			r.Fatalf("got %q, want %q, or the data differs", got, want)
		}
	})
}

func TestATransactionCopiesAStringOnceForManyWrites(t *testing.T) {
	d := withLargeKeys()
	fork := d.Machine.Fork()
	digest := fork.Digest()
	e := proposed(d, []string{transaction(repeated(1000, "SETRANGE blob # y", "GETRANGE blob # #", "STRLEN blob"))})
	answers, work, _ := d.Machine.Measure(e)
	expect(t, "the replies", len(answers[0].Replies[0].Items), 3000)
	expect(t, fmt.Sprintf("it takes %d, which is little", work), work < fsm.EntryBudget, true)
	d.Commit(e)
	expect(t, "an earlier fork", fork.Digest(), digest)
}
