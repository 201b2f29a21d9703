package protocol

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/budget"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
	"github.com/tenuredb/tenure/protocol/internal/resp"
)

// A conn is one client's connection. It wires the parts together, and passes each command to the
// part that it concerns.
type conn struct {
	server *Server
	client *client
	in     *clientio.Input
	out    *clientio.Output

	settings      settings
	replyMode     replyMode
	recorder      recorder
	auditor       auditor
	session       nodeSession
	subscriptions subscriptions
	cache         clientCache
	monitor       monitor
	pipeline      pipeline
	transaction   transaction
	login         login
	authorizer    authorizer
	backup        backup
	replica       replica
	waiter        waiter

	registered budget.Gauge // the memory of its watches, subscriptions and tracked prefixes
}

func newConn(s *Server, netConn net.Conn, id int64) *conn {
	client := &client{id: id, opened: time.Now(), evictions: &s.stats.evicted}
	account := s.memory.Open(client)
	socket := clientio.NewSocket(s.stopping, netConn, account)
	in := clientio.NewInput(socket, s.memory, resp.NewFramer(s.cfg.Limits, s.cfg.MaxInline))
	out := clientio.NewOutput(in)
	out.Errors = &s.stats.errors
	c := &conn{server: s, client: client, in: in, out: out, registered: account.Gauge(budget.State)}

	client.socket, client.subscriptions = socket, &c.subscriptions
	client.inbox = inbox{id: id, table: s.invalidator.table, socket: socket, out: out, subscriptions: &c.subscriptions}
	c.replyMode = replyMode{out: out}
	c.recorder = recorder{stats: s.stats, socket: socket, settings: &c.settings}
	c.auditor = auditor{log: s.audit, node: s.node, session: &c.session, socket: socket, settings: &c.settings, login: &c.login}
	c.session = nodeSession{ctx: s.ctx, node: s.node, broker: s.broker}
	c.session.NoTouch, c.session.Uncounted = s.cfg.Observer, s.cfg.Observer
	c.subscriptions = subscriptions{broker: s.broker, users: s.users, client: client, out: out}
	c.cache = clientCache{invalidator: s.invalidator, clients: s.clients, inbox: &client.inbox, session: &c.session}
	c.monitor = monitor{feed: s.monitors, users: s.users, client: client, out: out}
	c.pipeline = pipeline{session: &c.session, broker: s.broker, cache: &c.cache, recorder: &c.recorder, auditor: &c.auditor, socket: socket, out: out}
	c.transaction = transaction{limits: s.cfg.Limits, node: s.node, pipeline: &c.pipeline, out: out, watches: watches{session: &c.session}}
	c.login = login{users: s.users, failures: &described(c).users.denials, client: client, session: &c.session, profile: c}
	c.authorizer = authorizer{
		users: s.users, login: &c.login, client: client, out: out, deniesAtOnce: s.cfg.Observer,
		pipeline: &c.pipeline, transaction: &c.transaction, subscriptions: &c.subscriptions,
	}
	c.backup = backup{ctx: s.ctx, node: s.node, slots: s.backups, account: account, authorizer: &c.authorizer}
	c.replica = replica{ctx: s.ctx, set: s.replicas, slots: s.backups, authorizer: &c.authorizer, client: client, in: in, out: out}
	c.waiter = waiter{
		ctx: s.ctx, client: client, in: in, out: out, usage: s.stats.usage, profile: c, cache: &c.cache,
		maxReadAhead: s.cfg.Limits.Command, memory: account.Gauge(budget.Command),
	}

	c.session.OnLongRead = c.waiter.watchLongRead
	c.login.logOut()
	c.publish(nil)
	return c
}

// start sets up TLS, logs the client in by its certificate, and then serves the connection.
func (c *conn) start() {
	err := c.client.socket.Handshake(c.server.ctx)
	if err == nil && c.server.cfg.LoginByCommonName {
		c.out.Lock()
		if !c.out.Ended() { // as it is past MaxClients
			c.login.present(c.client.socket.Certificate())
		}
		c.out.Unlock()
	}
	if err != nil {
		c.server.expired.Note(c.server.cfg.Logger, err, "client", fmt.Sprint(c.client.socket.RemoteAddr()))
		c.server.cfg.Logger.Debug("a client's TLS handshake failed", "client", c.client.socket.RemoteAddr(), "error", err)
		c.out.Lock()
		c.out.End()
		c.out.Unlock()
	}
	c.serve()
}

// serve runs the connection until it ends or falls idle.
func (c *conn) serve() {
	idle := false
	c.out.Lock()
	for c.out.Flush() == nil && !c.out.Ended() && c.mayRead() {
		if idle {
			c.out.Unlock()
			c.serveLater()
			return
		}
		idle = c.serveChunk()
	}
	c.out.End()
	c.out.Unlock()
	c.replica.serve()
	c.close()
}

// serveLater leaves an idle connection to a new goroutine. The caller's stack has grown to fit the
// commands that it ran, and Go would keep most of it for as long as that goroutine lives.
func (c *conn) serveLater() {
	c.in.PrepareToWait()
	c.client.idle.Store(true)
	c.server.tasks.Go(func() {
		c.in.AwaitInput()
		c.client.idle.Store(false)
		c.serve()
	})
}

// mayRead makes a client that has not authenticated take its replies before it sends more, so
// that nothing piles up for it. It drops one that takes too long.
func (c *conn) mayRead() bool {
	socket := c.client.socket
	if !c.client.unauthenticated.Load() || socket.AwaitSent(budget.MaxStall) {
		return true
	}
	c.server.cfg.Logger.Warn("dropped a client that neither authenticated nor read its replies", "client", socket.RemoteAddr())
	socket.Kill()
	return false
}

// serveChunk waits for a chunk of input, and runs the commands that it completes. It reports
// whether it gave up because the connection is idle.
func (c *conn) serveChunk() (idle bool) {
	c.out.Unlock()
	chunk, readErr := c.in.Read()
	c.out.Lock()
	if errors.Is(readErr, clientio.ErrIdle) {
		return true
	}

	for chunk != "" && !c.out.Ended() {
		c.login.retryCertificate()
		commands, rest, err := c.in.Parse(chunk, c.login.isRequired(), c.transaction.memory())
		c.run(commands)
		clear(commands)
		if err != nil && !c.out.Ended() {
			c.fail(err)
		}
		chunk = rest
	}
	c.in.EndChunk(c.client.unauthenticated.Load(), c.transaction.memory())
	if readErr != nil || c.client.socket.Killed() {
		c.out.End()
	}
	return false
}

// fail makes err the connection's last reply.
func (c *conn) fail(err error) {
	c.server.cfg.Logger.Debug("closing a connection", "client", c.client.socket.RemoteAddr(), "error", err)
	c.out.Reply(reply.Err(err))
	c.out.End()
}

// publish renews the profile by which other connections know this one. See [profileSource].
func (c *conn) publish(last *command.Spec) {
	p := profile{
		settings: c.settings, last: last, active: time.Since(c.client.opened),
		user: c.session.User, userName: c.login.name, unverified: c.login.unverified,
		db: c.session.db, stale: c.session.Stale, noTouch: c.session.NoTouch, resp3: c.out.RESP3, monitoring: c.monitor.on,
	}
	c.subscriptions.describe(&p)
	c.transaction.describe(&p)
	c.cache.describe(&p)
	c.client.setProfile(p)
}

// countRegistered must follow every command that may have changed the connection's watches,
// subscriptions or tracked prefixes.
func (c *conn) countRegistered() {
	c.registered.Set(c.transaction.watches.memory + c.subscriptions.memory() + c.cache.memory())
}

// close ends each part. Hanging up and ending the watches can take long, so all other memory is
// given back first.
func (c *conn) close() {
	socket := c.client.socket
	c.server.clients.delist(c.client)
	c.subscriptions.close()
	c.cache.stop()
	c.client.inbox.close()
	if why := socket.Severed(); why != nil {
		c.server.cfg.Logger.Warn("dropped a subscriber", "client", socket.RemoteAddr(), "reason", why)
		socket.Abort()
	}
	c.monitor.close()
	c.backup.close()
	c.auditor.close()
	c.transaction.queue = nil
	c.in.Release()
	c.countRegistered()

	socket.HangUp()
	c.transaction.watches.abandon(c.server.stopping)
	socket.Account().Close()
	c.logEviction()
	c.server.clients.remove(c.client)
}

func (c *conn) logEviction() {
	e := c.client.socket.Account().Eviction()
	if e == nil {
		return
	}
	c.server.cfg.Logger.Warn("dropped a client, as all together held more than --max-client-memory",
		"client", c.client.socket.RemoteAddr(), "limit", c.server.cfg.MaxClientMemory,
		"command_bytes", e.Held[budget.Command], "unread_output_bytes", e.Held[budget.Reply]+e.Held[budget.Output]+e.Pinned,
		"waiting_input_bytes", e.Held[budget.Input], "state_bytes", e.Held[budget.State], "stalled", e.Stalled.Round(time.Millisecond))
}
