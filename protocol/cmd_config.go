package protocol

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
)

// eventsTimeout is how long CONFIG GET holds back this node's own parameters for the replicated one.
const eventsTimeout = time.Second

var (
	errDuplicate = errors.New("duplicate parameter")
	errNotAlone  = errors.New("it is for the whole cluster, so set it by itself")
)

// configCmd serves CONFIG. One parameter, [command.EventsSetting], is replicated state. All the
// others are this node's own.
type configCmd struct {
	parameters func() map[string]parameter // this node's own
	node       statusNode
	resetStats func()
	session    *nodeSession
}

func newConfigCmd(c *conn) configCmd {
	return configCmd{c.server.parameters, c.server.node, c.server.resetStats, &c.session}
}

var configCommands = family(newConfigCmd, methods[configCmd]{
	"config|get":       configCmd.get,
	"config|set":       configCmd.set,
	"config|resetstat": configCmd.resetStat,
})

// isAboutEventsAlone reports whether a CONFIG GET or SET names only the replicated parameter.
// That is the form which the state machine runs.
func isAboutEventsAlone(call command.Call) bool {
	return len(call.Args) == -call.Spec.Arity && strings.EqualFold(call.Args[2], command.EventsSetting)
}

func (c configCmd) get(call command.Call) reply.Value {
	parameters := c.parameters()
	names := append(slices.Collect(maps.Keys(parameters)), command.EventsSetting)
	slices.Sort(names)
	matches, err := matchParameters(names, call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	var items []reply.Value
	for _, match := range matches {
		value := reply.Bulk(parameters[match.name].value)
		switch {
		case match.name != command.EventsSetting:
		case len(matches) == 1:
			value = c.eventsSetting(c.session.ctx, call.Spec)
			if value.IsError() {
				return value
			}
		default:
			value = c.eventsSettingIfPrompt(call.Spec)
			if value.Kind != reply.KindBulk {
				continue
			}
		}
		items = append(items, reply.Bulk(match.spelling), value)
	}
	return reply.Map(items...)
}

// A parameterMatch is a parameter that CONFIG GET was asked for, and how the reply spells its name.
type parameterMatch struct{ name, spelling string }

// matchParameters finds each name at most once. It overwrites the slice of names.
func matchParameters(names, patterns []string) (matches []parameterMatch, err error) {
	const maxPatterns = 1000
	if len(patterns) > maxPatterns {
		return nil, fmt.Errorf("ERR CONFIG GET takes at most %d patterns", maxPatterns)
	}
	for _, pattern := range patterns {
		lower := strings.ToLower(pattern)
		compiled, err := glob.Compile(lower)
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			if !compiled.Match(name) {
				return false
			}
			match := parameterMatch{name, name}
			if name == lower {
				match.spelling = pattern // Redis repeats an exact name as it was spelled
			}
			matches = append(matches, match)
			return true
		})
	}
	return matches, nil
}

// eventsSetting returns the value of the replicated parameter, or an error. get is the Spec of CONFIG GET.
func (c configCmd) eventsSetting(ctx context.Context, get *command.Spec) reply.Value {
	call := command.Call{Spec: get, Args: []string{"CONFIG", "GET", command.EventsSetting}}
	pair := c.session.do(ctx, []command.Call{call})[0]
	if pair.IsError() {
		return pair
	}
	return pair.Items[1]
}

// eventsSettingIfPrompt returns null or an error while the cluster is down, so that an operator
// can still read the node's own parameters.
func (c configCmd) eventsSettingIfPrompt(get *command.Spec) reply.Value {
	if c.node.Status().Leader == "" {
		return reply.Null()
	}
	ctx, cancel := context.WithTimeout(c.session.ctx, eventsTimeout)
	defer cancel()
	return c.eventsSetting(ctx, get)
}

func (c configCmd) set(call command.Call) reply.Value {
	if len(call.Args)%2 != 0 {
		return reply.Err(command.ErrSyntax)
	}
	if isAboutEventsAlone(call) {
		return c.session.doOne(call)
	}
	stores, err := c.prepare(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	for _, store := range stores {
		store()
	}
	return reply.OK()
}

// prepare checks pairs of a name and a value, and returns the functions that store those values.
func (c configCmd) prepare(pairs []string) (stores []func(), err error) {
	parameters, named := c.parameters(), map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		shown := excerpt(pair[0])
		name := strings.ToLower(shown)
		parameter, known := parameters[name]
		switch {
		case named[name]:
			return nil, errSetFailed(shown, errDuplicate)
		case name == command.EventsSetting:
		case name == "requirepass":
			return nil, errSetFailed(shown, errImmutable)
		case !known:
			return nil, fmt.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", shown)
		default:
			store, err := parameter.prepare(pair[1])
			if err != nil {
				return nil, errSetFailed(shown, err)
			}
			stores = append(stores, store)
		}
		named[name] = true
	}
	if named[command.EventsSetting] {
		return nil, errSetFailed(command.EventsSetting, errNotAlone)
	}
	return stores, nil
}

func errSetFailed(name string, why error) error {
	return fmt.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %w", name, why)
}

func (c configCmd) resetStat(command.Call) reply.Value {
	c.resetStats()
	return reply.OK()
}
