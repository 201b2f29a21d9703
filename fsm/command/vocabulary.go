package command

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/versions"
)

// Vocabulary names the commands of a cluster version, for ACL rules. A rule about a later
// command would be accepted by some nodes and not by others.
func Vocabulary(version versions.Version) acl.Vocabulary {
	return func(name string) (known, hasSubcommands bool) {
		spec := Lookup(name)
		return spec != nil && spec.Since <= version, spec != nil && len(spec.Subcommands) > 0
	}
}
