package protocol

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
	"github.com/tenuredb/tenure/protocol/internal/pubsub"
)

// A connection judges by its node's copy of the users, which may lag. Three things keep
// that from mattering. The state machine judges every command that touches data again. The
// node catches up before a login, a denial, and an administrator's command. And a login
// that it could not check against the cluster stays in doubt until it can.

// catchUpPatience is how long a command that needs no leader waits for one all the same.
const catchUpPatience = time.Second

var (
	errWrongPass   = errors.New("WRONGPASS invalid username-password pair or user is disabled.")
	errLoginUnsure = errors.New("CLUSTERDOWN not applied: the password is not one that this node knows, and it has no leader to ask")
	errNoPassword  = errors.New("ERR AUTH <password> called without any password configured for the default user. " +
		"Are you sure your configuration is correct?")
	errHelloNoAuth = errors.New("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
		"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
)

// A login is who a connection is, beside the ID in its session.
type login struct {
	name    string
	doubted *acl.Hash // the password, while only this node's copy has accepted it
	outage  error     // why the cluster could not be asked about it, during this chunk of commands
}

// named returns a user as this node has it, or nil.
func (s *Server) named(users *acl.Users, name string) *acl.User {
	u := users.Named(name)
	if name == acl.DefaultName && s.cfg.Password != nil {
		return u.WithPassword(*s.cfg.Password)
	}
	return u
}

// acting returns the user whose permissions a connection has, or nil.
func (s *Server) acting(users *acl.Users, id acl.ID) *acl.User {
	if id == acl.Anonymous && s.cfg.Password != nil {
		return nil
	}
	return users.Acting(id)
}

func (c *conn) user() *acl.User { return c.server.acting(c.server.node.Users(), c.session.User) }

// isStranger reports whether the connection must authenticate.
func (c *conn) isStranger() bool {
	is := c.session.User == acl.Anonymous && c.user() == nil
	if is != c.stranger.Load() {
		c.stranger.Store(is)
	}
	return is
}

func (c *conn) logOut() {
	c.session.User, c.login = acl.Anonymous, login{name: acl.DefaultName}
	c.isStranger()
}

// catchUp reports whether the node's copy is now as new as the cluster's.
func (c *conn) catchUp() bool {
	if !c.server.node.Ready() {
		return false
	}
	ctx, cancel := context.WithTimeout(c.server.ctx, catchUpPatience)
	defer cancel()
	return c.server.node.Sync(ctx) == nil
}

func (c *conn) auth(call command.Call) reply.Value {
	switch args := call.Args[1:]; {
	case len(args) > 2:
		return reply.Err(command.ErrSyntax)
	case len(args) == 2:
		return okOr(c.logIn(args[0], args[1]))
	default:
		user, was := c.session.User, c.login
		err := c.logIn(acl.DefaultName, args[0])
		if err == nil && c.server.named(c.server.node.Users(), acl.DefaultName).IsOpen() {
			c.session.User, c.login, err = user, was, errNoPassword
			c.publish(c.profile.last)
		}
		return okOr(err)
	}
}

// logIn leaves the connection as it was, if it fails.
func (c *conn) logIn(name, password string) error {
	hash, current := acl.HashOf(password), c.catchUp()
	u := c.server.admitted(name, hash)
	if u == nil && !current {
		// The user may be in entries that this node has yet to apply, as after a restart.
		if current = c.server.node.Sync(c.server.ctx) == nil; !current {
			return errLoginUnsure
		}
		u = c.server.admitted(name, hash)
	}
	if u == nil {
		c.logDenial(&acl.Denial{User: name, Reason: byLogin, Object: "AUTH"})
		return errWrongPass
	}
	c.session.User, c.login = u.ID, login{name: u.Name}
	if !current {
		c.login.doubted = &hash
	}
	c.isStranger()
	c.publish(c.profile.last)
	return nil
}

// admitted returns the user whom a name and a password make a client, or nil.
func (s *Server) admitted(name string, password acl.Hash) *acl.User {
	if u := s.named(s.node.Users(), name); u != nil && u.Admits(password) {
		return u
	}
	return nil
}

// settleDoubt checks a doubted login again. The doubt ends once the node has caught up, which
// it must for a call that goes to the cluster.
func (c *conn) settleDoubt(call command.Call) error {
	current := true
	if !c.goesToCluster(call) {
		current = c.catchUp()
	} else if err := c.syncOnce(); err != nil {
		// As when the cluster fails it, no EXEC may take the key for watched.
		c.watches.incomplete = c.watches.incomplete || call.Spec.Name == "watch" && c.queue == nil
		return err
	}
	if u := c.server.admitted(c.login.name, *c.login.doubted); u == nil || u.ID != c.session.User {
		c.settle()
		c.logOut()
	} else if !current {
		return nil
	}
	c.login.doubted = nil
	c.publish(call.Spec)
	return nil
}

// goesToCluster reports whether a call needs a leader. In a transaction, EXEC does for all.
func (c *conn) goesToCluster(call command.Call) bool {
	spec := call.Spec
	switch spec.Name {
	case "select", "unwatch":
		return false
	case "config|set":
		return isAboutEventsAlone(call)
	}
	return spec.HasHandler() && (spec.IsLogged() || spec.TouchesData() && !c.session.Stale)
}

// syncOnce spares a pipeline from waiting out one timeout after another.
func (c *conn) syncOnce() error {
	if c.login.outage == nil {
		c.login.outage = c.server.node.Sync(c.server.ctx)
	}
	return c.login.outage
}

// userOf returns whom a connection acts as by the latest users, or nil. Any goroutine may call it.
func (s *Server) userOf(c *conn) *acl.User {
	p, _ := c.look()
	if p.doubted != nil && s.admitted(p.userName, *p.doubted) == nil {
		return nil
	}
	return s.acting(s.node.Users(), p.user)
}

// authorizeAfresh is for a command that waits for a leader. Meanwhile this node may
// learn that the connection has no right to it.
func (c *conn) authorizeAfresh(call command.Call) error {
	if err := c.server.node.Sync(c.server.ctx); err != nil {
		return err
	}
	return c.authorize(call)
}

// authorize returns why the connection may not make a call, if it may not.
func (c *conn) authorize(call command.Call) error {
	if call.Spec.Is(command.NoAuth) {
		return nil
	}
	if c.login.doubted != nil {
		if err := c.settleDoubt(call); err != nil {
			return err
		}
	}
	if call.Spec.Is(command.Admin) && !call.Spec.TouchesData() && c.server.node.Users().Changed() && c.user() != nil {
		c.catchUp()
	}
	u := c.user()
	if u != nil && call.Denial(u) != nil && (c.midReply || c.settle()) && c.catchUp() {
		u = c.user()
	}
	if u == nil {
		c.closing = c.closing || c.session.User != acl.Anonymous // its user was deleted
		return acl.ErrNoAuth
	}
	if denial := call.Denial(u); denial != nil {
		c.logDenial(denial)
		return denial
	}
	return nil
}

// reviewLogins closes the connections whose users are deleted, or may no longer hear what
// they are listening to.
func (s *Server) reviewLogins(ctx context.Context) {
	for users := s.node.Users(); ; {
		if users = s.node.AwaitUsers(ctx, users); ctx.Err() != nil {
			return
		}
		for _, c := range s.allClients() {
			switch p, _ := c.look(); {
			case p.user != acl.Anonymous && s.userOf(c) == nil:
				if !c.changingUsers.Load() && s.delist(c) {
					c.kill()
				}
			case p.isSubscribed() && c.writing.TryLock(): // a busy one finds out at its next message
				if !c.closing {
					c.reviewSubscriptions()
				}
				c.writing.Unlock()
			}
		}
	}
}

// reviewSubscriptions reports whether the connection may go on hearing messages, and closes it
// if not. The users change before the messages of the same entry are handed out, so none
// slips through. The caller holds c.writing.
func (c *conn) reviewSubscriptions() bool {
	l, users := c.listening, c.server.node.Users()
	if l.allowedBy == users || c.killed.Load() {
		return !c.killed.Load()
	}
	if !c.mayHearAll(c.server.userOf(c)) {
		if !c.changingUsers.Load() {
			c.kill()
		}
		c.closing = true
		return false
	}
	l.allowedBy = users
	return true
}

// mayHearAll reports whether a user, who may be nil, may have the connection's subscriptions.
func (c *conn) mayHearAll(u *acl.User) bool {
	for _, kind := range []pubsub.Kind{pubsub.Channel, pubsub.Pattern, pubsub.Shard} {
		for _, name := range c.listening.Names(kind) {
			if u == nil || !u.MayHear(name, kind == pubsub.Pattern) {
				return false
			}
		}
	}
	return true
}

// redacted returns the arguments of a call without any password.
func redacted(call command.Call) []string {
	hideFrom := len(call.Args)
	switch call.Spec.Name {
	case "auth":
		hideFrom = 1
	case "hello":
		for i, arg := range call.Args {
			if strings.EqualFold(arg, "AUTH") {
				hideFrom = min(hideFrom, i+1)
			}
		}
	case "acl|setuser", "config|set":
		hideFrom = 3
	case "backup|load":
		hideFrom = 4
	}
	if hideFrom >= len(call.Args) {
		return call.Args
	}
	return append(call.Args[:hideFrom:hideFrom], "(redacted)")
}
