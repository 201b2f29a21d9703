package fsm_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
)

// fullEntry has a value of its own in every field.
func fullEntry() fsm.Entry {
	return fsm.Entry{
		Term: math.MaxUint64, Base: 2, Time: math.MaxInt64, Rewind: true, ClusterVersion: 1, OverMemory: true, MaxMemory: math.MaxInt64,
		Limits: command.Limits{String: 3, Command: 4, Args: math.MaxInt32}, DeleteBudget: fsm.Budget{Items: 6, Bytes: 7},
		Batches: []fsm.Batch{
			{ID: fsm.BatchID{Node: "n1", Boot: 8, Seq: 9}, Pipelines: []fsm.Pipeline{
				{Conn: 13, DB: 15, Seed: 10, Calls: []command.Call{parse([]string{"set", "", "\x00\xff\r\n"})}},
				pipeline("GET k", "FLUSHALL", "EXEC SET k v | GET k"),
			}},
			{ID: fsm.BatchID{Node: "n2", Boot: 11, Seq: 12}},
		},
	}
}

func TestEntrySurvivesItsEncoding(t *testing.T) {
	want := fullEntry()
	data := want.Encode()
	got, err := fsm.DecodeEntry(data)
	clear(data) // Raft may reuse the buffer
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	if got, err := fsm.DecodeBatch(want.Batches[0].Encode()); err != nil || !reflect.DeepEqual(got, want.Batches[0]) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want.Batches[0])
	}
}

func TestEntryOfAnotherLengthIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		data   []byte
		decode func([]byte) error
	}{
		"entry": {fullEntry().Encode(), func(b []byte) error { _, err := fsm.DecodeEntry(b); return err }},
		"batch": {fullEntry().Batches[0].Encode(), func(b []byte) error { _, err := fsm.DecodeBatch(b); return err }},
	} {
		padded := append(bytes.Clone(c.data), 0)
		for length := range len(padded) + 1 {
			if err := c.decode(padded[:length]); (err == nil) != (length == len(c.data)) {
				t.Errorf("%d bytes of a %s of %d: %v", length, name, len(c.data), err)
			}
		}
	}
}

func TestEntryThatCannotBeAppliedIsRefused(t *testing.T) {
	calling := func(line string) func(*fsm.Entry) {
		return func(e *fsm.Entry) { e.Batches[0].Pipelines[0].Calls[0].Args = strings.Fields(line) }
	}
	for name, c := range map[string]struct {
		change func(*fsm.Entry)
		newer  bool
	}{
		"a later cluster version": {func(e *fsm.Entry) { e.ClusterVersion = command.LatestVersion() + 1 }, true},
		"an unknown command":      {calling("NOSUCH k"), true},
		"a wrong arity":           {calling("GET"), true},
		"a connection's command":  {calling("HELLO 3"), true},
		"a nested transaction":    {func(e *fsm.Entry) { e.Batches[0].Pipelines[0] = pipeline("EXEC EXEC") }, false},
		"a call without a name":   {calling(""), false},
		"an unknown Touch":        {func(e *fsm.Entry) { e.Batches[0].Pipelines[0].Touch = command.TouchNone + 1 }, false},
		"a time before 1970":      {func(e *fsm.Entry) { e.Time = -1 }, false},
	} {
		e := fullEntry()
		c.change(&e)
		if _, err := fsm.DecodeEntry(e.Encode()); err == nil || errors.Is(err, fsm.ErrNewerRelease) != c.newer {
			t.Errorf("%s: got %v; want an error, that blames a newer release: %t", name, err, c.newer)
		}
	}
	if _, err := fsm.DecodeEntry([]byte{4}); !errors.Is(err, fsm.ErrNewerRelease) {
		t.Errorf("format 4: got %v, want %v", err, fsm.ErrNewerRelease)
	}
}

// FuzzDecodeEntry checks that what decodes also applies: an entry that crashed one
// node would crash them all, at every replay.
func FuzzDecodeEntry(f *testing.F) {
	const now = 1_800_000_000_990
	base := &node{Machine: fsm.New()}
	base.SetMembers(1, []string{"n1"})
	base.apply(base.entry(now, "SET a 1", "SET b v PX 3", "HSET h 0 1 1 v", "HSETEX h PX 3 FIELDS 1 2 v", "HSETEX i PX 5 FIELDS 1 0 v",
		"RPUSH l 0 1 2", "SADD s 0 1 2", "ZADD z 1 0 1 1 2 2", "WATCH b h", "CONFIG SET notify-keyspace-events AnocKESTIV"))

	f.Add(fullEntry().Encode())
	w := newWorkload(1)
	for _, template := range templates {
		e := base.entry(now+4, "GET a")
		e.Batches[0].Pipelines[0].Calls[0] = parse(w.expand(template))
		f.Add(e.Encode())
		if e.AwaitsScripts() {
			f.Add(rehearse(base.Machine, e).Encode())
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e, err := fsm.DecodeEntry(data)
		if err != nil {
			return
		}
		if again, err := fsm.DecodeEntry(e.Encode()); err != nil || !reflect.DeepEqual(again, e) {
			t.Fatalf("%+v comes back as %+v, %v", e, again, err)
		}
		// The entry's limit allows strings of 2 GiB, which is no fault, but slow.
		e.Limits.String = min(e.Limits.String, 1<<16)
		answering, silent := base.Fork(), base.Fork()
		answering.Apply(3, e.Term, e, everyone)
		silent.Apply(3, e.Term, e, nobody)
		sameState(t, "without replies", silent, answering)
		checkSound(t, answering)
	})
}
