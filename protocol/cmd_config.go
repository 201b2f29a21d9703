package protocol

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/eviction"
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
)

// replicatedTimeout is how long CONFIG GET holds back this node's own parameters for the replicated ones.
const replicatedTimeout = time.Second

// passwordSetting is not a parameter of its own. Setting it replaces the passwords of the default user.
const passwordSetting = "requirepass"

var (
	errDuplicate = errors.New("duplicate parameter")
	errNotAlone  = errors.New("it changes a user, so set it by itself")
	errFromFlag  = errors.New("this node's password comes from --requirepass, which no command can remove")
)

// A configNode has the replicated settings about memory.
type configNode interface {
	statusNode
	Memory() eviction.Settings
	Sync(context.Context) error
}

// configCmd serves CONFIG. Some parameters are replicated state; see [command.IsReplicatedSetting]. All the
// others are this node's own.
type configCmd struct {
	parameters func() map[string]parameter // this node's own
	node       configNode
	resetStats func()
	session    *nodeSession
	acl        aclCmd
}

func newConfigCmd(c *conn) configCmd {
	return configCmd{described(c).parameters, c.server.node, c.server.resetStats, &c.session, newACLCmd(c)}
}

var configCommands = family(newConfigCmd, methods[configCmd]{
	"config|get":       configCmd.get,
	"config|set":       configCmd.set,
	"config|resetstat": configCmd.resetStat,
	"config|rewrite":   configCmd.rewrite,
})

// isForTheCluster reports whether the state machine runs a CONFIG GET or SET. It runs a SET of nothing but replicated
// parameters, and a GET of [command.EventsSetting] alone.
func isForTheCluster(call command.Call) bool {
	if !call.Spec.IsLogged() {
		return len(call.Args) == -call.Spec.Arity && strings.EqualFold(call.Args[2], command.EventsSetting)
	}
	for pair := range slices.Chunk(call.Args[2:], 2) {
		if len(pair) < 2 || !command.IsReplicatedSetting(pair[0]) {
			return false
		}
	}
	return true
}

// changesTheCluster reports whether a CONFIG SET names anything that is replicated.
func changesTheCluster(call command.Call) bool {
	for pair := range slices.Chunk(call.Args[2:], 2) {
		if command.IsReplicatedSetting(pair[0]) || strings.EqualFold(pair[0], passwordSetting) {
			return true
		}
	}
	return false
}

func (c configCmd) get(call command.Call) reply.Value {
	values := c.node.Memory().Texts()
	for name, parameter := range c.parameters() {
		values[name] = parameter.value
	}
	names := append(slices.Collect(maps.Keys(values)), command.EventsSetting)
	slices.Sort(names)
	matches, err := matchParameters(names, call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	ctx, cancel := context.WithTimeout(c.session.ctx, replicatedTimeout)
	defer cancel()
	// An operator can read the parameters while the cluster is down.
	hasLeader := c.node.Status().Leader != ""
	if hasLeader && slices.ContainsFunc(matches, parameterMatch.isAboutMemory) && c.node.Sync(ctx) == nil {
		maps.Copy(values, c.node.Memory().Texts())
	}
	var items []reply.Value
	for _, match := range matches {
		value := reply.Bulk(values[match.name])
		switch {
		case match.name != command.EventsSetting:
		case len(matches) == 1:
			value = c.eventsSetting(c.session.ctx, call.Spec)
			if value.IsError() {
				return value
			}
		case !hasLeader:
			continue
		default:
			value = c.eventsSetting(ctx, call.Spec)
			if value.IsError() {
				continue
			}
		}
		items = append(items, reply.Bulk(match.spelling), value)
	}
	return reply.Map(items...)
}

// A parameterMatch is a parameter that CONFIG GET was asked for, and how the reply spells its name.
type parameterMatch struct{ name, spelling string }

func (m parameterMatch) isAboutMemory() bool {
	_, found := eviction.FindParameter(m.name)
	return found
}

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

// eventsSetting returns the value of [command.EventsSetting], or an error. get is the Spec of CONFIG GET.
func (c configCmd) eventsSetting(ctx context.Context, get *command.Spec) reply.Value {
	call := command.Call{Spec: get, Args: []string{"CONFIG", "GET", command.EventsSetting}}
	pair := c.session.do(ctx, []command.Call{call})[0]
	if pair.IsError() {
		return pair
	}
	return pair.Items[1]
}

func (c configCmd) set(call command.Call) reply.Value {
	if len(call.Args)%2 != 0 {
		return reply.Err(command.ErrSyntax)
	}
	if isForTheCluster(call) {
		return c.session.doOne(call)
	}
	if len(call.Args) == 4 && strings.EqualFold(call.Args[2], passwordSetting) {
		return c.setPassword(call.Args[3])
	}
	stores, replicated, err := c.prepare(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	// The cluster's part goes first, as it is the only one that can still fail.
	if len(replicated) > 0 {
		outcome := c.session.doOne(command.Call{Spec: call.Spec, Args: slices.Concat(call.Args[:2], replicated)})
		if outcome.IsError() {
			return outcome
		}
	}
	for _, store := range stores {
		store()
	}
	return reply.OK()
}

// setPassword runs the ACL SETUSER that does what requirepass does in Redis. So the user needs the right to that too.
func (c configCmd) setPassword(password string) reply.Value {
	if c.acl.users.password != nil {
		return reply.Err(errSetFailed(passwordSetting, errFromFlag))
	}
	rule := "nopass"
	if password != "" {
		rule = "#" + acl.HashOf(password).String()
	}
	call, err := command.Parse([]string{"ACL", "SETUSER", acl.DefaultName, "resetpass", rule})
	if err == nil {
		err = c.acl.authorizer.authorize(call)
	}
	if err != nil {
		return reply.Err(err)
	}
	return c.acl.change(call)
}

// prepare checks pairs of a name and a value. It returns the functions that store this node's values, and the
// pairs that are for the cluster.
func (c configCmd) prepare(pairs []string) (stores []func(), replicated []string, err error) {
	parameters, named := c.parameters(), map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		shown := excerpt(pair[0])
		name := strings.ToLower(shown)
		parameter, known := parameters[name]
		switch {
		case named[name]:
			return nil, nil, errSetFailed(shown, errDuplicate)
		case command.IsReplicatedSetting(name):
			replicated = append(replicated, pair...)
		case name == passwordSetting:
			return nil, nil, errSetFailed(shown, errNotAlone)
		case !known:
			return nil, nil, fmt.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", shown)
		default:
			store, err := parameter.prepare(pair[1])
			if err != nil {
				return nil, nil, errSetFailed(shown, err)
			}
			stores = append(stores, store)
		}
		named[name] = true
	}
	return stores, replicated, nil
}

func errSetFailed(name string, why error) error { return command.ErrSetting(name, why.Error()) }

func (c configCmd) resetStat(command.Call) reply.Value {
	c.resetStats()
	return reply.OK()
}

func (configCmd) rewrite(command.Call) reply.Value {
	return reply.Errorf("ERR The server is running without a config file")
}
