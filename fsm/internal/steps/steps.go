// Package steps applies the steps of package shard to the state. Each is checked before it changes anything.
package steps

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
)

// Apply runs an encoded step in database 0. The rules of the users that it brings may name those commands.
func Apply(tx *store.Tx, encoded string, commands acl.Vocabulary) reply.Value {
	step, err := shard.Decode(encoded)
	if err != nil {
		return reply.Errorf("ERR the step is malformed: %v", err)
	}
	defer tx.Select(tx.Selected())
	tx.Select(0)
	result, err := apply(tx, step, commands)
	if err != nil {
		return reply.Err(err)
	}
	return reply.Int(int64(result))
}

func apply(tx *store.Tx, step shard.Step, commands acl.Vocabulary) (result uint64, err error) {
	switch s := step.(type) {
	case *shard.Init:
		return 0, initialize(tx, s)
	case *shard.Adopt:
		return 0, adopt(tx, s, commands)
	}
	if tx.Shared.Shard == nil {
		return 0, shard.ErrNoShards
	}
	switch s := step.(type) {
	case *shard.Enlist:
		return enlist(tx, s)
	case *shard.Retire:
		err = retire(tx)
	case *shard.Delist:
		err = delist(tx, s)
	case *shard.Learn:
		learn(tx, s)

	case *shard.Begin:
		err = begin(tx, s)
	case *shard.Sweep:
		sweep(tx)
	case *shard.Restart:
		return restart(tx)
	case *shard.Freeze:
		err = freeze(tx, s)
	case *shard.Release:
		err = release(tx, s)
	case *shard.Finish:
		finish(tx, s)
	case *shard.Cancel:
		err = cancel(tx, s)

	case *shard.Open:
		err = open(tx, s)
	case *shard.Load:
		err = load(tx, s)
	case *shard.Prepare:
		err = prepare(tx, s)
	case *shard.Take:
		err = take(tx, s)
	case *shard.Drop:
		drop(tx, s.Attempt)

	case *shard.Deliver:
		return deliver(tx, s)
	case *shard.Acknowledge:
		tx.Acknowledge(s.Feed, s.Last)
	case *shard.Publish:
		publish(tx, s)
	case *shard.Pause:
		err = pause(tx, s)
	case *shard.Resume:
		err = resume(tx, s)
	}
	return 0, err
}
