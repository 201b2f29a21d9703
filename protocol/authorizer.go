package protocol

import (
	"github.com/tenuredb/tenure/fsm/acl"
	"github.com/tenuredb/tenure/fsm/command"
	"github.com/tenuredb/tenure/protocol/internal/clientio"
)

// An authorizer decides whether a connection's user may make a call. See [users] for how it copes
// with a node that lags.
type authorizer struct {
	users         *users
	login         *login
	client        *client
	out           *clientio.Output
	pipeline      *pipeline
	transaction   *transaction
	subscriptions *subscriptions
	// deniesAtOnce spares the node from catching up before a denial. It is for an observer, which logs in
	// for each request, and may be denied thousands of keys in one.
	deniesAtOnce bool

	// syncErr is why an unverified login could not be checked during this chunk of commands. It
	// spares the rest of the chunk from waiting out one timeout after another.
	syncErr error
}

// authorize returns why the connection may not make a call, or nil if it may.
func (a *authorizer) authorize(call command.Call) error {
	spec := call.Spec
	if spec.Is(command.NoAuth) {
		return nil
	}
	if a.login.unverified != nil || a.login.pending != "" {
		if err := a.settleLogin(call); err != nil {
			return err
		}
	}
	if spec.Is(command.Admin) && !spec.TouchesData() && a.users.current().Changed() && a.login.user() != nil {
		a.users.catchUp()
	}
	u := a.login.user()
	if u != nil && call.Denial(u) == nil {
		return nil
	}
	if u != nil && !a.deniesAtOnce && a.catchUpBeforeDenial() {
		u = a.login.user()
	}
	if u == nil {
		if !a.login.isAnonymous() { // its user has been deleted
			a.out.End()
		}
		return acl.ErrNoAuth
	}
	if denial := call.Denial(u); denial != nil {
		a.users.denials.add(denial, a.transaction.isOpen(), a.client)
		return denial
	}
	return nil
}

// catchUpBeforeDenial runs the connection's earlier calls, and then lets the node catch up. It
// reports whether both succeeded.
func (a *authorizer) catchUpBeforeDenial() bool {
	return (a.out.MidReply || a.pipeline.flush()) && a.users.catchUp()
}

// reauthorize is for a command that waits for a leader, and that the state machine does not
// authorize. During the wait, the node may learn that the user has lost the right to it.
func (a *authorizer) reauthorize(call command.Call) error {
	if err := a.users.sync(); err != nil {
		return err
	}
	return a.authorize(call)
}

// settleLogin is for a login that the node has accepted, or left pending, while it could not catch up.
func (a *authorizer) settleLogin(call command.Call) (err error) {
	if a.login.pending != "" {
		err = a.awaitCertificate(needsLeader(call, a.login.session.Stale))
	} else {
		err = a.verifyLogin(call)
	}
	// As after any WATCH that fails, the next EXEC must not assume that the keys were watched.
	if err != nil && call.Spec.Is(command.BeginsWatch) && !a.transaction.isOpen() {
		a.transaction.watches.incomplete = true
	}
	return err
}

// verifyLogin checks an unverified login again, and logs the connection out if that fails. The login
// is verified once the node has caught up, which it must do before a call that needs a leader.
func (a *authorizer) verifyLogin(call command.Call) error {
	upToDate := true
	if !needsLeader(call, a.login.session.Stale) {
		upToDate = a.users.catchUp()
	} else if err := a.syncOnce(); err != nil {
		return err
	}
	switch {
	case !a.login.stillHolds():
		a.pipeline.flush()
		a.login.logOut()
	case upToDate:
		a.login.unverified = nil
	default:
		return nil
	}
	a.login.profile.publish(call.Spec)
	return nil
}

// needsLeader reports whether a call goes to the cluster, on a connection that may allow stale
// reads. SELECT and UNWATCH are logged only as part of other work, such as an EXEC.
func needsLeader(call command.Call, staleReads bool) bool {
	spec := call.Spec
	switch {
	case spec.Is(command.SelectsDB), spec.Is(command.EndsWatches):
		return false
	case spec.Is(command.AboutSettings):
		return spec.IsLogged() && changesTheCluster(call)
	default:
		return spec.HasHandler() && (call.IsLogged() || spec.TouchesData() && !staleReads)
	}
}

func (a *authorizer) syncOnce() error {
	if a.syncErr == nil {
		a.syncErr = a.users.sync()
	}
	return a.syncErr
}

// endChunk lets the next chunk of commands try the cluster again.
func (a *authorizer) endChunk() { a.syncErr = nil }

// beginUserChange keeps the connection from being killed for a change that it makes itself. As in
// Redis, a client that deletes its own user gets the reply before it is closed.
func (a *authorizer) beginUserChange() { a.client.changingUsers.Store(true) }

// endUserChange makes the coming reply the connection's last, if it has lost its right to stay.
// After a change it first waits for the node's copy, by which the next command is authorized too.
func (a *authorizer) endUserChange(changed bool) {
	if changed {
		a.users.catchUp()
	}
	if a.mayStay() {
		a.client.changingUsers.Store(false)
	}
	// Ask again: enforceChanges may have passed over the connection just before the flag was cleared.
	if !a.mayStay() {
		a.out.End()
	}
}

func (a *authorizer) mayStay() bool {
	u := a.login.user()
	return (u != nil || a.login.isAnonymous()) && a.subscriptions.areAllowedFor(u)
}
