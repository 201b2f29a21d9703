package importer

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	stagingPrefix = "tenure-import:"
	// stagingSeconds is how long a staging key outlives its last write.
	stagingSeconds = "300"
	// discardTimeout is the most that a failed import spends on removing one.
	discardTimeout = 2 * time.Second
)

// A staging is a value under construction, under a name of its own on the target.
//
// It can disappear on the way: by FLUSHDB, or by its TTL while this process is suspended. Each
// write therefore reports whether it was still there, and errChanged follows if not.
type staging struct {
	target target
	kind   *kind
	name   string
	// exists is as of the last answer. A collection does not, while all its elements are overdue.
	exists bool
	// unanswered says that a write failed, and may have created it all the same.
	unanswered bool
}

func newStaging(t target, k *kind) *staging {
	return &staging{target: t, kind: k, name: stagingPrefix + rand.Text()}
}

// add writes elements, in as many transactions as the target's limits call for.
func (s *staging) add(ctx context.Context, elements []element) error {
	if len(elements) == 0 {
		return nil
	}
	tx := slices.Concat(transaction{{"EXISTS", s.name}}, s.kind.add(s.name, elements), transaction{{"EXPIRE", s.name, stagingSeconds}})
	if err := s.target.limits.check(tx); err != nil {
		if len(elements) == 1 {
			return err
		}
		half := len(elements) / 2
		if err := s.add(ctx, elements[:half]); err != nil {
			return err
		}
		return s.add(ctx, elements[half:])
	}
	replies, err := s.target.run(ctx, tx)
	// The loss comes first, as it makes the commands for a stream's groups fail.
	lost := s.exists && replies[0].Val() == int64(0)
	if s.unanswered = err != nil; err == nil {
		s.exists = isOne(replies[len(replies)-1])
	}
	if lost {
		return errChanged
	}
	return err
}

// swap sets the deadline first, and RENAME carries it over. A transaction goes on after an
// error, so in the other order a lost staging key would change the deadline of the old value.
func (s *staging) swap(key string, d deadline) transaction {
	setDeadline := command{"PEXPIREAT", s.name, d.String()}
	if d == never {
		setDeadline = command{"PERSIST", s.name}
	}
	return transaction{setDeadline, {"RENAME", s.name, key}}
}

// commit puts the value in place of key. It returns errVanished if nothing is left of it.
func (s *staging) commit(ctx context.Context, key string, d deadline) error {
	if !s.exists {
		return errVanished
	}
	replies, err := s.target.run(ctx, s.swap(key, d))
	if err != nil && !redis.HasErrorPrefix(replies[1].Err(), "no such key") {
		return err
	}
	s.exists = false
	switch {
	case err == nil:
		return nil
	case isOne(replies[0]): // the deadline had passed
		return errVanished
	}
	return errChanged
}

// discard removes what was not committed, even after an interruption.
func (s *staging) discard(ctx context.Context) {
	if !s.exists && !s.unanswered {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
	defer cancel()
	client := connect(ctx, s.target.options, s.target.db) // an interruption has closed the target's
	defer client.Close()
	client.Del(ctx, s.name) // if this fails, the TTL does it
}

func isOne(reply *redis.Cmd) bool { return reply.Val() == int64(1) }
