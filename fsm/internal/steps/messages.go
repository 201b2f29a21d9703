package steps

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/internal/store"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/shard"
)

func deliver(tx *store.Tx, step *shard.Deliver) (taken uint64, err error) {
	switch s := tx.Shared.Shard; {
	case !s.Serves(step.Feed):
		return 0, reply.Busy.Errorf("this shard does not serve the feed")
	case s.IsPaused(tx.Now()):
		return 0, errPaused
	case tx.Shared.Following.IsOn():
		return 0, reply.Busy.Errorf("the feed's shard follows a source")
	case s.WasRemoved(step.From): // and with it the receipt that would tell a repeat
		return 0, reply.Generic.Errorf("the sender has been removed from the cluster")
	}
	return tx.Deliver(step)
}

func publish(tx *store.Tx, step *shard.Publish) {
	for _, m := range step.Messages {
		tx.Journal.Publish(events.Message{Channel: m.Channel, Payload: m.Payload})
		tx.Effects().Publish(m.Channel, m.Payload, false)
	}
}
