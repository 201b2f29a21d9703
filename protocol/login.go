package protocol

import (
	"errors"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/fsm/reply"
)

var (
	errWrongPass   = errors.New("WRONGPASS invalid username-password pair or user is disabled.")
	errLoginUnsure = reply.ClusterDown.Errorf("not applied: the password is not one that this node knows, and it has no leader to ask")
	errNoPassword  = errors.New("ERR AUTH <password> called without any password configured for the default user. " +
		"Are you sure your configuration is correct?")
)

// A login is who a connection is. The user's ID is in the session, where the node can see it.
type login struct {
	users    *users
	failures *aclLog
	client   *client
	session  *nodeSession
	profile  profileSource

	name string
	// unverified is the credential of a login that only a copy of the users that may be out of date
	// has accepted. It is nil for any other login.
	unverified *credential
	// pending is the user that the client's certificate names, while the node cannot tell whether there is one.
	pending string
}

// user returns the user whose permissions the connection has, or nil if it has none.
func (l *login) user() *acl.User { return l.users.acting(l.session.User) }

func (l *login) isAnonymous() bool { return l.session.User == acl.Anonymous }

// isRequired reports whether the connection has yet to authenticate, and records the answer in
// the client.
func (l *login) isRequired() bool {
	required := l.isAnonymous() && l.user() == nil
	if required != l.client.unauthenticated.Load() {
		l.client.unauthenticated.Store(required)
	}
	return required
}

func (l *login) set(id acl.ID, name string, unverified *credential) {
	l.session.User, l.name, l.unverified, l.pending = id, name, unverified, ""
	l.isRequired()
}

func (l *login) logOut() { l.set(acl.Anonymous, acl.DefaultName, nil) }

// logIn changes the connection's user. If it fails, the user stays as it was.
func (l *login) logIn(name, password string) error {
	hash := acl.HashOf(password)
	upToDate := l.users.catchUp()
	shown := l.users.credentialOf(name, hash)
	u := l.users.accept(name, shown)
	if u == nil && !upToDate {
		// The user may be in entries that this node has yet to apply, as after a restart.
		if l.users.sync() != nil {
			return errLoginUnsure
		}
		u, upToDate = l.users.authenticate(name, hash), true
	}
	if u == nil {
		l.failures.add(&acl.Denial{User: name, Reason: byLogin, Object: "AUTH"}, false, l.client)
		return errWrongPass
	}
	if upToDate {
		l.set(u.ID, u.Name, nil)
	} else {
		l.set(u.ID, u.Name, &shown)
	}
	l.profile.publish(l.client.lastCommand())
	return nil
}

// stillHolds reports whether the node's copy of the users still accepts an unverified login.
func (l *login) stillHolds() bool {
	u := l.users.accept(l.name, *l.unverified)
	return u != nil && u.ID == l.session.User
}

var loginCommands = family(func(c *conn) *login { return &c.login }, methods[*login]{
	"auth":       (*login).auth,
	"acl|whoami": (*login).whoAmI,
})

func (l *login) auth(call command.Call) reply.Value {
	args := call.Args[1:]
	switch len(args) {
	case 1:
		return okOr(l.logInAsDefault(args[0]))
	case 2:
		return okOr(l.logIn(args[0], args[1]))
	default:
		return reply.Err(command.ErrSyntax)
	}
}

// logInAsDefault serves AUTH with only a password. As in Redis, that form fails if the default user
// needs none. The login comes before the check, because it brings the users up to date.
func (l *login) logInAsDefault(password string) error {
	id, name, unverified, pending := l.session.User, l.name, l.unverified, l.pending
	if err := l.logIn(acl.DefaultName, password); err != nil {
		return err
	}
	if !l.users.named(l.users.current(), acl.DefaultName).IsOpen() {
		return nil
	}
	l.set(id, name, unverified)
	l.pending = pending
	l.profile.publish(l.client.lastCommand())
	return errNoPassword
}

func (l *login) whoAmI(command.Call) reply.Value { return reply.Bulk(l.name) }
