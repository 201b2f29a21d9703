package fsm

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A Verdict says what became of a batch.
type Verdict uint8

// The verdicts.
const (
	Refused   Verdict = iota // not applied: its entry was skipped, or its node is not a member
	Duplicate                // this mark, or a later one, had been applied before
	Applied
)

// A Result is the outcome of one batch.
type Result struct {
	Mark    Mark
	Verdict Verdict
	// Replies answers the calls of all the pipelines in order, if they were wanted.
	Replies []reply.Value
	// Answers has one for each pipeline, if they were wanted.
	Answers []Answer
}

// An Outcome is all that comes of an entry.
type Outcome struct {
	Results  []Result // one for each batch
	Notices  command.Notices
	Progress Progress // after the entry
}

// Apply runs an entry that Raft committed at index, in term. A batch gets replies only
// if wanted says so; otherwise its reads are not run.
func (m *Machine) Apply(index, term uint64, e Entry, wanted func(Mark) bool) (out Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if index > m.index && e.Term == term && (e.Base == 0 || e.Base == m.index) {
		out = m.apply(e, wanted, m.reportTo)
	} else {
		for _, batch := range e.Batches {
			out.Results = append(out.Results, Result{Mark: batch.Mark, Verdict: Refused})
		}
	}
	m.index = max(m.index, index)
	out.Progress = m.progress()
	return out
}

// begin does what comes before an entry's batches, and returns the Tx to run them in.
func (s *state) begin(e Entry, listChanges bool) *command.Tx {
	s.clusterVersion = max(s.clusterVersion, e.ClusterVersion)
	s.time = max(s.time, e.Time)
	tx := command.NewTx(s.keys.Write(s.time), s.shared)
	tx.Limits, tx.ClusterVersion = e.Limits, s.clusterVersion
	tx.MaxMemory, tx.OverMemory = e.MaxMemory, e.OverMemory
	s.shared.DropAbandoned(s.time)
	if listChanges {
		tx.ListChanges()
	}
	tx.Reap(e.Reap.Items, e.Reap.Bytes)
	return tx
}

func (s *state) apply(e Entry, wanted func(Mark) bool, reportTo *Mark) Outcome {
	tx := s.begin(e, reportTo != nil)
	results := make([]Result, len(e.Batches))
	for i, batch := range e.Batches {
		results[i] = Result{Mark: batch.Mark, Verdict: s.admit(batch.Mark)}
		if results[i].Verdict == Applied {
			tx.Unheard = !wanted(batch.Mark)
			// Each boot of each node numbers its connections from 1.
			own := reportTo != nil && batch.Mark.Node == reportTo.Node && batch.Mark.Boot == reportTo.Boot
			results[i].Replies = runBatch(tx, s.marks[batch.Mark.Node].Node, batch, own)
			if !tx.Unheard {
				results[i].Answers = splitReplies(batch, results[i].Replies)
			}
		}
	}
	// A rewind waits until nothing is overdue, or it would bring that back to life.
	if e.Rewind && !s.keys.NextDeadline().Passed(s.time) {
		s.keys.BreakExpiredWatches(s.time)
		s.time = e.Time
		s.era++
	}
	return Outcome{Results: results, Notices: tx.Notices()}
}

// admit is the resend filter: it passes each member's mark once.
func (s *state) admit(mark Mark) Verdict {
	last, member := s.marks[mark.Node]
	if !member {
		return Refused
	}
	if !mark.After(last) {
		return Duplicate
	}
	if mark.Boot != last.Boot {
		s.keys.DropWatches(last.Node)
	}
	// The stored name is reused: the mark's own points into the entry's memory.
	s.marks[last.Node] = Mark{Node: last.Node, Boot: mark.Boot, Seq: mark.Seq}
	return Applied
}

func runBatch(tx *command.Tx, node string, batch Batch, own bool) (replies []reply.Value) {
	if !tx.Unheard {
		calls := 0
		for _, p := range batch.Pipelines {
			calls += len(p.Calls)
		}
		replies = make([]reply.Value, 0, calls)
	}
	for _, p := range batch.Pipelines {
		p.enter(tx, node)
		if tx.Attribute(0); own {
			tx.Attribute(p.Conn)
		}
		for i, call := range p.Calls {
			tx.Prefetch(p.Calls, i)
			value := tx.Run(call, p.Seed+uint64(i))
			if !tx.Unheard {
				replies = append(replies, tx.Keep(value))
			}
		}
	}
	return replies
}

// enter makes tx act for the pipeline's client, which is one of a node's.
func (p Pipeline) enter(tx *command.Tx, node string) {
	tx.Select(p.DB)
	tx.ActAs(p.User)
	tx.Client = keyspace.Client{Node: node, Conn: p.Conn}
}
