package fsm

import (
	"cmp"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/executor"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/reply"
)

// A BatchStatus says what became of a batch.
type BatchStatus uint8

// The verdicts.
const (
	Refused   BatchStatus = iota // not applied: its entry was skipped, or its node is not a member
	Duplicate                    // this mark, or a later one, had been applied before
	Applied
)

// A Result is the outcome of one batch.
type Result struct {
	ID     BatchID
	Status BatchStatus
	// Answers has one for each pipeline, if the batch was applied and its replies were wanted.
	Answers []Answer

	Mark    BatchID       // Deprecated: use ID.
	Verdict BatchStatus   // Deprecated: use Status.
	Replies []reply.Value // Deprecated: use Answers.
}

// An Outcome is all that comes of an entry.
type Outcome struct {
	Results  []Result // one for each batch
	Notices  events.Notices
	Progress Progress // after the entry
}

// Apply runs an entry that Raft committed at index, in term. A batch gets replies only
// if wanted says so; otherwise its reads are not run.
func (m *Machine) Apply(index, term uint64, e Entry, wanted func(BatchID) bool) (out Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if index > m.index && e.Term == term && (e.Base == 0 || e.Base == m.index) {
		out = m.apply(e, wanted, m.reportTo)
	} else {
		for _, batch := range e.Batches {
			out.Results = append(out.Results, Result{ID: batch.Mark, Status: Refused})
		}
	}
	fillOldFields(e, out.Results)
	m.index = max(m.index, index)
	out.Progress = m.progress()
	return out
}

// begin does what comes before an entry's batches, and returns the Tx to run them in.
func (s *state) begin(e Entry, listChanges bool) *executor.Executor {
	s.clusterVersion = max(s.clusterVersion, e.ClusterVersion)
	s.time = max(s.time, e.Time)
	tx := executor.New(s.keys.Write(s.time), s.shared)
	tx.Limits, tx.ClusterVersion = e.Limits, s.clusterVersion
	tx.MaxMemory, tx.OverMemory = e.MaxMemory, e.OverMemory
	s.shared.DropAbandoned(s.time)
	tx.Journal.ListsChanges = listChanges
	tx.Reap(e.Reap.Items, e.Reap.Bytes)
	return tx
}

func (s *state) apply(e Entry, wanted func(BatchID) bool, reportTo *BatchID) Outcome {
	tx := s.begin(e, reportTo != nil)
	results := make([]Result, len(e.Batches))
	for i, batch := range e.Batches {
		results[i] = Result{ID: batch.Mark, Status: s.admit(batch.Mark)}
		if results[i].Status == Applied {
			tx.SkipReads = !wanted(batch.Mark)
			// Each boot of each node numbers its connections from 1.
			own := reportTo != nil && batch.Mark.Node == reportTo.Node && batch.Mark.Boot == reportTo.Boot
			results[i].Answers = runBatch(tx, s.lastBatches[batch.Mark.Node].Node, batch, own)
		}
	}
	// A rewind waits until nothing is overdue, or it would bring that back to life.
	if e.Rewind && !s.keys.NextDeadline().Passed(s.time) {
		s.keys.BreakExpiredWatches(s.time)
		s.time = e.Time
		s.era++
	}
	return Outcome{Results: results, Notices: tx.Journal.Notices()}
}

// admit is the resend filter: it passes each member's mark once.
func (s *state) admit(mark BatchID) BatchStatus {
	last, member := s.lastBatches[mark.Node]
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
	s.lastBatches[last.Node] = BatchID{Node: last.Node, Boot: mark.Boot, Seq: mark.Seq}
	return Applied
}

// runBatch runs the pipelines of a node's batch. It returns no answers if tx.SkipReads is set.
// If own is set, the batch is from this very process.
func runBatch(tx *executor.Executor, node string, batch Batch, own bool) (answers []Answer) {
	var room []reply.Value // the replies of all pipelines share one allocation
	if !tx.SkipReads {
		answers, room = make([]Answer, 0, len(batch.Pipelines)), make([]reply.Value, batch.calls())
	}
	for _, p := range batch.Pipelines {
		p.enter(tx, node)
		tx.Journal.Author = 0
		if own {
			tx.Journal.Author = p.Conn
		}
		if tx.SkipReads {
			p.run(tx, nil)
			continue
		}
		answers = append(answers, p.run(tx, room[:0:len(p.Calls)]))
		room = room[len(p.Calls):]
	}
	return answers
}

// run runs the calls. Unless tx.SkipReads is set, it appends their replies to the empty slice room.
func (p Pipeline) run(tx *executor.Executor, room []reply.Value) Answer {
	answer := Answer{Replies: room}
	for i, call := range p.Calls {
		tx.Prefetch(p.Calls, i)
		value := tx.Run(call, p.Seed+uint64(i))
		answer.Deferred = cmp.Or(answer.Deferred, call.Deferral())
		if !tx.SkipReads && answer.Deferred == command.NotDeferred {
			answer.Replies = append(answer.Replies, tx.Keep(value))
		}
	}
	return answer
}

// enter makes tx act for the pipeline's client, which is one of a node's.
func (p Pipeline) enter(tx *executor.Executor, node string) {
	tx.Select(p.DB)
	tx.ActAs(p.User)
	tx.Client = keyspace.Client{Node: node, Conn: p.Conn}
}
