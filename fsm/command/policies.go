package command

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/internal/keyspace"
	"github.com/tenuredb/tenure/fsm/internal/policy"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/fsm/versions"
)

var policyCommands = []Spec{
	{
		Name: "expiry", Arity: -2, Flags: TenureOnly, Group: GroupGeneric, Since: versions.Lifetimes,
		Summary: "Commands about the lifetimes in the selected database.",
	},
	{
		Name: "expiry|policy|set", Arity: -4, Flags: Write | Admin | NoScript | ForAllShards, everyKey: acl.Read | acl.Write,
		Group: GroupGeneric, Since: versions.Lifetimes, cost: byReconfiguring, run: setPolicy,
		Syntax:  "prefix [DEFAULT milliseconds] [MAX milliseconds] [IDLE milliseconds] [LIFETIME milliseconds] [NOEVICT] [FEED stream [WITHVALUES] [MAXLEN count]]",
		Summary: "Gives the keys with a prefix a default TTL, a longest TTL, an idle timeout, a lifetime, protection from eviction, or a stream that records each expiry.",
	},
	{
		Name: "expiry|policy|del", Arity: 4, Flags: Write | Admin | NoScript | ForAllShards, everyKey: acl.Write,
		Group: GroupGeneric, Since: versions.Lifetimes, cost: byReconfiguring, run: deletePolicy,
		Syntax: "prefix", Summary: "Ends a policy. The deadlines that it gave, and its stream, remain.",
	},
	{
		Name: "expiry|policy|list", Arity: 3, Flags: ReadOnly, Group: GroupGeneric, Since: versions.Lifetimes, cost: byDatabase, run: listPolicies,
		Summary: "Describes the policies, in the order of their prefixes.",
	},
	{
		Name: "expiry|explain", Arity: 3, Flags: ReadOnly | Inspects, Keys: keyAfterSubcommand, Group: GroupGeneric, Since: versions.Leases, cost: byArgs, run: explain,
		Syntax: "key", Summary: "Tells which policy governs a key, when the key ends, and why.",
	},
	{
		Name: "expiry|next", Arity: -2, Flags: ReadOnly, everyKey: acl.Read, Group: GroupGeneric, Since: versions.Lifetimes, cost: byDatabase, run: listUpcoming,
		Syntax: "[COUNT count]", Summary: "Lists the keys, fields and members that fall due next.",
	},
}

// parsePolicy reads "prefix [option ...]". The options may come in any order, each once.
func parsePolicy(args Args) (p policy.Policy, err error) {
	p.Prefix = strings.Clone(args[0])
	for args = args[1:]; len(args) > 0 && err == nil; args = args[1:] {
		keyword := Keyword(args[0])
		if keyword == "WITHVALUES" && !p.WithValues {
			p.WithValues = true
			continue
		}
		if keyword == "NOEVICT" && !p.NoEvict {
			p.NoEvict = true
			continue
		}
		args = args[1:]
		if len(args) == 0 {
			return p, ErrSyntax
		}
		switch {
		case keyword == "DEFAULT" && p.DefaultTTL == 0:
			p.DefaultTTL, err = parsePositive(args[0], "ERR DEFAULT takes a number of milliseconds above 0")
		case keyword == "MAX" && p.MaxTTL == 0:
			p.MaxTTL, err = parsePositive(args[0], "ERR MAX takes a number of milliseconds above 0")
		case keyword == "IDLE" && p.Idle == 0:
			p.Idle, err = parsePositive(args[0], "ERR IDLE takes a number of milliseconds above 0")
		case keyword == "LIFETIME" && p.Lifetime == 0:
			p.Lifetime, err = parsePositive(args[0], "ERR LIFETIME takes a number of milliseconds above 0")
		case keyword == "MAXLEN" && p.MaxLen == 0:
			p.MaxLen, err = parsePositive(args[0], "ERR MAXLEN takes a number of entries above 0")
		case keyword == "FEED" && !p.HasFeed:
			p.HasFeed, p.Feed = true, strings.Clone(args[0])
		default:
			err = ErrSyntax
		}
	}
	if err == nil && !p.HasFeed && (p.WithValues || p.MaxLen > 0) {
		err = replyError("ERR WITHVALUES and MAXLEN need FEED")
	}
	return p, err
}

func parsePositive(text string, refusal replyError) (int64, error) {
	n, err := parseAtLeast(text, 1, refusal)
	return int64(n), err
}

func setPolicy(tx *Tx, args Args) reply.Value {
	p, err := parsePolicy(args[2:])
	if err != nil {
		return reply.Err(err)
	}
	if err := p.Check(); err != nil {
		return reply.Errorf("ERR %v", err)
	}
	if p.HasTimers() && !tx.ClusterVersion.Has(versions.KeyTimers) {
		return reply.Errorf("ERR IDLE and LIFETIME need cluster version %d: upgrade every node first", versions.KeyTimers.Since())
	}
	if p.NoEvict && !tx.ClusterVersion.Has(versions.Eviction) {
		return reply.Errorf("ERR NOEVICT needs cluster version %d: upgrade every node first", versions.Eviction.Since())
	}
	// Sessions would never end, or locks be evicted, and nothing would show it. Earlier releases took such a prefix with other options.
	if p.HasTimers() && strings.HasSuffix(p.Prefix, "*") || p.NoEvict && strings.Contains(p.Prefix, "*") {
		return reply.Errorf("ERR a prefix is plain text, not a pattern: leave out the '*'")
	}
	if p == (policy.Policy{Prefix: p.Prefix}) && Keyword(p.Prefix) == "NOEVICT" && tx.ClusterVersion.Has(versions.Eviction) {
		return reply.Errorf(`ERR a prefix must come before NOEVICT: the prefix "" matches every key`)
	}
	if p.HasFeed {
		if err := tx.CheckNewFeed(p.Feed); err != nil {
			return reply.Err(err)
		}
	}
	list := slices.Clone(tx.Policies().List)
	i, found := tx.Policies().Search(p.Prefix)
	switch {
	case found:
		list[i] = p
	case len(list) == policy.MaxPolicies:
		return reply.Errorf("ERR a database may have at most %d policies", policy.MaxPolicies)
	default:
		list = slices.Insert(list, i, p)
	}
	tx.SetPolicies(list)
	if p.HasFeed && tx.Has(p.Feed) {
		tx.SetKeyDeadline(p.Feed, keyspace.Never)
	}
	return reply.OK()
}

func deletePolicy(tx *Tx, args Args) reply.Value {
	i, found := tx.Policies().Search(args[2])
	if found {
		tx.SetPolicies(slices.Delete(slices.Clone(tx.Policies().List), i, i+1))
	}
	return reply.Bit(found)
}

func listPolicies(tx *Tx, _ Args) reply.Value {
	orNull := func(n int64) reply.Value {
		if n == 0 {
			return reply.Null()
		}
		return reply.Int(n)
	}
	var described []reply.Value
	for _, p := range tx.Policies().List {
		tx.Spend(keyspace.EditWork)
		about := reply.Map(
			reply.Bulk("prefix"), reply.Bulk(p.Prefix),
			reply.Bulk("default"), orNull(p.DefaultTTL),
			reply.Bulk("max"), orNull(p.MaxTTL),
			reply.Bulk("feed"), reply.BulkOrNull(p.Feed, p.HasFeed),
			reply.Bulk("withvalues"), reply.Bit(p.WithValues),
			reply.Bulk("maxlen"), orNull(p.MaxLen),
		)
		if p.HasTimers() { // any other policy is listed as by the releases that had no timers
			about.Items = append(about.Items, reply.Bulk("idle"), orNull(p.Idle), reply.Bulk("lifetime"), orNull(p.Lifetime))
		}
		if p.NoEvict {
			about.Items = append(about.Items, reply.Bulk("noevict"), reply.Int(1))
		}
		described = append(described, about)
	}
	return reply.Array(described...)
}

// How many items EXPIRY NEXT lists.
const defaultUpcoming, maxUpcoming = 10, 1000

func listUpcoming(tx *Tx, args Args) reply.Value {
	count := defaultUpcoming
	if options := args[1:]; len(options) == 2 && Keyword(options[0]) == "COUNT" {
		n, err := ParseInt(options[1])
		count = int(n)
		if err != nil || n < 1 || n > maxUpcoming {
			return reply.Errorf("ERR COUNT takes a number from 1 to %d", maxUpcoming)
		}
	} else if len(options) > 0 {
		return reply.Err(ErrSyntax)
	}
	var described []reply.Value
	for _, e := range tx.Upcoming(count) {
		about := slices.Concat(reply.Bulks("key", e.Key, "type", e.Type.String(), "deadline").Items, []reply.Value{reply.Int(e.Deadline.Millis())})
		if e.Element != nil {
			about = append(about, reply.Bulk("field"), reply.Bulk(e.Element.Name))
		}
		described = append(described, reply.Map(about...))
	}
	return reply.Array(described...)
}
