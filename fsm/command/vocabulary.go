package command

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Vocabulary names the commands that ACL rules may name at a cluster version: Tenure's commands of that
// version, and from [versions.AnyCommandRules] on all those of Redis 8.8. A rule about a later command
// would be accepted by some nodes and not by others.
//
// A rule that one version accepts is accepted by every later one, as snapshots hold users as their rules.
func Vocabulary(version versions.Version) acl.Vocabulary {
	return func(name string) (known, hasSubcommands bool) { return describeName(name, Lookup(name), version) }
}

// describeName is a [Vocabulary], given the name's row in the table, or nil.
func describeName(name string, spec *Spec, version versions.Version) (known, hasSubcommands bool) {
	isRedis, hasRedisSubcommands := inRedis88(name)
	if isRedis && (spec == nil || spec.Since > versions.AnyCommandRules.Since()) {
		return version.Has(versions.AnyCommandRules), hasRedisSubcommands
	}
	if spec == nil {
		return false, false
	}
	return spec.Since <= version || isRedis && version.Has(versions.AnyCommandRules), spec.beganWithSubcommands()
}

// beganWithSubcommands reports whether the command had subcommands in the version that introduced it.
// If it had none, rules may allow it with any first argument, and they must stay valid.
func (s *Spec) beganWithSubcommands() bool {
	return slices.ContainsFunc(s.Subcommands, func(sub *Spec) bool {
		return sub.Since <= max(s.Since, versions.First) && !strings.HasSuffix(sub.Name, "|help")
	})
}
