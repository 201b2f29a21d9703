package conformance

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// sameData compares all that two servers hold, by reads alone.
func sameData(tenure, redis session, sameStream comparison) error {
	ask := func(args ...string) outcome {
		return outcome{args: args, got: tenure.do(args...), want: redis.do(args...), protocol: resp2}
	}
	for db := range command.Databases {
		ask("SELECT", strconv.Itoa(db))
		keys := ask("KEYS", "*")
		err := keys.judge(anyOrder)
		for i := 0; i < len(keys.got.Items) && err == nil; i++ {
			err = sameKey(ask, keys.got.Items[i].Text, sameStream)
		}
		if err != nil {
			return fmt.Errorf("in database %d, %w", db, err)
		}
	}
	return ask("FUNCTION", "LIST", "WITHCODE").judge(sameLibraryCode)
}

func sameKey(ask func(...string) outcome, key string, sameStream comparison) error {
	kind := ask("TYPE", key)
	for _, o := range []outcome{kind, ask("PEXPIRETIME", key)} {
		if err := o.judge(identical); err != nil {
			return err
		}
	}
	switch kind.got.Text {
	case "hash":
		hash := ask("HGETALL", key)
		fields := []string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(hash.got.Items) / 2)}
		for pair := range slices.Chunk(hash.got.Items, 2) {
			fields = append(fields, pair[0].Text)
		}
		return cmp.Or(hash.judge(anyPairOrder), ask(fields...).judge(identical))
	case "list":
		return ask("LRANGE", key, "0", "-1").judge(identical)
	case "set":
		return ask("SMEMBERS", key).judge(anyOrder)
	case "zset":
		return ask("ZRANGE", key, "0", "-1", "WITHSCORES").judge(sameScores)
	case "stream":
		stream := ask("XINFO", "STREAM", key, "FULL", "COUNT", "0")
		dropImpossibleReads(stream.got, stream.want)
		return stream.judge(sameStream)
	}
	return ask("GET", key).judge(identical)
}

// sameLibraryCode judges FUNCTION LIST WITHCODE, in which the code comes last for each library.
func sameLibraryCode(o outcome) error {
	code := func(list reply.Value) reply.Value {
		var all []reply.Value
		for _, library := range list.Items {
			all = append(all, library.Items[len(library.Items)-1])
		}
		return reply.Array(all...)
	}
	o.got, o.want = code(o.got), code(o.want)
	return anyOrder(o)
}

// sameReplicatedStream judges XINFO STREAM FULL, apart from what Redis does not always tell its own replicas: a consumer
// without entries, the deliveries of an entry that its consumer reads again, and the count of repeated appends.
func sameReplicatedStream(o outcome) error {
	o.got, o.want = asReplicated(withoutStorage(o.got)), asReplicated(withoutStorage(o.want))
	return identical(o)
}

// asReplicated returns those fields of a stream or a group that a replica has.
func asReplicated(fields reply.Value) reply.Value {
	var kept []reply.Value
	for pair := range slices.Chunk(fields.Items, 2) {
		name, value := pair[0], reply.Array()
		switch name.Text {
		case "consumers", "iids-duplicates":
			continue
		case "groups":
			for _, group := range pair[1].Items {
				value.Items = append(value.Items, asReplicated(group))
			}
		case "pending":
			for _, row := range pair[1].Items {
				value.Items = append(value.Items, reply.Array(row.Items[:2]...)) // the ID and the consumer
			}
		default:
			value = pair[1]
		}
		kept = append(kept, name, value)
	}
	return reply.Array(kept...)
}

// dropImpossibleReads blanks a group's entries-read and lag in both reports, if either says that it has read more
// than was added. XSETID can bring that about, but no command carries such a count to a replica.
func dropImpossibleReads(got, want reply.Value) {
	field := func(fields reply.Value, name string) *reply.Value {
		return &fields.Items[1+slices.IndexFunc(fields.Items, func(v reply.Value) bool { return v.Text == name })]
	}
	ours, theirs := field(got, "groups").Items, field(want, "groups").Items
	for i := range min(len(ours), len(theirs)) {
		if max(field(ours[i], "entries-read").Int, field(theirs[i], "entries-read").Int) > field(got, "entries-added").Int {
			for _, name := range []string{"entries-read", "lag"} {
				*field(ours[i], name), *field(theirs[i], name) = reply.Null(), reply.Null()
			}
		}
	}
}
