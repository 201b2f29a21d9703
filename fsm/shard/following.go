package shard

import "github.com/tenuredb/tenure/fsm/reply"

// CheckMayFollow returns why a shard cannot begin to follow a Redis, for a tool that will send it the writes of the
// expected slots, and those alone. No slot moves from then on. The State may be nil, and so may expected.
func (s *State) CheckMayFollow(expected *string) error {
	switch {
	case s == nil:
		return nil
	case expected == nil:
		return reply.Generic.Errorf("the cluster is sharded, which this release of tenure import does not know: upgrade it")
	case s.IsBusy():
		return reply.Busy.Errorf("the shard takes part in a move, or is still tidying up after one")
	case *expected != s.Owned.String():
		return reply.Generic.Errorf("slots have moved between the shards since tenure import began: run it again")
	}
	return nil
}
