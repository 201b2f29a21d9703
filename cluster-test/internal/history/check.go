package history

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

// MaxClients is the most clients that a history may have.
const MaxClients = 16

// checkTimeout bounds the search for one item's order, which can be exponential.
const checkTimeout = 2 * time.Minute

// ErrNotLinearizable means that no order of the ops explains what the clients saw.
var ErrNotLinearizable = errors.New("not linearizable")

// Check verifies a history whose items all began as missing. If an item fails, Check
// draws its ops, and the notes, in an HTML file at the picture path.
func Check(clients []Client, notes []Note, picture string) error {
	if len(clients) > MaxClients {
		return fmt.Errorf("a history may have %d clients, not %d", MaxClients, len(clients))
	}
	all := slices.Concat(clients...)
	if len(all) == 0 {
		return errors.New("the history is empty")
	}
	start := slices.MinFunc(all, func(a, b Record) int { return a.Call.Compare(b.Call) }).Call
	end := slices.MaxFunc(all, func(a, b Record) int { return a.Return.Compare(b.Return) }).Return

	items := map[Item][]porcupine.Operation{}
	for id, client := range clients {
		for _, s := range steps(id, client, end) {
			items[s.Op.Item] = append(items[s.Op.Item], porcupine.Operation{
				ClientId: id, Input: s, Call: int64(s.Call.Sub(start)), Return: int64(s.Return.Sub(start)),
			})
		}
	}
	model := newModel()
	for item, ops := range items {
		switch porcupine.CheckOperationsTimeout(model, ops, checkTimeout) {
		case porcupine.Ok:
		case porcupine.Unknown:
			return fmt.Errorf("no verdict on the %d ops on %v after %v", len(ops), item, checkTimeout)
		case porcupine.Illegal:
			_, info := porcupine.CheckOperationsVerbose(model, ops, checkTimeout)
			info.AddAnnotations(annotations(notes, start))
			return errors.Join(
				fmt.Errorf("the ops on %v are %w: see %s", item, ErrNotLinearizable, picture),
				porcupine.VisualizePath(model, info, picture))
		}
	}
	return nil
}

// A step is a record that the model must explain. Its Return is the latest time at
// which it can have taken effect.
type step struct {
	Record
	client int
	// turn numbers the client's steps on the item from 1. It is 0 for a write that
	// nothing has shut out, which may land after the client's later ones.
	turn uint32
}

// steps drops the records that neither change nor reveal anything, and bounds the rest.
func steps(id int, client Client, end time.Time) []step {
	var steps []step
	var fence time.Time // when this connection next completed an op
	for _, r := range slices.Backward(client) {
		switch r.Outcome {
		case Done:
			fence = r.Return
		case Lost:
			fence = time.Time{}
		case Refused, Uncertain:
		}
		if r.Outcome == Refused || r.Outcome != Done && !r.Op.Writes() {
			continue
		}
		r.Return = fence
		steps = append(steps, step{Record: r, client: id})
	}
	slices.Reverse(steps)

	turns := map[Item]uint32{}
	for i := range steps {
		s := &steps[i]
		if s.Return.IsZero() {
			s.Return = end
			continue
		}
		turns[s.Op.Item]++
		s.turn = turns[s.Op.Item]
	}
	return steps
}

// A state is one possible condition of an item, and how far each client has come.
type state struct {
	cell  cell
	turns [MaxClients]uint32
}

// next returns the states that can follow st by way of s.
func (st state) next(s step) []state {
	if s.turn != 0 {
		st.turns[s.client]++
		if st.turns[s.client] != s.turn {
			return nil
		}
	}
	var states []state
	if s.Outcome != Done {
		states = append(states, st)
	}
	now := span{s.Call.Add(-Tolerance).UnixMilli(), s.Return.Add(Tolerance).UnixMilli()}
	for _, found := range st.cell.at(now) {
		for _, e := range effects(found, s.Op, now, s.Result) {
			if s.Outcome != Done || e.result == s.Result {
				states = append(states, state{e.after, st.turns})
			}
		}
	}
	return states
}

func newModel() porcupine.Model {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{state{}} },
		Step: func(st, input, _ any) []any {
			var states []any
			for _, next := range st.(state).next(input.(step)) {
				states = append(states, next)
			}
			return states
		},
		DescribeState: func(st any) string { return st.(state).cell.String() },
		DescribeOperation: func(input, _ any) string {
			s := input.(step)
			if s.Outcome != Done {
				return fmt.Sprintf("%s: %s", s.Op, s.Outcome)
			}
			return fmt.Sprintf("%s: %d", s.Op, s.Result)
		},
	}
	return model.ToModel()
}

func annotations(notes []Note, start time.Time) []porcupine.Annotation {
	list := make([]porcupine.Annotation, len(notes))
	for i, note := range notes {
		list[i] = porcupine.Annotation{
			Tag: fmt.Sprint("fault ", i+1), Description: note.Text,
			Start: int64(note.Start.Sub(start)), End: int64(note.End.Sub(start)),
		}
	}
	return list
}
