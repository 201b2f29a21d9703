package command

import (
	"cmp"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/following"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

const importing = Logged | Admin | NoScript

var importCommands = []Spec{
	{
		Name: "import", Arity: -2, Flags: TenureOnly, Group: GroupServer, Since: versions.Migration,
		Summary: "What tenure import sends to follow a Redis, and to cut over.",
	},
	{
		Name: "import|begin", Arity: -4, Flags: importing, everyKey: acl.Write, Group: GroupServer, Since: versions.Migration, cost: byImporting, run: importBegin,
		Syntax: "run from [FORCE] [TAKEOVER] [SLOTS slots] [REPLACES run]", Example: "IMPORT BEGIN r old:6379 FORCE",
		Summary: "Refuses all writes but those of one run of the tool, and stops expiry and eviction. There must be no keys and no other source, unless FORCE is given. With TAKEOVER, the cluster must be following already. A shard needs SLOTS, with exactly those that it owns, and with REPLACES its latest run must be that one.",
	},
	{
		Name: "import|status", Arity: 2, Flags: Admin | NoScript, Group: GroupServer, Since: versions.Migration, cost: bySources, run: importStatus,
		Summary: "Tells whether the cluster follows a source, and how far it has come.",
	},
	{
		Name: "import|apply", Arity: -4, Flags: importing | FromSource, everyKey: acl.Write, Group: GroupServer, Since: versions.Migration, cost: byArgs, run: needsTransaction,
		Syntax:  "run serial [SOURCES count name [name ...]] [AT name replication-id offset db]",
		Summary: "Comes first in a transaction of the source's writes. That is applied once, as if nothing were overdue, along with the source's position.",
	},
	{
		Name: "import|request", Arity: 4, Flags: importing, everyKey: acl.Write, Group: GroupServer, Since: versions.Migration, cost: byArgs, run: importRequest,
		Syntax: "token milliseconds", Summary: "Asks the run that follows the source to cut over. The request lasts that long.",
	},
	{
		Name: "import|refuse", Arity: 5, Flags: importing, everyKey: acl.Write, Group: GroupServer, Since: versions.Migration, cost: byArgs, run: importRefuse,
		Syntax: "run token reason", Summary: "Refuses a request to cut over.",
	},
	{
		Name: "import|finish", Arity: 5, Flags: importing, everyKey: acl.Write, Group: GroupServer, Since: versions.Migration, cost: byImporting, run: importFinish,
		Syntax: "run serial token", Summary: "Grants a request to cut over: the cluster takes writes again.",
	},
	{
		Name: "import|abort", Arity: 2, Flags: importing, everyKey: acl.Write, Group: GroupServer, Since: versions.Migration, cost: byImporting, run: importAbort,
		Summary: "Stops following, however much has been copied. The keys remain.",
	},
}

// ErrReadOnly is the reply to a client's write while the cluster follows a source. It begins with Redis's words.
const ErrReadOnly replyError = "READONLY You can't write against a read only replica. The cluster follows a source, until tenure import --cut-over or --abort."

// IsFromSource reports whether the calls of a transaction begin with IMPORT APPLY.
func IsFromSource(queued []Call) bool { return len(queued) > 0 && queued[0].Spec.Is(FromSource) }

func needsTransaction(*Tx, Args) reply.Value {
	return reply.Errorf("ERR IMPORT APPLY must come first after MULTI")
}

// checkName fails unless an argument has from 1 to most bytes.
func checkName(what, arg string, most int) error {
	if arg == "" || len(arg) > most {
		return reply.Generic.Errorf("the %s must have from 1 to %d bytes", what, most)
	}
	return nil
}

type beginOptions struct {
	force, takeover bool
	slots           *string // that the tool expects the shard to own
	replaces        *string // the run that the tool expects to be the shard's latest
}

func parseBeginOptions(args Args, onShard bool) (o beginOptions, _ error) {
	for i := 0; i < len(args); i++ {
		switch option := Keyword(args[i]); {
		case option == "FORCE":
			o.force = true
		case option == "TAKEOVER":
			o.takeover = true
		case option == "SLOTS" && onShard && i+1 < len(args):
			i++
			o.slots = &args[i]
		case option == "REPLACES" && onShard && i+1 < len(args):
			i++
			o.replaces = &args[i]
		default:
			return o, ErrSyntax
		}
	}
	return o, nil
}

func importBegin(tx *Tx, args Args) reply.Value {
	state, run, from := &tx.Shared.Following, args[1], args[2]
	options, err := parseBeginOptions(args[3:], tx.Shared.Shard != nil)
	err = cmp.Or(err, checkName("run", run, following.MaxID), checkName("address", from, following.MaxName), tx.Shared.Shard.CheckMayFollow(options.slots))
	switch {
	case err != nil:
		return reply.Err(err)
	case run == state.Run: // a repeat
	case options.replaces != nil && *options.replaces != state.Run:
		return reply.Err(reply.Sequence.Errorf("another run has begun meanwhile"))
	case options.takeover && !state.IsOn():
		return reply.Err(state.CheckRun(run))
	case options.force:
	case !state.IsOn() && !tx.IsEmpty():
		return reply.Errorf("NOTEMPTY the cluster holds keys")
	case state.IsOn() && from != state.From:
		return reply.Err(reply.OtherSource.Errorf("the cluster follows %q", state.From))
	}
	state.Begin(run, from)
	tx.FollowingChanged()
	return importStatus(tx, nil)
}

func importStatus(tx *Tx, _ Args) reply.Value {
	state := &tx.Shared.Following
	sources := make([]reply.Value, len(state.Sources))
	for i, s := range state.Sources {
		sources[i] = reply.Array(reply.Bulk(s.Name), reply.Bulk(s.ID), reply.Int(s.Offset), reply.Int(s.DB))
	}
	var open, refused string
	if request := state.Request; request.Refused {
		refused = request.Token
	} else if request.IsOpen(tx.Now()) {
		open = request.Token
	}
	return reply.Map(
		reply.Bulk("mode"), reply.Bulk(state.Mode.String()),
		reply.Bulk("from"), reply.Bulk(state.From),
		reply.Bulk("run"), reply.Bulk(state.Run),
		reply.Bulk("serial"), reply.Int(state.Serial),
		reply.Bulk("failure"), reply.Bulk(state.Failure),
		reply.Bulk("sources"), reply.Array(sources...),
		reply.Bulk("request"), reply.Bulk(open),
		reply.Bulk("refused"), reply.Bulk(refused),
		reply.Bulk("refusal"), reply.Bulk(state.Request.Refusal),
		reply.Bulk("applied-at"), reply.Int(state.AppliedAt),
	)
}

func importRequest(tx *Tx, args Args) reply.Value {
	millis, err := ParseInt(args[2])
	if err != nil || millis < 0 || millis > following.MaxRequestMillis {
		return reply.Errorf("ERR a request may last from 0 to %d milliseconds", following.MaxRequestMillis)
	}
	if err := checkName("token", args[1], following.MaxID); err != nil {
		return reply.Err(err)
	}
	return okUnless(tx.Shared.Following.Ask(args[1], tx.Now()+millis))
}

func importRefuse(tx *Tx, args Args) reply.Value {
	return okUnless(tx.Shared.Following.Refuse(args[1], args[2], args[3]))
}

func importFinish(tx *Tx, args Args) reply.Value {
	serial, err := ParseInt(args[2])
	if err != nil {
		return reply.Err(err)
	}
	err = tx.Shared.Following.Finish(args[1], serial, args[3], tx.Now())
	tx.FollowingChanged()
	return okUnless(err)
}

func importAbort(tx *Tx, _ Args) reply.Value {
	wasOn := tx.Shared.Following.Abort()
	tx.FollowingChanged()
	return reply.Bit(wasOn)
}

func okUnless(err error) reply.Value {
	if err != nil {
		return reply.Err(err)
	}
	return reply.OK()
}
