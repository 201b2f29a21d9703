package protocol

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

// maxListed bounds the IDs that CLIENT LIST takes. They may repeat, and each gives a line.
const maxListed = 10_000

// A clientFilter picks connections.
type clientFilter func(*conn) bool

func filterByType(name string) (clientFilter, error) {
	switch kind := command.Keyword(name); kind {
	case "NORMAL", "PUBSUB":
		return func(c *conn) bool {
			p, _ := c.look()
			return p.isSubscribed() == (kind == "PUBSUB")
		}, nil
	case "MASTER", "REPLICA", "SLAVE": // members use the peer port
		return func(*conn) bool { return false }, nil
	}
	return nil, fmt.Errorf("ERR Unknown client type '%s'", excerpt(name))
}

func (c *conn) clientInfo(call command.Call) reply.Value {
	c.publish(call.Spec)
	return reply.Verbatim(c.describe())
}

func (c *conn) clientList(call command.Call) reply.Value {
	c.publish(call.Spec)
	listed, err := c.server.listClients(call.Args[2:])
	if err != nil {
		return reply.Err(err)
	}
	var text strings.Builder
	for _, other := range listed {
		text.WriteString(other.describe())
	}
	return reply.Verbatim(text.String())
}

func (s *Server) listClients(args []string) (listed []*conn, err error) {
	switch {
	case len(args) == 0:
		return s.allClients(), nil
	case len(args) == 2 && command.Keyword(args[0]) == "TYPE":
		wanted, err := filterByType(args[1])
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(s.allClients(), func(c *conn) bool { return !wanted(c) }), nil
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
		if c := s.client(id); c != nil {
			listed = append(listed, c)
		}
	}
	return listed, nil
}

// describe returns a connection's line. Redis's further fields are about its own buffers.
func (c *conn) describe() string {
	p, blocked := c.look()
	last := "NULL"
	if p.last != nil {
		last = p.last.Name
	}
	return fmt.Sprintf("id=%d addr=%s laddr=%s name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d "+
		"multi=%d multi-mem=%d omem=%d tot-mem=%d cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s\n",
		c.id, c.socket.RemoteAddr(), c.socket.LocalAddr(), p.name, c.age(), (c.server.uptime()-p.active)/time.Second,
		p.flags(blocked), p.db, p.channels, p.patterns, p.shards,
		p.queued, p.queuedBytes, c.outbox.Queued(), c.memory.Held(), last, p.userName, p.redirect, 2+bit(p.resp3), p.libName, p.libVersion)
}

// age is in seconds.
func (c *conn) age() int64 { return int64((c.server.uptime() - c.opened) / time.Second) }

func (p *profile) flags(blocked bool) string {
	var letters []byte
	for _, flag := range []struct {
		letter byte
		set    bool
	}{
		{'O', p.monitoring},
		{'P', p.isSubscribed()},
		{'x', p.queued >= 0},
		{'b', blocked},
		{'t', p.tracker != nil},
		{'R', p.tracker != nil && p.tracker.Broken()},
		{'B', p.broadcast},
		{'r', p.stale},
		{'e', p.noEvict},
		{'T', p.noTouch},
	} {
		if flag.set {
			letters = append(letters, flag.letter)
		}
	}
	if letters == nil {
		return "N"
	}
	return string(letters)
}

func (c *conn) clientKill(call command.Call) reply.Value {
	c.publish(call.Spec)
	args := call.Args[2:]
	byAddress := len(args) == 1
	if byAddress {
		args = []string{"ADDR", args[0], "SKIPME", "NO"}
	}
	filters, err := c.parseKill(args)
	if err != nil {
		return reply.Err(err)
	}
	killed := 0
	for _, victim := range c.server.allClients() {
		if slices.ContainsFunc(filters, func(picks clientFilter) bool { return !picks(victim) }) || !c.server.delist(victim) {
			continue
		}
		if killed++; victim == c {
			c.closing = true
		} else {
			victim.kill()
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

// kill closes another connection. What it has given to the node may still take effect.
func (c *conn) kill() {
	c.killed.Store(true)
	if in := c.inbox.Load(); in != nil {
		in.Close()
	}
	c.abortSocket()
}

// parseKill returns the filters that a victim must all pass. Of a repeated one, the last counts.
func (c *conn) parseKill(args []string) (filters []clientFilter, err error) {
	named := map[string]clientFilter{"SKIPME": func(other *conn) bool { return other != c }}
	for ; len(args) > 0; args = args[2:] {
		if len(args) == 1 {
			return nil, command.ErrSyntax
		}
		name := command.Keyword(args[0])
		if named[name], err = c.killFilter(name, args[1]); err != nil {
			return nil, err
		}
	}
	return slices.Collect(maps.Values(named)), nil
}

func (c *conn) killFilter(name, value string) (clientFilter, error) {
	n, notNumber := command.ParseInt(value)
	switch name {
	case "ID":
		if notNumber != nil || n < 1 {
			return nil, errors.New("ERR client-id should be greater than 0")
		}
		return func(other *conn) bool { return other.id == n }, nil
	case "MAXAGE":
		if notNumber != nil {
			return nil, errors.New("ERR maxage is not an integer or out of range")
		}
		if n < 1 {
			return nil, errors.New("ERR maxage should be greater than 0")
		}
		return func(other *conn) bool { return other.age() >= n }, nil
	case "TYPE":
		return filterByType(value)
	case "ADDR":
		return func(other *conn) bool { return other.socket.RemoteAddr().String() == value }, nil
	case "LADDR":
		return func(other *conn) bool { return other.socket.LocalAddr().String() == value }, nil
	case "USER":
		if c.server.node.Users().Named(value) == nil {
			return nil, fmt.Errorf("ERR No such user '%s'", excerpt(value))
		}
		return func(other *conn) bool { p, _ := other.look(); return p.userName == value }, nil
	case "SKIPME":
		if skip := command.Keyword(value); skip == "YES" || skip == "NO" {
			return func(other *conn) bool { return skip == "NO" || other != c }, nil
		}
	}
	return nil, command.ErrSyntax
}
