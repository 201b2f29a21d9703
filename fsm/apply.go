package fsm

import (
	"cmp"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/effects"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/internal/executor"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/waitlist"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// A BatchStatus says what became of a batch.
type BatchStatus uint8

// The statuses.
const (
	Refused   BatchStatus = iota // not applied: its entry was skipped, or its node is not a member
	Duplicate                    // this batch, or a later one of its node, had been applied before
	Applied
)

// A Result is the outcome of one batch.
type Result struct {
	ID     BatchID
	Status BatchStatus
	// Answers has one for each pipeline, if the batch was applied and its replies were wanted.
	Answers []Answer
}

// An Outcome is all that comes of an entry.
type Outcome struct {
	Results  []Result // one for each batch
	Notices  events.Notices
	Progress Progress // after the entry
}

// Apply runs an entry that Raft committed at index, in term. It skips the entry if it was stamped in
// another term, or rehearsed on another state.
//
// A batch gets answers only if wanted reports true for it. Otherwise its reads are not run.
func (m *Machine) Apply(index, term uint64, e Entry, wanted func(BatchID) bool) (out Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if index > m.index && e.Term == term && (e.Base == 0 || e.Base == m.index) {
		out = m.apply(e, wanted)
	} else {
		for _, batch := range e.Batches {
			out.Results = append(out.Results, Result{ID: batch.ID, Status: Refused})
		}
	}
	m.index = max(m.index, index)
	out.Progress = m.progress()
	return out
}

// begin does what comes before an entry's batches: it raises state time and deletes what is due. It
// returns the executor for the batches.
func (s *state) begin(e Entry, listChanges bool, recorder effects.Recorder) *executor.Executor {
	s.clusterVersion = max(s.clusterVersion, e.ClusterVersion)
	s.time = max(s.time, e.Time)
	x := executor.New(s.keys.Write(s.time), s.shared)
	x.Limits, x.ClusterVersion = e.Limits, s.clusterVersion
	x.MaxMemory, x.OverMemory = e.MaxMemory, e.OverMemory
	if s.clusterVersion.Has(versions.Eviction) {
		s.shared.Memory.SetFlags(eviction.Flags{MaxMemory: e.MaxMemory, Policy: e.Policy})
		x.MaxMemory, x.Headroom = s.shared.Memory.Limit(), e.Headroom
	}
	s.shared.DropAbandoned(s.time)
	x.Journal.ListsChanges = listChanges
	x.RecordEffects(recorder)
	x.DeleteOverdue(e.DeleteBudget.Items, e.DeleteBudget.Bytes)
	recorder.EndGroup()
	return x
}

func (m *Machine) apply(e Entry, wanted func(BatchID) bool) Outcome {
	s := &m.state
	x := s.begin(e, m.listsChanges, effects.NewRecorder(m.recording))
	results := make([]Result, len(e.Batches))
	for i, batch := range e.Batches {
		results[i] = Result{ID: batch.ID, Status: s.admit(batch.ID)}
		if results[i].Status == Applied {
			x.SkipReads = !wanted(batch.ID)
			// Each boot of each node numbers its connections from 1.
			x.OwnClient = batch.ID.Node == m.self.Node && batch.ID.Boot == m.self.Boot
			results[i].Answers = runBatch(x, s.lastBatches[batch.ID.Node].Node, batch)
		}
	}
	x.Evict(e.Victims)
	m.reads.Count(x.Lookups())
	// A rewind waits until nothing is overdue, or it would bring overdue items back to life.
	if e.Rewind && !s.keys.NextDeadline().Passed(s.time) {
		s.keys.BreakExpiredWatches(s.time)
		s.shared.Waiting = waitlist.New() // its times are of the old era
		s.time = e.Time
		s.era++
	}
	notices := x.Journal.Notices()
	notices.Effects = x.Effects().Streams()
	return Outcome{Results: results, Notices: notices}
}

// admit filters out resent batches. It records the ID of a member's new batch, and returns Applied.
func (s *state) admit(id BatchID) BatchStatus {
	last, member := s.lastBatches[id.Node]
	if !member {
		return Refused
	}
	if !id.After(last) {
		return Duplicate
	}
	if id.Boot != last.Boot {
		s.keys.DropWatches(last.Node)
	}
	// The stored name is reused, as id.Node would keep the whole entry in memory.
	s.lastBatches[last.Node] = BatchID{Node: last.Node, Boot: id.Boot, Seq: id.Seq}
	return Applied
}

// runBatch runs the pipelines of a node's batch. It returns no answers if x.SkipReads is set.
func runBatch(x *executor.Executor, node string, batch Batch) (answers []Answer) {
	var room []reply.Value // the replies of all pipelines share one allocation
	if !x.SkipReads {
		answers, room = make([]Answer, 0, len(batch.Pipelines)), make([]reply.Value, batch.calls())
	}
	for _, p := range batch.Pipelines {
		p.enter(x, node)
		x.Journal.Author = 0
		if x.OwnClient {
			x.Journal.Author = p.Conn
		}
		if x.SkipReads {
			p.run(x, nil)
			continue
		}
		answers = append(answers, p.run(x, room[:0:len(p.Calls)]))
		room = room[len(p.Calls):]
	}
	return answers
}

// run runs the calls. Unless x.SkipReads is set, it appends their replies to the empty slice room.
func (p Pipeline) run(x *executor.Executor, room []reply.Value) Answer {
	answer := Answer{Replies: room}
	for i, call := range p.Calls {
		if x.MustWait(call) {
			answer.Deferred = cmp.Or(answer.Deferred, command.UntilMoved)
			break
		}
		x.Prefetch(p.Calls, i)
		value := x.Run(call, p.Seed+uint64(i))
		x.Effects().EndGroup()
		answer.Deferred = cmp.Or(answer.Deferred, call.Deferral())
		if !x.SkipReads && answer.Deferred == command.NotDeferred {
			answer.Replies = append(answer.Replies, x.Keep(value))
		}
	}
	return answer
}

// enter makes x act for the pipeline's client, which is connected to that node.
func (p Pipeline) enter(x *executor.Executor, node string) {
	x.Select(p.DB)
	x.ActAs(p.User)
	x.TouchMode = p.Touch
	x.Client = keyspace.Client{Node: node, Conn: p.Conn}
}
