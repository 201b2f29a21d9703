package simdisk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/raft"

	"github.com/tenuredb/tenure/persistence"
)

// An operation draws its arguments from the state before it, and is then done to both stores.
type operation func(r *rand.Rand, before observation) func(persistence.Storage) error

// operations are what Raft and a node do to their storage.
var operations = []operation{appendEntries, appendEntries, truncate, takeSnapshot, compact, castVote, changeIdentity, applyEntry}

func TestModelAgreesWithTheRealStore(t *testing.T) {
	const seeds, steps = 4, 120
	for seed := range uint64(seeds) {
		synctest.Test(t, func(t *testing.T) {
			dir, disk, r := t.TempDir(), New("n1"), rand.New(rand.NewPCG(seed, 0))
			openBoth := func() (model, actual persistence.Storage) {
				actual, err := persistence.Open(dir, "n1", func(err error) { t.Fatal(err) })
				if err != nil {
					t.Fatal(err)
				}
				return open(t, disk), actual
			}
			model, actual := openBoth()
			defer func() { _ = actual.Close() }()
			for step := range steps {
				var err error
				if r.IntN(10) == 0 {
					err = errors.Join(model.Close(), actual.Close())
					model, actual = openBoth()
				} else {
					do := operations[r.IntN(len(operations))](r, observe(actual))
					err = errors.Join(do(model), do(actual))
				}
				if diff := cmp.Diff(observe(actual), observe(model)); diff != "" || err != nil {
					t.Fatalf("seed %d, step %d: %v (-real +model)\n%s", seed, step, err, diff)
				}
			}
		})
	}
}

// An observation is all that a node can read from its storage, except for what is random or timed.
type observation struct {
	Identity       persistence.Identity
	Empty          bool
	Term, VoteTerm uint64
	VotedFor       string
	First, Last    uint64
	Entries        []string
	Snapshot       raft.SnapshotMeta
	SnapshotData   string
	Applying       persistence.ApplyRecord
}

func (o observation) end() uint64 { return max(o.Last, o.Snapshot.Index) }

func observe(s persistence.Storage) observation {
	o := observation{Identity: s.Identity(), Empty: s.Empty(), Term: s.Term(), Applying: s.ApplyRecord()}
	o.Identity.Incarnation = ""
	o.VoteTerm, _ = s.GetUint64([]byte(keyVoteTerm))
	votedFor, _ := s.Get([]byte(keyVotedFor))
	o.VotedFor = string(votedFor)
	o.First, _ = s.FirstIndex()
	o.Last, _ = s.LastIndex()
	if list, _ := s.Snapshots().List(); len(list) > 0 {
		o.Snapshot = *list[0]
		o.Snapshot.ID = ""
	}
	_ = s.LoadSnapshot(func(r io.Reader) error {
		data, err := io.ReadAll(r)
		o.SnapshotData = string(data)
		return err
	})
	for index := range o.end() + 2 {
		var entry raft.Log
		if s.GetLogOrStub(index, &entry) != nil {
			continue
		}
		text := fmt.Sprint(entry.Index, entry.Term, entry.Type, len(entry.Data), persistence.EntrySize(&entry))
		if whole, err := s.Load(&entry); err == nil {
			text += fmt.Sprintf(" loads as %d %.8q", len(whole.Data), whole.Data)
		}
		o.Entries = append(o.Entries, text)
	}
	return o
}

func appendEntries(r *rand.Rand, before observation) func(persistence.Storage) error {
	var entries []*raft.Log
	for i := range 1 + r.Uint64N(4) {
		size := []int{0, 20, 20, 20, minStubbedBytes - 1, minStubbedBytes}[r.IntN(6)]
		entries = append(entries, &raft.Log{
			Index: before.end() + 1 + i, Term: 1 + r.Uint64N(2),
			Type: []raft.LogType{raft.LogCommand, raft.LogCommand, raft.LogConfiguration}[r.IntN(3)],
			Data: bytes.Repeat([]byte{byte('a' + r.IntN(26))}, size),
		})
	}
	return func(s persistence.Storage) error { return s.StoreLogs(entries) }
}

func truncate(r *rand.Rand, before observation) func(persistence.Storage) error {
	from := before.Last - min(before.Last, r.Uint64N(3))
	return func(s persistence.Storage) error {
		if from <= before.Snapshot.Index {
			return nil // Raft truncates only what is not committed
		}
		return s.DeleteRange(from, before.Last)
	}
}

// takeSnapshot stands for the node's own and the leader's. It may be older than the latest, be
// beyond the log or conflict with it, and is sometimes cancelled.
func takeSnapshot(r *rand.Rand, before observation) func(persistence.Storage) error {
	index, term, data, cancel := max(before.end(), 6)+3-r.Uint64N(8), 1+r.Uint64N(2), fmt.Sprint(r.Uint64()), r.IntN(5) == 0
	members := raft.Configuration{Servers: []raft.Server{{ID: "n1", Address: raft.ServerAddress(data)}}}
	return func(s persistence.Storage) error {
		sink, err := s.Snapshots().Create(1, index, term, members, 1, nil)
		if err != nil {
			return err
		}
		defer s.Reconcile()
		_, err = io.WriteString(sink, data)
		if cancel || index == before.Snapshot.Index { // the real store names a snapshot by the time, which stands still here
			return errors.Join(err, sink.Cancel())
		}
		return errors.Join(err, sink.Close())
	}
}

func compact(r *rand.Rand, before observation) func(persistence.Storage) error {
	index := before.end() - min(before.end(), r.Uint64N(8))
	return func(s persistence.Storage) error {
		s.Compact(index)
		return s.Shrink()
	}
}

// castVote does the first few steps of an election.
func castVote(r *rand.Rand, before observation) func(persistence.Storage) error {
	term, raised, candidate, steps := before.Term+1, r.Uint64N(before.Term+3), fmt.Sprint("n", r.IntN(3)), r.IntN(3)
	return func(s persistence.Storage) error {
		err := s.SetUint64([]byte(keyTerm), term)
		s.RaiseTerm(raised)
		if steps > 0 {
			err = errors.Join(err, s.SetUint64([]byte(keyVoteTerm), term))
		}
		if steps > 1 {
			err = errors.Join(err, s.Set([]byte(keyVotedFor), []byte(candidate)))
		}
		return err
	}
}

func changeIdentity(r *rand.Rand, _ observation) func(persistence.Storage) error {
	cluster, addrs, raise := fmt.Sprint("c", r.IntN(9)), r.Perm(2 * maxAddrs)[:3], r.IntN(8) == 0
	journaled := r.IntN(4) == 0
	return func(s persistence.Storage) error {
		s.SetCluster(cluster)
		for _, addr := range addrs {
			s.NoteAddr(fmt.Sprint("n1:", addr))
		}
		if raise {
			s.AllowEntryFiles()
		}
		if journaled {
			s.AllowJournal()
		}
		return nil
	}
}

// applyEntry begins an entry, and may finish or cancel it.
func applyEntry(r *rand.Rand, _ observation) func(persistence.Storage) error {
	index, outcome := 1+r.Uint64N(2), r.IntN(4)
	return func(s persistence.Storage) error {
		crashIndex := s.ApplyRecord().CrashIndex
		s.BeginApply(index)
		switch outcome {
		case 0:
			s.CancelApply()
		case 1:
			cleared := s.EndApply(index)
			if cleared != (s.ApplyRecord().CrashIndex != crashIndex) {
				return fmt.Errorf("EndApply(%d) returned %v with the crash index %d", index, cleared, crashIndex)
			}
		}
		return nil
	}
}
