package conformance

import (
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// These are about the commands. The language has tests of its own, beside the interpreter.
var scriptGenerators = generators{
	"eval":          {args: evalArgs(sameText), avoid: unknownSource(1)},
	"eval_ro":       {args: evalArgs(sameText), avoid: unknownSource(1), weight: 4},
	"evalsha":       {args: evalArgs(command.ScriptSHA)},
	"evalsha_ro":    {args: evalArgs(command.ScriptSHA), weight: 4},
	"script|load":   {args: func(g *gen) { g.oneOf(sources...) }, avoid: unknownSource(2), weight: 4},
	"script|flush":  {args: (*gen).flushMode, weight: 1},
	"script|exists": {args: func(g *gen) { g.repeat(1, 3, func() { g.script(command.ScriptSHA) }) }, weight: 4},

	"publish":  {args: func(g *gen) { g.oneOf("news", "", overheard+"news"); g.value() }, compare: sameAudience},
	"spublish": {args: func(g *gen) { g.oneOf("news", overheard+"news"); g.value() }, weight: 2},
}

var sources = []string{
	"",
	"return {KEYS, ARGV}",
	"return redis.call('get', KEYS[1] or 'a')",
	"redis.call('append', KEYS[1] or 'a', ARGV[1] or '') return redis.call('incr', 'b')",
	"redis.call('select', 1) return redis.pcall('del', 'a', unpack(KEYS))",
}

func sameText(source string) string { return source }

func (g *gen) script(name func(source string) string) {
	text := name(g.pick(sources...))
	if !slices.Contains(sources, text) && g.chance(10) {
		text = strings.ToUpper(text)
	}
	g.add(text)
}

func evalArgs(name func(source string) string) func(*gen) {
	return func(g *gen) {
		g.script(name)
		g.counted(0, 2, g.key)
		g.repeat(0, 2, g.value)
	}
}

// unknownSource spots a damaged script, of which each parser complains in its own words.
func unknownSource(at int) func([]string) bool {
	return func(args []string) bool { return len(args) > at && !slices.Contains(sources, args[at]) }
}

// sameAudience lets Tenure count nobody where it is a bare state machine, which has no subscribers.
func sameAudience(o outcome) error {
	if o.inProcess && o.got.Kind == reply.KindInt && o.got.Int == 0 {
		return nil
	}
	return identical(o)
}
