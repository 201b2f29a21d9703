package command

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/versions"
)

// These never change after init.
var (
	table         map[string]*Spec // every command and subcommand, by name
	latestVersion = versions.LatestFormat
)

// The handler of ACL SETUSER looks up commands in the table, so a plain initialiser would refer to itself.
func init() {
	table = index(
		stringCommands,
		bitCommands,
		hyperLogLogCommands,
		lcsCommands,
		keyCommands,
		sortCommands,
		dumpCommands,
		expiryCommands,
		hashCommands,
		hashExpiryCommands,
		listCommands,
		setCommands,
		sortedSetCommands,
		geoCommands,
		memberExpiryCommands,
		streamCommands,
		policyCommands,
		leaseCommands,
		guardCommands,
		throttleCommands,
		objectCommands,
		transactionCommands,
		scriptCommands,
		functionCommands,
		publishCommands,
		subscriptionCommands,
		connectionCommands,
		serverCommands,
		replicationCommands,
		sentinelCommands,
		userCommands,
		backupCommands,
		importCommands,
		memberCommands,
		shardCommands,
		clusterCommands,
		monitorCommands,
		diagnosisCommands,
	)
	for _, spec := range table {
		latestVersion = max(latestVersion, spec.Since)
	}
}

// LatestVersion returns the highest cluster version that this release supports: that of its newest
// feature, or of its newest command.
func LatestVersion() versions.Version { return latestVersion }

// index joins the families of commands, and fills in what follows from their rows. A command
// must come before its subcommands. Each that has any gets the subcommand HELP.
func index(families ...[]Spec) map[string]*Spec {
	byName := map[string]*Spec{}
	var specs []*Spec
	add := func(spec Spec) {
		if spec.HasHandler() && spec.cost == nil {
			panic("command: " + spec.Name + " states no cost; see cost.go")
		}
		parentName, _, isSubcommand := strings.Cut(spec.Name, "|")
		if isSubcommand {
			spec.Parent = byName[parentName]
			spec.Flags |= spec.Parent.Flags & inherited
			spec.Parent.Subcommands = append(spec.Parent.Subcommands, &spec)
		}
		byName[spec.Name], specs = &spec, append(specs, &spec)
	}
	for _, spec := range slices.Concat(families...) {
		add(spec)
	}
	for _, parent := range specs {
		if len(parent.Subcommands) > 0 {
			add(helpFor(parent))
		}
	}
	for row, spec := range specs {
		spec.ACL, spec.Row, spec.hasOneKey = spec.categorize(), row, spec.Keys == oneKey
	}
	return byName
}

// helpFor returns the row of a command's HELP.
func helpFor(parent *Spec) Spec {
	help := Spec{
		Name: parent.Name + "|help", Arity: 2, Flags: Loading | Stale, Group: parent.Group, Categories: parent.Categories,
		Since: parent.Since, Summary: "Lists the subcommands of " + strings.ToUpper(parent.Name) + ".",
	}
	if !parent.HasSubcommands(false) {
		help.Flags, help.Since = help.Flags|OnShards, versions.Sharded
	}
	return help
}

// All returns the commands, without subcommands, ordered by name.
func All() []*Spec {
	var all []*Spec
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if table[name].Parent == nil {
			all = append(all, table[name])
		}
	}
	return all
}

// Rows counts the commands and subcommands.
func Rows() int { return len(table) }

// Lookup finds a command, or a subcommand such as "client|id", in any letter case.
// It returns nil if there is none.
func Lookup(name string) *Spec {
	var lower [48]byte // longer than any name
	if len(name) > len(lower) {
		return nil
	}
	for i := range len(name) {
		lower[i] = lowerASCII(name[i])
	}
	return table[string(lower[:len(name)])]
}

// HasSubcommands reports whether the command has any, on a cluster with or without shards.
func (s *Spec) HasSubcommands(sharded bool) bool {
	return len(s.Subcommands) > 0 && (sharded || !s.Subcommands[0].Is(OnShards))
}

// Subcommand returns the subcommand that the first word names, or the first two words. It returns nil
// if there is none.
func (s *Spec) Subcommand(words []string) *Spec {
	if strings.Contains(words[0], "|") {
		return nil
	}
	name := s.Name + "|" + words[0]
	if sub := Lookup(name); sub != nil || len(words) == 1 {
		return sub
	}
	return Lookup(name + "|" + words[1])
}

// errSubcommand is the reply to words that name no subcommand. The first word alone may be valid, as
// in EXPIRY POLICY.
func (s *Spec) errSubcommand(words []string) error {
	if s.refusal != nil {
		if err := s.refusal(Keyword(words[0])); err != nil {
			return err
		}
	}
	unknown := excerpt(words[0], maxExcerpt)
	begun := s.Name + "|" + strings.ToLower(unknown)
	if slices.ContainsFunc(s.Subcommands, func(sub *Spec) bool { return strings.HasPrefix(sub.Name, begun+"|") }) {
		if len(words) == 1 {
			return ArityError(begun)
		}
		unknown += " " + excerpt(words[1], maxExcerpt)
	}
	return fmt.Errorf("ERR unknown subcommand '%s'. Try %s HELP.", unknown, strings.ToUpper(s.Name))
}

// Parse identifies the command in args, which must not be empty. Its errors are Redis's replies:
// an [ArityError], or else one that says that the command or subcommand is unknown, or cannot be guarded.
func Parse(args []string) (Call, error) { return ParseFor(args, true) }

// ParseFor is Parse for what a client or a script sends. Unless the cluster is sharded, it passes over the
// rows with the flag [OnShards]. So there CLUSTER takes any arguments, and is one command for ACL rules.
func ParseFor(args []string, sharded bool) (Call, error) {
	call, err := parseOne(args, sharded)
	if err == nil && call.Spec.Is(IsGuard) {
		return parseGuarded(call, sharded)
	}
	return call, err
}

// parseOne is ParseFor, but takes all that follows a guard for its arguments.
func parseOne(args []string, sharded bool) (Call, error) {
	spec := Lookup(args[0])
	if spec == nil || spec.Parent != nil || !sharded && spec.Is(OnShards) {
		return Call{}, ErrUnknownCommand(args)
	}
	if spec.HasSubcommands(sharded) && len(args) > 1 {
		parent := spec
		spec = spec.Subcommand(args[1:])
		if spec == nil {
			return Call{}, parent.errSubcommand(args[1:])
		}
	}
	if len(args) != spec.Arity && (spec.Arity > 0 || len(args) < -spec.Arity) {
		return Call{}, ArityError(spec.Name)
	}
	return Call{Spec: spec, Args: args}, nil
}

// ErrUnknownCommand is the reply to args, whose first names no command.
func ErrUnknownCommand(args []string) error {
	text := "ERR unknown command '" + excerpt(args[0], maxExcerpt) + "'"
	if len(args) == 1 {
		return replyError(text)
	}
	var shown strings.Builder
	for _, arg := range args[1:] {
		if shown.Len() >= maxExcerpt {
			break
		}
		shown.WriteString("'" + excerpt(arg, maxExcerpt-shown.Len()) + "' ")
	}
	return replyError(text + ", with args beginning with: " + shown.String())
}
