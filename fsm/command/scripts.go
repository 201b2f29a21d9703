package command

import (
	"strings"

	"github.com/tenuredb/tenure/fsm/internal/settings"
	"github.com/tenuredb/tenure/fsm/reply"
)

const (
	scripting  = NoScript | Stale | Logged | Scripted
	evalSyntax = " numkeys [key [key ...]] [arg [arg ...]]"
)

var scriptKeys = Keys{CountAt: 2, Step: 1}

var scriptCommands = []Spec{
	{
		Name: "eval", Arity: -3, Flags: scripting, Keys: scriptKeys, Group: GroupScripting, cost: byScript, run: eval(false), scriptSHA: ScriptSHA,
		Syntax: "script" + evalSyntax, Summary: "Runs a Lua script as one unit, at one moment, and caches it.",
	},
	{
		Name: "evalsha", Arity: -3, Flags: scripting, Keys: scriptKeys, Group: GroupScripting, cost: byScript, run: evalSHA(false), scriptSHA: lowerSHA,
		Syntax: "sha1" + evalSyntax, Summary: "Runs a cached script.",
	},
	{
		Name: "eval_ro", Arity: -3, Flags: scripting | ReadOnly, Keys: scriptKeys, Group: GroupScripting, cost: byScript, run: eval(true), scriptSHA: ScriptSHA,
		Syntax: "script" + evalSyntax, Summary: "Runs a Lua script that may not write.",
	},
	{
		Name: "evalsha_ro", Arity: -3, Flags: scripting | ReadOnly, Keys: scriptKeys, Group: GroupScripting, cost: byScript, run: evalSHA(true), scriptSHA: lowerSHA,
		Syntax: "sha1" + evalSyntax, Summary: "Runs a cached script that may not write.",
	},
	{
		Name: "script", Arity: -2, Group: GroupScripting,
		Summary: "Commands about scripts. The cache is the same on every node, and is kept across restarts.",
	},
	{
		Name: "script|load", Arity: 3, Flags: scripting, Group: GroupScripting, cost: byScript, run: scriptLoad,
		Syntax: "script", Summary: "Caches a script without running it, and returns its SHA-1.",
	},
	{
		Name: "script|exists", Arity: -3, Flags: NoScript, Group: GroupScripting, cost: byArgs, run: scriptExists,
		Syntax: "sha1 [sha1 ...]", Summary: "Tells which scripts are cached.",
	},
	{
		Name: "script|flush", Arity: -2, Flags: NoScript | Logged, Group: GroupScripting, cost: byArgs, run: scriptFlush,
		Syntax: "[ASYNC | SYNC]", Summary: "Empties the script cache.",
	},
	{
		Name: "script|kill", Arity: 2, Flags: NoScript | AllowBusy, Group: GroupScripting,
		Summary: "Stops the script that the leader is running. It changes nothing, even if it had written.",
	},
}

// ScriptSHA returns the name under which a script is cached.
func ScriptSHA(source string) string { return settings.ScriptSHA(source) }

// shaLength is the number of hex digits in a SHA-1.
const shaLength = 40

const errNoScript replyError = "NOSCRIPT No matching script. Please use EVAL."

// ErrNotFromScript is the reply to a command that a script cannot call.
const ErrNotFromScript replyError = "ERR This Redis command is not allowed from script"

// A scriptFinder returns the script that an argument gives or names.
type scriptFinder func(tx *Tx, arg string) (source, sha string, err error)

// bySource is the scriptFinder of EVAL. It also asks for the script to be cached, if it compiles.
func bySource(tx *Tx, source string) (string, string, error) {
	sha := ScriptSHA(source)
	if _, cached := tx.Shared.Scripts.Get(sha); !cached {
		if err := tx.Executor.CompileScript(sha, source); err != nil {
			return "", "", err
		}
		tx.body.Caches, tx.body.Source = true, source
	}
	return source, sha, nil
}

// lowerSHA returns a SHA-1 in lower case. Of text that is too long for one, it keeps only enough to be refused.
func lowerSHA(sha string) string { return strings.ToLower(sha[:min(len(sha), shaLength+1)]) }

func bySHA(tx *Tx, sha string) (string, string, error) {
	sha = lowerSHA(sha)
	if source, cached := tx.Shared.Scripts.Get(sha); cached {
		return source, sha, nil
	}
	return "", "", errNoScript
}

func eval(readOnly bool) handler { return runScript(bySource, readOnly) }

func evalSHA(readOnly bool) handler {
	run := runScript(bySHA, readOnly)
	return func(tx *Tx, args Args) reply.Value {
		if len(args[0]) != shaLength {
			return reply.Err(errNoScript) // Redis looks at this before the number of keys
		}
		return run(tx, args)
	}
}

func runScript(find scriptFinder, readOnly bool) handler {
	return func(tx *Tx, args Args) reply.Value {
		count, err := ParseInt(args[1])
		if err != nil {
			return reply.Err(err)
		}
		keys, rest, err := splitScriptArgs(count, args[2:])
		if err != nil {
			return reply.Err(err)
		}
		source, sha, err := find(tx, args[0])
		if err != nil {
			return reply.Err(err)
		}
		script := Script{Source: source, SHA: sha, Keys: keys, Args: rest, ReadOnly: readOnly}
		return tx.Executor.RunScript(script, tx.body, tx.seed)
	}
}

// splitScriptArgs divides the arguments that follow the number of keys.
func splitScriptArgs(count int64, args []string) (keys, rest []string, _ error) {
	switch {
	case count > int64(len(args)):
		return nil, nil, replyError("ERR Number of keys can't be greater than number of args")
	case count < 0:
		return nil, nil, replyError("ERR Number of keys can't be negative")
	}
	return args[:count], args[count:], nil
}

func scriptLoad(tx *Tx, args Args) reply.Value {
	_, sha, err := bySource(tx, args[1])
	if err != nil {
		return reply.Err(err)
	}
	return reply.Bulk(sha)
}

func scriptExists(tx *Tx, args Args) reply.Value {
	shas := args[1:]
	found := make([]reply.Value, len(shas))
	for i, sha := range shas {
		_, _, err := bySHA(tx, sha)
		found[i] = reply.Bit(err == nil)
	}
	return reply.Array(found...)
}

func scriptFlush(tx *Tx, args Args) reply.Value {
	if len(args) > 2 || len(args) == 2 && Keyword(args[1]) != "SYNC" && Keyword(args[1]) != "ASYNC" {
		return reply.Errorf("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	tx.Shared.Scripts.Flush()
	return reply.OK()
}
