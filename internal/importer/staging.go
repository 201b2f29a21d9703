package importer

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/tenuredb/tenure/fsm/slots"
	"github.com/tenuredb/tenure/internal/rediserr"
)

const (
	stagingPrefix = "tenure-import:"
	// stagingSeconds is the TTL that each write gives a staging key, so that an abandoned one goes away.
	stagingSeconds = "300"
	// discardTimeout is the longest that a failed import spends on removing a staging key.
	discardTimeout = 2 * time.Second
)

// A stagingKey is a temporary key on the target, in which a large value is built page by page.
//
// It can disappear before it is finished, by FLUSHDB, or by its TTL if this process is suspended. So each
// write also asks whether the key is still there, and gives errChanged if it is not.
type stagingKey struct {
	target   target
	dataType *dataType
	name     string
	// exists says whether the key existed after the last write. Writing to a collection does not create
	// it if all the elements are already past their deadlines.
	exists bool
	// unanswered says that the last write failed, but may have created the key all the same.
	unanswered bool
}

// newStagingKey returns one for the value of key. On a shard it has a hash tag for the same slot, as RENAME needs.
// The tag takes the place of some random letters, so that the name is as long as ever.
func newStagingKey(t target, of *dataType, key string) *stagingKey {
	tag := ""
	if t.isShard() {
		tag = "{" + slotTags()[slots.Of(key)] + "}"
	}
	return &stagingKey{target: t, dataType: of, name: stagingPrefix + tag + rand.Text()[len(tag):]}
}

// slotTags has a hash tag of up to four characters for each slot.
var slotTags = sync.OnceValue(func() *[slots.Count]string {
	var tags [slots.Count]string
	for n, missing := int64(0), slots.Count; missing > 0; n++ {
		tag := strconv.FormatInt(n, 36)
		slot := slots.Of(tag)
		if tags[slot] == "" {
			tags[slot] = tag
			missing--
		}
	}
	return &tags
})

// add writes elements, in as many transactions as the target's limits call for.
func (s *stagingKey) add(ctx context.Context, elements []element) error {
	if len(elements) == 0 {
		return nil
	}
	tx := slices.Concat(transaction{{"EXISTS", s.name}}, s.dataType.add(s.name, elements), transaction{{"EXPIRE", s.name, stagingSeconds}})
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
	// A lost key is reported in preference to err, because losing a stream makes the commands for its groups fail.
	lost := s.exists && replies[0].Val() == int64(0)
	s.unanswered = err != nil
	if err == nil {
		s.exists = isOne(replies[len(replies)-1])
	}
	if lost {
		return errChanged
	}
	return err
}

// swap returns the transaction that puts the value in place of key. It sets the deadline first, and RENAME
// carries the deadline over. The order matters, because a transaction goes on after an error: if the
// staging key were lost, the other order would change the deadline of the old value.
func (s *stagingKey) swap(key string, d deadline) transaction {
	setDeadline := command{"PEXPIREAT", s.name, d.String()}
	if d == never {
		setDeadline = command{"PERSIST", s.name}
	}
	return transaction{setDeadline, {"RENAME", s.name, key}}
}

// commit puts the value in place of key. It returns errVanished if the value has expired, errChanged
// if the staging key was lost, and errProtected if key may not be replaced.
func (s *stagingKey) commit(ctx context.Context, key string, d deadline) error {
	if !s.exists {
		return errVanished
	}
	replies, err := s.target.run(ctx, s.swap(key, d))
	if isProtected(replies[1].Err()) {
		return errProtected
	}
	if err != nil && rediserr.KindOf(replies[1].Err()) != rediserr.NoSuchKey {
		return err
	}
	s.exists = false
	switch {
	case err == nil:
		return nil
	case isOne(replies[0]): // the key was there, and PEXPIREAT deleted it because the deadline had passed
		return errVanished
	}
	return errChanged
}

// discard removes the staging key, unless it has been committed. It works even after ctx has ended.
func (s *stagingKey) discard(ctx context.Context) {
	if !s.exists && !s.unanswered {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
	defer cancel()
	client := connect(ctx, s.target.Options, s.target.db) // an interruption closes the target's own client
	defer client.Close()
	client.Del(ctx, s.name) // if this fails, the key expires by its TTL
}

func isOne(reply *redis.Cmd) bool { return reply.Val() == int64(1) }
