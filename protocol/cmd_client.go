package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// maxListed bounds the IDs that CLIENT LIST takes. They may repeat, and each gives a line.
const maxListed = 10_000

// clientCmd serves the subcommands of CLIENT that describe or end connections.
type clientCmd struct {
	clients *registry
	users   *users
	self    *client
	out     *clientio.Output
	profile profileSource
}

func newClientCmd(c *conn) clientCmd {
	return clientCmd{c.server.clients, c.server.users, c.client, c.out, c}
}

var clientCommands = family(newClientCmd, methods[clientCmd]{
	"client|id":      clientCmd.id,
	"client|info":    clientCmd.info,
	"client|list":    clientCmd.list,
	"client|kill":    clientCmd.kill,
	"client|unblock": clientCmd.unblock,
})

func (c clientCmd) id(command.Call) reply.Value { return reply.Int(c.self.id) }

func (c clientCmd) info(call command.Call) reply.Value {
	c.profile.publish(call.Spec)
	return reply.Verbatim(c.self.describe())
}

func (c clientCmd) list(call command.Call) reply.Value {
	c.profile.publish(call.Spec)
	listed, err := c.selectListed(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	var text strings.Builder
	for _, other := range listed {
		text.WriteString(other.describe())
	}
	return reply.Verbatim(text.String())
}

// selectListed returns the clients that the options of CLIENT LIST ask for.
func (c clientCmd) selectListed(args []string) (listed []*client, err error) {
	switch {
	case len(args) == 0:
		return c.clients.all(), nil
	case len(args) == 2 && command.Keyword(args[0]) == "TYPE":
		wanted, err := filterByType(args[1])
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(c.clients.all(), func(other *client) bool { return !wanted(other) }), nil
	case len(args) < 2 || command.Keyword(args[0]) != "ID":
		return nil, command.ErrSyntax
	case len(args[1:]) > maxListed:
		return nil, fmt.Errorf("ERR CLIENT LIST takes at most %d IDs", maxListed)
	}
	for _, arg := range args[1:] {
		id, err := command.ParseInt(arg)
		if err != nil {
			return nil, errors.New("ERR Invalid client ID")
		}
		if other := c.clients.find(id); other != nil {
			listed = append(listed, other)
		}
	}
	return listed, nil
}

// A clientFilter reports whether a client is among those asked for.
type clientFilter func(*client) bool

func filterByType(name string) (clientFilter, error) {
	kind := command.Keyword(name)
	switch kind {
	case "NORMAL", "PUBSUB":
		return func(c *client) bool {
			p, _ := c.inspect()
			return !c.isReplica.Load() && p.isSubscribed() == (kind == "PUBSUB")
		}, nil
	case "REPLICA", "SLAVE":
		return func(c *client) bool { return c.isReplica.Load() }, nil
	case "MASTER": // members connect to the peer port instead
		return func(*client) bool { return false }, nil
	}
	return nil, fmt.Errorf("ERR Unknown client type '%s'", excerpt(name))
}

func (c clientCmd) kill(call command.Call) reply.Value {
	c.profile.publish(call.Spec)
	args := call.Args[2:]
	byAddress := len(args) == 1
	if byAddress {
		args = []string{"ADDR", args[0], "SKIPME", "NO"}
	}
	wanted, err := c.parseKill(args)
	if err != nil {
		return reply.Err(err)
	}
	killed := 0
	for _, victim := range c.clients.all() {
		if !wanted(victim) || !c.clients.delist(victim) {
			continue
		}
		killed++
		if victim == c.self {
			c.out.End()
		} else {
			victim.socket.Kill()
		}
	}
	switch {
	case !byAddress:
		return reply.Int(killed)
	case killed == 0:
		return reply.Errorf("ERR No such client")
	}
	return reply.OK()
}

// parseKill combines the filters of CLIENT KILL. If a filter is repeated, the last one counts.
func (c clientCmd) parseKill(args []string) (clientFilter, error) {
	filters := map[string]clientFilter{"SKIPME": func(other *client) bool { return other != c.self }}
	for pair := range slices.Chunk(args, 2) {
		if len(pair) == 1 {
			return nil, command.ErrSyntax
		}
		name := command.Keyword(pair[0])
		filter, err := c.killFilter(name, pair[1])
		if err != nil {
			return nil, err
		}
		filters[name] = filter
	}
	return func(other *client) bool {
		for _, wanted := range filters {
			if !wanted(other) {
				return false
			}
		}
		return true
	}, nil
}

func (c clientCmd) killFilter(name, value string) (clientFilter, error) {
	n, notNumber := command.ParseInt(value)
	switch name {
	case "ID":
		if notNumber != nil || n < 1 {
			return nil, errors.New("ERR client-id should be greater than 0")
		}
		return func(other *client) bool { return other.id == n }, nil
	case "MAXAGE":
		if notNumber != nil {
			return nil, errors.New("ERR maxage is not an integer or out of range")
		}
		if n < 1 {
			return nil, errors.New("ERR maxage should be greater than 0")
		}
		return func(other *client) bool { return other.ageInSeconds() >= n }, nil
	case "TYPE":
		return filterByType(value)
	case "ADDR":
		return func(other *client) bool { return other.socket.RemoteAddr().String() == value }, nil
	case "LADDR":
		return func(other *client) bool { return other.socket.LocalAddr().String() == value }, nil
	case "USER":
		if c.users.current().Named(value) == nil {
			return nil, fmt.Errorf("ERR No such user '%s'", excerpt(value))
		}
		return func(other *client) bool {
			p, _ := other.inspect()
			return p.userName == value
		}, nil
	case "SKIPME":
		skip := command.Keyword(value)
		if skip == "YES" || skip == "NO" {
			return func(other *client) bool { return skip == "NO" || other != c.self }, nil
		}
	}
	return nil, command.ErrSyntax
}

func (c clientCmd) unblock(call command.Call) reply.Value {
	arg, err := optionalArg(call, 3, "TIMEOUT")
	if err != nil {
		return reply.Err(err)
	}
	reason := command.Keyword(arg)
	if reason != "TIMEOUT" && reason != "ERROR" {
		return reply.Errorf("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := command.ParseInt(call.Args[2])
	if err != nil {
		return reply.Err(err)
	}
	other := c.clients.find(id)
	return reply.Bit(other != nil && other.unblock(reason == "ERROR"))
}
