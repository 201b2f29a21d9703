package protocol

import (
	"context"
	"time"

	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/shard"
)

// catchUpTimeout is how long a command that needs no leader waits for one all the same.
const catchUpTimeout = time.Second

// A usersNode has a copy of the cluster's users.
type usersNode interface {
	Shard() *shard.State
	syncer
	// Ready reports whether the node has caught up with a leader.
	Ready() bool
	// Users returns the copy, which never changes. A change of users replaces it.
	Users() *acl.Users
	// AwaitUsers returns the copy that follows known, or the current one when ctx ends.
	AwaitUsers(ctx context.Context, known *acl.Users) *acl.Users
}

// users is a server's view of the cluster's users. It is safe for concurrent use.
//
// The view is the node's copy, which may lag. Three rules keep that from mattering:
//
//   - The state machine authorizes every command that touches data a second time.
//   - The node catches up before a login, a denial, and an administrator's command.
//   - A login that was made while the node could not catch up is checked again once it can.
type users struct {
	ctx      context.Context
	node     usersNode
	password *NodePassword // nil if the node has none
	denials  aclLog
}

func (us *users) current() *acl.Users { return us.node.Users() }

// named returns a user from a version of the users, or nil. The default user has this node's password.
func (us *users) named(version *acl.Users, name string) *acl.User {
	u := version.Named(name)
	if name == acl.DefaultName && us.password != nil {
		return u.WithPassword(us.password.current())
	}
	return u
}

// authenticate returns the user with that name and password, or nil.
func (us *users) authenticate(name string, password acl.Hash) *acl.User {
	u := us.named(us.current(), name)
	if u == nil || !u.Admits(password) {
		return nil
	}
	return u
}

// A credential is how a client has logged in.
type credential struct {
	// byNode is set for what the node accepts on its own: a verified certificate that names the user, or the node's
	// password. That needs no leader's word, so the login holds even if the password has since been changed.
	byNode bool
	// password is for any other login.
	password acl.Hash
}

// credentialOf returns the credential of a login by a password, which has yet to be checked.
func (us *users) credentialOf(name string, password acl.Hash) credential {
	return credential{byNode: name == acl.DefaultName && us.password.is(password), password: password}
}

// accept returns the user with that name, if it may log in with that credential, or nil.
func (us *users) accept(name string, c credential) *acl.User {
	if !c.byNode {
		return us.authenticate(name, c.password)
	}
	u := us.current().Named(name)
	if u == nil || !u.IsOn() {
		return nil
	}
	return u
}

// acting returns the user whose permissions a session with that ID has, or nil if it has none.
func (us *users) acting(id acl.ID) *acl.User {
	if id == acl.Anonymous && us.password != nil {
		return nil
	}
	return us.current().Acting(id)
}

// of returns the user whose permissions a client has, or nil. It goes by the client's profile.
func (us *users) of(c *client) *acl.User {
	p, _ := c.inspect()
	if p.unverified != nil && us.accept(p.userName, *p.unverified) == nil {
		return nil
	}
	return us.acting(p.user)
}

// sync brings the node's copy up to date. It waits for a leader as long as any request does.
func (us *users) sync() error { return us.node.Sync(us.ctx) }

// catchUp is sync with a short wait, or none if the node is not ready. It reports whether the
// copy is up to date.
func (us *users) catchUp() bool {
	if !us.node.Ready() {
		return false
	}
	ctx, cancel := context.WithTimeout(us.ctx, catchUpTimeout)
	defer cancel()
	return us.node.Sync(ctx) == nil
}

// enforceChanges closes the connections whose user has been deleted, or has lost the right to one
// of their subscriptions. When the node joins a sharded cluster whose default user has other passwords, that counts as another user.
// It returns when ctx ends.
func (us *users) enforceChanges(ctx context.Context, clients *registry) {
	wasShard := us.node.Shard() != nil
	for known := us.current(); ; {
		before := known.Named(acl.DefaultName)
		known = us.node.AwaitUsers(ctx, known)
		if ctx.Err() != nil {
			return
		}
		s := us.node.Shard()
		replaced := !wasShard && s != nil && s.Self != shard.First && !before.LogsInAs(known.Named(acl.DefaultName))
		wasShard = s != nil
		for _, c := range clients.all() {
			p, _ := c.inspect()
			switch {
			case p.user != acl.Anonymous && (replaced || us.of(c) == nil):
				if !c.changingUsers.Load() && clients.delist(c) {
					c.socket.Kill()
				}
			case p.isSubscribed():
				c.subscriptions.reviewIfIdle()
			}
		}
	}
}
