package catalog

import (
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// patternKeys has the flags of the keys that no specification can find. BY and GET make the names of
// keys from the elements, and their patterns may look like the keyword STORE.
var patternKeys = map[string][]keyFlags{
	"sort":    {readOnly | accesses, overwritten | updates},
	"sort_ro": {readOnly | accesses},
}

// keySpecs describes where a command's keys are, and what it does with them. Each specification
// covers a run of keys that have the same flags.
func keySpecs(spec *command.Spec) reply.Value {
	keys := spec.Keys
	if keys == (command.Keys{}) {
		return reply.Set()
	}
	var specs []reply.Value
	flags, otherFlags := flagsOfCommand(spec)
	add := func(begin, find reply.Value) {
		specs = append(specs, keySpec(flags, begin, find))
		flags = otherFlags
	}
	if keys.First != 0 && keys.First != keys.Last && flags != otherFlags {
		add(atIndex(keys.First), keyRange(0, 1, 0))
		keys.First += keys.Step
	}
	if keys.First != 0 {
		last := keys.Last
		if last > 0 {
			last -= keys.First
		}
		add(atIndex(keys.First), keyRange(last, keys.Step, 0))
	}
	switch {
	case keys.CountAt != 0:
		add(atIndex(keys.CountAt), countedKeys(keys.Step))
	case keys.StreamsFrom != 0:
		add(afterKeyword("STREAMS", keys.StreamsFrom), keyRange(-1, 1, 2))
	case patternKeys[spec.Name] != nil:
		for _, flags := range patternKeys[spec.Name] {
			specs = append(specs, keySpec(flags, search("unknown"), search("unknown")))
		}
	case keys.Destination != nil:
		for _, keyword := range keys.Destination.Keywords {
			add(afterKeyword(keyword, keys.Destination.From), keyRange(0, 1, 0))
		}
	}
	return reply.Set(specs...)
}

func keySpec(flags keyFlags, begin, find reply.Value) reply.Value {
	return reply.Map(reply.Bulk("flags"), flags.reply(), reply.Bulk("begin_search"), begin, reply.Bulk("find_keys"), find)
}

func atIndex(at int) reply.Value { return search("index", reply.Bulk("index"), reply.Int(at)) }

func afterKeyword(keyword string, from int) reply.Value {
	return search("keyword", reply.Bulk("keyword"), reply.Bulk(keyword), reply.Bulk("startfrom"), reply.Int(from))
}

// keyRange finds keys up to last, which counts from the first key, or if negative from the end.
// A limit of 2 stops half way.
func keyRange(last, step, limit int) reply.Value {
	return search("range", reply.Bulk("lastkey"), reply.Int(last), reply.Bulk("keystep"), reply.Int(step), reply.Bulk("limit"), reply.Int(limit))
}

// countedKeys finds the keys that follow their number.
func countedKeys(step int) reply.Value {
	return search("keynum", reply.Bulk("keynumidx"), reply.Int(0), reply.Bulk("firstkey"), reply.Int(1), reply.Bulk("keystep"), reply.Int(step))
}

func search(kind string, spec ...reply.Value) reply.Value {
	return reply.Map(reply.Bulk("type"), reply.Bulk(kind), reply.Bulk("spec"), reply.Map(spec...))
}
