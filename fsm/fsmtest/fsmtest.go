// Package fsmtest drives a state machine without Raft, on a clock that the test owns.
package fsmtest

import (
	"math"
	"time"

	"github.com/tenuredb/tenure/fsm"
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Node is the only member of a Driver's cluster.
const Node = "test"

// A Driver plays the leader of a cluster of one. It is not safe for concurrent use.
type Driver struct {
	Machine *fsm.Machine
	// Now is the leader's time, in Unix milliseconds.
	Now int64
	// DB is the database in which Do runs commands.
	DB     int
	Limits command.Limits
	// MaxMemory, Policy and Version are stamped on each entry.
	MaxMemory int64
	Policy    eviction.Policy
	Version   versions.Version
	// Log holds the entries so far. The first has index 2: index 1 made Node a member.
	Log [][]byte
	// Runner runs scripts. It may be nil if there are none.
	Runner command.ScriptRunner
	// Conn, User and Touch describe the client for whom Do and Run speak.
	Conn  uint64
	User  acl.ID
	Touch command.Touch
	// Messages collects what has been published, keyspace events included.
	Messages []events.Message
	// Applied, if not nil, is given the outcome of each entry.
	Applied func(fsm.Outcome)

	seed    uint64
	evictor fsm.Evictor
}

// New returns a Driver of an empty machine, whose clock stands at now.
func New(now int64) *Driver { return NewAt(now, command.LatestVersion()) }

// NewAt is New for a cluster that stays at a version, until the Driver's is raised.
func NewAt(now int64, version versions.Version) *Driver {
	d := &Driver{Machine: fsm.New(), Now: now, Limits: command.DefaultLimits(), Version: version}
	d.Machine.SetSelf(fsm.BatchID{Node: Node, Boot: 1})
	d.Machine.SetMembers(1, []string{Node})
	d.Commit(fsm.Entry{})
	return d
}

// Advance moves the clock. It deletes nothing: see DeleteOverdue.
func (d *Driver) Advance(by time.Duration) { d.Now += by.Milliseconds() }

// DeleteOverdue applies delete entries until nothing is overdue, and no feed has room for a held expiry.
func (d *Driver) DeleteOverdue() {
	for more := true; more; more = d.Machine.Progress().Overdue(d.Now) || d.Machine.CanRelease(d.maxMemory()) {
		d.Commit(fsm.Entry{DeleteBudget: fsm.Budget{Items: math.MaxInt32, Bytes: math.MaxInt32}})
	}
}

func (d *Driver) maxMemory() int64 { return d.Machine.Progress().MemorySettings(d.MaxMemory).MaxMemory }

// Evict applies entries without writes, for as long as the leader would in order to evict. It returns their number.
func (d *Driver) Evict() (entries int) {
	for ; d.evictor.IsDue(d.Machine.Progress()); entries++ {
		d.Commit(fsm.Entry{})
	}
	return entries
}

// Do runs a command that has a handler, by the path that it would take on a node.
func (d *Driver) Do(args ...string) reply.Value {
	call, err := command.Parse(args)
	if err != nil {
		return reply.Err(err)
	}
	if !call.Spec.HasHandler() || call.Spec.Is(command.RunsTransaction) {
		return reply.Errorf("ERR '%s' is not a command of the state machine", call.Spec.Name)
	}
	return d.Run(call)
}

// Run is Do for a parsed call, such as a [command.Transaction].
func (d *Driver) Run(call command.Call) reply.Value {
	d.seed++
	p := d.pipeline(call)
	if call.IsLogged() || d.Machine.IsRenewalDue(p, d.Now) {
		answer := d.write(p)
		if answer.Deferred == command.UntilDeletes {
			d.DeleteOverdue()
			return d.Run(call)
		}
		return answer.Replies[0]
	}
	at := fsm.Moment{Time: d.Now, Era: d.Machine.Progress().Era}
	if replies := Read(d.Machine, p, at, d.Limits); len(replies) > 0 {
		return replies[0]
	}
	d.Commit(fsm.Entry{})
	return Read(d.Machine, p, at, d.Limits)[0]
}

// Write commits calls as one pipeline, in one entry.
func (d *Driver) Write(calls ...command.Call) fsm.Answer {
	d.seed++
	return d.write(d.pipeline(calls...))
}

// WritePipeline is Write for a caller that chooses the seed, and all else about the pipeline.
func (d *Driver) WritePipeline(p fsm.Pipeline) fsm.Answer {
	d.seed++
	return d.write(p)
}

func (d *Driver) pipeline(calls ...command.Call) fsm.Pipeline {
	return fsm.Pipeline{Conn: d.Conn, DB: d.DB, User: d.User, Touch: d.Touch, Seed: d.seed, Calls: calls}
}

func (d *Driver) write(p fsm.Pipeline) fsm.Answer {
	batch := fsm.Batch{ID: fsm.BatchID{Node: Node, Boot: 1, Seq: d.seed}, Pipelines: []fsm.Pipeline{p}}
	return d.Commit(fsm.Entry{Batches: []fsm.Batch{batch}})[0].Answers[0]
}

// Commit stamps an entry with the term, the time, the limits and the victims, and applies it
// by way of its encoding.
func (d *Driver) Commit(e fsm.Entry) []fsm.Result {
	e.Term, e.Time, e.Limits, e.MaxMemory, e.ClusterVersion = 1, d.Now, d.Limits, d.MaxMemory, d.Version
	e.Policy, d.evictor.Machine = d.Policy, d.Machine
	d.evictor.Plan(&e)
	e, err := d.Machine.Rehearse(e, command.Rehearsal{Runner: d.Runner})
	if err != nil {
		panic(err)
	}
	d.Log = append(d.Log, e.Encode())
	out := replay(d.Machine, d.Log, len(d.Log)-1)
	d.Messages = append(d.Messages, out.Notices.Messages...)
	if d.Applied != nil {
		d.Applied(out)
	}
	return out.Results
}

// Replay applies entry i of a Driver's log to m. It panics if it does not decode.
func Replay(m *fsm.Machine, log [][]byte, i int) []fsm.Result { return replay(m, log, i).Results }

func replay(m *fsm.Machine, log [][]byte, i int) fsm.Outcome {
	e, err := fsm.DecodeEntry(log[i])
	if err != nil {
		panic(err)
	}
	return m.Apply(uint64(i)+2, 1, e, func(fsm.BatchID) bool { return true })
}

// Read answers a linearizable query of any length. It returns no replies if the query has to wait
// for state time.
func Read(m *fsm.Machine, p fsm.Pipeline, at fsm.Moment, limits command.Limits) []reply.Value {
	replies, _ := m.Answer(fsm.Query{Pipeline: p, At: at, Limits: limits}, command.Unlimited)
	return replies
}
