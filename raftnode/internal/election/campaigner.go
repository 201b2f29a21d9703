package election

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/tenuredb/tenure/internal/notify"
	"github.com/tenuredb/tenure/raftnode/internal/members"
	"github.com/tenuredb/tenure/raftnode/internal/peer"
	"github.com/tenuredb/tenure/raftnode/internal/wire"
)

// roundsPerTimeout sets the length of a round. That is the most that a report can be out of date, and
// the most that the others wait for a voter that is slow to suspect the leader, or does not answer.
const roundsPerTimeout = 4

// Raft is the consensus library, as a Campaigner uses it.
type Raft interface {
	Configuration() members.Configuration
	// LastEntry returns the end of the log, once Raft has dealt with all messages that have arrived.
	LastEntry(ctx context.Context) (index, term uint64, err error)
	// Campaign starts an election without a pre-vote, unless ctx has ended or term is over.
	Campaign(ctx context.Context, term uint64) error
}

// A Campaigner starts an election when a majority of the voters suspect the leader.
//
// It works in rounds, for as long as its own node suspects the leader. No report counts beyond the
// round that asked for it, so false alarms at different times do not add up.
type Campaigner struct {
	Self     peer.ID
	Raft     Raft
	Detector *Detector
	Recorder *Recorder
	// Ask has another voter run [Campaigner.Answer].
	Ask func(ctx context.Context, voter peer.Endpoint, term uint64) (wire.Suspicion, error)

	own    notify.Value[standing] // zero between rounds
	asking sync.WaitGroup
}

// A standing is this node's report, which holds until ctx ends.
type standing struct {
	wire.Suspicion
	ctx context.Context
}

// A report is one voter's.
type report struct {
	wire.Suspicion
	voter peer.ID
}

// goesBefore orders the voters that suspect the leader. The first has a log for which all the others can vote.
func (r report) goesBefore(other report) bool {
	return cmp.Or(cmp.Compare(r.LastTerm, other.LastTerm), cmp.Compare(r.LastIndex, other.LastIndex), cmp.Compare(other.voter, r.voter)) > 0
}

// Run runs the rounds until ctx ends.
func (c *Campaigner) Run(ctx context.Context) {
	defer c.asking.Wait()
	for {
		s, err := c.Detector.await(ctx)
		if err != nil {
			return
		}
		c.round(ctx, s)
		s.end()
	}
}

func (c *Campaigner) roundTime() time.Duration { return c.Detector.ElectionTimeout / roundsPerTimeout }

// round campaigns if it is this node's turn. It takes its whole time unless the suspicion ends, so that
// the other voters can get this node's report.
func (c *Campaigner) round(ctx context.Context, s suspicion) {
	ends := time.Now().Add(c.roundTime())
	defer c.own.Store(standing{})
	defer func() { notify.Sleep(s.ctx, time.Until(ends)) }()

	own, voters, ok := c.prepare(s, ends)
	if !ok {
		return
	}
	c.own.Store(standing{own.Suspicion, s.ctx})
	if !c.canvass(ctx, s, own, voters, ends) {
		return
	}
	c.Recorder.expect(s)
	limited, cancel := context.WithTimeout(s.ctx, c.roundTime())
	defer cancel()
	if err := c.Raft.Campaign(limited, s.term); err != nil {
		c.Recorder.expect(suspicion{})
	}
}

// prepare returns this node's report, and the voters. It reports false if this node could not lead,
// because it has no vote or its disk is holding up Raft.
//
// Only a leader's message can change the log or the configuration, and that would end the suspicion.
func (c *Campaigner) prepare(s suspicion, deadline time.Time) (own report, voters members.Configuration, ok bool) {
	ctx, cancel := context.WithDeadline(s.ctx, deadline)
	defer cancel()
	index, term, err := c.Raft.LastEntry(ctx)
	voters = c.Raft.Configuration().Voters()
	_, votes := voters.Find(c.Self)
	return report{wire.Suspicion{Term: s.term, LastIndex: index, LastTerm: term}, c.Self}, voters, err == nil && votes
}

// canvass reports whether a majority of the voters suspect the leader, and this node goes first among them.
//
// It waits for every voter but the leader until the deadline. If it went ahead with the first majority,
// then among five voters two could each go first, and split the vote.
func (c *Campaigner) canvass(ctx context.Context, s suspicion, own report, voters members.Configuration, deadline time.Time) bool {
	others := voters.Where(func(m members.Member) bool { return m.ID != c.Self && m.ID != s.leader.ID })
	reports := make(chan report, len(others))
	for _, m := range others {
		c.asking.Go(func() {
			// The call outlives the suspicion, because to cancel it while it is sent would break its connection.
			ctx, cancel := context.WithDeadline(ctx, deadline)
			defer cancel()
			answer, _ := c.Ask(ctx, m.Endpoint, s.term) // after an error it is zero, which suspects nobody
			reports <- report{answer, m.ID}
		})
	}
	suspecting := 1
	for range others {
		select {
		case r := <-reports:
			if r.Term != s.term {
				continue
			}
			if r.goesBefore(own) {
				return false
			}
			suspecting++
		case <-s.ctx.Done():
			return false
		}
	}
	return suspecting > len(voters)/2
}

// Answer serves [wire.Suspects]. It returns this node's report as soon as it suspects the leader of term,
// or the zero Suspicion if it does not within one round. It is safe for concurrent use.
func (c *Campaigner) Answer(ctx context.Context, term uint64) wire.Suspicion {
	ctx, cancel := context.WithTimeout(ctx, c.roundTime())
	defer cancel()
	own, err := c.own.Await(ctx, func(s standing) bool { return s.ctx != nil && s.ctx.Err() == nil && s.Term == term })
	if err != nil {
		return wire.Suspicion{}
	}
	return own.Suspicion
}
