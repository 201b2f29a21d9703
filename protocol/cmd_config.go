package protocol

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/glob"
	"github.com/tenuredb/tenure/fsm/reply"
)

// eventsTimeout is how long CONFIG GET holds back this node's own parameters for the replicated one.
const eventsTimeout = time.Second

// configCmd serves CONFIG. One parameter, [command.EventsSetting], is replicated state. All the
// others are this node's own.
type configCmd struct {
	cfg     *Config
	node    statusNode
	stats   *stats
	session *nodeSession
	local   net.Addr // that the client connected to
}

func newConfigCmd(c *conn) configCmd {
	return configCmd{&c.server.cfg, c.server.node, c.server.stats, &c.session, c.client.socket.LocalAddr()}
}

var configCommands = family(newConfigCmd, methods[configCmd]{
	"config|get":       configCmd.get,
	"config|set":       configCmd.set,
	"config|resetstat": configCmd.resetStat,
})

// parameters returns the node's flags, and those of Redis's parameters that have a true answer here.
func (c configCmd) parameters() map[string]string {
	cfg := c.cfg
	debug := "no"
	if cfg.EnableDebug {
		debug = "yes"
	}
	parameters := map[string]string{}
	maps.Copy(parameters, cfg.Settings)
	maps.Copy(parameters, map[string]string{
		"appendonly":           "yes", // the Raft log
		"appendfsync":          "always",
		"save":                 "", // snapshots follow the size of the log, not a schedule
		"databases":            strconv.Itoa(command.Databases),
		"dir":                  cfg.Dir,
		"port":                 portOf(c.local),
		"timeout":              "0",
		"maxclients":           strconv.Itoa(cfg.MaxClients),
		"maxmemory":            strconv.FormatInt(cfg.MaxMemory, 10),
		"maxmemory-clients":    strconv.FormatInt(cfg.MaxClientMemory, 10),
		"maxmemory-policy":     "noeviction",
		"proto-max-bulk-len":   strconv.Itoa(cfg.Limits.String),
		"replica-read-only":    "no", // every node takes writes
		"slave-read-only":      "no",
		"master-name":          cfg.MasterName,
		"cluster-enabled":      "no",
		"enable-debug-command": debug,
	})
	for name, parameter := range c.stats.slowlog.tunables() {
		parameters[name] = strconv.FormatInt(parameter.value.Load(), 10)
	}
	return parameters
}

// portOf returns the port of an address, or 0 if that is not a TCP address.
func portOf(local net.Addr) string {
	if addr, ok := local.(*net.TCPAddr); ok {
		return strconv.Itoa(addr.Port)
	}
	return "0"
}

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
		value := reply.Bulk(parameters[match.name])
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
	// Nothing is set unless everything can be.
	const failed = "ERR CONFIG SET failed (possibly related to argument '%s') - %s"
	settable, values := c.stats.slowlog.tunables(), map[string]int64{}
	for pair := range slices.Chunk(call.Args[2:], 2) {
		shown := excerpt(pair[0])
		name := strings.ToLower(shown)
		n, notNumber := command.ParseInt(pair[1])
		_, repeated := values[name]
		_, known := c.parameters()[name]
		parameter, ok := settable[name]
		switch {
		case repeated:
			return reply.Errorf(failed, shown, "duplicate parameter")
		case name == command.EventsSetting:
		case !ok && (known || name == "requirepass"):
			return reply.Errorf(failed, shown, "can't set immutable config")
		case !ok:
			return reply.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", shown)
		case notNumber != nil:
			return reply.Errorf(failed, shown, "argument couldn't be parsed into an integer")
		case n < parameter.least || n > parameter.most:
			return reply.Errorf(failed, shown, fmt.Sprintf("argument must be between %d and %d inclusive", parameter.least, parameter.most))
		}
		values[name] = n
	}
	if _, mixed := values[command.EventsSetting]; mixed {
		return reply.Errorf(failed, command.EventsSetting, "it is for the whole cluster, so set it by itself")
	}
	for name, n := range values {
		settable[name].value.Store(n)
	}
	return reply.OK()
}

// A tunable is a parameter of this node that CONFIG SET can change.
type tunable struct {
	value       *atomic.Int64
	least, most int64
}

func (c configCmd) resetStat(command.Call) reply.Value {
	c.stats.usage.reset()
	return reply.OK()
}
