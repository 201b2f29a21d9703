package command

import (
	"slices"

	"github.com/tenuredb/tenure/fsm/events"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

// EventsSetting names the setting that turns keyspace events on.
const EventsSetting = "notify-keyspace-events"

const errLocalSetting replyError = "ERR only " + EventsSetting + ", by itself, can be read or set in a transaction"

func isEventsSetting(name string) bool { return Keyword(name) == Keyword(EventsSetting) }

// IsReplicatedSetting reports whether a parameter of CONFIG is the cluster's, rather than a node's.
func IsReplicatedSetting(name string) bool {
	_, aboutMemory := eviction.FindParameter(name)
	return aboutMemory || isEventsSetting(name)
}

// ErrSetting is the reply to a CONFIG SET that fails because of a parameter.
func ErrSetting(name, why string) error {
	return replyError("ERR CONFIG SET failed (possibly related to argument '" + excerpt(name, maxExcerpt) + "') - " + why)
}

func configGet(tx *Tx, args Args) reply.Value {
	if len(args) != 2 || !isEventsSetting(args[1]) {
		return reply.Err(errLocalSetting)
	}
	return reply.Map(reply.Bulk(args[1]), reply.Bulk(tx.Shared.Events.String()))
}

// configSet sets replicated parameters: all that it is given, or none.
func configSet(tx *Tx, args Args) reply.Value {
	if len(args)%2 == 0 {
		return reply.Err(ErrSyntax)
	}
	classes, memory := tx.Shared.Events, tx.Shared.Memory
	var seen []string
	for pair := range slices.Chunk(args[1:], 2) {
		name, value := pair[0], pair[1]
		parameter, aboutMemory := eviction.FindParameter(name)
		var err error
		switch {
		case !IsReplicatedSetting(name):
			return reply.Err(errLocalSetting)
		case slices.Contains(seen, Keyword(name)):
			return reply.Err(ErrSetting(name, "duplicate parameter"))
		case !aboutMemory:
			name = EventsSetting
			classes, err = events.ParseClasses(value)
		case !tx.ClusterVersion.Has(versions.Eviction):
			return reply.Errorf("ERR '%s' can be set from cluster version %d on: upgrade every node first", name, versions.Eviction.Since())
		default:
			err = memory.Set(parameter, value)
		}
		if err != nil {
			return reply.Err(ErrSetting(name, err.Error()))
		}
		seen = append(seen, Keyword(name))
	}
	tx.SetEventClasses(classes)
	tx.SetMemory(memory)
	return reply.OK()
}
