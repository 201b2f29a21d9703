package sharding

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/tenuredb/tenure/fsm/shard"
	"github.com/tenuredb/tenure/internal/notify"
)

const (
	// membersInterval is how often a leader compares its shard's members with what the log says of them.
	membersInterval = 100 * time.Millisecond
	// exchangeInterval is how often it calls each other shard, unless it has news sooner.
	exchangeInterval = time.Second
	// failuresUnlogged lets a shard restart, or elect a leader, without a warning in the logs of all the others.
	failuresUnlogged = 4
)

// News is what two shards tell each other. All of it is hints, which are merged by their epochs and revisions.
type News struct {
	// Revision is that of the sender's roster, or 0 if it has yet to join.
	Revision uint64
	Map      shard.Map
	// Shards has the caller's own shard. In the answer it has those that the caller has older revisions of.
	Shards []shard.Shard
	Known  map[shard.ID]uint64 // the caller's revisions
	// Removed, in the answer, says that the caller's shard has left the list.
	Removed bool
}

// An exchanger keeps the log's hints about all shards fresh, while its node leads. The other members get them from the log.
type exchanger struct {
	local  *local
	peers  *peers
	keeper *keeper
}

func (e *exchanger) run(term context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	started := map[shard.ID]bool{}
	for ok := true; ok; ok = notify.Sleep(term, membersInterval) {
		e.recordMembers(term)
		s := e.local.state.Load()
		for _, other := range s.Shards {
			if other.ID != s.Self && !started[other.ID] {
				started[other.ID] = true
				running.Go(func() { e.keepInTouch(term, other.ID) })
			}
		}
	}
}

func (e *exchanger) recordMembers(ctx context.Context) {
	s := e.local.state.Load()
	own, listed := s.Find(s.Self)
	members := e.local.members(own.Members)
	if listed && !slices.Equal(members, own.Members) && slices.ContainsFunc(members, func(m shard.Member) bool { return m.Leads }) {
		own.Revision, own.Members = own.Revision+1, members
		_, _ = e.local.step(ctx, &shard.Learn{Shards: []shard.Shard{own}, Map: s.Map}) // a failure leads to another try
	}
}

// keepInTouch calls a shard until that is removed.
func (e *exchanger) keepInTouch(term context.Context, id shard.ID) {
	failures := 0 // in a row
	for term.Err() == nil {
		told := e.local.state.Load()
		other, listed := told.Find(id)
		if !listed {
			return
		}
		err := e.exchange(term, told, other)
		switch {
		case err != nil && failures == failuresUnlogged && term.Err() == nil:
			e.local.Log.Warn("cannot exchange news with a shard", "shard", other.Name, "err", messageOf(err))
		case err == nil && failures > failuresUnlogged:
			e.local.Log.Info("exchanging news with a shard again", "shard", other.Name)
		}
		failures++
		if err == nil {
			failures = 0
		}
		quiet, cancel := context.WithTimeout(term, exchangeInterval)
		_, _ = e.local.state.Await(quiet, func(s *shard.State) bool { return hasNews(s, told, id) })
		cancel()
	}
}

// hasNews reports whether there is a reason to call a shard again, since an earlier state.
func hasNews(s, earlier *shard.State, to shard.ID) bool {
	changed := func(id shard.ID) bool {
		is, _ := s.Find(id)
		was, _ := earlier.Find(id)
		return is.Revision != was.Revision
	}
	return changed(s.Self) || changed(to) || s.Owned != earlier.Owned || s.Self == shard.First && s.Revision != earlier.Revision
}

func (e *exchanger) exchange(ctx context.Context, s *shard.State, with shard.Shard) error {
	news := News{Revision: s.Revision, Map: s.Map, Known: map[shard.ID]uint64{}}
	for _, listed := range s.Shards {
		news.Known[listed.ID] = listed.Revision
		if listed.ID == s.Self {
			news.Shards = append(news.Shards, listed)
		}
	}
	heard, err := exchangeCall.ask(ctx, e.peers, with, news)
	if err != nil {
		e.forgetStrangers(ctx, with, news)
		return err
	}
	err = e.local.learn(ctx, heard)
	if err == nil && heard.Removed && !s.Retired { // it was removed by force, while it was down
		_, err = e.local.step(ctx, &shard.Retire{})
	}
	if err == nil && s.Self == shard.First && heard.Revision < s.Revision {
		return e.keeper.update(ctx, with, e.local.Node.LocalState().Adoption())
	}
	return err
}

// forgetStrangers keeps clients from being sent to those of a shard's addresses at which another cluster answers, as it does
// after the shard's directories were erased. When the shard is back, its leader records its addresses again.
func (e *exchanger) forgetStrangers(ctx context.Context, silent shard.Shard, news News) {
	asking, cancel := context.WithTimeout(ctx, exchangeInterval)
	defer cancel()
	members := slices.Clone(silent.Members)
	var calls sync.WaitGroup
	for i, m := range members {
		calls.Go(func() {
			if _, err := exchangeCall.send(asking, e.local, silent, m.PeerAddr, news); errors.Is(err, errOtherShard) {
				members[i].Addr = ""
			}
		})
	}
	calls.Wait()
	if !slices.Equal(members, silent.Members) {
		silent.Revision, silent.Members = silent.Revision+1, members
		_ = e.local.learn(ctx, News{Shards: []shard.Shard{silent}, Map: news.Map}) // a failure leads to another try
	}
}

// answerNews serves exchangeCall.
func (l *local) answerNews(ctx context.Context, heard News) (News, error) {
	s := l.state.Load()
	if s == nil {
		return News{}, nil
	}
	answer := News{Revision: s.Revision, Map: s.Map}
	answer.Removed = slices.ContainsFunc(heard.Shards, func(caller shard.Shard) bool { return s.WasRemoved(caller.ID) })
	for _, listed := range s.Shards {
		if listed.Revision > heard.Known[listed.ID] {
			answer.Shards = append(answer.Shards, listed)
		}
	}
	return answer, l.learn(ctx, heard)
}

// learn logs the news, unless nothing in it is new.
func (l *local) learn(ctx context.Context, heard News) error {
	s := l.state.Load()
	if !heard.Map.IsValid() {
		return nil
	}
	isNewer := func(h shard.Shard) bool {
		known, listed := s.Find(h.ID)
		return listed && h.Revision > known.Revision
	}
	outrun := s.Self == shard.First && heard.Revision > s.Revision
	if !outrun && !slices.ContainsFunc(heard.Shards, isNewer) && slices.Equal(s.Map, s.Map.Merge(heard.Map, s.Self)) {
		return nil
	}
	_, err := l.step(ctx, &shard.Learn{Shards: heard.Shards, Map: heard.Map, Revision: heard.Revision})
	if disowned := l.state.Load().Disowned; disowned != s.Disowned {
		l.Log.Error("this shard has lost the record of a move, and has stopped serving slots that are another's. Restore a backup onto new shards", "slots", disowned.String())
	}
	return err
}
