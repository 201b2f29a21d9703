package command

import (
	"testing"

	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// These 34 MB of entries would make a reply of 2 GB.
func TestATooLargeRangeIsRefusedBeforeItIsBuilt(t *testing.T) {
	if testing.Short() {
		t.Skip("long, and on one goroutine")
	}
	tx, fields := newTx(1), make([]string, 1_000_000)
	s, _ := tx.Stream("x")
	for ms := range uint64(34) {
		s.Append(streamID{Ms: ms + 1}, fields)
	}
	for name, run := range map[string]func() reply.Value{
		"XRANGE": func() reply.Value { return streamRange(keyspace.Tail)(tx, Args{"x", "-", "+"}) },
		"XINFO":  func() reply.Value { return xinfoStream(tx, Args{"STREAM", "x", "FULL", "COUNT", "0"}) },
	} {
		got := run()
		if got.Text != "ERR the command ran, but its reply is larger than the limit of 512 MiB" {
			t.Errorf("%s built a reply of %d bytes", name, got.Size())
		}
	}
}
