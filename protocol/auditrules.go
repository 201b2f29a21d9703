package protocol

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
)

// An auditRule says how the audit log treats a command.
type auditRule struct {
	// when, unless it is nil, picks the calls that count.
	when func(command.Call) bool
	// secret, unless it is nil, returns what stands for argument i, or "" if that may be shown.
	// The arguments are those after the name of the command or subcommand.
	secret func(l *auditLog, args []string, i int) string
	// terseErrors cuts an error at its first colon, as the rest may have pieces of a secret without quotes.
	terseErrors bool
}

// auditedCommands has the commands that the audit log lists, by their names in the command table. A test
// makes each new command for operators choose between this list and its own.
var auditedCommands = map[string]*auditRule{
	"acl|setuser": {secret: passwordRule},
	"acl|deluser": {},
	"acl|log":     {when: resetsACLLog},
	"config|set":  {secret: unknownSetting},

	"member|remove":     {},
	"member|lead":       {},
	"sentinel|failover": {},
	"clock|trust":       {},
	"clock|rewind":      {},
	"shutdown":          {},
	"debug":             {when: steersNode},
	"client|kill":       {},
	"client|pause":      {},
	"client|unpause":    {},

	"shard|init":   {},
	"shard|add":    {},
	"shard|move":   {},
	"shard|cancel": {},
	"shard|remove": {},
	"shard|pause":  {},
	"shard|resume": {},

	"expiry|policy|set": {},
	"expiry|policy|del": {},
	"lease|raise":       {},

	"flushall":      {},
	"flushdb":       {},
	"swapdb":        {},
	"backup|commit": {},

	"import|begin":   {},
	"import|request": {},
	"import|finish":  {},
	"import|abort":   {},

	"function|load":    {secret: code, terseErrors: true},
	"function|restore": {secret: code, terseErrors: true},
	"function|delete":  {},
	"function|flush":   {},
	"function|kill":    {},
	"script|flush":     {},
	"script|kill":      {},

	// These change nothing, but give the client all the data or all the traffic.
	"backup|open": {},
	"sync":        {},
	"psync":       {},
	"monitor":     {},
}

// auditRules has the same rules by [command.Spec.Row], as every call is looked up.
var auditRules = rulesByRow(command.All(), make([]*auditRule, command.Rows()))

func rulesByRow(specs []*command.Spec, rules []*auditRule) []*auditRule {
	for _, spec := range specs {
		rules[spec.Row] = auditedCommands[spec.Name]
		rulesByRow(spec.Subcommands, rules)
	}
	return rules
}

func isAudited(call command.Call) bool {
	rule := auditRules[call.Spec.Row]
	return rule != nil && (rule.when == nil || rule.when(call))
}

func resetsACLLog(call command.Call) bool {
	return len(call.Args) == 3 && command.Keyword(call.Args[2]) == "RESET"
}

func steersNode(debug command.Call) bool {
	return !slices.Contains([]string{"DIGEST", "ERROR", "SLEEP", "HELP"}, command.Keyword(debug.Args[1]))
}

// passwordRule keeps only the sign of a rule that adds or removes a password or a hash. It does so for the user's
// name too, in whose place such a rule stands if the name was forgotten. A name with white space, which no
// user can have, is hidden: it may be the name and the rules in one pair of quotes.
func passwordRule(_ *auditLog, args []string, i int) string {
	if i == 0 && strings.ContainsAny(args[i], " \t\r\n") {
		return redacted
	}
	if strings.IndexAny(args[i], "><#!") != 0 {
		return ""
	}
	return args[i][:1] + redacted
}

// unknownSetting shows the pairs of CONFIG SET up to the first that is no parameter. What follows may be a password,
// as of requirepass or masterauth, or the pieces of one that has spaces.
func unknownSetting(l *auditLog, args []string, i int) string {
	own := l.parameters()
	for at := 0; at <= i; at += 2 {
		name := strings.ToLower(excerpt(args[at]))
		_, isOwn := own[name]
		switch {
		case name == passwordSetting && at == i:
		case name == passwordSetting, !isOwn && !command.IsReplicatedSetting(name):
			return redacted
		}
	}
	return ""
}

// code shows only the options of FUNCTION LOAD and FUNCTION RESTORE.
func code(_ *auditLog, args []string, i int) string {
	if slices.Contains([]string{"REPLACE", "APPEND", "FLUSH"}, command.Keyword(args[i])) {
		return ""
	}
	return redacted
}
