package command

import (
	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/reply"
)

// EventsSetting is the one setting that is replicated state.
const EventsSetting = "notify-keyspace-events"

const errLocalSetting replyError = "ERR only " + EventsSetting + ", by itself, can be read or set in a transaction"

func isEventsSetting(name string) bool { return Keyword(name) == Keyword(EventsSetting) }

func configGet(tx *Tx, args Args) reply.Value {
	if len(args) != 2 || !isEventsSetting(args[1]) {
		return reply.Err(errLocalSetting)
	}
	return reply.Map(reply.Bulk(args[1]), reply.Bulk(tx.Shared.Events.String()))
}

func configSet(tx *Tx, args Args) reply.Value {
	switch {
	case len(args)%2 == 0:
		return reply.Err(ErrSyntax)
	case len(args) != 3 || !isEventsSetting(args[1]):
		return reply.Err(errLocalSetting)
	}
	on, err := events.ParseClasses(args[2])
	if err != nil {
		return reply.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", EventsSetting, err)
	}
	tx.SetEventClasses(on)
	return reply.OK()
}
