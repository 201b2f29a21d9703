package fsm_test

import (
	"bytes"
	"slices"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/command"
)

// A record is one position of a log: an entry of term 1, or a change of membership.
type record struct {
	members []string
	entry   []byte
}

func everyone(fsm.BatchID) bool { return true }
func nobody(fsm.BatchID) bool   { return false }

func (r record) apply(m *fsm.Machine, wanted func(fsm.BatchID) bool) []fsm.Result {
	return r.outcome(m, wanted).Results
}

// outcome applies the record that follows the machine's last.
func (r record) outcome(m *fsm.Machine, wanted func(fsm.BatchID) bool) fsm.Outcome {
	index := m.Progress().Index + 1
	if r.members != nil {
		m.SetMembers(index, r.members)
		return fsm.Outcome{}
	}
	e, err := fsm.DecodeEntry(r.entry)
	if err != nil {
		panic(err)
	}
	return m.Apply(index, 1, e, wanted)
}

func replay(log []record) *fsm.Machine {
	m := fsm.New()
	for _, r := range log {
		r.apply(m, nobody)
	}
	return m
}

// snapshot returns the whole state as bytes: two machines are equal if these are.
func snapshot(m *fsm.Machine) []byte {
	var b bytes.Buffer
	if err := m.WriteSnapshot(&b); err != nil {
		panic(err)
	}
	return b.Bytes()
}

// parse makes a call. "EXEC INCR a | GET b" is the transaction of those commands.
func parse(args []string) command.Call {
	if args[0] == "EXEC" {
		var queued []command.Call
		for rest := append(slices.Clone(args[1:]), "|"); len(rest) > 1; {
			end := slices.Index(rest, "|")
			queued, rest = append(queued, parse(rest[:end])), rest[end+1:]
		}
		return command.Transaction(queued)
	}
	call, err := command.Parse(args)
	if err != nil {
		panic(err)
	}
	return call
}
